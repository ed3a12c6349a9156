package engine

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// These tests put builds in an exact order, which takes the engine's own locks.

// stall keeps the builds of a view's statement from getting anywhere, until resume is called.
func (w *watched) stall() (resume func()) {
	s := w.view.view.statement
	s.preparing.Lock()
	return s.preparing.Unlock
}

// until waits for a condition on what the engine's lock guards.
func (h harness) until(holds func() bool) {
	for done := false; !done; runtime.Gosched() {
		h.lock.take()
		done = holds()
		h.lock.release()
	}
}

func TestARerunUnderWritesServesAllWhoWaited(t *testing.T) {
	const waiters = 20
	const rerun = `SELECT count(*) AS n FROM t` + rerunQuery
	h := newHarness(t, "file", Options{}, "CREATE TABLE t (x)")
	first := h.watch(plan.Recompute, rerun)
	v := first.view.view

	var wg sync.WaitGroup
	h.exec("INSERT INTO t VALUES (1)")
	resume := first.stall()
	wg.Go(func() { first.sync() })
	h.until(func() bool { return v.built != nil })
	h.exec("INSERT INTO t VALUES (2)") // so the rerun in progress is of no use to those who come now
	all := make([]*watched, waiters)
	for i := range all {
		all[i] = h.add(rerun)
		wg.Go(func() { all[i].sync() })
	}
	h.until(func() bool { return len(h.waiting[v]) == waiters })
	before := h.Stats()

	// With many cores they all wake at once, and queue for the lock.
	queued := func(n int32) {
		for h.lock.wanted.Load() <= n {
			runtime.Gosched()
		}
	}
	h.lock.take()
	for resume(); v.built != nil; h.lock.take() {
		queued(1)
		h.lock.release()
	}
	if len(h.waiting[v]) == waiters {
		queued(waiters)
	}
	h.lock.release()
	wg.Wait()

	if reruns := h.Stats().Reruns - before.Reruns; reruns != 2 {
		t.Errorf("%d reruns, want the one in progress and one for all who waited", reruns)
	}
	for _, w := range all {
		if got := text(w.outcome); got != `[{"n":2}]` {
			t.Errorf("a waiter got %s", got)
		}
	}
}

// A shared part that is built during writes catches up in a step that makes no version.
func TestAViewBuiltOnASharedPartThatJustCaughtUp(t *testing.T) {
	const counts = `SELECT sum(n) FROM (SELECT x, count(*) AS n FROM t GROUP BY x) WHERE n >= ?`
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, "CREATE TABLE t (x); INSERT INTO t VALUES (1)")
		h.watch(plan.Incremental, "SELECT x FROM t") // so that the rows of each commit are kept
		var early, late sync.WaitGroup

		// One group starts on the shared part before a write.
		a := h.add(counts, value.NewInt(0))
		resumeA := a.stall()
		early.Go(func() { a.sync() })
		h.until(func() bool { return a.view.view.built != nil })
		h.exec("INSERT INTO t VALUES (1), (2)")

		// Another starts after it, and is held up by a view that comes first.
		b := h.add("SELECT 1")
		resumeB, obstacle := b.stall(), b.view
		defer obstacle.Close()
		b.view = b.group.Add(Query{SQL: counts}, sqlite.Args{Positional: value.Row{value.NewInt(1)}})
		late.Go(func() { b.sync() })
		h.until(func() bool { return obstacle.view.built != nil })

		resumeA()
		early.Wait()
		a.verify()
		resumeB()
		late.Wait()
		b.verify()
		for _, script := range []string{"DELETE FROM t WHERE x = 2", "DELETE FROM t"} {
			h.exec(script)
			b.verify()
		}
	})
}

func TestACancelledHydrationIsNotAFailure(t *testing.T) {
	const count = `SELECT count(*) FROM t LIMIT ?`
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, `CREATE TABLE t (id INTEGER PRIMARY KEY);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) INSERT INTO t SELECT i FROM n`)
		w := h.add(count, value.NewInt(1))
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		resume := w.stall()
		wg.Go(func() { _ = w.group.Sync(ctx, func(Update) {}) }) // it may fail or not
		h.until(func() bool { return w.view.view.built != nil })
		cancel()
		resume()
		wg.Wait()
		w.sync()
		w.write("DELETE FROM t WHERE id = 1")
		w.verify()
	})
}

// A tick makes a version with no commit, which a build that began before it must not miss.
func TestAViewAndItsSharedPartReadOneClock(t *testing.T) {
	q := Query{SQL: `SELECT unixepoch() - at + ? FROM (SELECT max(x + unixepoch()) AS at FROM t)`, Refresh: time.Hour}
	h := newHarness(t, "file", Options{}, "CREATE TABLE t (x); INSERT INTO t VALUES (0)")
	var wg sync.WaitGroup

	// One group starts before a tick, and is held up by a view that comes first.
	a := h.add("SELECT 1")
	resume, obstacle := a.stall(), a.view
	defer obstacle.Close()
	a.view = a.group.Add(q, sqlite.Args{Positional: value.Row{value.NewInt(0)}})
	wg.Go(func() { a.sync() })
	h.until(func() bool { return obstacle.view.built != nil })
	h.lock.take()
	h.tick(time.Now().Add(time.Hour))
	h.lock.release()

	// Another builds the shared part after it.
	b := &watched{harness: h, group: h.NewGroup()}
	b.view = b.group.Add(q, sqlite.Args{Positional: value.Row{value.NewInt(1)}})
	defer b.close()
	b.sync()
	resume()
	wg.Wait()
	if got := text(a.outcome); !strings.HasSuffix(got, ":0}]") {
		t.Errorf("the view and its shared part read different times: %s", got)
	}
}
