package flow

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/codec/decode"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Query is the rows of a live SQL query, decoded as by [freshet.Decode]. The arguments are those of [freshet.DB.Subscribe], and any
// but a Refresh may be a [Value], also inside a [sql.Named]. Each session then follows the query with its own arguments. Those whose
// arguments are equal share a view in the database, and a write wakes only the sessions whose rows it may change.
//
// A result shows its queries on one database, and the folds that are kept there, at one moment.
// A row keeps its identity, even from one set of arguments to another, unless the query's mode is recompute.
func Query[T any](db *freshet.DB, sql string, args ...any) List[T] {
	q := &query{db: db, sql: sql, args: slices.Clone(args), fits: func(columns []wire.Column) error {
		_, err := decode.New[T](columns)
		return err
	}}
	var n *node
	if inputs := q.inputs(); len(inputs) == 0 {
		n = newNode[answer]("query", Source, nil)
		n.origin = q
	} else {
		n = newNode[answer]("query", Source, nil, computed("arguments", Pointwise, q.with, inputs...))
		n.unbound = q
	}
	return list[T]("decode", Delta, func() operator { return new(decoder[T]) }, n)
}

// query is immutable.
type query struct {
	db   *freshet.DB `footprint:"-"`
	sql  string
	args []any
	// fits returns why rows with some columns cannot be decoded. Only a query that a program has made has it.
	fits func([]wire.Column) error `footprint:"-"`
}

// argument is a Value of any type.
type argument interface {
	argumentNode() *node
	zero() any
}

func (v Value[T]) argumentNode() *node { return v.node }

func (Value[T]) zero() any { return *new(T) }

// argumentOf returns the Value that stands for an argument, if one does.
func argumentOf(arg any) (argument, bool) {
	if named, ok := arg.(sql.NamedArg); ok {
		arg = named.Value
	}
	value, ok := arg.(argument)
	return value, ok
}

// inputs returns the nodes of the arguments that are Values.
func (q *query) inputs() (inputs []*node) {
	for _, arg := range q.args {
		if value, ok := argumentOf(arg); ok {
			inputs = append(inputs, value.argumentNode())
		}
	}
	return inputs
}

// with returns the query with a value for each of its inputs.
func (q *query) with(values []any) *query {
	bound := &query{db: q.db, sql: q.sql, args: slices.Clone(q.args)}
	for i, arg := range q.args {
		if _, ok := argumentOf(arg); !ok {
			continue
		}
		bound.args[i], values = values[0], values[1:]
		if named, ok := arg.(sql.NamedArg); ok {
			bound.args[i] = sql.Named(named.Name, bound.args[i])
		}
	}
	return bound
}

// check returns what would fail the query for every session: its SQL, the number or the types of its arguments, or the type of its rows.
func (q *query) check(ctx context.Context) error {
	e := engine.Of(q.db)
	for i, arg := range q.args {
		value, ok := argumentOf(arg)
		if !ok {
			continue
		} else if _, converts := value.zero().(driver.Valuer); converts { // which may well refuse its zero
			continue
		} else if _, err := e.Times().Value(value.zero()); err != nil {
			return fmt.Errorf("argument %d is a Value of %T, which SQL cannot take: give a Compute of one of its parts", i+1, value.zero())
		}
	}
	if _, err := q.db.Explain(ctx, q.sql, q.with(make([]any, len(q.args))).args...); err != nil {
		return err
	}
	columns, err := e.Columns(ctx, q.sql)
	if err != nil {
		return err
	}
	return q.fits(columns)
}

func (q *query) database() *freshet.DB { return q.db }

func (q *query) read(from *sources) any { return from.on(q.db).answerTo(q) }

// answer is the value of a query's node.
type answer struct {
	patch.Result `footprint:"-"` // the database counts it
	err          error           `footprint:"-"`
}

type decoder[T any] struct {
	rows decode.Follower[T, item[T]]
}

func (o *decoder[T]) update(work *source.Work, in []any) any {
	a := in[0].(answer)
	if a.err == nil {
		a.err = o.rows.Advance(a.Columns, a.Rows, func(identity string, row T) item[T] {
			work.Changes++
			return item[T]{identity, row}
		})
	}
	if a.err != nil {
		Fail(a.err)
	}
	return Items[T]{o.rows.Tree.Snapshot()}
}
