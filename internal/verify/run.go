package verify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Options say which random writes Run makes.
type Options struct {
	Seed   uint64
	Writes int
	// BusyTimeout is how long the copy waits for another process's lock.
	BusyTimeout time.Duration
}

// Report is what Run found.
type Report struct {
	Mode plan.Mode
	// Of the Writes that were tried, Effective changed a row and Changing changed the result.
	Writes, Effective, Changing int
	// Failing counts the writes after which both the live query and SQLite failed.
	Failing int
	// Open counts the results that differed from SQLite's where it has several answers itself.
	Open     int
	Rebuilds int64
	// Refusal is why the last write failed, if none took effect.
	Refusal error

	// Mismatch ended the run, if it is set. Write is the last transaction before it, if there was one.
	Mismatch *Mismatch
	Write    string
}

// Run subscribes to a query on a scratch copy of the database at path, and compares it with SQLite
// after each random write. It only reads the original. A query that fails from the start is an error.
func Run(ctx context.Context, path, sql string, args sqlite.Args, opts Options) (Report, error) {
	dir, err := os.MkdirTemp("", "freshet-verify-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(dir)
	scratch := filepath.Join(dir, "copy.db")
	if err := copyDatabase(ctx, path, scratch, opts.BusyTimeout); err != nil {
		return Report{}, fmt.Errorf("cannot copy %s: %w", path, err)
	}
	c, err := Open(ctx, scratch, 0, nil)
	if err != nil {
		return Report{}, err
	}
	defer c.Close()

	q := Query{SQL: sql, Args: args, Ordered: hasOrder(sql)}
	if err := c.Inspect(ctx, func(conn *sqlite.Conn) error {
		q.Tolerant = Sums(conn, sql)
		return nil
	}); err != nil {
		return Report{}, err
	}
	var report Report
	err = report.fill(ctx, c.Watch(q), opts)
	report.Rebuilds = c.Stats().Rebuilds
	return report, err
}

// copyDatabase copies one snapshot, with whatever is still in the WAL.
func copyDatabase(ctx context.Context, from, to string, busyTimeout time.Duration) error {
	conn, err := sqlite.Open(from, sqlite.Config{ReadOnly: true, BusyTimeout: busyTimeout})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer conn.Watch(ctx)()
	return conn.CopyToFile(to)
}

// Sums reports whether a query, or a view that it reads, adds up rows.
func Sums(conn *sqlite.Conn, sql string) bool {
	stmt, _, uses, err := conn.Inspect(sql)
	stmt.Close()
	return err == nil && slices.ContainsFunc(uses.Functions, func(name string) bool {
		return name == "sum" || name == "avg" || name == "total"
	})
}

func (r *Report) fill(ctx context.Context, w *Watch, opts Options) error {
	if _, err := w.checker.engine.Explain(ctx, engine.Query{SQL: w.SQL}, w.Args); err != nil {
		return err
	}
	if err := r.check(ctx, w); err != nil {
		return err
	}
	r.Mode = w.Plan.Worst()
	if r.Mismatch != nil {
		return nil
	} else if w.Live.Err != nil {
		return w.Live.Err
	}
	writer, err := w.checker.NewWriter(ctx, opts.Seed, w)
	for err == nil && r.Mismatch == nil && r.Writes < opts.Writes {
		var script string
		r.Writes++
		script, err = writer.Write(ctx)
		if script == "" {
			continue
		}
		r.Write, r.Effective = script, r.Effective+1
		err = r.check(ctx, w)
		if w.Changed {
			r.Changing++
		}
		if w.Live.Err != nil && r.Mismatch == nil {
			r.Failing++
		}
	}
	if err == nil && r.Mismatch == nil {
		if r.Effective == 0 {
			r.Refusal = writer.refusal
		}
		r.Mismatch, err = w.CheckCold(ctx)
	}
	return err
}

func (r *Report) check(ctx context.Context, w *Watch) error {
	m, err := w.Check(ctx)
	// The result stays right through a rebuild, and a large cascade may well be cheaper to hydrate again.
	if err != nil || m == nil || m.Kind == Rebuilt || m.Kind == Rehydrated {
		return err
	}
	var open bool
	if m.DependsOnSQLite() {
		err = w.checker.Inspect(ctx, func(conn *sqlite.Conn) (err error) {
			open, err = IsOpen(conn, w.Query)
			return err
		})
	}
	r.Mismatch = m
	if open && err == nil {
		// SQLite cannot judge it, but it must still not depend on the writes that led to it.
		r.Open++
		r.Mismatch, err = w.CheckCold(ctx)
	}
	return err
}
