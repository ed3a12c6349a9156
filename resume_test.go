package freshet_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// wantResumed checks what a client gets that holds old and its cursor.
func wantResumed(t *testing.T, now, old freshet.Result, cursor string, retained bool) {
	t.Helper()
	patch, ok := now.Resume(cursor)
	if replaces := len(patch) == 1 && patch[0].Path == ""; ok != retained || replaces == retained {
		t.Errorf("%q gave %s, %v", cursor, fixture.ToJSON(t, patch), ok)
	}
	fixture.Must(t, fixture.CheckPatch(old, now, []byte(fixture.ToJSON(t, patch))))
}

func TestResumeFromEachRetainedVersion(t *testing.T) {
	for option, retained := range map[int]int{0: 16, 3: 3, -1: 0} {
		for mode, query := range map[freshet.Mode]string{
			freshet.Incremental: fixture.OwnTasks, freshet.Recompute: fixture.RerunTasks,
		} {
			t.Run(fmt.Sprint(mode, option), func(t *testing.T) {
				m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{RetainVersions: option})
				sub := m.SubscribeAs(mode, query, 1)
				results, cursors := make([]freshet.Result, 20), make([]string, 20)
				for i := range results {
					results[i] = m.Latest(sub)
					cursors[i] = results[i].Cursor()
					fixture.WantEqual(t, m.Latest(sub).Cursor(), cursors[i])
					// A result whose cursor nobody asks for takes no place.
					m.Commit(fixture.EditRow("task", fixture.TaskRow(11, 1, "passing")...))
					m.Latest(sub)
					m.Commit(fixture.EditRow("task", fixture.TaskRow(11, 1, fmt.Sprint(i))...))
				}
				sub.Close()
				now := m.Latest(m.Join(m, query, 1))
				for i, cursor := range cursors {
					wantResumed(t, now, results[i], cursor, i >= len(cursors)-retained)
				}
				wantResumed(t, now, now, now.Cursor(), true)
			})
		}
	}
}

func TestCursorFromElsewhereGivesAFreshResult(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InMemory, 2, freshet.Options{})
	other := fixture.NewTeam(t, fixture.InMemory, 2, freshet.Options{})
	now := m.MustRead(fixture.OwnTasks, 1)
	for _, old := range []freshet.Result{
		m.MustRead(fixture.OwnTasks, 2), m.MustRead(fixture.VisibleTasks, 1), other.MustRead(fixture.OwnTasks, 1), {},
	} {
		wantResumed(t, now, old, old.Cursor(), false)
	}
	own := now.Cursor()
	for _, garbage := range []string{"", "-", "0-0", "\xff\x00", own + "0", own[1:], own[:len(own)-1], " " + own} {
		wantResumed(t, now, freshet.Result{}, garbage, false)
	}
	if _, ok := (freshet.Result{}).Resume(own); ok {
		t.Error("the zero Result resumed")
	}
}

func TestCursorOutlastsARebuild(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	old := m.MustRead(fixture.OwnTasks, 1)
	cursor := old.Cursor()
	m.Exec(`DROP INDEX task_owner; UPDATE task SET title = 'edited' WHERE id = 12`)
	patch, _ := m.MustRead(fixture.OwnTasks, 1).Resume(cursor)
	fixture.WantJSON(t, patch, `[{"op":"replace","path":"/1/title","value":"edited"}]`)
}

func TestIdleViewLastsForTheIdleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const idleTime = 2 * time.Second
		m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{IdleTime: idleTime})
		visit := func() freshet.Result {
			sub := m.Join(m, fixture.Leaders, 1)
			defer sub.Close()
			return m.Latest(sub)
		}
		old := visit()
		cursor := old.Cursor()
		m.WithNoBuild(func() {
			for i := range 3 { // each visit starts the time again
				m.Commit(fixture.AddRow("task", fixture.TaskRow(25+i, 2, "new")...))
				time.Sleep(idleTime * 3 / 4)
				wantResumed(t, visit(), old, cursor, true)
			}
		})
		time.Sleep(idleTime * 5 / 4)
		if s := m.Stats(); s.Views != 0 || s.IdleViews != 0 || s.Queries != 0 || fixture.LiveBytes(m.Footprint()) != 0 {
			t.Errorf("%+v and %+v are left", s, m.Footprint())
		}
		spent := m.Spent(func() { wantResumed(t, visit(), old, cursor, false) })
		fixture.WantEqual(t, [2]int64{spent.Builds, spent.Prepared}, [2]int64{1, 0})
	})
}

