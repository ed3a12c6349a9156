package sqlite

import (
	"fmt"
	"slices"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// fedTable is the rowSource of one fed table on one connection.
//
// SQLite checks every constraint again, so read may return too many rows, but never too few.
type fedTable struct {
	conn    *Conn
	table   *schema.Table
	lookups []lookup // by plan number
}

func (f *fedTable) declaration() string {
	t := f.table
	var parts, key []string
	for _, column := range t.Columns {
		part := fmt.Sprintf("%s %s COLLATE %s", schema.Quote(column.Name), declaredType(column), column.Collation)
		if column.NotNull {
			part += " NOT NULL"
		}
		parts = append(parts, part)
	}
	for _, term := range t.Identity {
		key = append(key, fmt.Sprintf("%s COLLATE %s", schema.Quote(t.Columns[term.Column].Name), term.Collation))
	}
	return fmt.Sprintf("CREATE TABLE x(%s, PRIMARY KEY (%s)) WITHOUT ROWID", strings.Join(parts, ", "), strings.Join(key, ", "))
}

// declaredType returns a type that has the column's affinity: its own, if possible.
func declaredType(column schema.Column) string {
	affinity := max(column.Affinity, value.BlobAffinity)
	switch {
	// In a virtual table, the word HIDDEN would take the column out of SELECT *.
	case value.AffinityOf(column.Type) != affinity, strings.Contains(value.Fold(column.Type), "hidden"):
		return affinity.String()
	case column.Type == "":
		return ""
	}
	return schema.Quote(column.Type) // SQLite takes the quotes off again
}

func (f *fedTable) read(plan int, args []uintptr) (rows []value.Row, err error) {
	defer catch(&err, "read a fed table")
	l := f.lookups[plan]
	var columns value.Order
	var values, choices value.Row
	choice := -1 // the term of columns that takes each of choices in turn
	for i, term := range l.columns {
		var given value.Row
		if l.operators[i] != opIn {
			given = value.Row{own(view(f.conn.tls, args[i]))}
		} else if given, err = f.conn.listValues(args[i]); err != nil {
			return nil, err
		}
		keys, ok := lookupKeys(f.table.Columns[term.Column], given, l.operators[i])
		switch {
		case !ok:
			continue
		case len(keys) == 0:
			return nil, nil
		case len(keys) > 1:
			choice, choices = len(values), keys
		}
		columns = append(columns, term)
		values = append(values, keys[0])
	}

	data := f.conn.fedData()
	if choice < 0 {
		return data.Lookup(f.table, columns, values), nil
	}
	for _, key := range choices {
		values = slices.Clone(values)
		values[choice] = key
		rows = append(rows, data.Lookup(f.table, columns, values)...)
	}
	identity := f.table.Identity
	slices.SortFunc(rows, identity.Compare)
	return slices.CompactFunc(rows, func(a, b value.Row) bool { return identity.Compare(a, b) == 0 }), nil
}

// lookupKeys returns what column must hold to equal one of given, which it overwrites.
// It fails if no list of values can say that.
func lookupKeys(column schema.Column, given value.Row, op operator) (keys value.Row, ok bool) {
	keys = given[:0]
	for _, v := range given {
		switch kind := v.Kind(); {
		case kind == value.Null && (op != opIs || column.NotNull):
		case kind == value.Null:
			return nil, false
		case column.Affinity.IsNumeric():
			keys = append(keys, column.Affinity.Convert(v))
		case kind == value.Integer || kind == value.Real:
			// The other operand's affinity decides which side is converted: 1 may equal '1.0'.
			return nil, false
		default:
			keys = append(keys, v)
		}
	}
	return keys, true
}

// listValues returns a copy of the right side of an IN.
func (c *Conn) listValues(list uintptr) (values value.Row, err error) {
	code := lib.Xsqlite3_vtab_in_first(c.tls, list, c.out)
	for ; code == lib.SQLITE_OK; code = lib.Xsqlite3_vtab_in_next(c.tls, list, c.out) {
		values = append(values, own(view(c.tls, *at[uintptr](c.out))))
	}
	if code != lib.SQLITE_DONE {
		return nil, codeError(c.tls, code)
	}
	return values, nil
}
