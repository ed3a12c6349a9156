package engine

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	// posts has 2 MB of text.
	posts = `CREATE TABLE post (id INTEGER PRIMARY KEY, body TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2000) INSERT INTO post SELECT i, printf('%1000d', i) FROM n`
	allPosts   = `SELECT id, body FROM post WHERE id > -? ORDER BY id`
	onePost    = `SELECT id FROM post WHERE id = ?`
	rerunPosts = `SELECT id, body FROM post WHERE id > -? ORDER BY id LIMIT (SELECT -1)`
	someMemory = 16 << 20
)

func (h harness) synced(sql string, n int) *watched {
	w := h.add(sql, value.NewInt(int64(n)))
	w.sync()
	return w
}

// fill adds large views until one is refused, and returns that too.
func (h harness) fill(add func(n int) *watched) (running []*watched, refused *watched) {
	for n := range 100 {
		w := add(n)
		if errors.Is(w.outcome.Err, ErrMemory) {
			return running, w
		}
		h.check(w.outcome.Err)
		running = append(running, w)
	}
	h.Fatal("no view was refused")
	return nil, nil
}

func (h harness) wantMemoryWithin(most int64) {
	h.Helper()
	f := h.Footprint()
	if counted, has := h.Stats().Memory, f.Views+f.Shared; counted > most || has > most+most/8 {
		h.Errorf("%d bytes are counted and %d are held, want up to %d", counted, has, most)
	}
}

func TestAbandonedViewsAreBoundedByBytes(t *testing.T) {
	h := newHarness(t, "file", Options{IdleTime: time.Hour, Limits: Limits{MaxMemory: someMemory}}, posts)
	h.synced(onePost, 1).close()
	for n := range 20 {
		w := h.synced(allPosts, n)
		h.check(w.outcome.Err)
		w.close()
	}
	h.wantMemoryWithin(someMemory / 4)
	if before := h.Stats().Hydrations; h.synced(onePost, 1).outcome.Err != nil || h.Stats().Hydrations != before {
		t.Error("a small idle view went before the large ones")
	}
}

func TestPastTheBudgetOnlyANewLargeViewIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{Limits: Limits{MaxMemory: someMemory}}, posts)
		running, refused := h.fill(func(n int) *watched { return h.synced(allPosts, n) })
		if h.wantMemoryWithin(someMemory); len(running) < 5 || !strings.Contains(text(refused.outcome), "all clients may have 16 MiB") {
			t.Fatalf("after %d views: %s", len(running), text(refused.outcome))
		}
		h.check(h.synced(onePost, 1).outcome.Err)
		running[0].write(`UPDATE post SET body = 'edited' WHERE id = 7`)
		h.exec(`CREATE INDEX rebuilds ON post (body)`)
		for _, w := range running {
			w.sync()
			h.check(w.outcome.Err)
		}

		refused.sync()
		running[0].close()
		time.Sleep(afterLimit.longest)
		if refused.sync(); text(refused.outcome) != text(running[1].outcome) || h.Stats().Again[Retry] != 1 {
			t.Errorf("once there was room, it had %.100s", text(refused.outcome))
		}
	})
}

func TestRetainedResultsGoBeforeAViewIsRefused(t *testing.T) {
	h := newHarness(t, "file", Options{Limits: Limits{MaxMemory: someMemory}}, posts)
	w := h.synced(rerunPosts, 0)
	for n := range 20 {
		w.outcome.Cursor()
		h.exec(fmt.Sprint(`UPDATE post SET body = 'x' WHERE id = `, n+1))
		w.sync()
		h.check(w.outcome.Err)
		h.wantMemoryWithin(someMemory + someMemory/8)
	}
	if running, _ := h.fill(func(n int) *watched { return h.synced(allPosts, n) }); len(running) < 4 {
		t.Errorf("there was room for %d views", len(running))
	}
}

