package fuzz

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/test/fuzz/generate"
	"github.com/freshet/freshet/internal/verify"
)

// Faults that the runner finds, besides those of a verify.Watch.
const (
	panicked      verify.Kind = "panic"
	plannerFailed verify.Kind = "planner failed"
	wrongMode     verify.Kind = "wrong mode"
	// disputed is a difference from an answer that SQLite itself does not give under every plan.
	disputed verify.Kind = "disputed"
	// undetermined is a fault of the generator: SQLite has several answers, whether or not the engine gives one of them.
	undetermined verify.Kind = "undetermined"
)

// runner says how cases are run.
type runner struct {
	// dir is where the database file goes. If it is empty, the database is in memory.
	dir string
	// tolerant lets sums of REALs differ in their last digits.
	tolerant bool
	// excuses drops a query on which SQLite disagrees with itself, and does not fail.
	excuses bool
	// doubts, if positive, is how many steps apart the answers of queries with shapes are shown to be the only ones.
	doubts int
	// after, if set, is called once the steps are done.
	after func(context.Context, *run) error
}

func (r runner) where() string {
	if r.dir == "" {
		return "in memory"
	}
	return "in a file"
}

// run is one case in progress.
type run struct {
	runner
	*verify.Checker
	tally *tally
	seats []*seat
	steps int
	// coldRounds counts the calls of checkCold, and coldAt is the step at which it last took every view.
	coldRounds, coldAt int
}

// run returns a *verify.Mismatch if the engine is at fault, and any other error if the case is.
func (r runner) run(ctx context.Context, c casefile.Case, counts *tally) (err error) {
	path := store.Memory
	if r.dir != "" {
		path = filepath.Join(r.dir, "case.db")
		defer func() {
			for _, suffix := range []string{"", "-wal", "-shm"} {
				_ = os.Remove(path + suffix) // some are gone already
			}
		}()
	}
	checker, err := verify.Open(ctx, path, time.Hour, generate.Library())
	if err != nil {
		return err
	}
	checker.CheckOperators()
	checker.TightenPages(c.Tight)
	checker.SetClock(casefile.Start)
	defer func() {
		if fault := recover(); fault != nil { // it may hold a lock, so it is not closed
			err = &verify.Mismatch{Kind: panicked, Detail: fmt.Sprintf("%v\n%s", fault, debug.Stack())}
			return
		}
		counts.rebuilds += checker.Stats().Rebuilds
		counts.referrals += checker.Stats().Referrals
		counts.sharedSteps += checker.Stats().SharedSteps
		_ = checker.Close() // the data is thrown away
	}()
	return (&run{runner: r, Checker: checker, tally: counts}).play(ctx, c)
}

func (r *run) play(ctx context.Context, c casefile.Case) error {
	if _, err := r.Exec(ctx, c.Setup, sqlite.Args{}); err != nil {
		return fmt.Errorf("setup: %w", err)
	}
	for _, w := range c.Watches {
		q := verify.Query{SQL: w.SQL, Args: w.Args, Refresh: w.Refresh, Ordered: w.Ordered}
		if err := r.Inspect(ctx, func(conn *sqlite.Conn) error {
			q.Tolerant = r.tolerant && verify.Sums(conn, w.SQL)
			return nil
		}); err != nil {
			return err
		}
		r.seats = append(r.seats, &seat{Watch: r.Watch(q), spec: w})
	}
	all := r.present()
	if err := r.check(ctx); err != nil {
		return err
	}
	for i, w := range all {
		if m := checkMode(w.Plan, c.Watches[i].Mode); m != nil {
			return r.blame(w, m)
		}
		r.tally.addPlan(w.Plan, c.Watches[i].Shapes)
	}
	for i, step := range c.Steps {
		if err := r.setAway(ctx, step.Away); err != nil {
			return err
		}
		r.take(ctx, step)
		r.steps++
		last := i == len(c.Steps)-1
		if step.Unread && !last {
			continue
		}
		if err := r.check(ctx); err != nil {
			return err
		}
		if err := r.checkCold(ctx, !last && r.steps-r.coldAt >= coldEvery); err != nil {
			return err
		}
	}
	if err := r.setAway(ctx, nil); err != nil {
		return err
	}
	if r.after != nil {
		if err := r.after(ctx, r); err != nil {
			return err
		}
	}
	return r.checkCold(ctx, true)
}

// take makes the transaction of a step, and moves the clock.
func (r *run) take(ctx context.Context, step casefile.Step) {
	if step.SQL != "" {
		if _, err := r.Exec(ctx, step.SQL, step.Args); err == nil {
			r.tally.commits++
		} else {
			r.tally.rollbacks++
		}
	}
	if !step.Clock.IsZero() {
		r.SetClock(step.Clock)
	}
}

func checkMode(p *plan.Operator, required string) *verify.Mismatch {
	switch {
	// No case names a table before it is joined, so the planner has lost a column.
	case p != nil && (strings.Contains(p.Reason, string(plannerFailed)) || strings.Contains(p.Reason, "before its table is joined")):
		return &verify.Mismatch{Kind: plannerFailed, Detail: p.Reason}
	case required == "":
		return nil
	case p == nil:
		return &verify.Mismatch{Kind: wrongMode, Detail: "it has no plan"}
	case p.Worst() != plan.Incremental && p.Worst().String() != required:
		return &verify.Mismatch{Kind: wrongMode, Detail: fmt.Sprintf("%s, not %s: %s", p.Worst(), required, p.Reason)}
	}
	return nil
}

