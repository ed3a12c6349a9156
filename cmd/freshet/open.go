package main

import (
	"context"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
)

// openDatabase is freshet.Open, except that a file which turns out to be a replica takes Postgres's SQL.
func openDatabase(ctx context.Context, path string, opts freshet.Options) (*freshet.DB, error) {
	db, err := freshet.Open(ctx, path, opts)
	if err != nil || !isReplica(db) {
		return db, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return postgres.Open(ctx, path, opts)
}

func isReplica(db *freshet.DB) bool { return engine.Of(db).Store().IsReplica() }
