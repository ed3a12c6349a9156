package flow

import (
	"context"
	"sync"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/codec/decode"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/ivm/source"
)

// origin supplies the values of a source node: it is a Var or a live query.
type origin interface {
	// attach returns what reads the current value.
	attach(ctx context.Context, to *sources) (read func() any, err error)
}

// sources holds one program's connections to its origins, through which it hears of changes.
type sources struct {
	changed func() // must not block
	groups  map[*freshet.DB]*queries
	closers []func()
}

// Var is state in memory, which programs can follow. The zero Var holds the zero T. It is safe for concurrent use.
type Var[T any] struct {
	writing   sync.Mutex
	mu        sync.Mutex
	value     any
	listeners map[*sources]struct{}
}

// Get returns the current value.
func (v *Var[T]) Get() T { return as[T](v.read()) }

func (v *Var[T]) read() any {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.value
}

// Set replaces the value.
func (v *Var[T]) Set(value T) { v.Update(func(T) T { return value }) }

// Update replaces the value with a function of it. Updates take turns.
func (v *Var[T]) Update(f func(T) T) {
	v.writing.Lock()
	defer v.writing.Unlock()
	next := f(v.Get())
	v.mu.Lock()
	defer v.mu.Unlock()
	v.value = next
	for s := range v.listeners {
		s.changed()
	}
}

// Value returns v as a source.
func (v *Var[T]) Value() Value[T] { return v.source("var") }

func (v *Var[T]) source(name string) Value[T] {
	n := newNode[T](name, Source, nil)
	n.origin = v
	return Value[T]{n}
}

func (v *Var[T]) attach(_ context.Context, to *sources) (func() any, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.listeners == nil {
		v.listeners = map[*sources]struct{}{}
	}
	v.listeners[to] = struct{}{}
	to.closers = append(to.closers, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.listeners, to)
	})
	return v.read, nil
}

// Query is the rows of a live SQL query, decoded as by [freshet.Decode]. The arguments are those of [freshet.DB.Subscribe].
// A program's queries on one database are always at one version. A row keeps its identity unless the query's mode is recompute.
func Query[T any](db *freshet.DB, sql string, args ...any) List[T] {
	n := newNode[answer]("query", Source, nil)
	n.origin = &query{db, sql, args}
	return list[T]("decode", Delta, func() operator { return new(decoder[T]) }, n)
}

type query struct {
	db   *freshet.DB
	sql  string
	args []any
}

type answer struct {
	patch.Result `footprint:"-"` // the database counts it
	err          error           `footprint:"-"`
}

// queries holds one program's live queries on one database. They share a group, so they are always at one version.
type queries struct {
	group   *freshet.Group
	answers map[*freshet.Subscription]any
	failure any // an answer, if the last poll failed
}

func (q *query) attach(ctx context.Context, to *sources) (func() any, error) {
	g := to.groups[q.db]
	if g == nil {
		g = &queries{group: q.db.NewGroup(), answers: map[*freshet.Subscription]any{}}
		to.groups[q.db], to.closers = g, append(to.closers, engine.GroupOf(g.group).Listen(to.changed), g.group.Close)
	}
	sub, err := g.group.Subscribe(ctx, q.sql, q.args...)
	return func() any {
		if g.failure != nil {
			return g.failure
		}
		return g.answers[sub]
	}, err
}

// poll brings the queries to the newest version. It fails only with the error of ctx.
func (s *sources) poll(ctx context.Context) error {
	for _, g := range s.groups {
		updates, err := g.group.Poll(ctx)
		for _, u := range updates {
			g.answers[u.Subscription] = answer{engine.OutcomeOf(u.Result).Result, u.Err}
		}
		switch {
		case err == nil:
			g.failure = nil
		case ctx.Err() != nil:
			return ctx.Err()
		case g.failure == nil:
			g.failure = answer{err: err}
		}
	}
	return nil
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
