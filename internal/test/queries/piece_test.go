package queries_test

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/test/fixture"
)

func withTasks(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(`CREATE TABLE task (id INTEGER PRIMARY KEY, owner INTEGER, title TEXT); CREATE INDEX task_owner ON task (owner);
		CREATE TABLE step (id INTEGER PRIMARY KEY, task INTEGER, done INTEGER); CREATE INDEX step_task ON step (task);` +
		fixture.Counting + `INSERT INTO task SELECT x, x % 10, 't' || x FROM c LIMIT 100; INSERT INTO step SELECT id, id, 0 FROM task`)
	return f
}

func TestAWriteRerunsOnlyTheViewsThatItCanConcern(t *testing.T) {
	const limit = " LIMIT (SELECT 50)" // which has no rule
	for _, query := range []string{
		"SELECT title, done FROM task t JOIN step s ON s.task = t.id WHERE owner = ?1 ORDER BY t.id" + limit,
		"SELECT title, done FROM task t LEFT JOIN step s ON s.task = t.id WHERE owner = ?1 ORDER BY t.id" + limit,
		"SELECT title, (SELECT sum(done) FROM step WHERE task = t.id) FROM task t WHERE owner = ?1 ORDER BY t.id" + limit,
	} {
		f := withTasks(t)
		var subs []*freshet.Subscription
		for owner := range 10 {
			subs = append(subs, f.SubscribeAs(freshet.Recompute, query, owner))
		}
		for _, write := range []string{"UPDATE task SET title = 'new' WHERE id = 13", "UPDATE step SET done = 1 WHERE id = 13"} {
			spent := f.Spent(func() {
				f.Exec(write)
				for owner, sub := range subs {
					f.WantExact(f.Latest(sub), query, owner)
				}
			})
			if spent.Builds != 1 {
				t.Errorf("%s\nwas rerun %d times after %s", query, spent.Builds, write)
			}
		}
	}
}

func TestWhatHasNoRuleIsRerunAsAPiece(t *testing.T) {
	for _, piece := range []string{
		"SELECT id, title FROM task WHERE owner = 3 ORDER BY id LIMIT (SELECT 5)",
		"SELECT id, json_group_array(title) OVER (ORDER BY id) FROM task WHERE owner = 3",
		"SELECT id, group_concat(title) OVER (ORDER BY id ROWS 1 PRECEDING) FROM task",
		"SELECT id, title FROM task WHERE (SELECT 3, 3) = (owner, id % 10)",
		"SELECT a.id, b.title FROM task a LEFT JOIN task b ON b.id = a.id + 1 AND EXISTS (SELECT 1 FROM task WHERE id = a.owner + b.owner)",
		"WITH RECURSIVE r (id) AS (SELECT 3 UNION ALL SELECT t.id FROM task t JOIN r ON owner = r.id AND t.id > 9 ORDER BY 1 DESC) " +
			"SELECT id, 0 FROM r",
	} {
		f := withTasks(t)
		query := "WITH p (id, x) AS (" + piece + ") SELECT p.*, done FROM p JOIN step ON task = p.id ORDER BY p.id"
		f.WantMaintained(freshet.Partial, query, "UPDATE task SET title = 'new' WHERE id = 13", "DELETE FROM task WHERE id = 23")
		spent := f.Spent(func() { f.Exec("UPDATE step SET done = 1 WHERE id = 13") })
		if spent.Work.VMSteps > 0 || spent.Work.RowsRead > 1 {
			t.Errorf("%s\nwas rerun for a write outside it: %+v", piece, spent.Work)
		}
	}
}

func TestALargePieceIsRerunOutsideTheStep(t *testing.T) {
	f := withTasks(t)
	f.Unchecked()
	f.Exec(fixture.Counting + "INSERT INTO task SELECT x + 100, 0, '' FROM c LIMIT 25000")
	const query = "SELECT count(*) FROM (SELECT id FROM task LIMIT (SELECT 1000000))"
	sub := f.SubscribeAs(freshet.Partial, query)
	spent := f.Spent(func() {
		f.Exec("DELETE FROM task WHERE id = 1")
		f.WantExact(f.Latest(sub), query)
	})
	fixture.WantEqual(t, spent.Rebuilds, map[freshet.Reason]int64{"rerun": 1})
}

func TestANowThatOnlySQLiteSeesStillMoves(t *testing.T) {
	for _, query := range []string{
		"SELECT unixepoch(title) FROM task WHERE id = 1",
		"SELECT x FROM (SELECT unixepoch('now') AS x LIMIT (SELECT 1)), task WHERE id = 1",
		"SELECT unixepoch() FROM task LIMIT (SELECT 1)",
	} {
		f := withTasks(t)
		f.Exec("UPDATE task SET title = 'now'")
		now := time.Unix(1_900_000_000, 0)
		engine.Of(f.DB).SetClock(now)
		sub := f.Join(f.DB, query, freshet.Refresh(time.Second))
		engine.Of(f.DB).SetClock(now.Add(time.Second))
		fixture.WantEqual(t, fixture.Shown(f.Latest(sub)), "1900000001 / ")
	}
}

func TestExplainBlamesTheFunctionAndNotTheIndex(t *testing.T) {
	text := withTasks(t).PlanText("SELECT id FROM task WHERE hex(title) = '74' ORDER BY title LIMIT 3")
	if !strings.Contains(text, "partial: SQLite evaluates hex() for each changed row\n") || !strings.Contains(text, "CREATE INDEX") {
		t.Error(text)
	}
}
