package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const groupSchema = `
	CREATE TABLE parent (id INTEGER PRIMARY KEY);
	CREATE TABLE child (id INTEGER PRIMARY KEY, parent REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
	CREATE TABLE t (n INTEGER PRIMARY KEY);
	CREATE TRIGGER unlucky AFTER INSERT ON t WHEN new.n = 13 BEGIN SELECT RAISE(ROLLBACK, 'unlucky'); END`

const endless = `INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 0`

// together lines jobs up behind another writer, lets that go, and waits for them.
func (h *harness) together(jobs ...*job) {
	h.run("BEGIN IMMEDIATE")
	var wg sync.WaitGroup
	for i, j := range jobs {
		if j.ctx == nil {
			j.ctx = h.Context()
		}
		wg.Go(func() { j.done, j.err = h.Execute(j.ctx, j.script) })
		for waiting := 0; waiting <= i; time.Sleep(100 * time.Microsecond) {
			h.lease.mu.Lock()
			waiting = len(h.lease.waiters)
			h.lease.mu.Unlock()
		}
	}
	h.run("ROLLBACK")
	wg.Wait()
}

func jobOf(sql string) *job { return &job{script: Script{SQL: sql}} }

func TestWaitingScriptsShareACommit(t *testing.T) {
	h := newHarness(t, tempPath(t), Options{}, groupSchema)
	var jobs []*job
	for i := range 12 {
		jobs = append(jobs, jobOf(fmt.Sprintf("INSERT INTO t VALUES (%d) RETURNING n, (SELECT count(*) FROM t WHERE n < %[1]d)", i)))
	}
	before := h.Version()
	h.together(jobs...)
	for i, j := range jobs {
		if j.err != nil || j.done.Changes != 1 || j.done.Rows[0][1].Int() != int64(i) || j.done.Version <= before {
			t.Errorf("script %d gave %+v, %v", i, j.done, j.err)
		}
	}
	if commits := h.Version() - before; commits > 4 { // it is 1 unless the machine pauses
		t.Errorf("%d commits", commits)
	}
}

func TestEachScriptOfAGroupHasItsOwnOutcome(t *testing.T) {
	for _, test := range []struct{ sql, fault string }{
		{"INSERT INTO t VALUES (50); INSERT INTO t VALUES (50)", "UNIQUE"},
		{"INSERT OR ROLLBACK INTO t VALUES (50), (50)", "UNIQUE"},
		{"INSERT OR FAIL INTO t VALUES (50), (50)", "UNIQUE"},
		{"INSERT INTO t VALUES (50), (13)", "unlucky"},
		{"INSERT INTO t VALUES (50); INSERT INTO child VALUES (1, 7)", "FOREIGN KEY"}, // though a later script adds that parent
		{"PRAGMA defer_foreign_keys = ON; INSERT INTO t VALUES (50); INSERT INTO child VALUES (1, 7)", "FOREIGN KEY"},
		{"INSERT INTO t VALUES (50); COMMIT", "not allowed"},
		{"INSERT INTO t VALUES (50); SELECT 1 FROM nowhere", "no such table"},
		{"INSERT INTO t VALUES (50); " + endless, "longer than its limit"},
		{"SAVEPOINT a; INSERT INTO t VALUES (50); ROLLBACK TO a", ""},
		{"PRAGMA foreign_keys = OFF", ""},
		{"PRAGMA query_only = ON", ""},
	} {
		for place := range 3 {
			h := newHarness(t, Memory, Options{}, groupSchema)
			odd := &job{script: Script{SQL: test.sql, Timeout: 100 * time.Millisecond}}
			jobs := []*job{jobOf("INSERT INTO t VALUES (1)"), jobOf("INSERT INTO t VALUES (2)")}
			jobs = append(jobs[:place:place], append([]*job{odd}, jobs[place:]...)...)
			orphan := jobOf("INSERT INTO child VALUES (2, 8)")
			h.together(append(jobs, jobOf("INSERT INTO parent VALUES (7)"), orphan, jobOf("INSERT INTO t VALUES (3)"))...)
			if (odd.err == nil) != (test.fault == "") || odd.err != nil && !strings.Contains(odd.err.Error(), test.fault) {
				t.Errorf("%s, in place %d: %v", test.sql, place, odd.err)
			}
			if sqlite.PrimaryCode(orphan.err) != sqlite.CodeConstraint {
				t.Errorf("%s, in place %d: the orphan got %v", test.sql, place, orphan.err)
			}
			got := h.take()
			if strings.Count(got, "+") != 4 || strings.Contains(got, "50") || strings.Contains(got, "not kept") {
				t.Errorf("%s, in place %d: the commits were %s", test.sql, place, got)
			}
		}
	}
}

