package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Dialect is the SQL of another database, of which this one is a replica.
type Dialect interface {
	// Library returns the functions and collations that translations and the replica's indexes use.
	Library() (*sqlite.Library, error)
	// Translate turns a SELECT into SQLite's. views returns the statement that made a view, or "", and is all that it may know of
	// the schema. With clock, the query may read the time. An error that is the query's fault is an *Error.
	Translate(sql string, views func(name string) string, clock bool) (*Translation, error)
}

// Translation is a query in SQLite's SQL.
type Translation struct {
	SQL     string
	Columns []wire.Column
	// Params are those of the original, by the names that SQL has for them.
	Params []Param
	// Advise words the advice of a plan, since indexes are made in the other database.
	Advise logical.Advisor
}

// Param is a parameter of a Translation.
type Param struct {
	// Name has its sigil, as in $1 or :id.
	Name string
	// Offset is where the original first has it, or -1.
	Offset int
	// Convert returns an argument as the translation needs it.
	Convert func(value.Value) (value.Value, error)
}

// translate also returns the folded names of the views that the dialect asked for, whether or not they exist.
func translate(cat *catalog.Catalog, sql string, opts Options) (t *Translation, asked []string, err error) {
	t, err = opts.Dialect.Translate(sql, func(name string) string {
		asked = append(asked, value.Fold(name))
		if o := cat.Find(name); o != nil {
			return o.SQL
		}
		return ""
	}, opts.Clock)
	return t, asked, err
}

// translated has the translation of a query prepared, and makes the outcome stand for the original. With a gate, sql is a part of that.
func translated(cat *catalog.Catalog, sql string, opts Options, prepare func(*Translation) (*Query, error)) (*Query, error) {
	original := sql
	if opts.Gate != nil {
		original = opts.Gate.original
	}
	t, asked, err := translate(cat, original, opts)
	switch {
	case err != nil:
		return nil, err
	case opts.Gate != nil && t.SQL != opts.Gate.sql:
		return nil, &Error{Message: gateOutdated, SQL: original, Offset: -1}
	case opts.Gate != nil:
		t.SQL = sql
	}
	q, err := prepare(t)
	if fault, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{Message: "a node cannot run this query: " + fault.Message, SQL: original, Offset: -1, Cause: fault.Cause}
	} else if err != nil {
		return nil, err
	}
	if opts.Gate != nil {
		t.Params = slices.DeleteFunc(t.Params, func(p Param) bool { return !slices.Contains(q.params, p.Name) })
	}
	if opts.Gate == nil || sql != opts.Gate.Check {
		q.Columns = t.Columns
	}
	q.SQL, q.source, q.relations = original, t, append(q.relations, asked...)
	return q, nil
}

// convert is Bind for a translation, which may have its parameters in another order than the original, and may lack some.
func (q *Query) convert(args sqlite.Args) (value.Row, error) {
	names := make([]string, len(q.source.Params))
	for i, p := range q.source.Params {
		names[i] = p.Name
	}
	given, err := args.Resolve(names)
	if err != nil {
		return nil, Describe(q.SQL, err)
	}
	converted := make(map[string]value.Value, len(given))
	for i, p := range q.source.Params {
		if converted[p.Name], err = p.Convert(given[i]); err != nil {
			message := fmt.Sprintf("parameter %s: %v", p.Name, err)
			cause := &sqlite.ParamError{Name: p.Name[1:], Message: message, Cause: err}
			return nil, &Error{Message: message, SQL: q.SQL, Offset: p.Offset, Cause: cause}
		}
	}
	params := make(value.Row, len(q.params))
	for i, name := range q.params {
		params[i] = converted[name]
	}
	return params, nil
}
