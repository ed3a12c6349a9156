// Package driver is a database/sql driver over a store, so that what a program
// writes through database/sql reaches its live queries.
package driver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/storage/store"
)

// maxIdleConns is above database/sql's 2 because a new connection reads the whole
// schema and starts with no statements.
const maxIdleConns = 8

// OpenDB returns a pool of sessions of s. Closing it leaves s open.
func OpenDB(s *store.Store, times gotype.TimeFormat) *sql.DB {
	c := &connector{store: s, times: times}
	c.pool = sql.OpenDB(c)
	c.pool.SetMaxIdleConns(maxIdleConns)
	return c.pool
}

type connector struct {
	store     *store.Store
	times     gotype.TimeFormat
	pool      *sql.DB
	migration atomic.Pointer[migration]
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	session, err := c.store.NewSession(ctx)
	if err != nil {
		return nil, err
	}
	if err := session.Enter(ctx); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	defer session.Leave()
	session.Conn().AllowDoubleQuotedStrings(true) // as other drivers do, and so as programs expect
	return &conn{session: session, connector: c}, nil
}

func (c *connector) Driver() driver.Driver { return c }

func (c *connector) Open(string) (driver.Conn, error) {
	return nil, errors.New("this driver serves one open database, and cannot open another by name")
}
