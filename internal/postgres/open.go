package postgres

import (
	"context"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/dialect"
)

// Open opens a replica, or a new file that is to become one. Its queries are in Postgres's SQL.
func Open(ctx context.Context, path string, opts freshet.Options) (*freshet.DB, error) {
	return freshet.Open(engine.WithDialect(ctx, dialect.Postgres{}), path, opts)
}
