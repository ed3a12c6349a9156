package replica

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ErrDiverged matches a change that does not fit the rows of the replica.
var ErrDiverged = errors.New("a change does not fit the replica's rows")

// Rows changes the rows of one table. A row has a value for each of its columns.
type Rows struct {
	replica        *Replica
	table          *tables.Table
	identity       []int
	where          string
	insert, delete string
	insertMany     string
	indexed        []int // the columns outside the key that an index may have
	selectIndexed  string
	updates        map[string]string // by which columns they set
	args           value.Row
	set            []byte
}

// maxUpdates bounds the texts that are kept for a table with many large columns.
const maxUpdates = 64

// Rows returns the writer of a table.
func (r *Replica) Rows(t *tables.Table) *Rows {
	w := &Rows{replica: r, table: t, identity: t.Key, updates: map[string]string{}}
	name := schema.Quote(t.Name)
	w.where = strings.Join(keyTerms(t), " = ? AND ") + " = ?"
	if t.Key == nil {
		w.matchWholeRows()
	}
	w.insert = "INSERT INTO " + name + " VALUES " + marks(len(t.Columns))
	w.delete = "DELETE FROM " + name + " WHERE " + w.where
	for i, c := range t.Columns {
		if !slices.Contains(t.Key, i) && strings.Contains(r.indexSQL[t.Name], schema.Quote(c.Stored)) {
			w.indexed = append(w.indexed, i)
		}
	}
	w.selectIndexed = "SELECT " + storedNames(t, w.indexed) + " FROM " + name + " WHERE " + w.where
	return w
}

// matchWholeRows picks one of the rows that have the very same values. 1.0 equals 1.00 and 0 equals -0, but they print differently.
func (w *Rows) matchWholeRows() {
	all := allColumns(w.table)
	w.identity = slices.Clone(all)
	columns, given := storedNames(w.table, all), "?"+strings.Repeat(", ?", len(all)-1)
	for i, c := range w.table.Columns {
		exact := ", CAST(%s AS BLOB)"
		if c.Type.Kind.IsFloat() {
			exact = ", atan2(%s, -1)" // which is π with the sign of a zero
		} else if c.Type.Collate() == "" {
			continue
		}
		columns += fmt.Sprintf(exact, schema.Quote(c.Stored))
		given += fmt.Sprintf(exact, "?")
		w.identity = append(w.identity, i)
	}
	w.where = fmt.Sprintf("rowid = (SELECT rowid FROM %s WHERE (%s) IS (%s) LIMIT 1)", schema.Quote(w.table.Name), columns, given)
}

func allColumns(t *tables.Table) []int {
	positions := make([]int, len(t.Columns))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// Insert adds a row.
func (w *Rows) Insert(row value.Row) error { return w.change(w.insert, row) }

// valuesPerInsert is about where a longer statement stops being quicker.
const valuesPerInsert = 256

// InsertMany adds rows, given one after another, to a table that has no indexes yet.
func (w *Rows) InsertMany(values value.Row) error {
	width := len(w.table.Columns)
	for size := max(valuesPerInsert/width, 1) * width; len(values) >= size; values = values[size:] {
		if w.insertMany == "" {
			// OR FAIL spares SQLite a journal of the statement, which the caller's rollback makes needless.
			w.insertMany = strings.Replace(w.insert, "INSERT", "INSERT OR FAIL", 1) + strings.Repeat(", "+marks(width), size/width-1)
		}
		if err := w.replica.exec(w.insertMany, values[:size]...); err != nil {
			return err
		}
	}
	for row := range slices.Chunk(values, width) {
		if err := w.Insert(row); err != nil {
			return err
		}
	}
	return nil
}

func marks(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

// Delete removes the row that has the identity of old.
func (w *Rows) Delete(old value.Row) error {
	return w.change(w.delete, w.appendIdentity(w.args[:0], old))
}

// Update gives the row that has the identity of old the values of row, but for the columns that are marked as kept.
// It may mark more.
func (w *Rows) Update(old, row value.Row, kept []bool) error {
	if err := w.keepIndexed(old, row, kept); err != nil {
		return err
	}
	w.args, w.set = w.args[:0], w.set[:0]
	for i, v := range row {
		// Setting a key, even to what it is, has SQLite move the row.
		if kept[i] || slices.Contains(w.table.Key, i) && value.Identical(v, old[i]) {
			w.set = append(w.set, 0)
		} else {
			w.args, w.set = append(w.args, v), append(w.set, 1)
		}
	}
	if len(w.args) == 0 {
		return nil
	}
	sql, known := w.updates[string(w.set)]
	if !known {
		var terms []string
		for i, c := range w.table.Columns {
			if w.set[i] == 1 {
				terms = append(terms, schema.Quote(c.Stored)+" = ?")
			}
		}
		if len(w.updates) == maxUpdates {
			clear(w.updates)
		}
		sql = "UPDATE " + schema.Quote(w.table.Name) + " SET " + strings.Join(terms, ", ") + " WHERE " + w.where
		w.updates[string(w.set)] = sql
	}
	return w.change(sql, w.appendIdentity(w.args, old))
}

// keepIndexed marks the indexed columns that an update leaves as they are. SQLite would rewrite their indexes if they were set, which
// costs far more than this read, above all where it must make the sort keys of a locale.
func (w *Rows) keepIndexed(old, row value.Row, kept []bool) error {
	if w.indexed == nil {
		return nil
	}
	rows, err := w.replica.query(w.selectIndexed, w.appendIdentity(w.args[:0], old)...)
	if err != nil || len(rows) == 0 { // The update then finds that the row is missing.
		return err
	}
	for at, i := range w.indexed {
		kept[i] = kept[i] || value.Identical(rows[0][at], row[i])
	}
	return nil
}

// Truncate removes every row.
func (w *Rows) Truncate() error { return w.replica.exec("DELETE FROM " + schema.Quote(w.table.Name)) }

func (w *Rows) appendIdentity(args, row value.Row) value.Row {
	for _, i := range w.identity {
		args = append(args, row[i])
	}
	w.args = args
	return args
}

// change runs a statement that must change exactly one row.
func (w *Rows) change(sql string, args value.Row) error {
	err := w.changeOne(sql, args)
	if w.replica.failedInExpression(err) {
		err = w.replica.withoutExpressions(w.table, func() error { return w.changeOne(sql, args) })
	}
	clear(w.args) // the values may be large
	if code := sqlite.PrimaryCode(err); code == sqlite.CodeConstraint || code == sqlite.CodeError {
		return fmt.Errorf("%w: %w", ErrDiverged, err)
	}
	return err
}

func (w *Rows) changeOne(sql string, args value.Row) error {
	err := w.replica.exec(sql, args...)
	if err == nil && w.replica.session.Conn().Changes() != 1 {
		return fmt.Errorf("%w: its row is missing", ErrDiverged)
	}
	return err
}
