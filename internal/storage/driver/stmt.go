package driver

import (
	"context"
	"database/sql/driver"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// stmt is only text. The connection's cache keeps it compiled, and lets it run
// again while rows of an earlier run are open.
type stmt struct {
	conn *conn
	sql  string
}

var (
	_ driver.StmtExecContext  = (*stmt)(nil)
	_ driver.StmtQueryContext = (*stmt)(nil)
)

func (c *conn) Prepare(sql string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), sql)
}

func (c *conn) PrepareContext(ctx context.Context, sql string) (driver.Stmt, error) {
	if err := c.route(func(c *conn) error { return c.check(ctx, sql) }); err != nil {
		return nil, err
	}
	return &stmt{c, sql}, nil
}

// check compiles only the first statement, since later ones may need its effects.
func (c *conn) check(ctx context.Context, sql string) error {
	if err := c.session.Enter(ctx); err != nil {
		return err
	}
	defer c.session.Leave()
	if sqlite.StartsWithPragma(sql) { // which may take effect as it is compiled, on a connection where it is never run
		return nil
	}
	script := c.session.Conn().Script(sql)
	defer script.Close()
	first, err := script.Next()
	if first != nil {
		first.Release()
	}
	return err
}

func (s *stmt) Close() error { return nil }

// NumInput leaves the check to binding, which knows of names and scripts.
func (s *stmt) NumInput() int { return -1 }

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.sql, args)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.sql, args)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), numbered(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), numbered(args))
}

func numbered(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}
