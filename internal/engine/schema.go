package engine

import (
	"context"

	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// loadCatalog returns the schema of conn, which is pinned in the given epoch. Within an epoch it always returns the
// same Catalog, since the router identifies tables by their addresses.
func (e *Engine) loadCatalog(conn *sqlite.Conn, epoch uint64) (*catalog.Catalog, error) {
	c := &e.catalog
	c.Lock()
	defer c.Unlock()
	if c.known != nil && c.epoch == epoch {
		return c.known, nil
	}
	cat, err := catalog.Load(conn, c.known, catalog.Options{InMemory: e.inMemory, Fed: fedTables{e}.named})
	if err == nil && epoch >= c.epoch {
		c.known, c.epoch = cat, epoch
	}
	return cat, err
}

// Inspect calls f with the newest schema, and a connection that is pinned at it.
func (e *Engine) Inspect(ctx context.Context, f func(*sqlite.Conn, *catalog.Catalog) error) error {
	if err := e.builders.wait(ctx); err != nil {
		return err
	}
	defer e.builders.release()
	if err := e.lock.wait(ctx); err != nil {
		return err
	}
	snapshot, err := e.step(ctx, true, nil)
	epoch := e.epoch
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
	cat, err := e.loadCatalog(conn, epoch)
	if err != nil {
		return err
	}
	return f(conn, cat)
}

// Explain returns how a query would be kept current. If no args are given, it takes them all to be NULL.
func (e *Engine) Explain(ctx context.Context, of Query, args sqlite.Args) (root *plan.Operator, err error) {
	if err := e.checkText(of.SQL); err != nil {
		return nil, err
	}
	err = e.Inspect(ctx, func(conn *sqlite.Conn, cat *catalog.Catalog) error {
		var q *query.Query
		const hint = "it could not even be compiled and planned in that time"
		err := e.withTimeout(ctx, conn, of.SQL, hint, func(context.Context) (err error) {
			q, err = query.Prepare(conn, cat, of.SQL, query.Options{Clock: of.Refresh > 0})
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
