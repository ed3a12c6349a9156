// Package fed declares tables that have no SQLite storage, and checks and applies a program's changes to them.
package fed

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// hiddenNone is what pragma_table_xinfo says of a column that is not generated.
const hiddenNone = 0

// Declare returns the table that a CREATE TABLE statement describes. SQLite reads the statement, in a database of its
// own.
func Declare(createTable string, library *sqlite.Library) (*schema.Table, error) {
	tokens := lexer.Lex(createTable)
	if len(tokens) < 2 || tokens[0].Kind != token.CREATE || tokens[1].Kind != token.TABLE {
		return nil, errors.New("a fed table is declared by a CREATE TABLE statement")
	}
	conn, err := sqlite.Open(":memory:", sqlite.Config{Library: library})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stmt, tail, err := conn.Prepare(createTable)
	if err == nil && !sqlite.IsBlank(tail) {
		return nil, errors.New("a fed table is declared by one statement, and there are several")
	} else if err == nil && !slices.ContainsFunc(tokens, func(t token.Token) bool { return t.Kind == token.PRIMARY }) {
		return nil, errNoKey
	} else if err == nil {
		err = stmt.Run()
	}
	if err != nil {
		return nil, query.Describe(createTable, err)
	}

	columns, err := conn.Rows(`SELECT t.name, c.name, c.pk, c.hidden FROM main.sqlite_schema t, pragma_table_xinfo(t.name) c
		WHERE t.type = 'table' AND t.name <> 'sqlite_sequence' ORDER BY c.pk`)
	if err != nil {
		return nil, err
	} else if len(columns) == 0 {
		return nil, errors.New("a fed table cannot be in the temp database")
	}
	cat, err := catalog.Load(conn, nil, catalog.Options{InMemory: true})
	if err != nil {
		return nil, err
	}
	stored, err := cat.Find(columns[0][0].Bytes()).Table(conn)
	if err != nil {
		return nil, err
	}
	for _, x := range stored.Indexes {
		if len(x.Order) < x.Unique || slices.ContainsFunc(x.Order, func(t value.Term) bool { return t.Collation.Keyed() }) {
			return nil, errCollation
		}
	}
	if slices.ContainsFunc(stored.Columns, func(c schema.Column) bool { return c.Collation.Keyed() || c.CustomCollation != "" }) {
		return nil, errCollation
	}
	return keyed(stored, columns)
}

// errCollation keeps a panic in the program's code from leaving a table half changed.
var errCollation = errors.New("a fed table cannot have a collation of the program's own: put the COLLATE in the query")

var errNoKey = errors.New("a fed table needs a PRIMARY KEY, by which edits and removals find their rows")

// keyed returns a stored table's description with its primary key in place of the rowid.
func keyed(stored *schema.Table, columns []value.Row) (*schema.Table, error) {
	t := &schema.Table{
		Name: stored.Name, Columns: stored.Columns[:stored.Declared], Declared: stored.Declared,
		Rowid: -1, InMemory: true, Fed: true,
	}
	for _, row := range columns {
		name := row[1].Bytes()
		if row[3].Int() != hiddenNone {
			return nil, fmt.Errorf("a fed table cannot have a generated column, such as %s", name)
		}
		if row[2].True() {
			i := t.Find(name)
			t.Columns[i].NotNull = true
			t.Identity = append(t.Identity, value.Term{Column: i, Collation: t.Columns[i].Collation})
		}
	}
	if t.Identity == nil {
		return nil, errNoKey
	}
	for _, x := range stored.Indexes {
		for i := 0; x.Primary && i < min(len(t.Identity), len(x.Order)); i++ {
			t.Identity[i].Collation = x.Order[i].Collation
		}
	}
	t.FindStored()
	t.Indexes = []schema.Index{{Order: t.Identity, Unique: len(t.Identity)}}
	for _, x := range stored.Indexes {
		if x.Unique == 0 || len(x.Order) < x.Unique || x.Order[0].Column >= t.Declared {
			continue
		}
		order := slices.Clone(x.Order[:x.Unique])
		for i := range order {
			order[i].Desc = false
		}
		if !slices.Equal(order, t.Identity) {
			t.Indexes = append(t.Indexes, schema.Index{Order: order, Unique: x.Unique})
		}
	}
	return t, nil
}
