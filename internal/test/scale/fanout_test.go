package scale_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestSharedPartAdvancesOnceForEachCommit(t *testing.T) {
	const subscribers, commits = 64, 11
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, subscribers, freshet.Options{})
		var subs []*freshet.Subscription
		start := m.Spent(func() {
			for u := 1; u <= subscribers; u++ {
				subs = append(subs, m.SubscribeAs(freshet.Incremental, fixture.Leaders, u))
			}
		})
		if start.Prepared != 1 || start.Builds != subscribers || start.Work.RowsRead > 4*subscribers+10*subscribers {
			t.Errorf("the tasks should be read once, and each view should read only the leaders: %+v", start)
		}
		spent := m.WithNoBuild(func() {
			for i := range commits {
				m.Commit(fixture.AddRow("task", fixture.TaskRow(1000+i, 10+i%4, "new")...))
				for _, sub := range subs {
					m.Latest(sub)
				}
			}
		})
		if spent.SharedSteps != commits || spent.Steps != commits || spent.Prepared != 0 {
			t.Errorf("after %d commits: %+v", commits, spent)
		}
		for i, sub := range subs {
			m.WantExact(m.Latest(sub), fixture.Leaders, i+1)
		}
	})
}

func TestWorkOfAWriteIgnoresOtherSubscribers(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		crowd := fixture.Scaled(2000, 100)
		if s != fixture.InFile {
			crowd = fixture.Scaled(500, 30)
		}
		all := fixture.NewTeam(t, s, crowd, freshet.Options{IdleTime: -1})
		for _, shape := range fixture.PersonalShapes {
			t.Run(shape.Name, func(t *testing.T) {
				const few, u = 10, 7
				m, many := all.In(t), fixture.Scaled(100, 20)
				if m.WantMode(freshet.Incremental, shape.SQL); shape.Crowded {
					many = crowd
				}
				group, others := m.Group(), 0
				workAmong := func(subscribers int) (work []freshet.Work) {
					for ; others < subscribers-1; others++ {
						m.Join(group, shape.SQL, shape.Arg(1+(u+others)%crowd))
					}
					sub := m.Join(group, shape.SQL, shape.Arg(u))
					defer sub.Close()
					m.Poll(group)
					for _, w := range fixture.PersonalWrites(u) {
						work = append(work, m.WithNoBuild(func() { m.Commit(w) }).Work)
						for _, update := range m.Poll(group) {
							if update.Subscription != sub {
								t.Errorf("%v woke somebody else", w)
							}
						}
						m.WantExact(m.Latest(sub), shape.SQL, shape.Arg(u))
					}
					return work
				}
				small, large := workAmong(few), workAmong(many)
				for i, w := range fixture.PersonalWrites(u) {
					if small[i] != large[i] {
						t.Errorf("%v cost %+v among %d subscribers, and %+v among %d", w, small[i], few, large[i], many)
					}
				}
			})
		}
	})
}

func TestArgumentsThatMatchNullOrLiftAFilterStayExact(t *testing.T) {
	queries := []string{
		`SELECT id, title FROM task WHERE owner IS ?1 ORDER BY id`,
		`SELECT id, title FROM task WHERE owner IS ?1 OR project = 1 ORDER BY id`,
		`SELECT id, title FROM task WHERE ?1 IS NULL OR owner = ?1 ORDER BY id`,
		`SELECT id, title FROM task WHERE ?1 IS NULL OR project IN ` + fixture.ProjectsOfUser + ` ORDER BY id`,
	}
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		for _, query := range queries {
			for _, arg := range []any{nil, 2, "2"} {
				sub := m.SubscribeAs(freshet.Incremental, query, arg)
				for _, w := range fixture.PersonalWrites(2) {
					m.WithNoBuild(func() { m.Commit(w) })
					m.WantExact(m.Latest(sub), query, arg)
				}
			}
		}
	})
}

func TestWriteToAnUnreadColumnWakesNobody(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		group := m.Group()
		for _, shape := range append([]fixture.PersonalShape{{SQL: fixture.Leaders}}, fixture.PersonalShapes...) {
			m.Join(group, shape.SQL, shape.Arg(2))
		}
		if s != fixture.AsFed { // a rerun is taken to read all of a fed table's columns
			m.Join(group, fixture.RerunTasks, 2)
		}
		m.Poll(group)
		spent := m.WithNoBuild(func() {
			m.Commit(fixture.EditRow("task", 24, 2, 2, 2, "old", "a note"))
			fixture.WantEqual(t, len(m.Poll(group)), 0)
		})
		// A fed row is offered whole, and is turned down at the door.
		if s == fixture.AsFed {
			spent.Work.Offers = 0
		}
		if spent.Work != (freshet.Work{}) || spent.SharedSteps != 0 {
			t.Errorf("it cost %+v", spent)
		}
	})
}

