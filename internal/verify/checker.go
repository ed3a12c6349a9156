// Package verify compares live queries with SQLite, or a replica's with Postgres, running them afresh. The
// comparison, and the client that applies patches, share no logic with the engine.
package verify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Checker pairs an engine with a separate connection, on which SQLite computes the expected answers. It is not safe for
// concurrent use.
type Checker struct {
	engine *engine.Engine
	oracle *store.Session
	log    strings.Builder // what the engine said during the last Check
	// schema counts the scripts that may have changed the schema.
	schema int
	now    time.Time // see SetClock
}

// Open opens a database whose durability does not matter. Views outlive their watches by idleTime. library may be nil.
func Open(ctx context.Context, path string, idleTime time.Duration, library *sqlite.Library) (*Checker, error) {
	c := &Checker{}
	var err error
	c.engine, err = engine.Open(ctx, path, engine.Options{
		Options:  store.Options{Synchronous: "OFF", Library: library},
		IdleTime: cmp.Or(idleTime, -1),
		Logger:   slog.New(slog.NewTextHandler(&c.log, nil)),
	})
	if err != nil {
		return nil, err
	}
	c.oracle, err = c.engine.Store().NewSession(ctx)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close closes the database and ends its watches.
func (c *Checker) Close() error { return c.engine.Close() }

// CheckOperators has the engine check that its operators keep their contract.
func (c *Checker) CheckOperators() { c.engine.CheckOperators(true) }

// TightenPages gives the pages of later queries tiny reserves, or not.
func (c *Checker) TightenPages(on bool) { c.engine.TightenPages(on) }

// SetClock stops the clock at now, for the engine and the oracle alike.
func (c *Checker) SetClock(now time.Time) {
	c.now = now
	c.engine.SetClock(now)
}

// Stats returns the engine's counts.
func (c *Checker) Stats() engine.Stats { return c.engine.Stats() }

var changesSchema = regexp.MustCompile(`(?im)(^|;)\s*(create|drop|alter|analyze)\s`)

// Exec runs script as one transaction, and returns how many rows it changed.
func (c *Checker) Exec(ctx context.Context, script string, args sqlite.Args) (int64, error) {
	if changesSchema.MatchString(script) {
		c.schema++
	}
	_, changes, err := c.engine.Store().Exec(ctx, script, args)
	return changes, err
}

// Inspect lends out the oracle's connection, for reading.
func (c *Checker) Inspect(ctx context.Context, read func(*sqlite.Conn) error) error {
	if err := c.oracle.Enter(ctx); err != nil {
		return err
	}
	defer c.oracle.Leave()
	return read(c.oracle.Conn())
}

// Answer is a query's rows, or why it has none.
type Answer struct {
	Rows []value.Row
	Err  error
}

// Ask has SQLite run a query.
func Ask(conn *sqlite.Conn, sql string, args sqlite.Args) Answer {
	stmt, err := conn.Acquire(sql)
	if err != nil {
		return Answer{Err: err}
	}
	defer stmt.Release()
	return Read(stmt, args)
}

// Read runs a prepared query.
func Read(stmt *sqlite.Stmt, args sqlite.Args) Answer {
	params, err := args.Resolve(stmt.ParamNames())
	if err == nil {
		err = stmt.BindAll(params)
	}
	var rows []value.Row
	for err == nil {
		var found bool
		found, err = stmt.Step()
		if found {
			rows = append(rows, stmt.Row())
		} else if err == nil {
			return Answer{Rows: rows}
		}
	}
	return Answer{Err: err}
}

// otherPlans are settings that make SQLite read rows in another way, and how to undo each.
var otherPlans = [][2]string{
	{"PRAGMA automatic_index = OFF", "PRAGMA automatic_index = ON"},
	{"PRAGMA reverse_unordered_selects = ON", "PRAGMA reverse_unordered_selects = OFF"},
}

// Wavers reports whether SQLite's answer to q depends on its plan.
func Wavers(conn *sqlite.Conn, q Query) (bool, error) {
	first := Ask(conn, q.SQL, q.Args)
	for _, plan := range otherPlans {
		if err := conn.Exec(plan[0]); err != nil {
			return false, err
		}
		other := Ask(conn, q.SQL, q.Args)
		if err := conn.Exec(plan[1]); err != nil {
			return false, err
		} else if q.Compare(other, first) != nil {
			return true, nil
		}
	}
	return false, nil
}
