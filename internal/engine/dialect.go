package engine

import (
	"context"

	"github.com/freshet/freshet/internal/sql/query"
)

type dialectKey struct{}

// WithDialect returns a context with which Open gives an engine whose queries are in a dialect. It goes by the context so that it
// passes through the root package, whose users then link no dialect.
func WithDialect(ctx context.Context, d query.Dialect) context.Context {
	return context.WithValue(ctx, dialectKey{}, d)
}

// Dialect returns that of the engine's queries, or nil for SQLite's own.
func (e *Engine) Dialect() query.Dialect { return e.dialect }

// adoptDialect takes the dialect of a context, if it has one.
func (e *Engine) adoptDialect(ctx context.Context, opts *Options) (err error) {
	if e.dialect, _ = ctx.Value(dialectKey{}).(query.Dialect); e.dialect != nil {
		opts.Library, err = e.dialect.Library()
	}
	return err
}

// replicaNeedsNode refuses a query that would read a replica's stored forms as if they were its values.
const replicaNeedsNode = "this database is a replica of Postgres, whose queries only the freshet command can answer: " +
	"use freshet serve --from, or freshet watch"
