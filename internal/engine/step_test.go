package engine

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	newest = `SELECT id, title, (SELECT count(*) FROM comment WHERE issue = i.id) AS n FROM issue i ORDER BY created DESC LIMIT 5`
	rerun  = `SELECT title FROM issue WHERE id <= 3 ORDER BY id` + rerunQuery

	// These are fixture.RerunQuery and fixture.RerunFrame, whose package imports this one.
	rerunQuery = " LIMIT (SELECT -1)"
	rerunFrame = " ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW"
)

func TestChildOfARowOutsideTheWindowCostsNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, kind string) {
		w := newHarness(t, kind, Options{}, tracker(1000)).watch(plan.Incremental, newest)
		for _, script := range []string{
			"INSERT INTO comment VALUES (0, 100, 1, '')",
			"UPDATE comment SET body = '' WHERE issue = 1",
			"UPDATE issue SET score = 0",
		} {
			if work, changed := w.write(script); work != (source.Work{Offers: work.Offers}) || changed {
				t.Errorf("%s: %+v, changed: %v", script, work, changed)
			}
		}
	})
}

func TestNoViewMeansNoStepAndNoRows(t *testing.T) {
	h := newHarness(t, "file", Options{}, tracker(100))
	h.watch(plan.Incremental, newest).close()
	before := h.Stats()
	h.exec("UPDATE issue SET title = 'x'")
	if queued := h.store.Queued(); queued != 0 {
		t.Errorf("%d bytes were captured", queued)
	}
	if _, err := h.Explain(t.Context(), Query{SQL: newest}, sqlite.Args{}); err != nil || h.Stats() != before {
		t.Errorf("%+v, %v; want %+v", h.Stats(), err, before)
	}
}

func TestRerunOnlyWhenWhatItReadsChanges(t *testing.T) {
	for name, sql := range map[string]string{
		"by its watcher":      rerun,
		"by SQLite's account": `SELECT title FROM issue, jsonb_each('[1]') WHERE issue.id <= 3 ORDER BY issue.id`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newHarness(t, "file", Options{}, tracker(100)+"; ALTER TABLE issue ADD COLUMN note").watch(plan.Recompute, sql)
			for _, script := range []string{"DELETE FROM comment", "UPDATE issue SET note = 1", "UPDATE issue SET title = title"} {
				if _, changed := w.write(script); changed {
					t.Errorf("%s reached the view", script)
				}
			}
			w.exec("UPDATE issue SET title = 'new' WHERE id = 2")
			w.verify()
			if !strings.Contains(text(w.outcome), "new") {
				t.Error("the result is stale")
			}
		})
	}
}

// The binder cannot make out jsonb_each, so what these queries read is known only by SQLite's account.
func TestRerunFollowsColumnsThatTheAuthorizerMisses(t *testing.T) {
	h := newHarness(t, "file", Options{},
		"CREATE TABLE a (k, x); CREATE TABLE b (k, y AS (z + 1), z); INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (2, 2)")
	for _, sql := range []string{
		"SELECT x FROM a JOIN b USING (k), jsonb_each('[1]')",
		"SELECT count(*) FROM a NATURAL JOIN b, jsonb_each('[1]')",
		"SELECT y FROM b, jsonb_each('[1]')",
	} {
		w := h.watch(plan.Recompute, sql)
		for _, script := range []string{"UPDATE b SET k = 1", "UPDATE b SET z = z + 1", "UPDATE b SET k = 2"} {
			w.exec(script)
			w.verify()
		}
		w.close()
	}
}

func TestOverflowCommitsAndRehydrates(t *testing.T) {
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{Options: store.Options{Budget: 16 << 10}}, tracker(1000))
		w, bystander := h.watch(plan.Incremental, newest), h.watch(plan.Incremental, "SELECT * FROM user")
		h.exec("UPDATE issue SET title = 'all new'")
		w.verify()
		if s := h.Stats(); s.Again[Overflow] != 1 || s.Hydrations != 3 || bystander.sync() || h.store.Queued() != 0 {
			t.Errorf("%+v, with %d bytes queued", s, h.store.Queued())
		}
		if _, changed := w.write("DELETE FROM issue WHERE id = 1"); !changed {
			t.Error("the view does not follow small writes again")
		}
		w.verify()
	})
}

