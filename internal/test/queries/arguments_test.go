package queries_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func listScreen(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(`CREATE TABLE item (id INTEGER PRIMARY KEY, owner INTEGER, title TEXT, created INTEGER);
		CREATE INDEX item_owner ON item (owner, created); CREATE INDEX item_title ON item (title);
		CREATE INDEX item_created ON item (created)`)
	f.Exec(fixture.Counting + "INSERT INTO item SELECT x, x % 50, 'item ' || (x * 7919 % 2003), x * 31 % 2003 FROM c LIMIT 2000")
	return f
}

func TestOneSubscriptionGoesThroughThePlansOfAListScreen(t *testing.T) {
	const query = `SELECT id, title FROM item WHERE (?1 IS NULL OR owner = ?1)
		ORDER BY CASE WHEN ?2 = 'title' THEN title END, CASE WHEN ?2 = 'newest' THEN created END DESC LIMIT 5`
	f := listScreen(t)
	sub := f.SubscribeAs(freshet.Incremental, query, nil, "title")
	for i, args := range [][]any{{nil, "newest"}, {7, "newest"}, {7, "title"}, {nil, "title"}, {8, "newest"}} {
		spent := f.Spent(func() { fixture.Must(t, sub.SetArgs(f.Ctx, args...)) })
		if spent.Work.VMSteps > 2000 {
			t.Errorf("for %v, SQLite ran %d steps", args, spent.Work.VMSteps)
		}
		f.WithNoBuild(func() { f.Exec("INSERT INTO item VALUES (NULL, 7, ?, ?)", fmt.Sprint("a", i), 3000+i) })
		f.WantExact(f.Latest(sub), query, args...)
	}
}

func TestArgumentsPastTheBoundOnPlansGetTheGeneralOne(t *testing.T) {
	const switches = 8
	query := "SELECT id FROM item WHERE id < 40"
	for i := range switches {
		query += fmt.Sprintf(" AND (?%d IS NULL OR id %% 8 <> %d)", i+1, i)
	}
	query += " ORDER BY id"
	f := listScreen(t)
	views := map[*freshet.Subscription][]any{}
	for outcomes := range 1 << switches {
		args := make([]any, switches)
		for i := range args {
			if outcomes>>i&1 == 1 {
				args[i] = 1
			}
		}
		views[f.Join(f.DB, query, args...)] = args
	}
	f.WithNoBuild(func() { f.Exec("DELETE FROM item WHERE id % 3 = 0 AND id < 50") })
	for sub, args := range views {
		f.WantExact(f.Latest(sub), query, args...)
	}
}

func TestPlansOfOneTextEachShareTheirOwnGroups(t *testing.T) {
	const query = `SELECT owner, n FROM (SELECT owner, count(*) AS n FROM item WHERE ?1 IS NULL OR created < 1000 GROUP BY owner)
		WHERE n > ?2 ORDER BY owner`
	f := listScreen(t)
	views := map[*freshet.Subscription][]any{}
	for _, args := range [][]any{{nil, 1}, {nil, 2}, {1, 1}, {1, 2}} {
		views[f.Join(f.DB, query, args...)] = args
	}
	for sub, args := range views {
		f.WithNoBuild(func() { f.Exec("INSERT INTO item VALUES (NULL, 1, '', 5), (NULL, 2, '', 5000)") })
		f.WantExact(f.Latest(sub), query, args...)
		sub.Close()
	}
}

