package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/plan"
)

// counting takes about a checkpoint for each 50 of its argument, and never ends with -1.
const counting = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) SELECT count(*) FROM n`

func (h harness) once(n int) *watched {
	w := &watched{harness: h, group: h.NewGroup()}
	w.view = w.group.AddOnce(counting, positional(n))
	h.Cleanup(w.close)
	return w
}

func TestACheapBuildWaitsForNoSlowOne(t *testing.T) {
	h := newHarness(t, "file", Options{Limits: Limits{QueryTimeout: -1}}, tracker(100))
	ctx, stop := context.WithCancel(t.Context())
	var slow sync.WaitGroup
	for range 2 * cap(h.turns.lanes[0]) {
		w := h.once(-1)
		slow.Go(func() { _ = w.group.Sync(ctx, func(Update) { t.Error("an endless query ended") }) })
	}
	for range 20 {
		w := h.watch(plan.Incremental, newest)
		w.write(`UPDATE issue SET title = title || 'x'`)
		w.verify()
		w.close()
	}
	stop()
	slow.Wait()
	for lane, slots := range h.turns.lanes {
		if len(slots) > 0 || h.turns.cores.free != cap(h.turns.lanes[1]) || h.store.HasLongReads() {
			t.Errorf("lane %d is still in use", lane)
		}
	}
}

func TestOnlyTheLanesOfItsOwnCostHoldABuildUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{}, tracker(1))
		for _, later := range h.turns.lanes[2:] {
			defer occupy(later)()
		}
		w := h.once(30_000)
		for n := range 60 { // many views cost no more than each of them
			w.group.AddOnce(counting, positional(10_000+n))
		}
		if w.sync(); h.Stats().Reruns != 61 || h.Stats().VMSteps < laneWork[2]*1000 {
			t.Errorf("%+v", h.Stats())
		}
	})
}

func TestABuildWhoseInstructionsAreSlowLeavesItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{}, tracker(1))
		turn := &turn{engine: h.Engine}
		turn.try()
		turn.begin(t.Context())
		h.check(turn.beginTask())
		defer turn.release()
		defer turn.rest()
		for _, want := range []uint8{3, 3, 4} {
			time.Sleep(time.Second)
			if turn.checkpoint(); turn.lane != want {
				t.Errorf("it is in lane %d, want %d", turn.lane, want)
			}
		}
	})
}

func TestAnEarlierLaneHasTheCoreFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cores
		served := make(chan uint8, 4)
		for _, lane := range []uint8{4, 2, 5, 1} {
			go func() {
				c.take(t.Context(), lane)
				served <- lane
				c.release()
			}()
			synctest.Wait()
		}
		if c.wanted(1) || !c.wanted(2) {
			t.Error("a core is wanted from the wrong lane")
		}
		c.release()
		if order := [4]uint8{<-served, <-served, <-served, <-served}; order != [4]uint8{1, 2, 4, 5} {
			t.Error(order)
		}
	})
}

// occupy takes every slot until the result is called.
func occupy(s slots) (free func()) {
	for s.try() {
		continue
	}
	return func() {
		for range cap(s) {
			s.release()
		}
	}
}

func TestTimeSpentWaitingDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{Limits: Limits{QueryTimeout: time.Second}}, tracker(1))
		takeCores := func() (free func()) {
			n := h.turns.cores.free
			for range n {
				h.turns.cores.take(t.Context(), lanes-1)
			}
			return func() {
				for range n {
					h.turns.cores.release()
				}
			}
		}
		for _, block := range []func() func(){func() func() { return occupy(h.turns.lanes[1]) }, takeCores} {
			w, done := h.once(50_000), make(chan struct{})
			free := block()
			go func() {
				defer close(done)
				w.sync()
			}()
			time.Sleep(time.Minute)
			if h.once(10).sync(); w.outcome.history != nil {
				t.Error("it did not wait")
			}
			free()
			if <-done; text(w.outcome) != `[{"count(*)":50000}]` {
				t.Error(text(w.outcome))
			}
		}
	})
}

func TestAUsersConnectionsTakeOneTurnBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{}, tracker(1))
		h.turns.lanes[1] = make(slots, 1)
		free, greedy := occupy(h.turns.lanes[1]), NewAccount(0)
		ended := make(chan *Account, 6)
		for _, user := range []*Account{greedy, greedy, greedy, greedy, greedy, nil} {
			w := h.once(50_000)
			w.group.Limit(0, user)
			go func() {
				w.sync()
				ended <- user
			}()
			synctest.Wait()
		}
		free()
		for place := range cap(ended) {
			if <-ended == nil && place > 2 {
				t.Errorf("another client was served after %d of one user's", place)
			}
		}
	})
}

func TestATimeoutIsTriedAgainWithNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{Limits: Limits{QueryTimeout: time.Second}}, tracker(1))
		w := h.add(`SELECT count(*) FROM issue`)
		for tries := range int64(4) {
			// It runs out of time on its way to the statement, as if the machine had paused.
			fault.Hook.Store(new(func(p fault.Point) {
				if p == fault.Build {
					time.Sleep(2 * time.Second)
				}
			}))
			w.sync()
			fault.Hook.Store(nil)
			if s := h.Stats(); !errors.Is(w.outcome.Err, ErrTimeout) || s.Timeouts != tries+1 {
				t.Fatalf("%v after %+v", w.outcome.Err, s)
			}
			time.Sleep(afterLimit.first<<tries - time.Millisecond)
			if w.sync() {
				t.Fatalf("try %d came early", tries+2)
			}
			time.Sleep(2 * pollInterval)
		}
		w.verify()
	})
}

func TestViewsThatAreCostlyTogetherLeaveTheStep(t *testing.T) {
	large(t)
	for _, sql := range []string{
		`SELECT count(*) FROM a WHERE x + ? > 0`,
		`SELECT count(*) FROM a JOIN (SELECT project, count(*) AS n FROM issue GROUP BY project) o ON o.project = x % 5 WHERE x + ? > o.n`,
	} {
		eachStore(t, func(t *testing.T, kind string) {
			h := newHarness(t, kind, Options{}, tracker(100)+`; CREATE TABLE a (x)`)
			var costly []*watched
			for n := range 100 {
				costly = append(costly, h.watch(plan.Incremental, sql, value.NewInt(int64(n))))
			}
			other := h.watch(plan.Incremental, `SELECT x FROM a WHERE x = 1`)
			for round, rows := range []int{3000, 9000} {
				work, _ := other.write(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)
					INSERT INTO a SELECT i FROM n`, rows))
				if work.Changes > 3*stepRows {
					t.Errorf("the step did %+v", work)
				}
				other.write(`DELETE FROM a WHERE x = 2; UPDATE issue SET project = project + 1 WHERE id = 1`)
				for _, w := range costly[round*50:] {
					w.verify()
				}
			}
			if s := h.Stats(); s.Hydrations != 101 || s.Deferrals < 100 {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestAViewThatWasTooCostlyOnceTakesItsChangesOutside(t *testing.T) {
	large(t)
	h := newHarness(t, "file", Options{}, `CREATE TABLE a (x); CREATE TABLE b (y);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 120000) INSERT INTO b SELECT i FROM n`)
	w, other := h.watch(plan.Incremental, `SELECT count(*) FROM a, b WHERE x + y > 0`), h.watch(plan.Incremental, `SELECT x FROM a`)
	other.write(`INSERT INTO a VALUES (1)`)
	w.verify()
	if work, _ := other.write(`INSERT INTO a VALUES (2)`); work.Cost() > freeRows {
		t.Errorf("the step did %+v", work)
	}
	if w.verify(); h.Stats().Again[Costly] != 1 || h.Stats().Deferrals != 1 {
		t.Errorf("%+v", h.Stats())
	}
}