func TestQuotas(t *testing.T) {
	h := newHarness(t, "file", Options{}, posts)
	const quota = 5 << 20
	user := NewAccount(2 * quota)
	first := h.add(allPosts, value.NewInt(0))
	first.group.Limit(quota, user)
	first.sync()
	same, refused := h.fill(func(n int) *watched {
		w := &watched{harness: h, group: first.group}
		w.view = w.group.Add(Query{SQL: allPosts}, positional(n+1))
		w.sync()
		return w
	})
	if len(same) != 1 || !strings.Contains(text(refused.outcome), "one connection may have 5 MiB") {
		t.Fatalf("after %d more views: %s", len(same), text(refused.outcome))
	}
	refused.view.Close()
	others, refused := h.fill(func(n int) *watched {
		w := h.add(allPosts, value.NewInt(int64(10+n)))
		w.group.Limit(quota, user)
		w.sync()
		return w
	})
	if len(others) != 2 || !strings.Contains(text(refused.outcome), "one user may have 10 MiB") {
		t.Fatalf("after %d more connections: %s", len(others), text(refused.outcome))
	}
	h.check(h.synced(allPosts, 99).outcome.Err)
	for _, w := range append(others, first, same[0], refused) {
		w.close()
	}
	if held := user.held.Load(); held != 0 {
		t.Errorf("the user still holds %d bytes", held)
	}
}

// limited subscribes to all posts, in a group with a quota of its own and one for its user.
func (h harness) limited(quota, userQuota int64) *watched {
	w := h.add(allPosts, value.NewInt(0))
	w.group.Limit(quota, NewAccount(userQuota))
	return w
}

func (w *watched) wantRefusal(whose string) {
	w.Helper()
	if w.sync(); !errors.Is(w.outcome.Err, ErrMemory) || !strings.Contains(text(w.outcome), whose) {
		w.Errorf("got %.100s, want a refusal for %s", text(w.outcome), whose)
	}
}

func (w *watched) wantRows(n int) {
	w.Helper()
	if w.sync(); w.outcome.Err != nil || w.outcome.Result.Rows.Len() != n {
		w.Errorf("got %d rows and %v, want %d", w.outcome.Result.Rows.Len(), w.outcome.Err, n)
	}
}

func TestAQuotaRefusesOnlyItsOwnGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{}, posts)
		first, second, roomy := h.limited(1<<20, 0), h.limited(0, 1<<20), h.limited(8<<20, 0)
		for range 3 {
			first.wantRefusal("one connection")
			second.wantRefusal("one user")
		}
		if refusals := h.Stats().Refusals; refusals != 2 {
			t.Errorf("%d builds were refused, want one for each group", refusals)
		}
		for _, w := range []*watched{roomy, first, second} {
			w.wantRows(2000)
		}
		if hydrations := h.Stats().Hydrations; hydrations != 1 {
			t.Errorf("%d hydrations, want 1", hydrations)
		}
	})
}

func TestEachRefusedGroupTriesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "file", Options{}, posts)
		first, second := h.limited(1<<20, 0), h.limited(1<<20, 0)
		first.wantRefusal("one connection")
		second.wantRefusal("one connection")
		first.close()
		second.group.Limit(0, nil)
		time.Sleep(2 * afterLimit.first)
		second.wantRows(2000)
	})
}

func TestGroupsThatWaitForABuildDoNotShareItsQuota(t *testing.T) {
	h := newHarness(t, "file", Options{}, posts)
	for range 10 {
		groups := []*watched{h.limited(1<<20, 0), h.limited(1<<20, 0), h.limited(0, 0), h.limited(1<<20, 0), h.limited(0, 0)}
		var wg sync.WaitGroup
		for _, w := range groups {
			wg.Go(func() {
				if w.group.quota == 0 {
					w.wantRows(2000)
				} else {
					w.sync()
				}
			})
		}
		wg.Wait()
		for _, w := range groups {
			w.close()
		}
	}
}