// checkAscending checks a column by its number, unless that is 0.
func checkAscending(rows []value.Row, column int) *verify.Mismatch {
	for i := 1; column > 0 && i < len(rows); i++ {
		if before, after := rows[i-1][column-1].Int(), rows[i][column-1].Int(); after < before {
			return &verify.Mismatch{Kind: verify.WrongOrder, Detail: fmt.Sprintf("row %d has %d after %d", i+1, after, before)}
		}
	}
	return nil
}

func (r *run) blame(w *verify.Watch, m *verify.Mismatch) error {
	return fmt.Errorf("after %d steps: %w\nin %s", r.steps, m, strings.TrimSpace(w.SQL))
}

// check compares every query that has a subscriber with SQLite.
func (r *run) check(ctx context.Context) error {
	for _, s := range r.seats {
		if !s.away && !s.excused {
			if err := r.checkSeat(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) checkSeat(ctx context.Context, s *seat) error {
	before := r.Stats()
	m, err := s.Check(ctx)
	if err == nil && m != nil && m.DependsOnSQLite() {
		err = s.Inspect(ctx, func(conn *sqlite.Conn) error {
			if !s.spec.Tied {
				return dispute(conn, s.Query, m)
			}
			m = compareTied(conn, s.Watch)
			if m == nil && r.Stats().Rebuilds > before.Rebuilds { // Check stopped before it looked
				m = &verify.Mismatch{Kind: verify.Rebuilt, Detail: fmt.Sprint("for ", r.Stats().Report().Rebuilds)}
			}
			return nil
		})
	}
	if err == nil && m == nil {
		m = checkAscending(s.Live.Rows, s.spec.Ascending)
	}
	if err == nil && m == nil && r.doubts > 0 && r.steps%r.doubts == 0 && len(s.spec.Shapes) > 0 && !s.spec.Tied {
		err = s.Inspect(ctx, func(conn *sqlite.Conn) (err error) {
			m, err = secondAnswer(conn, s.Query)
			return err
		})
	}
	switch {
	case err != nil:
		return err
	case m == nil:
		r.tally.addCheck(s.Watch, s.spec.Shapes)
	case m.Kind == verify.Rehydrated && builtFor(before, r.Stats(), engine.Referral, engine.Rerun):
		// A referral in a shared part is counted for one of its views, and one made before leaving is forgotten.
	case m.Kind == verify.Rehydrated && builtFor(before, r.Stats(), engine.Tick) && rerunsClock(s.Plan):
	case m.Kind == disputed && r.excuses:
		r.tally.disputes++
		s.excused = true
		s.Close()
	case m.Kind == verify.Rehydrated:
		m.Detail += fmt.Sprint("; the reasons so far are ", r.Stats().Report().Rebuilds)
		return r.blame(s.Watch, m)
	default:
		return r.blame(s.Watch, m)
	}
	return nil
}

// takesRowsInOrder reports whether q counts on an order that a reversed or shuffled scan would not keep.
func takesRowsInOrder(q verify.Query) bool { return strings.Contains(q.SQL, casefile.InOrder) }

// dispute changes the kind of m if SQLite has more than one answer to q.
func dispute(conn *sqlite.Conn, q verify.Query, m *verify.Mismatch) error {
	wavers, err := verify.Wavers(conn, q)
	if wavers && !takesRowsInOrder(q) || q.Compare(unoptimized(conn, q), verify.Ask(conn, q.SQL, q.Args)) != nil {
		m.Kind = disputed
	}
	return err
}

// secondAnswer looks for another right answer to q. A query that SQLite reruns agrees with SQLite even if it has one.
func secondAnswer(conn *sqlite.Conn, q verify.Query) (*verify.Mismatch, error) {
	if m := q.Compare(unoptimized(conn, q), verify.Ask(conn, q.SQL, q.Args)); m != nil {
		return &verify.Mismatch{Kind: undetermined, Detail: "without optimizations, " + m.Error()}, nil
	}
	if takesRowsInOrder(q) {
		return nil, nil
	} else if open, err := verify.IsOpen(conn, q); !open {
		return nil, err
	}
	return &verify.Mismatch{Kind: undetermined, Detail: "another plan, or another order of ties, gives another answer"}, nil
}

// unoptimized answers q with all of SQLite's optimizations off. The wrapper has
// no call for that, since only a test may want it.
func unoptimized(conn *sqlite.Conn, q verify.Query) verify.Answer {
	tls := libc.NewTLS()
	defer tls.Close()
	disable := func(mask uint32) {
		args := libc.NewVaList(uintptr(reflect.ValueOf(conn).Elem().FieldByName("db").Uint()), mask)
		defer libc.Xfree(tls, args)
		lib.Xsqlite3_test_control(tls, lib.SQLITE_TESTCTRL_OPTIMIZATIONS, args)
	}
	mask := ^uint32(0)
	if takesRowsInOrder(q) { // only a co-routine lets a LIMIT end an endless recursion
		mask &^= lib.SQLITE_Coroutines
	}
	disable(mask)
	defer disable(0)
	stmt, _, err := conn.Prepare(q.SQL)
	if err != nil {
		return verify.Answer{Err: err}
	}
	defer stmt.Close()
	return verify.Read(stmt, q.Args)
}
