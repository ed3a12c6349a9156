// Shapes times the screens that use tags, search, threads, ranks and the clock, beside SQLite's rerun of each.
package main

import (
	"context"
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
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "shapes:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	flags := flag.NewFlagSet("shapes", flag.ContinueOnError)
	issues := flags.Int("issues", 100_000, "how many issues the tracker has")
	only := flags.String("screen", "", "time only the screens whose names have this")
	runs := flags.Int("runs", 5, "how many times to time each; the median is given")
	profile := flags.String("cpuprofile", "", "write a profile to this file")
	if err := flags.Parse(args); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "shapes")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// With no idle time, each first result is computed afresh.
	db, err := freshet.Open(ctx, filepath.Join(dir, "tracker.db"), freshet.Options{IdleTime: -1, Synchronous: freshet.SyncNormal})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if _, err := db.SQL().ExecContext(ctx, screens.Setup(*issues)); err != nil {
		return err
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
	for _, screen := range screens.All {
		if !strings.Contains(screen.Name, *only) {
			continue
		}
		t := trial{ctx: ctx, db: db, issues: *issues, runs: *runs}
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
	ctx          context.Context
	db           *freshet.DB
	issues, runs int
	err          error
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
	sql := screens.Fill(screen.SQL, t.issues)
	var args []any
	if screen.Personal {
		args = append(args, 1)
	}
	rerun := t.median(func() { t.check(nil, t.rerun(sql, args)) })
	if screen.Writes == nil {
		args = append(args, freshet.Refresh(time.Hour))
	}
	subscribe := func() *freshet.Subscription {
		sub, err := t.db.Subscribe(t.ctx, sql, args...)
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
			for _, sql := range screen.Writes {
				t.check(t.db.SQL().ExecContext(t.ctx, screens.Fill(sql, t.issues)))
				if sub != nil {
					t.check(sub.Latest(t.ctx))
				}
			}
		}
	}) / time.Duration(rounds*len(screen.Writes))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
