package verify

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ErrNoTable reports queries that no write can affect.
var ErrNoTable = errors.New("the query reads no table that can be written")

const (
	// attempts is how many transactions are tried for one write, since constraints refuse some.
	attempts = 8
	// remembered bounds the rows that a Writer keeps in each list.
	remembered = 32
)

// Writer makes random writes to the tables that some queries read. A random row
// of a real table seldom matters to a query, so it looks for those that do: rows that
// share a value with the result, with the query, or with a row whose change showed.
type Writer struct {
	checker   *Checker
	watches   []*Watch
	random    *rand.Rand
	tables    []*table
	constants []value.Value

	touched   []row // by the last write, as they were
	effective []row // whose change changed a result
	// undo holds statements that bring such rows back, so that the results do not drain.
	undo []string

	refusal error // the last
}

// NewWriter returns a Writer whose writes follow from the seed and the data.
func (c *Checker) NewWriter(ctx context.Context, seed uint64, watches ...*Watch) (*Writer, error) {
	w := &Writer{checker: c, watches: watches, random: rand.New(rand.NewPCG(seed, 0))}
	var queries []Query
	for _, watch := range watches {
		queries, w.constants = append(queries, watch.Query), append(w.constants, constants(watch.Query)...)
	}
	err := c.Inspect(ctx, func(conn *sqlite.Conn) (err error) {
		w.tables, err = tablesOf(conn, queries)
		return err
	})
	if err == nil && len(w.tables) == 0 {
		err = ErrNoTable
	}
	return w, err
}

// Write commits one transaction and returns its text, which is empty if no attempt
// changed a row. The watches are to be checked before the next call.
func (w *Writer) Write(ctx context.Context) (string, error) {
	if slices.ContainsFunc(w.watches, func(watch *Watch) bool { return watch.Changed }) {
		for _, r := range w.touched {
			w.effective, w.undo = remember(w.effective, r), remember(w.undo, r.insert("REPLACE"))
		}
	}
	for range attempts {
		var statements []string
		w.touched = nil
		if err := w.checker.Inspect(ctx, func(conn *sqlite.Conn) error {
			for range pick(w, []int{1, 1, 1, 2, 3}) {
				statements = append(statements, w.statement(conn))
			}
			return ctx.Err()
		}); err != nil {
			return "", err
		}
		script := strings.Join(statements, ";\n") + ";"
		changes, err := w.checker.Exec(ctx, script, sqlite.Args{})
		if sqlite.PrimaryCode(err) != 0 && strings.Contains(strings.ToLower(err.Error()), "foreign key") {
			script = "PRAGMA foreign_keys = OFF;\n" + script
			changes, err = w.checker.Exec(ctx, script, sqlite.Args{})
		}
		if err == nil && changes > 0 {
			return script, nil
		} else if err != nil {
			w.refusal = err
		}
	}
	w.touched = nil
	return "", ctx.Err()
}

func remember[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-remembered):], item)
}

func (w *Writer) statement(conn *sqlite.Conn) string {
	if len(w.undo) > 0 && w.random.IntN(4) == 0 {
		i := w.random.IntN(len(w.undo))
		statement := w.undo[i]
		w.undo = slices.Delete(w.undo, i, i+1)
		return statement
	}
	t := pick(w, w.tables)
	r, found := w.target(conn, t)
	if !found {
		return w.invent(t).insert("INSERT")
	}
	w.touched = append(w.touched, r)
	i := w.column(t)
	switch w.random.IntN(5) {
	case 0:
		return "DELETE FROM " + t.name + r.where()
	case 1:
		twin := row{table: t, values: slices.Clone(r.values)}
		for j, c := range t.columns {
			if c.unique {
				twin.values[j] = w.unused(conn, r, j)
			} else if j == i && w.random.IntN(2) == 0 {
				twin.values[j] = w.replacement(conn, r, j)
			}
		}
		return twin.insert("INSERT")
	}
	verb := "UPDATE "
	if t.columns[i].unique {
		verb = "UPDATE OR REPLACE "
	}
	return verb + t.name + " SET " + t.columns[i].name + " = " + w.replacement(conn, r, i).String() + r.where()
}

// column prefers those that the queries read.
func (w *Writer) column(t *table) int {
	if len(t.read) > 0 && w.random.IntN(8) > 0 {
		return pick(w, t.read)
	}
	return w.random.IntN(len(t.columns))
}

