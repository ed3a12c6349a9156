package main

import (
	"context"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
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

// replicaState returns the zero State for a database that is no replica.
func replicaState(ctx context.Context, db *freshet.DB) (state replica.State, err error) {
	if isReplica(db) {
		err = engine.Of(db).Inspect(ctx, func(conn *sqlite.Conn, _ *catalog.Catalog) (err error) {
			state, err = replica.ReadState(conn)
			return err
		})
	}
	return state, err
}