func TestAHugeBatchRehydratesASmallView(t *testing.T) {
	large(t)
	h := newHarness(t, "file", Options{}, tracker(12_000))
	top := h.watch(plan.Incremental, "SELECT id FROM issue ORDER BY id DESC LIMIT 5")
	all := h.watch(plan.Incremental, "SELECT id, title FROM issue ORDER BY id")
	h.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
		INSERT INTO issue (id, title) SELECT 20000 + i, 'new' FROM n`)
	top.verify()
	all.verify()
	if s := h.Stats(); s.Hydrations != 3 || s.Changes != 12_000 {
		t.Errorf("want one view hydrated again and one pushed to: %+v", s)
	}
}

func TestAChangeWithAHugeEffectIsLeftToItsOwnReader(t *testing.T) {
	large(t)
	h := newHarness(t, "file", Options{}, tracker(1000)+"; CREATE TABLE a (x)")
	w := h.watch(plan.Incremental, "SELECT count(*) FROM a, issue i, comment c WHERE x + i.id > c.id")
	other := h.watch(plan.Incremental, "SELECT x FROM a")
	if work, changed := other.write("INSERT INTO a VALUES (1)"); !changed || work.Changes > 2*stepRows {
		t.Errorf("the step did %+v", work)
	}
	w.verify()
	if h.Stats().Hydrations != 3 || h.Stats().Rebuilds != 0 {
		t.Errorf("%+v", h.Stats())
	}
}

func TestAHugePartitionIsLeftToItsOwnReader(t *testing.T) {
	large(t)
	h := newHarness(t, "file", Options{}, `CREATE TABLE t (id INTEGER PRIMARY KEY, part, v);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 21000) INSERT INTO t SELECT i, i > 10, i FROM n`)
	pairs := h.watch(plan.Partial, `SELECT id, group_concat(id) OVER (PARTITION BY part ORDER BY v ROWS 1 PRECEDING)
		FROM t ORDER BY id LIMIT 20`)
	other := h.watch(plan.Incremental, `SELECT v FROM t WHERE id = 15`)
	pairs.write(`UPDATE t SET v = -1 WHERE id = 5`)
	if work, _ := other.write(`UPDATE t SET v = -1 WHERE id = 15`); work.RowsRead > 10 {
		t.Errorf("the step did %+v", work)
	}
	pairs.verify()
	if h.Stats().Again[Costly] != 1 {
		t.Errorf("got %+v", h.Stats())
	}
}

func TestAMirrorCatchesUpWithItsView(t *testing.T) {
	h := newHarness(t, "memory", Options{}, tracker(100))
	other, w := h.watch(plan.Incremental, "SELECT id, score FROM issue"), h.add("SELECT id FROM issue ORDER BY score DESC LIMIT 2")
	finish := w.startBuild()
	other.write("DELETE FROM issue WHERE id = 3")
	finish()
	w.verify()
	if work, _ := w.write("DELETE FROM issue WHERE id = 1"); work.Fetches != 1 || work.VMSteps != 0 {
		t.Errorf("the refill did not come from memory: %+v", work)
	}
	w.verify()
}

// startBuild takes a view as far as its pin. finish builds it there.
func (w *watched) startBuild() (finish func()) {
	w.lock.take()
	defer w.lock.release()
	snapshot, err := w.step(w.Context(), true, nil)
	w.check(err)
	conn, err := snapshot.Conn(w.Context())
	w.check(err)
	b := w.group.newBuilder(conn, &turn{engine: w.Engine})
	return func() {
		defer snapshot.Close()
		w.check(b.run(w.Context()))
	}
}

func TestAViewCatchesUpOnWhatHappenedWhileItWasBuilt(t *testing.T) {
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, tracker(1000))
		other, w := h.watch(plan.Incremental, newest), h.add(newest+" -- another view")
		finish := w.startBuild()
		for _, script := range writes {
			other.write(script) // not delayed by the build
		}
		finish()
		w.verify()
		if s := h.Stats(); s.Hydrations != 2 || h.store.Queued() != 0 {
			t.Errorf("%+v, with %d bytes queued", s, h.store.Queued())
		}
		w.write("DELETE FROM issue WHERE id < 30")
		w.verify()
	})
}

func TestAViewThatCannotCatchUpIsBuiltAgain(t *testing.T) {
	for name, c := range map[string]struct{ sql, script string }{
		"its table was not captured yet": {"SELECT * FROM user ORDER BY id", "UPDATE user SET name = 'x'"},
		"its column was not captured":    {"SELECT score FROM issue ORDER BY id", "UPDATE issue SET score = 0 WHERE id = 1"},
		"the schema changed":             {"SELECT * FROM issue ORDER BY id", "ALTER TABLE issue ADD COLUMN more DEFAULT 1"},
		"it is rerun":                    {rerun, "UPDATE issue SET title = 'x'"},
		"it failed":                      {"SELECT * FROM later", "CREATE TABLE later AS SELECT 1 AS x"},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, kind string) {
				h := newHarness(t, kind, Options{}, tracker(100))
				other, w := h.watch(plan.Incremental, newest), h.add(c.sql)
				finish := w.startBuild()
				h.exec(c.script)
				other.sync()
				finish()
				w.verify()
				other.verify()
			})
		})
	}
}

// faulty is a leaf whose fetches of one table go wrong.
type faulty struct {
	source.Leaf
	table string
	fault func() error
}

func (f faulty) Fetch(scan *source.Scan, args value.Row, req *source.Request, yield func(value.Row) bool) error {
	if scan.Table.Name == f.table {
		return f.fault()
	}
	return f.Leaf.Fetch(scan, args, req, yield)
}

func (f faulty) Tally(*source.Scan, value.Row, source.Constraint, []int, func(value.Row, int64) bool) (bool, error) {
	return false, nil
}

func TestAFailedOperatorCostsOnlyItsOwnView(t *testing.T) {
	for name, fault := range map[string]func() error{
		"error": func() error { return errors.New("broken") },
		"panic": func() error { panic("broken") },
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			h := newHarness(t, "file", Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, tracker(100))
			w, other := h.watch(plan.Incremental, newest), h.watch(plan.Incremental, "SELECT id FROM issue ORDER BY id LIMIT 3")
			h.lock.take()
			h.memory.Stored = faulty{h.memory.Stored, "comment", fault}
			h.lock.release()

			h.exec("DELETE FROM issue WHERE id = 1")
			w.verify()
			other.verify()
			if s := h.Stats(); w.outcome.Err != nil || s.Rebuilds != 1 || s.Hydrations != 3 || !strings.Contains(log.String(), "broken") {
				t.Errorf("%v, %+v, log: %s", w.outcome.Err, s, &log)
			}
		})
	}
}

func TestOnlySQLiteRulesOnASumThatMayOverflow(t *testing.T) {
	const big = "9223372036854775807"
	w := newHarness(t, "file", Options{}, "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, "+big+"), (3, -5)").
		watch(plan.Incremental, "SELECT sum(v) FROM t")
	for _, c := range []struct {
		script string
		fails  bool
	}{{"INSERT INTO t VALUES (4, 1)", false}, {"UPDATE t SET id = 2 WHERE id = 4", true}, {"DELETE FROM t WHERE id = 1", false}} {
		w.exec(c.script)
		w.verify()
		if c.fails != (w.outcome.Err != nil) {
			t.Errorf("%s: %v", c.script, w.outcome.Err)
		}
	}
	w.write("INSERT INTO t VALUES (9, 9)")
	w.verify()
}

func TestOnlySQLiteRulesOnAnAmbiguousConversion(t *testing.T) {
	h := newHarness(t, "file", Options{}, "CREATE TABLE t (n INTEGER, s TEXT); INSERT INTO t VALUES (1, '1')")
	for _, sql := range []string{
		"SELECT * FROM (SELECT n FROM t UNION ALL SELECT 5) WHERE n = '5'",
		"SELECT * FROM (SELECT n + 4 AS n FROM t UNION ALL SELECT n FROM t) WHERE n IN ('1', '5')",
		"SELECT * FROM (SELECT s FROM t UNION ALL SELECT lower('5') FROM t) WHERE s > 7",
		"SELECT * FROM (SELECT n FROM t UNION ALL SELECT 2.0)",
	} {
		before := h.Stats().Referrals
		h.watch(plan.Incremental, sql).verify()
		if s := h.Stats(); s.Referrals != before+1 || s.Rebuilds != 0 {
			t.Errorf("%s: %+v", sql, s)
		}
	}
}

func TestAGroupIsAlwaysAtOneVersion(t *testing.T) {
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, "CREATE TABLE a (n); CREATE TABLE b (n); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)")
		g := h.NewGroup()
		defer g.Close()
		for _, sql := range []string{"SELECT n FROM a", "SELECT max(n) AS n FROM b", "SELECT n FROM b" + rerunQuery} {
			defer g.Add(Query{SQL: sql}, sqlite.Args{}).Close()
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() {
			defer close(done)
			for ctx.Err() == nil {
				_, _, _ = h.store.Exec(ctx, "UPDATE a SET n = n + 1; UPDATE b SET n = n + 1", sqlite.Args{})
			}
		}()
		defer func() {
			stop()
			<-done
		}()
		seen := map[*Subscriber]string{}
		for range 200 {
			var generation uint64
			h.check(g.Sync(ctx, func(u Update) {
				for _, m := range u.Changed {
					seen[m] = text(*m.Outcome())
				}
				generation = u.Generation
			}))
			distinct := map[string]bool{}
			for _, result := range seen {
				distinct[result] = true
			}
			if len(seen) != 3 || len(distinct) != 1 {
				t.Fatalf("the views disagree: %v", seen)
			}
			h.check(g.Wait(ctx, generation))
		}
	})
}

func TestClosingAViewLeavesNothingBehind(t *testing.T) {
	eachStore(t, func(t *testing.T, kind string) {
		h := newHarness(t, kind, Options{}, tracker(100))
		for _, shape := range shapes {
			w := h.watch(shape.mode, shape.sql, shape.params...)
			w.write("DELETE FROM issue WHERE id = (SELECT min(id) FROM issue)")
			w.close()
		}
		h.lock.take()
		defer h.lock.release()
		if len(h.statements)+len(h.dependencies.tables)+len(h.journal.marks) > 0 ||
			reflect.ValueOf(h.router).FieldByName("tables").Len() > 0 {
			t.Errorf("readers: %+v, marks: %v, router: %+v", h.dependencies, h.journal.marks, h.router)
		}
	})
}
