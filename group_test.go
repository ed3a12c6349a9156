package freshet_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// inBackground starts a call that is expected to wait, and returns what gives its error.
func inBackground(ctx context.Context, call func(context.Context) error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	return func() error { return <-done }
}

func polling(g *freshet.Group) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := g.Poll(ctx)
		return err
	}
}

func wantUpdated(t *testing.T, updates []freshet.Update, want ...*freshet.Subscription) {
	t.Helper()
	var got []*freshet.Subscription
	for _, u := range updates {
		got = append(got, u.Subscription)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got updates for %v, want %v", got, want)
	}
}

func TestGroupReportsWhatChangedAtOneVersion(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		g := m.Group()
		wantUpdated(t, m.Poll(g))
		one, two, rerun := m.Join(g, fixture.OwnTasks, 1), m.Join(g, fixture.OwnTasks, 2), m.Join(g, fixture.RerunTasks, 2)
		wantUpdated(t, m.Poll(g), one, two, rerun)
		wantUpdated(t, m.Poll(g))

		m.Commit(fixture.AddRow("task", fixture.TaskRow(25, 2, "new")...))
		updates := m.Poll(g)
		wantUpdated(t, updates, two, rerun)
		for _, u := range updates {
			m.WantExact(u.Result, fixture.OwnTasks, 2)
			fixture.WantEqual(t, u.Result.Version(), m.Latest(one).Version())
		}

		// Latest takes nothing from the next Poll, and a closed subscription is not in it.
		m.Commit(fixture.RemoveRow("task", 11), fixture.RemoveRow("task", 25))
		m.Latest(one)
		two.Close()
		wantUpdated(t, m.Poll(g), one, rerun)
		_, err := two.Latest(m.Ctx)
		fixture.WantIs(t, err, freshet.ErrClosed)
		fixture.WantIs(t, two.SetArgs(m.Ctx, 3), freshet.ErrClosed)

		fixture.Must(t, one.SetArgs(m.Ctx, 3))
		updates = m.Poll(g)
		wantUpdated(t, updates, one)
		m.WantExact(updates[0].Result, fixture.OwnTasks, 3)
		fixture.WantEqual(t, m.Stats().Subscriptions, 2)
	})
}

func TestGroupCarriesOnPastAFailingQuery(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	g := m.Group()
	_, err := g.Subscribe(m.Ctx, `SELECT missing FROM task`)
	fixture.WantMessage(t, err, "missing")
	names, tasks := m.Join(g, `SELECT name FROM person`), m.Join(g, fixture.OwnTasks, 1)
	wantUpdated(t, m.Poll(g), names, tasks)

	m.Exec(`BEGIN; ALTER TABLE person RENAME TO people; DELETE FROM task WHERE id = 11; COMMIT`)
	updates := m.Poll(g)
	wantUpdated(t, updates, names, tasks)
	fixture.WantMessage(t, updates[0].Err, "no such table")
	fixture.Must(t, updates[1].Err)
	fixture.WantEqual(t, [2]int{updates[0].Result.Len(), updates[1].Result.Len()}, [2]int{0, 3})

	m.Exec(`ALTER TABLE people RENAME TO person`)
	updates = m.Poll(g)
	fixture.Must(t, updates[0].Err)
	fixture.WantEqual(t, updates[0].Result.Len(), 2)
}

func TestGroupUpdatesWaitsAndEnds(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	g := m.Group()
	updates := fixture.Pull(t, g.Updates(m.Ctx))
	joined := make(chan *freshet.Subscription, 1)
	m.OnceWaiting(func() { joined <- m.Join(g, fixture.OwnTasks, 1) })
	first := updates.Value()
	sub := <-joined
	wantUpdated(t, first, sub)

	m.OnceWaiting(func() {
		m.Commit(fixture.RemoveRow("task", 21))
		m.Commit(fixture.RemoveRow("task", 11))
	})
	fixture.WantEqual(t, updates.Value()[0].Result.Len(), 3)

	m.OnceWaiting(g.Close)
	fixture.WantIs(t, updates.LastFailure(), freshet.ErrClosed)
	_, err := g.Subscribe(m.Ctx, fixture.OwnTasks, 2)
	fixture.WantIs(t, err, freshet.ErrClosed)
	_, err = sub.Latest(m.Ctx)
	fixture.WantIs(t, err, freshet.ErrClosed)
	if !m.Await(func() bool { return m.Stats().Subscriptions == 0 }) {
		t.Errorf("the group left %+v", m.Stats())
	}
}

