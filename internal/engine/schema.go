package engine

import (
	"context"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// followSchema discards the views that a change of the schema may concern.
func (e *Engine) followSchema(cat *catalog.Catalog) {
	for _, s := range e.statements {
		if s.query == nil || !s.query.Suits(cat) {
			e.invalidateStatement(s, SchemaChange)
		}
	}
}

// Inspect calls f with the newest schema, and a connection that is pinned at it.
func (e *Engine) Inspect(ctx context.Context, f func(*sqlite.Conn, *catalog.Catalog) error) error {
	if err := e.turns.lanes[0].wait(ctx); err != nil {
		return err
	}
	defer e.turns.lanes[0].release()
	e.turns.pins.RLock()
	defer e.turns.pins.RUnlock()
	if err := e.lock.wait(ctx); err != nil {
		return err
	}
	snapshot, err := e.step(ctx, true, nil)
	e.lock.release()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	conn, err := snapshot.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Watch(ctx)()
	cat, err := snapshot.Schema.Catalog(conn)
	if err != nil {
		return err
	}
	return f(conn, cat)
}

// Columns returns those of a query's result, and does not run it. It may use the clock.
func (e *Engine) Columns(ctx context.Context, sql string) (columns []wire.Column, err error) {
	err = e.Inspect(ctx, func(conn *sqlite.Conn, cat *catalog.Catalog) error {
		q, err := query.Prepare(conn, cat, sql, query.Options{Clock: true, Dialect: e.dialect})
		if err == nil {
			columns = q.Columns
		}
		return err
	})
	return columns, err
}

// Explain returns how a query would be kept current. If no args are given, it takes them all to be NULL.
func (e *Engine) Explain(ctx context.Context, of Query, args sqlite.Args) (root *plan.Operator, err error) {
	if err := e.checkText(of.SQL); err != nil {
		return nil, err
	}
	err = e.Inspect(ctx, func(conn *sqlite.Conn, cat *catalog.Catalog) error {
		var q *query.Query
		const hint = "it could not even be compiled and planned in that time"
		err := e.withTimeout(ctx, conn, of.SQL, hint, func(context.Context, *timeout) (err error) {
			q, err = query.Prepare(conn, cat, of.SQL, query.Options{Clock: of.Refresh > 0, Dialect: e.dialect})
			return err
		})
		if err != nil {
			return err
		}
		if len(args.Positional)+len(args.Named) == 0 {
			root, err = q.Describe(conn)
			return err
		}
		params, err := q.Bind(args)
		if err == nil {
			q, err = q.Fit(conn, params)
		}
		if err == nil {
			root = q.Explain
		}
		return err
	})
	return root, err
}
