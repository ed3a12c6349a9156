// Shapes times a suite of queries, beside SQLite's rerun of each: the screens of an issue tracker, or the queries of TPC-H.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/screens"
	"github.com/freshet/freshet/internal/test/tpch"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "shapes:", err)
		os.Exit(1)
	}
}

// suite is some queries, and the database that they read.
type suite struct {
	screens []screens.Screen
	load    func(ctx context.Context, db *sql.DB, size int) error
	size    *int // set by a flag
}

func loadTracker(ctx context.Context, db *sql.DB, issues int) error {
	_, err := db.ExecContext(ctx, screens.Unanalyzed(issues))
	return err
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	flags := flag.NewFlagSet("shapes", flag.ContinueOnError)
	issues := flags.Int("issues", 100_000, "how many issues the tracker of the screens and the pages has")
	suites := map[string]suite{
		"screens": {screens.All, loadTracker, issues},
		"pages":   {screens.Pages, loadTracker, issues},
		"tpch":    {tpch.All, tpch.Load, flags.Int("lineitems", 120_000, "about how many lineitems TPC-H has")},
	}
	name := flags.String("suite", "screens", "what to time: screens, pages or tpch")
	analyze := flags.Bool("analyze", true, "run ANALYZE once the data is loaded")
	only := flags.String("screen", "", "time only the screens whose names have this")
	runs := flags.Int("runs", 5, "how many times to time each; the median is given")
	profile := flags.String("cpuprofile", "", "write a profile to this file")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen, ok := suites[*name]
	if !ok {
		return fmt.Errorf("there is no suite %q: use screens or tpch", *name)
	}
	dir, err := os.MkdirTemp("", "shapes")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// With no idle time, each first result is computed afresh.
	db, err := freshet.Open(ctx, filepath.Join(dir, "shapes.db"), freshet.Options{IdleTime: -1, Synchronous: freshet.SyncNormal})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := chosen.load(ctx, db.SQL(), *chosen.size); err != nil {
		return err
	}
	if *analyze {
		if _, err := db.SQL().ExecContext(ctx, "ANALYZE"); err != nil {
			return err
		}
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	fmt.Fprintln(out, "| Screen | SQLite's query | First result | ÷ SQLite | A write, alone | With the view |\n|---|--:|--:|--:|--:|--:|")
	for _, screen := range chosen.screens {
		if !strings.Contains(screen.Name, *only) {
			continue
		}
		t := trial{ctx: ctx, db: db, size: *chosen.size, runs: *runs}
		if line := t.measure(screen); t.err == nil {
			fmt.Fprintln(out, line)
		} else {
			return fmt.Errorf("%s: %w", screen.Name, t.err)
		}
	}
	return nil
}

// trial times one screen, and keeps its first error.
type trial struct {
	ctx        context.Context
	db         *freshet.DB
	size, runs int
	err        error
}

func (t *trial) check(_ any, err error) { t.err = errors.Join(t.err, err) }

func (t *trial) median(f func()) time.Duration {
	times := make([]time.Duration, t.runs)
	for i := range times {
		runtime.GC()
		start := time.Now()
		if t.err == nil {
			f()
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func (t *trial) measure(screen screens.Screen) string {
	query := screens.Fill(screen.SQL, t.size)
	var args []any
	if screen.Personal {
		args = append(args, 1)
	}
	rerun := t.median(func() { t.check(nil, t.rerun(query, args)) })
	if screen.Writes == nil {
		args = append(args, freshet.Refresh(time.Hour))
	}
	subscribe := func() *freshet.Subscription {
		sub, err := t.db.Subscribe(t.ctx, query, args...)
		t.check(nil, err)
		return sub
	}
	first := t.median(func() {
		if sub := subscribe(); sub != nil {
			sub.Close()
		}
	})
	line := fmt.Sprintf("| %s | %s | %s | %.2f |", screen.Name, milliseconds(rerun), milliseconds(first), float64(first)/float64(rerun))
	if screen.Writes == nil {
		return line + " | |"
	}

	alone := t.write(screen, nil)
	sub := subscribe()
	if sub == nil {
		return line
	}
	defer sub.Close()
	return fmt.Sprintf("%s %s | %s |", line, milliseconds(alone), milliseconds(t.write(screen, sub)))
}

// rerun has SQLite answer a query, and scans every row.
func (t *trial) rerun(query string, args []any) error {
	rows, err := t.db.SQL().QueryContext(t.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	cells := make([]any, len(columns))
	for i := range cells {
		cells[i] = new(any)
	}
	for err == nil && rows.Next() {
		err = rows.Scan(cells...)
	}
	return errors.Join(err, rows.Err())
}

// write returns the time of one of a screen's writes, until a subscriber, if there is one, has its result.
func (t *trial) write(screen screens.Screen, sub *freshet.Subscription) time.Duration {
	const rounds = 10
	return t.median(func() {
		for range rounds {
			for _, write := range screen.Writes {
				t.check(t.db.SQL().ExecContext(t.ctx, screens.Fill(write, t.size)))
				if sub != nil {
					t.check(sub.Latest(t.ctx))
				}
			}
		}
	}) / time.Duration(rounds*len(screen.Writes))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
