package freshet_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestSetArgsGivesASmallPatch(t *testing.T) {
	const page = `SELECT id, title, ` + fixture.RemarkList + ` AS remarks FROM task t WHERE id > ? ORDER BY id LIMIT ?`
	for mode, query := range map[freshet.Mode]string{
		freshet.Incremental: page,
		freshet.Recompute:   `SELECT id, title FROM task WHERE id > ? ORDER BY id LIMIT (SELECT ?)`,
	} {
		t.Run(string(mode), func(t *testing.T) {
			m := fixture.NewTeam(t, fixture.InFile, 50, freshet.Options{IdleTime: -1})
			sub := m.SubscribeAs(mode, query, 0, 100)
			last := m.Latest(sub)
			steps := []struct{ after, limit, ops int }{{0, 103, 3}, {0, 103, 0}, {12, 103, 4}, {12, 100, 3}, {11, 101, 1}}
			for _, c := range steps {
				spent := m.Spent(func() { fixture.Must(t, sub.SetArgs(m.Ctx, c.after, c.limit)) })
				result := m.Latest(sub)
				m.WantExact(result, query, c.after, c.limit)
				fixture.Must(t, fixture.CheckPatch(last, result, result.AppendPatch(nil, last)))
				if patch := result.Patch(last); len(patch) != c.ops || spent.Prepared != 0 {
					t.Errorf("%+v cost %+v, and gave %s", c, spent, fixture.ToJSON(t, patch))
				}
				last = result
			}
			m.Commit(fixture.RemoveRow("task", 12))
			m.WantExact(m.Latest(sub), query, 11, 101)
			if s := m.Stats(); s.Views != 1 || s.Subscriptions != 1 {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestSetArgsWakesItsOwnSubscriberOnly(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	sub, twin := m.Join(m, fixture.OwnTasks, 1), m.Join(m, fixture.OwnTasks, 1)
	updates := fixture.Pull(t, sub.Updates(m.Ctx))
	updates.Value()
	m.OnceWaiting(func() { fixture.Must(t, sub.SetArgs(m.Ctx, 2)) })
	m.WantExact(updates.Value(), fixture.OwnTasks, 2)
	m.WantExact(m.Latest(twin), fixture.OwnTasks, 1)
}

func TestFailedSetArgsKeepsTheOldArguments(t *testing.T) {
	const query = `SELECT id FROM task WHERE owner = ? ORDER BY id LIMIT ?`
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	sub := m.SubscribeAs(freshet.Incremental, query, 1, 3)
	for _, args := range [][]any{
		{}, {2}, {2, 3, 4}, {2, "many"}, {2, struct{}{}}, {sql.Named("a", 1)}, {2, 3, freshet.Refresh(0)},
	} {
		if err := sub.SetArgs(m.Ctx, args...); err == nil {
			t.Errorf("%v were accepted", args)
		}
	}
	cancelled, cancel := m.Cancellable()
	cancel()
	fixture.WantIs(t, sub.SetArgs(cancelled, 2, 3), context.Canceled)
	m.WithNoBuild(func() {
		m.Commit(fixture.RemoveRow("task", 11))
		m.WantExact(m.Latest(sub), query, 1, 3)
	})
	if s := m.Stats(); s.Views != 1 || s.Subscriptions != 1 {
		t.Errorf("got %+v", s)
	}
	sub.Close()
	fixture.WantIs(t, sub.SetArgs(m.Ctx, 2, 3), freshet.ErrClosed)
	fixture.WantEqual(t, m.Stats().Subscriptions, 0)
}

// A bubble's clock starts at 2000-01-01 00:00:00 UTC, and moves only when everything in it waits.
func TestRefreshMovesNowInSteps(t *testing.T) {
	const interval = 10 * time.Second
	for name, c := range map[string]struct {
		mode freshet.Mode
		sql  string // counts the events of the last 15 seconds
	}{
		"now": {freshet.Incremental,
			`SELECT count(*) FROM event WHERE at BETWEEN datetime('now', '-15 seconds') AND datetime('now') AND ?`},
		"no time": {freshet.Incremental, `SELECT count(*) FROM event WHERE unixepoch() - unixepoch(at) BETWEEN 0 AND 15 AND ?`},
		"CURRENT_TIMESTAMP": {freshet.Incremental,
			`SELECT count(*) FROM event WHERE CURRENT_TIMESTAMP BETWEEN at AND datetime(at, '+15 seconds') AND ?`},
		"in a view": {freshet.Incremental, `SELECT count(*) FROM recent WHERE ?`},
		"in a shared part": {freshet.Incremental,
			`SELECT coalesce(sum(n), 0) FROM (SELECT at, count(*) AS n FROM recent GROUP BY at) WHERE n >= ?`},
		"rerun": {freshet.Recompute, `SELECT count(*) FROM recent WHERE ?` + fixture.RerunQuery},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := fixture.Empty(t)
				f.Exec(`CREATE TABLE event (at TEXT);
					CREATE VIEW recent AS SELECT * FROM event WHERE at BETWEEN datetime('now', '-15 seconds') AND datetime('now');
					INSERT INTO event VALUES ('2000-01-01 00:00:00'), ('2000-01-01 00:00:02'), ('2000-01-01 00:00:05')`)
				_, err := f.Subscribe(f.Ctx, c.sql, 1)
				fixture.WantIs(t, err, freshet.ErrNotDeterministic)
				plan, err := f.Explain(f.Ctx, c.sql, freshet.Refresh(interval))
				fixture.Must(t, err)
				fixture.WantEqual(t, plan.Mode, c.mode)

				time.Sleep(interval * 3 / 10)
				sub := f.Join(f, c.sql, freshet.Refresh(interval), 1)
				updates := fixture.Pull(t, sub.Updates(f.Ctx))
				var version uint64
				want := func(count int64) {
					t.Helper()
					result := updates.Value()
					if got := result.Row(0)[0]; got != count || result.Version() <= version {
						t.Errorf("at %v, got %v in version %d after %d, want %d",
							time.Now().UTC(), got, result.Version(), version, count)
					}
					version = result.Version()
				}
				want(1)

				// Within an interval, a write sees the same time as the build did.
				time.Sleep(interval * 4 / 10)
				spent := f.Spent(func() {
					f.Exec(`INSERT INTO event VALUES ('1999-12-31 23:59:46'), ('2000-01-01 00:00:01')`)
					want(2)
				})
				fixture.WantEqual(t, spent.Builds == 1, c.mode == freshet.Recompute)

				spent = f.Spent(func() {
					want(4)
					want(1)
					want(0)
				})
				if c.mode == freshet.Recompute {
					fixture.WantEqual(t, spent.Rebuilds, rebuilds{freshet.ReasonTick: 3})
				} else if spent.Builds != 0 || len(spent.Rebuilds) != 0 {
					t.Errorf("three ticks cost %+v", spent)
				}
				fixture.WantEqual(t, spent.Prepared, 0)
			})
		})
	}
}

func TestRefreshBelongsToTheSubscription(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const query = `SELECT time('now'), ?`
		f := fixture.Empty(t)
		quick, slow := f.Join(f, query, 1, freshet.Refresh(time.Second)), f.Join(f, query, 1, freshet.Refresh(5*time.Second))
		want := func(sub *freshet.Subscription, seconds, arg int) {
			t.Helper()
			fixture.WantEqual(t, fixture.Shown(f.Latest(sub)), fmt.Sprintf("'00:00:%02d' %d / ", seconds, arg))
		}
		time.Sleep(7500 * time.Millisecond)
		want(quick, 7, 1)
		want(slow, 5, 1)
		fixture.Must(t, slow.SetArgs(f.Ctx, 2))
		want(slow, 5, 2)
		fixture.Must(t, slow.SetArgs(f.Ctx, 3, freshet.Refresh(2*time.Second)))
		want(slow, 6, 3)

		// An idle view does not come back with the time at which it was left.
		quick.Close()
		time.Sleep(2 * time.Second)
		fixture.WantEqual(t, fixture.Shown(f.MustRead(query, 1, freshet.Refresh(time.Second))), "'00:00:09' 1 / ")
	})
}

func TestRefreshAllowsNothingElse(t *testing.T) {
	f := fixture.Empty(t)
	hourly := freshet.Refresh(time.Hour)
	_, err := f.Subscribe(f.Ctx, `SELECT random()`, hourly)
	fixture.WantIs(t, err, freshet.ErrNotDeterministic)
	for _, args := range [][]any{{freshet.Refresh(0)}, {-hourly}, {freshet.Refresh(time.Microsecond)}, {hourly, hourly}} {
		_, err := f.Subscribe(f.Ctx, `SELECT date('now')`, args...)
		fixture.WantMessage(t, err, "one Refresh, of at least a millisecond")
	}
	// The clock of a connection that has served a view runs on for others.
	f.Join(f, `SELECT date('now')`+fixture.RerunQuery, freshet.Refresh(200*365*24*time.Hour))
	f.Exec(`CREATE TABLE t AS SELECT 'now' AS x`)
	_, err = f.Subscribe(f.Ctx, `SELECT date(x) FROM t`+fixture.RerunQuery)
	fixture.WantIs(t, err, freshet.ErrNotDeterministic)
}
