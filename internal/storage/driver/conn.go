package driver

import (
	"context"
	"database/sql/driver"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// conn is one session. database/sql calls it, and its rows, from one goroutine at a time.
type conn struct {
	session   *store.Session // nil once a migration has taken it
	connector *connector
	txn       transaction
	args      value.Row // scratch
	settings  settings
	idle      bool // IsValid has readied it for its next user
	migrating bool // a pragma has turned foreign keys off
}

var (
	_ driver.ConnBeginTx        = (*conn)(nil)
	_ driver.ConnPrepareContext = (*conn)(nil)
	_ driver.ExecerContext      = (*conn)(nil)
	_ driver.QueryerContext     = (*conn)(nil)
	_ driver.NamedValueChecker  = (*conn)(nil)
	_ driver.Pinger             = (*conn)(nil)
	_ driver.SessionResetter    = (*conn)(nil)
	_ driver.Validator          = (*conn)(nil)
)

func (c *conn) Close() error {
	if c.session == nil {
		return nil
	}
	return c.session.Close()
}

func (c *conn) Ping(ctx context.Context) error {
	if err := c.session.Enter(ctx); err != nil {
		return err
	}
	c.session.Leave()
	return ctx.Err()
}

// CheckNamedValue accepts everything, since the conversion happens on binding.
func (c *conn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	var res result
	err := c.route(func(c *conn) error {
		return c.runScript(ctx, sql, args, func(stmt *sqlite.Stmt, _ bool) error {
			defer stmt.Release()
			err := c.run(stmt, nil)
			db := c.session.Conn()
			res.rowid = db.LastInsertRowid()
			if stmt.Kind() == sqlite.Change {
				res.changes = db.Changes()
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return res, nil
}

// QueryContext runs every statement of sql and returns the rows of the last.
func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	r := &rows{ctx: ctx}
	err := c.route(func(c *conn) error {
		r.conn = c
		return c.runScript(ctx, sql, args, func(stmt *sqlite.Stmt, last bool) error {
			if last {
				return r.start(stmt)
			}
			defer stmt.Release()
			return c.run(stmt, nil)
		})
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// runScript binds each statement of sql and hands it to use, which must release it.
func (c *conn) runScript(
	ctx context.Context, sql string, args []driver.NamedValue, use func(stmt *sqlite.Stmt, last bool) error,
) (err error) {
	defer func() {
		if err != nil {
			c.settings.noteFailure()
		}
	}()
	resolver := sqlite.Resolver{Args: sqlite.Args{Positional: c.args[:0]}}
	for _, arg := range args {
		if err := c.connector.times.Add(&resolver.Args, arg.Name, arg.Value); err != nil {
			return err
		}
	}
	c.args = resolver.Args.Positional
	defer clear(c.args)
	if resolver.Args.HasDefaultTime {
		if err := c.connector.store.CheckTimes(ctx, sql); err != nil {
			return err
		}
	}

	c.settings.beginText()
	if err := c.session.Enter(ctx); err != nil {
		return err
	}
	defer c.session.Leave()
	defer c.watchTx()()
	wasOpen := c.session.Conn().InTransaction() || c.txn.lost != nil
	if err = c.eachStatement(sql, &resolver, use); err != nil && !wasOpen {
		// The COMMIT of a script's own transaction will never come, and nobody else knows of it.
		_ = c.rollback()
	}
	open := c.session.Conn().InTransaction()
	c.txn.justBegun = open && !wasOpen
	c.txn.ended = !open
	return sqlite.AsProgramExpects(err)
}

func (c *conn) eachStatement(sql string, resolver *sqlite.Resolver, use func(stmt *sqlite.Stmt, last bool) error) error {
	script := c.session.Conn().Script(sql)
	defer script.Close()
	for first := true; ; first = false {
		stmt, err := script.Next()
		if err != nil {
			return err
		}
		if stmt == nil {
			return resolver.Finish()
		}
		last := !script.More()
		if given := len(resolver.Args.Positional); first && !last && given > 0 {
			resolver.InSequence = given == sqlite.CountParams(sql)
		}
		if err = resolver.Bind(stmt); err == nil && last {
			err = resolver.Finish()
		}
		if err != nil {
			stmt.Release()
			return err
		}
		if err := use(stmt, last); err != nil || last {
			return err
		}
	}
}

// result describes the last INSERT, UPDATE or DELETE of a script.
type result struct {
	rowid, changes int64
}

func (r result) LastInsertId() (int64, error) { return r.rowid, nil }

func (r result) RowsAffected() (int64, error) { return r.changes, nil }
