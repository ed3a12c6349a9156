package limits_test

import (
	"math/rand/v2"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// A view listens under each project of its user only while there are at most about a thousand.
func TestPermissionsBeyondTheKeyLimitStayExact(t *testing.T) {
	queries := []string{
		fixture.VisibleTasks,
		`SELECT id, title FROM task t JOIN member m USING (project) WHERE user = ? ORDER BY id`,
		`SELECT id, title FROM task t WHERE owner = ?1 OR project IN ` + fixture.ProjectsOfUser + fixture.NewestThree,
	}
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 3, freshet.Options{IdleTime: -1})
		var subs []*freshet.Subscription
		check := func(writes ...fixture.RowWrite) freshet.Stats {
			t.Helper()
			return m.WithNoBuild(func() {
				m.Commit(writes...)
				for i, sub := range subs {
					m.WantExact(m.Latest(sub), queries[i], 1)
				}
			})
		}
		memberships := func(write func(string, ...any) fixture.RowWrite, from, to int) (writes []fixture.RowWrite) {
			for project := from; project < to; project++ {
				writes = append(writes, write("member", 1, project))
			}
			return writes
		}
		subscribe := func() {
			for _, sub := range subs {
				sub.Close()
			}
			subs = nil
			for _, query := range queries {
				subs = append(subs, m.SubscribeAs(freshet.Incremental, query, 1))
			}
		}
		subscribe()
		check(memberships(fixture.AddRow, 100, 1100)...)
		fixture.WantEqual(t, check(fixture.RemoveRow("task", 21)).Work.Offers, 0)

		// The commit that passes the limit also writes to old, new and other projects.
		check(append(memberships(fixture.AddRow, 1100, 1200), fixture.AddRow("member", 1, 3),
			fixture.RemoveRow("task", 31), fixture.RemoveRow("task", 22),
			fixture.AddRow("task", fixture.TaskRow(40, 100, "new")...),
			fixture.AddRow("task", fixture.TaskRow(41, 1199, "new")...),
			fixture.AddRow("task", fixture.TaskRow(42, 5000, "new")...))...)
		for round := range 2 {
			check(fixture.AddRow("task", fixture.TaskRow(50+round, 1150, "new")...),
				fixture.EditRow("task", fixture.TaskRow(42, 1198-4000*round, "moved")...))
			check(append(memberships(fixture.RemoveRow, 100, 1190),
				fixture.EditRow("task", fixture.TaskRow(40, 1195, "moved")...))...)
			check(append(memberships(fixture.AddRow, 100, 1190), fixture.EditRow("task", fixture.TaskRow(40, 100, "back")...))...)
			subscribe() // now past the limit from the start
		}
	})
}

// A window's rows move from a slice to a tree at a few hundred.
func TestLargeWindowsStayExact(t *testing.T) {
	const query = `SELECT id, owner FROM task ORDER BY owner DESC, id LIMIT ? OFFSET ?`
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 50, freshet.Options{})
		windows := [][]any{{254, 0}, {255, 0}, {256, 0}, {257, 0}, {5, 250}, {100, 200}, {400, 0}, {-1, 260}}
		var subs []*freshet.Subscription
		for _, args := range windows {
			subs = append(subs, m.SubscribeAs(freshet.Incremental, query, args...))
		}
		random, present := rand.New(rand.NewPCG(1, 2)), map[int]bool{}
		rounds := fixture.Scaled(40, 10)
		m.WithNoBuild(func() {
			for round := range rounds {
				var writes []fixture.RowWrite
				for range []int{1, 200 / (rounds / 10), 3}[round%3] {
					id := 1000 + random.IntN(400)
					switch row := fixture.TaskRow(id, random.IntN(60), "new"); {
					case !present[id] && round < rounds*2/3:
						writes, present[id] = append(writes, fixture.AddRow("task", row...)), true
					case present[id] && round >= rounds/2:
						writes, present[id] = append(writes, fixture.RemoveRow("task", id)), false
					default:
						writes = append(writes, fixture.EditRow("task", fixture.TaskRow(11+id%50*10, row[1].(int), "moved")...))
					}
				}
				m.Commit(writes...)
				for i, sub := range subs {
					m.WantExact(m.Latest(sub), query, windows[i]...)
				}
			}
		})
		if s != fixture.AsFed { // and a window that starts as a tree
			m.Exec(`INSERT INTO task (owner) SELECT owner FROM task`)
			sub := m.Join(m, query, 300, 1)
			m.Exec(`DELETE FROM task WHERE id % 3 = 0`)
			m.WantExact(m.Latest(sub), query, 300, 1)
		}
	})
}
