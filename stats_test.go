package freshet_test

import (
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestStatsGiveTheReasonForARebuild(t *testing.T) {
	const manyTasks = `WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO task (id, owner, title) SELECT i, 1, 'new' FROM n`
	for reason, c := range map[freshet.Reason]struct {
		opts  freshet.Options
		query string
		cause func(*fixture.Team)
	}{
		freshet.ReasonRerun:  {query: fixture.RerunTasks, cause: func(m *fixture.Team) { m.Commit(fixture.RemoveRow("task", 11)) }},
		freshet.ReasonSchema: {query: fixture.Leaders, cause: func(m *fixture.Team) { m.Exec(`DROP INDEX task_owner`) }},
		freshet.ReasonForeign: {query: fixture.Leaders, cause: func(m *fixture.Team) {
			fixture.Execute(m.T, fixture.Plain(m.T, m.Path), `DELETE FROM task WHERE id = 21; PRAGMA wal_checkpoint(TRUNCATE)`)
		}},
		freshet.ReasonOverflow: {opts: freshet.Options{DeltaBudget: 4096},
			query: fixture.Leaders, cause: func(m *fixture.Team) { m.Exec(manyTasks, 500) }},
		freshet.ReasonCost: {query: `SELECT count(*) FROM task WHERE owner = ?`,
			cause: func(m *fixture.Team) { m.Exec(manyTasks, 11_000) }},
		freshet.ReasonReferral: {query: `SELECT sum(assignee) FROM task WHERE owner = ?`, cause: func(m *fixture.Team) {
			m.Exec(`UPDATE task SET assignee = iif(id % 2, 1, -1) * 9000000000000000000`)
		}},
	} {
		t.Run(string(reason), func(t *testing.T) {
			m := fixture.NewTeam(t, fixture.InFile, 2, c.opts)
			sub, twin := m.Join(m, c.query, 1), m.Join(m, c.query, 1)
			fixture.WantEqual(t, m.Stats().Rebuilds, rebuilds{})
			c.cause(m)
			m.WantExact(m.Latest(sub), c.query, 1)
			m.WantExact(m.Latest(twin), c.query, 1)
			fixture.WantEqual(t, m.Stats().Builds, 2)
			fixture.WantEqual(t, m.Stats().Rebuilds, rebuilds{reason: 1})
			fixture.WantEqual(t, twin.Stats().Rebuilds, rebuilds{reason: 1})
		})
	}
}

func TestStatsOfSubscriptionsAddUp(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 3, freshet.Options{})
	busy, quiet := m.Join(m, fixture.VisibleTasks, 1), m.Join(m, fixture.VisibleTasks, 2)
	built := quiet.Stats()
	m.Commit(fixture.AddRow("member", 1, 3))
	m.Latest(busy)
	m.Commit(fixture.RemoveRow("task", 31))
	m.Latest(busy)

	fixture.WantEqual(t, quiet.Stats(), built)
	a, b := busy.Stats(), built.Work
	if a.Steps != 2 || a.Work.Offers != 2 || a.Subscriptions != 1 || built.Steps != 0 || b.RowsRead == 0 {
		t.Errorf("got %+v and %+v", a, built)
	}
	fixture.WantEqual(t, m.Stats().Work, freshet.Work{
		Offers: a.Work.Offers + b.Offers, Fetches: a.Work.Fetches + b.Fetches, RowsRead: a.Work.RowsRead + b.RowsRead,
		VMSteps: a.Work.VMSteps + b.VMSteps, Changes: a.Work.Changes + b.Changes,
	})
	busy.Close()
	fixture.WantEqual(t, busy.Stats(), freshet.SubscriptionStats{Rebuilds: rebuilds{}})
	fixture.WantEqual(t, fixture.LiveBytes(busy.Footprint()), 0)
}

func TestFootprintIsDeterministic(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		measure := func() freshet.Footprint {
			m := fixture.NewTeam(t, s, 8, freshet.Options{})
			g := m.Group()
			shapes := append([]fixture.PersonalShape{
				{SQL: fixture.Leaders}, {SQL: fixture.RerunTasks},
				{SQL: `SELECT * FROM (SELECT * FROM task ORDER BY id DESC LIMIT 30) WHERE owner = ?`},
			}, fixture.PersonalShapes...)
			for _, shape := range shapes {
				for u := 2; u < 5; u++ {
					m.Join(g, shape.SQL, shape.Arg(u))
				}
			}
			for _, w := range fixture.PersonalWrites(3)[:8] {
				m.Commit(w)
				for _, u := range m.Poll(g) {
					u.Result.Cursor()
				}
			}
			first := m.Footprint()
			for range 5 {
				fixture.WantEqual(t, m.Footprint(), first)
			}
			return first
		}
		first := measure()
		fixture.WantEqual(t, measure(), first)
		if first.Shared == 0 || first.Views == 0 || first.Subscriptions == 0 || (first.Tables == 0) != (s == fixture.InFile) {
			t.Errorf("got %+v", first)
		}
	})
}

func TestFootprintCountsWhatIsSharedOnce(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 100, freshet.Options{IdleTime: -1})
		subs := []*freshet.Subscription{m.Join(m, fixture.Leaders, 1)}
		one := m.Footprint()
		subs = append(subs, m.Join(m, fixture.Leaders, 1))
		twins := m.Footprint()
		if twins.Shared != one.Shared || twins.Views != one.Views || twins.Subscriptions != 2*one.Subscriptions {
			t.Errorf("a second subscriber took %+v to %+v", one, twins)
		}
		for u := 2; u <= 10; u++ {
			subs = append(subs, m.Join(m, fixture.Leaders, u))
		}
		all, own := m.Footprint(), subs[5].Footprint()
		if all.Shared != one.Shared || own.Shared != one.Shared ||
			own.Subscriptions != one.Subscriptions || own.Views > one.Shared/4 ||
			all.Views < 8*own.Views || all.Views > 12*own.Views {
			t.Errorf("one view is %+v, ten are %+v, and one of those is %+v", one, all, own)
		}
		for _, sub := range subs {
			sub.Close()
		}
		fixture.WantEqual(t, fixture.LiveBytes(m.Footprint()), 0)
	})
}

type rebuilds = map[freshet.Reason]int64