func TestAKeyWithNoTypeIsLookedUpUntilItHoldsText(t *testing.T) {
	const query = "SELECT n.id FROM item i JOIN note n ON n.item = i.id WHERE i.owner = ? ORDER BY n.id"
	f := listScreen(t)
	f.Exec("CREATE TABLE note (id INTEGER PRIMARY KEY, item REFERENCES item); CREATE INDEX note_item ON note (item)")
	f.Exec("INSERT INTO note SELECT id, id FROM item")
	var subs []*freshet.Subscription
	if spent := f.Spent(func() { subs = append(subs, f.Join(f.DB, query, 1), f.Join(f.DB, query, 2)) }); spent.Work.RowsRead > 400 {
		t.Errorf("the first results read %d rows", spent.Work.RowsRead)
	}
	check := func() {
		for i, sub := range subs {
			f.WantExact(f.Latest(sub), query, i+1)
		}
	}
	f.WithNoBuild(func() { f.Exec("INSERT INTO note VALUES (NULL, 1), (NULL, 2.0), (NULL, NULL)") })
	check()
	f.Exec("INSERT INTO note VALUES (NULL, '1')")
	check()
	f.WithNoBuild(func() { f.Exec("INSERT INTO note VALUES (NULL, ' 2'), (NULL, 51)") })
	check()
}

func TestExplainWarnsOfCostsThatFollowATable(t *testing.T) {
	f := listScreen(t)
	f.Exec("CREATE TABLE note (id INTEGER PRIMARY KEY, item INTEGER, body TEXT); CREATE INDEX item_lower ON item (lower(title))")
	for query, want := range map[string]string{
		"SELECT * FROM item WHERE owner = ? ORDER BY created LIMIT 20":                          "",
		"SELECT * FROM item WHERE ?1 IS NULL OR owner = ?1 ORDER BY created LIMIT 20":           "",
		"SELECT * FROM item ORDER BY lower(title) LIMIT ?":                                      "",
		"SELECT owner, count(*) FROM item GROUP BY owner":                                       "",
		"SELECT * FROM note WHERE ?1 IS NULL OR item = ?1 ORDER BY id LIMIT 20":                 "CREATE INDEX note_by_item ON note (item)",
		"SELECT * FROM item WHERE owner = 1 AND created <> ?":                                   "give it a LIMIT",
		"SELECT * FROM note WHERE item = ?":                                                     "CREATE INDEX note_by_item ON note (item)",
		"SELECT * FROM note ORDER BY body LIMIT ?":                                              "CREATE INDEX note_by_body ON note (body)",
		"SELECT * FROM item ORDER BY created - id LIMIT ?":                                      "sorts all rows by item.created - item.id",
		"SELECT * FROM item i JOIN note n ON n.item = i.id WHERE owner = ?":                     "A write to another table can scan note",
		"SELECT title, count(*) FROM item WHERE created % 7 > ? GROUP BY title HAVING count(*)": "holds its own copy",
		"SELECT * FROM item LIMIT (SELECT 3)":                                                   "pass the number as a parameter",
	} {
		plan, err := f.Explain(f.Ctx, query)
		fixture.Must(t, err)
		if (want == "") != (plan.Warnings == nil) || !strings.Contains(strings.Join(plan.Warnings, " "), want) {
			t.Errorf("%s: want a warning with %q, and got %q", query, want, plan.Warnings)
		}
	}
}

func TestAPageFollowsItsCursor(t *testing.T) {
	const query = `SELECT id FROM item WHERE (created, id) < (SELECT created, id FROM item WHERE id = ?)
		ORDER BY created DESC, id DESC LIMIT 5`
	f := listScreen(t)
	sub := f.SubscribeAs(freshet.Incremental, query, 7)
	for _, write := range []string{
		"UPDATE item SET created = 1500 WHERE id = 7",
		"UPDATE item SET created = created + 1 WHERE created BETWEEN 1490 AND 1500",
		"DELETE FROM item WHERE id = 7",
		"INSERT INTO item VALUES (7, 1, '', 3), (NULL, 1, '', 2)",
	} {
		if spent := f.WithNoBuild(func() { f.Exec(write) }); spent.Work.RowsRead > 50 {
			t.Errorf("%s read %d rows", write, spent.Work.RowsRead)
		}
		f.WantExact(f.Latest(sub), query, 7)
	}
}