func TestIdleViewCatchesUp(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		all := fixture.NewTeam(t, s, 4, freshet.Options{})
		for _, shape := range append([]fixture.PersonalShape{{Name: "shared part", SQL: fixture.Leaders}},
			fixture.PersonalShapes...) {
			t.Run(shape.Name, func(t *testing.T) {
				m := all.In(t)
				visit := func(u int) {
					sub := m.Join(m, shape.SQL, shape.Arg(u))
					defer sub.Close()
					m.WantExact(m.Latest(sub), shape.SQL, shape.Arg(u))
				}
				visit(2)
				visit(3)
				m.WithNoBuild(func() {
					// They come back at different times, so a shared part is by turns ahead of each and as far behind.
					for i, w := range append(fixture.PersonalWrites(2), fixture.PersonalWrites(3)...) {
						m.Commit(w)
						if m.Settle(); i%4 == 3 {
							visit(2)
						}
						if i%7 == 6 {
							visit(3)
						}
					}
					visit(2)
					visit(3)
				})
			})
		}
	})
}

func TestIdleViewThatMissesTooMuchStartsAgain(t *testing.T) {
	for name, query := range map[string]string{"own": fixture.OwnTasks, "shared part": fixture.Leaders} {
		t.Run(name, func(t *testing.T) {
			fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
				m := fixture.NewTeam(t, s, 2, freshet.Options{})
				sub := m.Join(m, query, 1)
				old := m.Latest(sub)
				cursor := old.Cursor()
				sub.Close()
				for batch := range 4 {
					var writes []fixture.RowWrite
					for i := range 200 {
						writes = append(writes, fixture.AddRow("task", fixture.TaskRow(100+200*batch+i, 1+i%2, "new")...))
					}
					m.Commit(writes...)
					m.Settle()
				}
				spent := m.Spent(func() {
					now := m.Latest(m.Join(m, query, 1))
					m.WantExact(now, query, 1)
					wantResumed(t, now, old, cursor, true)
				})
				fixture.WantEqual(t, spent.Rebuilds, rebuilds{freshet.ReasonIdle: 1})
			})
		})
	}
}

func TestReadSharesAViewAndPinsNothing(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		sub := m.SubscribeAs(freshet.Incremental, fixture.Leaders, 1)
		m.WithNoBuild(func() { m.WantExact(m.MustRead(fixture.Leaders, 1), fixture.Leaders, 1) })
		sub.Close()

		// The view goes on following, so it never falls too far behind.
		footprintAfter := func(writes int) freshet.Footprint {
			for i := range writes {
				m.Commit(fixture.EditRow("task", fixture.TaskRow(11, 2+i%2, "old")...))
				if m.Settle(); i > writes-5 {
					m.WantExact(m.MustRead(fixture.Leaders, 1), fixture.Leaders, 1)
				}
			}
			return m.Footprint()
		}
		m.WithNoBuild(func() { fixture.WantEqual(t, footprintAfter(10), footprintAfter(300)) })
		if stats := m.Stats(); stats.Subscriptions != 0 || stats.IdleViews != 1 {
			t.Errorf("got %+v", stats)
		}
	})
}

func TestReadKeepsNothingThatItShouldNot(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 1, freshet.Options{})
	_, err := m.Read(m.Ctx, `SELECT random()`)
	fixture.WantIs(t, err, freshet.ErrNotDeterministic)
	_, err = m.Read(m.Ctx, fixture.OwnTasks)
	fixture.WantMessage(t, err, "parameter")
	fixture.WantEqual(t, m.Stats().Views, 0)

	m = fixture.NewTeam(t, fixture.InFile, 1, freshet.Options{IdleTime: -1})
	m.WantExact(m.MustRead(fixture.OwnTasks, 1), fixture.OwnTasks, 1)
	fixture.WantEqual(t, m.Stats().Views, 0)
	fixture.Must(t, m.Close())
	_, err = m.Read(m.Ctx, fixture.OwnTasks, 1)
	fixture.WantIs(t, err, freshet.ErrClosed)
}