func TestTheCountFollowsGrowthAndNotChurn(t *testing.T) {
	h := newHarness(t, "file", Options{}, `CREATE TABLE post (id INTEGER PRIMARY KEY, body TEXT)`)
	views := []*watched{h.synced(allPosts, 0), h.synced(`SELECT * FROM (SELECT body, count(*) FROM post GROUP BY 1) WHERE body > -?`, 0)}
	play := func(script string) {
		for n := range 40 {
			h.exec(fmt.Sprintf(script, n))
			for _, w := range views {
				w.sync()
			}
			f := h.Footprint()
			if counted, has := h.Stats().Memory, f.Views+f.Shared; counted < has/2-mostUnseen || counted > 5*has/2 {
				t.Fatalf("%d bytes are counted, and %d are held", counted, has)
			}
		}
	}
	play(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50)
		INSERT INTO post SELECT NULL, printf('%%1000d', %d * 50 + i) FROM n`)
	play(`UPDATE post SET body = printf('%%1000d', id + 10000 * (1 + %d)) WHERE id %% 5 = 0`)
	for _, w := range views {
		w.close()
	}
	if s := h.Stats(); s.Memory != 0 || s.Hydrations != 2 {
		t.Errorf("%+v", s)
	}
}

func TestAViewThatGrowsFarPastTheBudgetFails(t *testing.T) {
	h := newHarness(t, "file", Options{Options: store.Options{Budget: 1 << 30}, Limits: Limits{MaxMemory: someMemory}}, posts)
	small, growing := h.synced(onePost, 1), h.synced(allPosts, 0)
	for growing.outcome.Err == nil {
		h.exec(`INSERT INTO post SELECT NULL, body || id FROM post LIMIT 2000`)
		growing.sync()
		h.wantMemoryWithin(someMemory + someMemory/8)
	}
	if small.verify(); !errors.Is(growing.outcome.Err, ErrMemory) {
		t.Error(growing.outcome.Err)
	}
}

func TestALargeViewIsRebuiltWhenTheBudgetIsFull(t *testing.T) {
	h := newHarness(t, "file", Options{Limits: Limits{MaxMemory: someMemory}}, posts)
	large := h.synced(`SELECT a.id, a.body || b.id FROM post a, post b WHERE b.id < ? ORDER BY 1, b.id`, 4)
	h.fill(func(n int) *watched { return h.synced(allPosts, n) })
	h.exec(`CREATE INDEX rebuilds ON post (body)`)
	if large.sync(); large.outcome.Err != nil || h.Stats().Again[SchemaChange] != 1 {
		t.Error(large.outcome.Err)
	}
}

func TestManySmallViewsLeaveRoomForOthers(t *testing.T) {
	const few = `SELECT id, body FROM post WHERE id > -? ORDER BY id LIMIT 200`
	for _, grow := range []bool{false, true} {
		h := newHarness(t, "file", Options{Limits: Limits{MaxMemory: someMemory}}, posts+`; CREATE TABLE kept AS SELECT * FROM post`)
		if grow {
			h.exec(`DELETE FROM post`)
		}
		var greedy []*watched
		for i := range 8 {
			w := h.add(few, value.NewInt(int64(1000*i)))
			w.group.Limit(someMemory/4, nil)
			for n := range 30 {
				w.group.Add(Query{SQL: few}, positional(1000*i+n+1))
			}
			greedy = append(greedy, w)
		}
		for n := range 11 {
			for _, w := range greedy {
				w.sync()
			}
			h.wantMemoryWithin(someMemory + someMemory/6)
			h.exec(fmt.Sprintf(`REPLACE INTO post SELECT * FROM kept WHERE id / 20 = %d`, n))
		}
		h.check(h.synced(onePost, 1).outcome.Err)
	}
}

func TestASharedViewIsChargedInShares(t *testing.T) {
	h, user := newHarness(t, "file", Options{}, posts), NewAccount(10<<20)
	for n := range 21 {
		w := h.add(allPosts, value.NewInt(0))
		if n == 20 {
			w = h.add(onePost, value.NewInt(1))
		}
		w.group.Limit(0, user)
		w.sync()
		h.check(w.outcome.Err)
	}
}

func positional(n int) sqlite.Args { return sqlite.Args{Positional: value.Row{value.NewInt(int64(n))}} }