func TestWriteWithNoSubscribersDoesNoViewWork(t *testing.T) {
	for name, idleTime := range map[string]time.Duration{"idle": time.Hour, "gone": -1} {
		t.Run(name, func(t *testing.T) {
			fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
				m := fixture.NewTeam(t, s, 3, freshet.Options{IdleTime: idleTime})
				for _, shape := range append([]fixture.PersonalShape{{SQL: fixture.Leaders}, {SQL: fixture.RerunTasks}},
					fixture.PersonalShapes...) {
					m.Join(m, shape.SQL, shape.Arg(2)).Close()
				}
				stats := m.Stats()
				if stats.Subscriptions != 0 || stats.Views != stats.IdleViews || (stats.Views == 0) != (idleTime < 0) {
					t.Fatalf("got %+v", stats)
				}
				for round := range 2 {
					spent := m.WithNoBuild(func() {
						for _, w := range fixture.PersonalWrites(2) {
							m.Commit(w)
							m.Settle()
						}
					})
					// An idle view is offered one commit, which is what takes it out of the index.
					if round == 0 && idleTime > 0 {
						spent.Work.Offers = 0
					}
					if spent.Work != (freshet.Work{}) || spent.SharedSteps != 0 {
						t.Errorf("round %d cost %+v", round, spent)
					}
				}
			})
		})
	}
}

func TestEqualArgumentsShareAViewAndAPatch(t *testing.T) {
	for mode, query := range map[freshet.Mode]string{
		freshet.Incremental: fixture.OwnTasks, freshet.Recompute: fixture.RerunTasks,
	} {
		t.Run(string(mode), func(t *testing.T) {
			m := fixture.NewTeam(t, fixture.InFile, 3, freshet.Options{})
			subs, held := make([]*freshet.Subscription, 50), make([]freshet.Result, 50)
			for i := range subs {
				subs[i] = m.SubscribeAs(mode, query, []any{2, int64(2), uint8(2)}[i%3])
				held[i] = m.Latest(subs[i])
			}
			if s := m.Stats(); s.Queries != 1 || s.Views != 1 || s.Subscriptions != 50 ||
				s.Builds != 1 || subs[7].Stats().Subscriptions != 50 {
				t.Fatalf("got %+v", s)
			}
			spent := m.Spent(func() {
				m.Commit(fixture.EditRow("task", fixture.TaskRow(22, 2, "edited")...))
				for i, sub := range subs {
					result := m.Latest(sub)
					fixture.WantEqual(t, string(result.AppendPatch([]byte("="), held[i])),
						`=[{"op":"replace","path":"/1/title","value":"edited"}]`)
					clear(result.Patch(held[i])[0].Value) // the caller's own
				}
			})
			if spent.Patches != 1 || spent.Work.Offers > 1 || (spent.Builds == 1) != (mode == freshet.Recompute) {
				t.Errorf("it cost %+v", spent)
			}
		})
	}
}

func TestArgumentsThatDifferInAnyWayShareNoView(t *testing.T) {
	f := fixture.Empty(t)
	const query = `SELECT quote(?1), quote(?2)`
	all := [][]any{{1, 2}, {2, 1}, {1.0, 2}, {"1", 2}, {[]byte("1"), 2},
		{nil, 2}, {"a", "b"}, {"A", "b"}, {"a ", "b"}, {"ab", ""}, {"", "ab"}}
	for _, args := range all {
		f.WantExact(f.Latest(f.Join(f, query, args...)), query, args...)
	}
	a, b := sql.Named("a", 1), sql.Named("b", 2)
	for _, args := range [][]any{{a, b}, {b, a}, {sql.Named("a", 2), sql.Named("b", 1)}} {
		f.WantExact(f.Latest(f.Join(f, `SELECT :a, :b`, args...)), `SELECT :a, :b`, args...)
	}
	if s := f.Stats(); s.Views != len(all)+2 || s.Prepared != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestComingAndGoingIgnoreOtherSubscribers(t *testing.T) {
	for _, query := range []string{fixture.OwnTasks, fixture.VisibleTasks, fixture.Leaders} {
		m := fixture.NewTeam(t, fixture.AsFed, 20, freshet.Options{IdleTime: -1})
		group, others := m.Group(), 0
		allocations := func(among int) float64 {
			for ; others < among; others++ {
				m.Join(group, query, 2)
				m.Join(group, query, 100+others)
			}
			m.Poll(group)
			return testing.AllocsPerRun(50, func() {
				own, shared := m.Join(group, query, 1), m.Join(group, query, 2)
				fixture.WantEqual(t, len(m.Poll(group)), 2)
				own.Close()
				shared.Close()
			})
		}
		// The margin is for other goroutines.
		if few, many := allocations(5), allocations(fixture.Scaled(2000, 200)); many > few+5 {
			t.Errorf("%v allocations among many, and %v among few, for %s", many, few, query)
		}
	}
}

func TestStalledSubscriberHoldsOneVersion(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		stalled := fixture.Pull(t, m.SubscribeAs(freshet.Incremental, fixture.OwnTasks, 2).Updates(m.Ctx))
		quick := m.Join(m, fixture.OwnTasks, 2)
		first := stalled.Value()
		footprintAfter := func(writes int) freshet.Footprint {
			for i := range writes {
				m.Commit(fixture.EditRow("task", fixture.TaskRow(21+i%4, 2, fmt.Sprintf("%04d", i))...))
				m.Latest(quick)
			}
			return m.Footprint()
		}
		spent := m.WithNoBuild(func() {
			if early, late := footprintAfter(8), footprintAfter(200); fixture.LiveBytes(early) != fixture.LiveBytes(late) {
				t.Errorf("the footprint went from %+v to %+v", early, late)
			}
		})
		last := stalled.Value()
		m.WantExact(last, fixture.OwnTasks, 2)
		if patch := last.Patch(first); len(patch) != 4 || spent.Patches != 0 {
			t.Errorf("%d patches were made for nobody, and then came %v", spent.Patches, patch)
		}
	})
}
