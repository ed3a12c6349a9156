package stress_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

var (
	stressSeed    = flag.Uint64("stress.seed", 1, "the seed of TestEverythingAtOnce; the scheduler adds chance of its own")
	stressCommits = flag.Int("stress.commits", 0,
		"how many commits TestEverythingAtOnce makes in each storage; 0 means enough for a second or two")
)

// stressPeople is small, so that subscribers keep meeting in the same views.
const stressPeople = 4

var stressQueries = []string{
	fixture.OwnTasks, fixture.VisibleTasks, fixture.Leaders, fixture.RerunTasks,
	`SELECT id, title, ` + fixture.RemarkCount + ` AS n, ` + fixture.RemarkList +
		` AS remarks FROM task t WHERE project IN ` + fixture.ProjectsOfUser + fixture.NewestThree,
	`SELECT t.id, title, name FROM task t JOIN member m USING (project)
		LEFT JOIN person p ON p.id = assignee WHERE user = ?` + fixture.NewestThree,
	`SELECT id FROM task t WHERE owner = ?1 OR EXISTS (SELECT 1 FROM member
		WHERE user = ?1 AND project = t.project) ORDER BY title, id LIMIT 4`,
	`SELECT sum(n) AS total FROM (SELECT task, count(*) AS n FROM remark GROUP BY task) WHERE n < ?`,
	`SELECT id, place FROM (SELECT id, project, rank() OVER (ORDER BY title) AS place FROM task) WHERE project IN ` +
		fixture.ProjectsOfUser + ` ORDER BY id`,
	`SELECT id, place FROM (SELECT id, project, count(*) OVER (ORDER BY title, id` + fixture.RerunFrame + `) AS place FROM task)
		WHERE project IN ` + fixture.ProjectsOfUser + ` ORDER BY id`,
	`SELECT id, ` + fixture.RemarkCount + ` AS n FROM (SELECT id FROM task ORDER BY title, id LIMIT 6) t ORDER BY id LIMIT ?`,
}

// stress is one run of TestEverythingAtOnce.
type stress struct {
	*fixture.Team
	running context.Context // ends with the last write
	history *history
}

// TestEverythingAtOnce is for the race detector. For a long run:
//
//	go test -race -run EverythingAtOnce ./internal/test/stress -stress.seed 7 -stress.commits 20000
func TestEverythingAtOnce(t *testing.T) {
	commits := *stressCommits
	if commits == 0 {
		commits = fixture.Scaled(600, 100)
	}
	for i, path := range []fixture.Storage{fixture.InFile, fixture.InMemory} {
		t.Run(string(path), func(t *testing.T) {
			random := func(stream int) *rand.Rand { return rand.New(rand.NewPCG(*stressSeed, uint64(100*i+stream))) }
			m := fixture.NewTeam(t, path, 0, freshet.Options{IdleTime: 20 * time.Millisecond, RetainVersions: 3})
			m.Ctx = t.Context()
			m.Exec(`DROP TABLE remark`)
			m.Fed["remark"] = m.MustFeed(fixture.TeamTables["remark"].Create)
			running, stop := context.WithCancel(m.Ctx)
			s := &stress{m, running, newHistory(m)}

			var writers, readers sync.WaitGroup
			for w := range 2 {
				writers.Go(func() {
					for r, n := random(w), 0; n < commits/2 && !t.Failed(); n++ {
						s.report(s.history.write(r))
						pause(r)
					}
				})
			}
			for n, role := range []func(*rand.Rand) error{
				s.follow, s.follow, s.visit, s.visit, s.visit, s.reread, s.followGroup, s.followGroup,
			} {
				readers.Go(func() {
					for r := random(10 + n); running.Err() == nil && !t.Failed(); pause(r) {
						s.report(role(r))
					}
				})
			}
			writers.Wait()
			stop()
			readers.Wait()
			stats := m.Stats()
			t.Logf("seed %d: %d distinct results; %+v", *stressSeed, len(s.history.seen), stats)
			s.history.check()
			if stats.Subscriptions != 0 || !m.Await(func() bool { return m.Stats().Views == 0 }) ||
				fixture.LiveBytes(m.Footprint()) != 0 {
				t.Errorf("%+v and %+v are left", m.Stats(), m.Footprint())
			}
		})
	}
}

func pause(r *rand.Rand) {
	for range []int{0, 0, 1, 1, 3, 20}[r.IntN(6)] {
		runtime.Gosched()
	}
}

func (s *stress) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		s.T.Errorf("seed %d: %v", *stressSeed, err)
	}
}

// impatient returns a context that sometimes ends in the middle of a call.
func (s *stress) impatient(r *rand.Rand) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(s.running)
	if r.IntN(4) == 0 {
		time.AfterFunc(time.Duration(r.IntN(300))*time.Microsecond, cancel)
	}
	return ctx, cancel
}