func TestASlowRiderDoesNotHoldBackEarlierScripts(t *testing.T) {
	h := newHarness(t, Memory, Options{}, groupSchema)
	ctx, cancel := context.WithCancel(t.Context())
	before := h.Version()
	go func() {
		for h.Version() == before {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	first, slow, last := jobOf("INSERT INTO t VALUES (1)"), &job{ctx: ctx, script: Script{SQL: endless}}, jobOf("INSERT INTO t VALUES (2)")
	if h.together(first, slow, last); first.err != nil || !errors.Is(slow.err, context.Canceled) || last.err != nil {
		t.Errorf("got %v, %v and %v", first.err, slow.err, last.err)
	}
}

func TestAScriptThatIsCancelledOrRefusedInAGroupStoresNothing(t *testing.T) {
	h := newHarness(t, Memory, Options{}, groupSchema)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	refusal := errors.New("not now")
	jobs := []*job{
		jobOf("INSERT INTO t VALUES (1)"),
		{ctx: ctx, script: Script{SQL: "INSERT INTO t VALUES (2)", Admit: func() error { cancel(); return nil }}},
		jobOf("INSERT INTO t VALUES (3)"),
		{script: Script{SQL: "INSERT INTO t VALUES (4)", Admit: func() error { return refusal }}},
		jobOf("INSERT INTO t VALUES (5)"),
	}
	h.together(jobs...)
	for i, want := range []error{nil, context.Canceled, nil, refusal, nil} {
		if !errors.Is(jobs[i].err, want) {
			t.Errorf("script %d got %v, want %v", i, jobs[i].err, want)
		}
	}
	if got := h.take(); got != "t: +(1); t: +(3); t: +(5)" {
		t.Errorf("the commits were %s", got)
	}
}

// Callers give up at random moments, so that each state of a waiter meets a cancellation.
func TestAScriptIsStoredExactlyIfItSucceeds(t *testing.T) {
	h := newHarness(t, Memory, Options{}, "CREATE TABLE t (n INTEGER PRIMARY KEY)")
	var (
		wg     sync.WaitGroup
		stored [4000]bool
	)
	for w := range 16 {
		wg.Go(func() {
			for n := w; n < len(stored); n += 16 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(n%50)*20*time.Microsecond)
				sql := fmt.Sprintf("INSERT INTO t VALUES (%d)", n)
				if n%17 == 0 {
					sql += fmt.Sprintf("; INSERT OR ROLLBACK INTO t VALUES (%d)", n)
				}
				_, _, err := h.Exec(ctx, sql, sqlite.Args{})
				cancel()
				stored[n] = err == nil
			}
		})
	}
	wg.Wait()
	got := h.take()
	for n, want := range stored {
		if times := strings.Count(got, fmt.Sprintf("+(%d)", n)); times > 1 || want != (times == 1) {
			t.Errorf("%d succeeded: %v, and is stored %d times", n, want, times)
		}
	}
}

func TestAScriptThatOverrunsInOneCallIsRolledBack(t *testing.T) {
	const slow = "INSERT INTO t VALUES (50 + instr(hex(zeroblob(40000)), hex(zeroblob(20000)) || '1'))"
	for _, sql := range []string{slow, slow + ", (50)"} {
		for place := range 2 {
			h := newHarness(t, Memory, Options{}, groupSchema)
			calls := 0
			late := &job{script: Script{SQL: sql, Timeout: 2 * time.Millisecond, OnTimeout: func() { calls++ }}}
			h.together(slices.Insert([]*job{jobOf("INSERT INTO t VALUES (1)")}, place, late)...)
			if got := h.take(); !errors.Is(late.err, ErrTimeout) || calls != 1 || got != "t: +(1)" {
				t.Errorf("%s, in place %d: %v, with %d calls of OnTimeout and the commits %s", sql, place, late.err, calls, got)
			}
		}
	}
}

func TestALaterPragmaDoesNotChangeEarlierScripts(t *testing.T) {
	for _, prefix := range []string{"", "SELECT 1; /* first */ ", "EXPLAIN "} {
		h := newHarness(t, Memory, Options{}, "CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)")
		first := jobOf("DELETE FROM t WHERE (SELECT n FROM t LIMIT 1) = 1")
		second := jobOf(prefix + "Pragma reverse_unordered_selects = ON; SAVEPOINT a")
		if h.together(first, second); first.done.Changes != 2 || first.err != nil || second.err != nil {
			t.Errorf("after %q: %d rows were deleted, with %v and %v", prefix, first.done.Changes, first.err, second.err)
		}
	}
}