// target returns the row to change.
func (w *Writer) target(conn *sqlite.Conn, t *table) (row, bool) {
	if r := pick(w, w.effective); r.table == t && w.random.IntN(2) == 0 {
		if rows := t.find(conn, r.where()); len(rows) > 0 {
			return rows[0], true
		}
	}
	some, found := w.anyRow(conn, t)
	for tries := 12 * min(1, w.random.IntN(5)); found && tries > 0; tries-- {
		i, clue := w.column(t), w.clue()
		if clue.IsNull() || !some.values[i].IsNull() && !alike(some.values[i], clue) {
			continue
		}
		if rows := t.find(conn, "WHERE "+t.columns[i].name+" = ? LIMIT 100", clue); len(rows) > 0 {
			return pick(w, rows), true
		}
	}
	return some, found
}

func (w *Writer) anyRow(conn *sqlite.Conn, t *table) (row, bool) {
	var rows []row
	at := value.NewReal(w.random.Float64())
	if t.hasRowid { // two seeks, where an OFFSET would scan
		rowid := t.key[0]
		low, high := "(SELECT min("+rowid+") FROM "+t.name+")", "(SELECT max("+rowid+") FROM "+t.name+")"
		rows = t.find(conn,
			"WHERE "+rowid+" >= min("+high+", "+low+" - 1 + ? * ("+high+" + 1.0 - "+low+")) ORDER BY "+rowid+" LIMIT 1",
			at)
	} else {
		rows = t.find(conn, "LIMIT 1 OFFSET CAST(? * (SELECT count(*) FROM "+t.name+") AS INTEGER)", at)
	}
	return pick(w, rows), len(rows) > 0
}

// replacement returns another value for column i of r, of the kind that the column holds.
func (w *Writer) replacement(conn *sqlite.Conn, r row, i int) value.Value {
	old := r.values[i]
	for range attempts {
		var v value.Value
		switch choice := w.random.IntN(10); {
		case choice == 0 && r.columns[i].nullable && !old.IsNull():
			return v
		case choice < 3:
			v = w.clue()
		case choice < 5:
			v = w.near(old)
		case choice < 7:
			if other, found := w.target(conn, r.table); found {
				v = other.values[i]
			}
		default:
			if other, found := w.anyRow(conn, r.table); found {
				v = other.values[i]
			}
		}
		if !v.IsNull() && (old.IsNull() || alike(old, v) && v.String() != old.String()) {
			return v
		}
	}
	return w.near(old)
}

// near returns a value of v's kind that sorts close to it.
func (w *Writer) near(v value.Value) value.Value {
	step := pick(w, []int64{-2, -1, 1, 2})
	switch v.Kind() {
	case value.Integer:
		return value.NewInt(min(max(v.Int(), math.MinInt64+2), math.MaxInt64-2) + step)
	case value.Real:
		return value.NewReal(v.Real() + float64(step)/2)
	case value.Text:
		return value.NewText(v.Bytes() + strconv.Itoa(w.random.IntN(100)))
	case value.Blob:
		return value.NewBlob(v.Bytes() + strconv.Itoa(w.random.IntN(100)))
	}
	return value.NewInt(step)
}

// unused returns a value for column i that a copy of r is unlikely to share with any row.
func (w *Writer) unused(conn *sqlite.Conn, r row, i int) value.Value {
	if r.values[i].Kind() != value.Integer {
		return w.near(r.values[i])
	}
	// The column that ends a composite key usually refers to another table.
	if other, found := w.anyRow(conn, r.table); found && w.random.IntN(2) == 0 {
		if len(r.find(conn, "WHERE "+r.columns[i].name+" = ? LIMIT 2", other.values[i])) > 1 {
			return other.values[i]
		}
	}
	next, _ := conn.Eval("SELECT max("+r.columns[i].name+") + 1 FROM "+r.name, nil) // else NULL, which may do too
	return next
}

// invent returns a row for an empty table. Any affinity accepts a small integer.
func (w *Writer) invent(t *table) row {
	r := row{table: t, values: make(value.Row, len(t.columns))}
	for i := range r.values {
		r.values[i] = pick(w, w.constants)
		if r.values[i].IsNull() || w.random.IntN(3) > 0 {
			r.values[i] = value.NewInt(1 + w.random.Int64N(3))
		}
	}
	return r
}