// viewer is what one subscriber holds.
type viewer struct {
	query, arg int
	last       freshet.Result
}

func newViewer(r *rand.Rand) *viewer {
	return &viewer{query: r.IntN(len(stressQueries)), arg: 1 + r.IntN(stressPeople)}
}

func (v *viewer) sql() string { return stressQueries[v.query] }

func (s *stress) see(v *viewer, result freshet.Result) error {
	last := v.last
	if v.last = result; result.Version() < last.Version() {
		return fmt.Errorf("version %d came after %d", result.Version(), last.Version())
	}
	return errors.Join(s.history.note(v, result), fixture.CheckPatch(last, result, result.AppendPatch(nil, last)))
}

// seeLatest also checks that the result has every commit that was made before the call.
func (s *stress) seeLatest(v *viewer, latest func() (freshet.Result, error)) error {
	least := s.history.committed.Load()
	result, err := latest()
	if err != nil {
		return err
	} else if result.Version() < least {
		return fmt.Errorf("got version %d after the commit of %d", result.Version(), least)
	}
	return s.see(v, result)
}

func (s *stress) setArgs(r *rand.Rand, sub *freshet.Subscription, v *viewer) error {
	ctx, cancel := s.impatient(r)
	defer cancel()
	arg := 1 + r.IntN(stressPeople)
	err := sub.SetArgs(ctx, arg)
	if err == nil {
		v.arg = arg
	} else if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// follow takes some updates, stalling and changing its arguments between them.
func (s *stress) follow(r *rand.Rand) error {
	v := newViewer(r)
	sub, err := s.Subscribe(s.running, v.sql(), v.arg)
	if err != nil {
		return err
	}
	defer sub.Close()
	for result, err := range sub.Updates(s.running) {
		if err == nil {
			err = s.see(v, result)
		}
		if err != nil || r.IntN(8) == 0 {
			return err
		}
		switch r.IntN(4) {
		case 0:
			for until := s.history.committed.Load() + 10; s.history.committed.Load() < until && s.running.Err() == nil; {
				runtime.Gosched()
			}
		case 1:
			s.report(s.setArgs(r, sub, v))
		}
	}
	return nil
}

// visit comes and goes, and resumes each time.
func (s *stress) visit(r *rand.Rand) error {
	v, cursor := newViewer(r), ""
	for range 4 {
		ctx, cancel := s.impatient(r)
		sub, err := s.Subscribe(ctx, v.sql(), v.arg)
		if cancel(); err != nil {
			return err
		}
		held := v.last
		err = s.seeLatest(v, func() (freshet.Result, error) { return sub.Latest(s.running) })
		if sub.Close(); err != nil {
			return err
		}
		patch, _ := v.last.Resume(cursor)
		if err := fixture.CheckPatch(held, v.last, []byte(fixture.ToJSON(s.T, patch))); err != nil {
			return err
		}
		cursor = v.last.Cursor()
		pause(r)
	}
	return nil
}

func (s *stress) reread(r *rand.Rand) error {
	if v := newViewer(r); r.IntN(10) > 0 {
		return s.seeLatest(v, func() (freshet.Result, error) { return s.Read(s.running, v.sql(), v.arg) })
	}
	s.Footprint()
	return nil
}

// followGroup checks at each Poll that even the subscriptions which it leaves out are right at that version.
func (s *stress) followGroup(r *rand.Rand) error {
	g, viewers := s.NewGroup(), map[*freshet.Subscription]*viewer{}
	defer g.Close()
	var subs []*freshet.Subscription
	for range 30 {
		switch i := r.IntN(12); {
		case i >= len(subs) && len(subs) < 6:
			v := newViewer(r)
			sub, err := g.Subscribe(s.running, v.sql(), v.arg)
			if err != nil {
				return err
			}
			subs, viewers[sub] = append(subs, sub), v
		case i == 0:
			subs[0].Close()
			delete(viewers, subs[0])
			subs = subs[1:]
		case i == 1:
			s.report(s.setArgs(r, subs[1], viewers[subs[1]]))
		}
		ctx, cancel := s.impatient(r)
		updates, err := g.Poll(ctx)
		cancel()
		s.report(err)
		for _, u := range updates {
			if err := errors.Join(u.Err, s.see(viewers[u.Subscription], u.Result)); err != nil {
				return err
			} else if u.Result.Version() != updates[0].Result.Version() {
				return fmt.Errorf("a group is at versions %d and %d", u.Result.Version(), updates[0].Result.Version())
			}
		}
		for _, v := range viewers {
			if len(updates) > 0 {
				s.report(s.history.noteAt(updates[0].Result.Version(), v, v.last))
			}
		}
		pause(r)
	}
	return nil
}