func TestSlowBuildDelaysOnlyTheGroupsThatHoldIt(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{})
		slow, alsoSlow, quick := m.Group(), m.Group(), m.Group()
		m.Join(slow, fixture.Laps, 1)
		m.Join(alsoSlow, fixture.Laps, 1)
		// These are built after the slow view by its group, and the other group must not wait for that.
		for _, g := range []*freshet.Group{slow, quick} {
			m.Join(g, fixture.RerunTasks, 2)
			m.Join(g, fixture.Laps, 2)
			m.Join(g, fixture.Leaders, 1)
			m.Poll(g)
		}
		m.Commit(fixture.EditRow("person", 1, "for ever"))
		m.Settle()
		m.Exec(`CREATE TABLE unrelated (x)`) // so that every view is built again

		ctx, cancel := m.Cancellable()
		first := inBackground(ctx, polling(slow))
		m.AwaitCall("(*Query).Run")
		second := inBackground(m.Ctx, polling(alsoSlow))
		for i := range 3 {
			m.Commit(fixture.AddRow("task", fixture.TaskRow(25+i, 2, "new")...))
			m.WantExact(m.Poll(quick)[0].Result, fixture.OwnTasks, 2)
			m.WantExact(m.MustRead(fixture.Leaders, 3), fixture.Leaders, 3)
		}

		// When one gives up, the other goes on by itself.
		m.Commit(fixture.EditRow("person", 1, "brief"))
		cancel()
		fixture.WantIs(t, first(), context.Canceled)
		fixture.Must(t, second())
		for _, u := range m.Poll(slow) {
			fixture.Must(t, u.Err)
		}
	})
}

func TestClosingASlowSubscriptionFreesItsGroup(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	g := m.Group()
	slow, tasks := m.Join(g, fixture.Laps, 1), m.Join(g, fixture.OwnTasks, 1)
	m.Poll(g)
	m.Commit(fixture.EditRow("person", 1, "for ever"), fixture.RemoveRow("task", 11))
	wait := inBackground(m.Ctx, func(ctx context.Context) error {
		_, err := slow.Latest(ctx)
		return err
	})
	m.AwaitCall("(*Query).Run")
	slow.Close()
	fixture.WantIs(t, wait(), freshet.ErrClosed)
	wantUpdated(t, m.Poll(g), tasks)
}

func TestClosingEndsASlowSetArgsInAGroup(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	g := m.Group()
	slow, tasks := m.Join(g, fixture.Laps, 2), m.Join(g, fixture.OwnTasks, 1)
	m.Commit(fixture.EditRow("person", 1, "for ever"))
	m.Poll(g)
	wait := inBackground(m.Ctx, func(ctx context.Context) error { return slow.SetArgs(ctx, 1) })
	m.AwaitCall("(*Query).Run")
	slow.Close()
	fixture.WantIs(t, wait(), freshet.ErrClosed)
	m.Commit(fixture.RemoveRow("task", 11))
	wantUpdated(t, m.Poll(g), tasks)
	fixture.WantEqual(t, m.Stats().Subscriptions, 1)
}

func TestGroupThatIsNeverPolledForgetsClosedSubscriptions(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
	g := m.Group()
	kept := m.Join(g, fixture.OwnTasks, 1)
	first := m.Join(g, fixture.OwnTasks, 2)
	first.Close()
	gone := weak.Make(first)
	for range 100 {
		m.Join(g, fixture.OwnTasks, 2).Close()
	}
	if runtime.GC(); gone.Value() != nil {
		t.Error("the group still holds a closed subscription")
	}
	wantUpdated(t, m.Poll(g), kept)
}

func TestAddReportsAFirstResultOrErrorAtTheNextPoll(t *testing.T) {
	db, err := freshet.Open(t.Context(), ":memory:", freshet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	g := db.NewGroup()
	sub, err := g.Add(`SELECT count(*) FROM later WHERE n = ?`, 1)
	if err != nil {
		t.Fatal(err)
	}
	if updates, err := g.Poll(t.Context()); err != nil || len(updates) != 1 || updates[0].Subscription != sub || updates[0].Err == nil {
		t.Fatalf("got %+v, %v", updates, err)
	}
	if _, err := db.SQL().Exec(`CREATE TABLE later (n); INSERT INTO later VALUES (1)`); err != nil {
		t.Fatal(err)
	}
	updates, err := g.Poll(t.Context())
	if err != nil || len(updates) != 1 || updates[0].Result.Row(0)[0] != int64(1) || g.Version() != updates[0].Result.Version() {
		t.Fatalf("got %+v, %v at version %d", updates, err, g.Version())
	}
	g.Close()
	if _, err := g.Add(`SELECT 1`); !errors.Is(err, freshet.ErrClosed) || db.Stats().Subscriptions != 0 {
		t.Errorf("got %v, with %+v", err, db.Stats())
	}
}
