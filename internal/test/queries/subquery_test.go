package queries_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// randomWrites returns commits of up to most writes, which crowd remarks onto the tasks of a team of two and move tasks
// between its owners.
func randomWrites(seed uint64, most int) func() []fixture.RowWrite {
	random, present := rand.New(rand.NewPCG(seed, 1)), map[int]bool{}
	task := func() int { return 11 + random.IntN(2)*10 + random.IntN(4) }
	return func() (writes []fixture.RowWrite) {
		for range 1 + random.IntN(most)*random.IntN(2) {
			id := 100 + random.IntN(60)
			row := []any{id, []any{task(), 11, 12, nil}[random.IntN(4)], []any{"a", "b", "c", nil}[random.IntN(4)]}
			switch n := random.IntN(8); {
			case n == 0:
				writes = append(writes, fixture.EditRow("task", fixture.TaskRow(task(), 1+random.IntN(2), fmt.Sprint(id%3))...))
			case !present[id]:
				writes, present[id] = append(writes, fixture.AddRow("remark", row...)), true
			case n < 4:
				writes, present[id] = append(writes, fixture.RemoveRow("remark", id)), false
			default:
				writes = append(writes, fixture.EditRow("remark", row...))
			}
		}
		return writes
	}
}

// followRandomWrites checks the results and the patches of some queries, with one argument, after each commit.
func followRandomWrites(m *fixture.Team, queries []string, arg any) {
	subs, results := make([]*freshet.Subscription, len(queries)), make([]freshet.Result, len(queries))
	for i, query := range queries {
		subs[i] = m.SubscribeAs(freshet.Incremental, query, arg)
		results[i] = m.Latest(subs[i])
	}
	next := randomWrites(1, 12)
	m.WithNoBuild(func() {
		for range fixture.Scaled(100, 40) {
			m.Commit(next()...)
			for i, sub := range subs {
				result := m.Latest(sub)
				m.WantExact(result, queries[i], arg)
				fixture.Must(m.T, fixture.CheckPatch(results[i], result, result.AppendPatch(nil, results[i])))
				results[i] = result
			}
		}
	})
}

var limitedSubqueries = []string{
	`(SELECT json_group_array(json_object('id', id, 'body', body))
		FROM (SELECT * FROM remark WHERE task = t.id ORDER BY id DESC LIMIT 3))`,
	`(SELECT json_group_array(body)
		FROM (SELECT body FROM remark WHERE task = t.id AND body <> 'a' ORDER BY id LIMIT 2 OFFSET 1))`,
	`(SELECT count(body) FROM (SELECT body FROM remark WHERE task = t.id ORDER BY id LIMIT ?1))`,
	`(SELECT sum(id) FROM (SELECT id FROM remark WHERE task = t.owner + 10 ORDER BY id DESC LIMIT 5))`,
	`(SELECT count(*) FROM (SELECT id FROM remark WHERE task = t.id ORDER BY id LIMIT 0))`,
	`(SELECT count(*) FROM (SELECT id FROM remark WHERE task = t.id ORDER BY id LIMIT -1 OFFSET 2))`,
	`(SELECT body FROM remark WHERE task = t.id ORDER BY id DESC LIMIT 1)`,
	`(SELECT id FROM remark WHERE task = t.id ORDER BY id LIMIT 4 OFFSET 1)`,
	`(SELECT id FROM remark WHERE task = t.id ORDER BY id)`,
	`(SELECT max(id) + 1 FROM remark WHERE task = t.id)`,
}

func TestSubqueriesWithALimitAreOpenedOnce(t *testing.T) {
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 2, freshet.Options{})
		var queries []string
		for _, subquery := range append(limitedSubqueries, strings.Join(limitedSubqueries, ", ")) {
			query := `SELECT id, ` + subquery + ` FROM task t WHERE owner <> ?1 ORDER BY id LIMIT 5`
			plan, err := m.Explain(m.Ctx, query)
			if fixture.Must(t, err); strings.Contains(plan.String(), "apply") {
				t.Errorf("it is opened for each row:\n%s", plan)
			}
			queries = append(queries, query)
		}
		followRandomWrites(m, queries, 2)
	})
}

func TestALimitedSubqueryReadsOnlyItsWindow(t *testing.T) {
	const query = `SELECT id, (SELECT json_group_array(id)
		FROM (SELECT id FROM remark WHERE task = t.id ORDER BY id DESC LIMIT 3)) FROM task t WHERE id = 11`
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		m := fixture.NewTeam(t, s, 2, freshet.Options{})
		for id := 100; id < 300; id++ {
			m.Commit(fixture.AddRow("remark", id, 11, ""))
		}
		var sub *freshet.Subscription
		fixture.WantEqual(t, m.Spent(func() { sub = m.SubscribeAs(freshet.Incremental, query) }).Work.RowsRead, 1+3)
		work := func(w fixture.RowWrite) freshet.Work {
			return m.WithNoBuild(func() {
				m.Commit(w)
				m.WantExact(m.Latest(sub), query)
			}).Work
		}
		fixture.WantEqual(t, work(fixture.AddRow("remark", 500, 12, "")).Offers, 0)
		fixture.WantEqual(t, work(fixture.RemoveRow("remark", 100)).Fetches, 0)
		fixture.WantEqual(t, work(fixture.AddRow("remark", 300, 11, "")).Fetches, 0)
		fixture.WantEqual(t, work(fixture.RemoveRow("remark", 300)).Fetches, 0) // the row that it pushed out was kept
		if refill := work(fixture.RemoveRow("remark", 299)); refill.RowsRead == 0 || refill.RowsRead > 4 {
			t.Errorf("a refill read %d rows", refill.RowsRead)
		}
	})
}

func TestNeighbouringSubqueriesStayExact(t *testing.T) {
	const (
		count  = `(SELECT count(*) FROM remark WHERE task = t.id)`
		owner  = `(SELECT name || id FROM person WHERE id = t.owner)`
		bodies = `(SELECT json_group_array(body) FROM (SELECT DISTINCT body FROM remark WHERE task = t.id ORDER BY body))`
		marked = `EXISTS (SELECT 1 FROM remark WHERE task = t.id AND body = 'a'),
			EXISTS (SELECT 1 FROM remark WHERE task = t.id AND body = 'b')`
		above = `(SELECT count(*) FROM remark WHERE task = t.id AND id > 120 + ?1)`
	)
	fixture.InEachStorage(t, func(t *testing.T, s fixture.Storage) {
		followRandomWrites(fixture.NewTeam(t, s, 2, freshet.Options{}), []string{
			`SELECT id, title, ` + strings.Join([]string{count, owner, bodies, above}, ", ") +
				` FROM task t ORDER BY title, id LIMIT 5`,
			`SELECT id, ` + strings.Join([]string{count, bodies, above, marked, owner, count}, ", ") + ` FROM task t ORDER BY id`,
			`SELECT id, n, (SELECT count(*) FROM task WHERE owner = n % 3 + ?1) FROM (SELECT id, ` +
				count + ` AS n FROM task t) ORDER BY id`,
			// A chain of joins, with several partners at each link.
			`SELECT * FROM task t
				LEFT JOIN remark a ON a.task = t.id AND a.body = 'a'
				LEFT JOIN remark b ON b.task = t.id AND b.body = 'b'
				JOIN person p ON p.id = t.owner
				LEFT JOIN remark c ON c.task = b.task AND c.id > a.id + 40 + ?1
				ORDER BY t.id, a.id, b.id, c.id`,
		}, 1)
	})
}

func TestManySubqueriesCostInProportion(t *testing.T) {
	m := fixture.NewTeam(t, fixture.AsFed, 10, freshet.Options{IdleTime: -1})
	cost := func(n int) (bytes, changes int64) {
		query := `SELECT ` + fixture.List(`(SELECT count(*) FROM remark WHERE task = t.id AND id > #)`, ", ", n) +
			` FROM task t ORDER BY id`
		sub := m.SubscribeAs(freshet.Incremental, query)
		defer sub.Close()
		return sub.Footprint().Views, m.WithNoBuild(func() {
			m.Commit(fixture.AddRow("remark", 1000+n, 12, ""))
			m.WantExact(m.Latest(sub), query)
		}).Work.Changes
	}
	bytes, changes := cost(2)
	if moreBytes, moreChanges := cost(20); moreBytes > 11*bytes || moreChanges > 10*changes {
		t.Errorf("ten times the subqueries took %d bytes for %d, and %d changes for %d", moreBytes, bytes, moreChanges, changes)
	}
}

func TestALimitedSubqueryOverSeveralTablesIgnoresOtherRows(t *testing.T) {
	for _, subquery := range []string{
		`SELECT p.name FROM remark r JOIN person p ON p.id = r.body WHERE r.task = t.id ORDER BY r.id DESC LIMIT 1`,
		`SELECT max(id) FROM remark r WHERE task = t.id AND EXISTS (SELECT 1 FROM person WHERE id = r.body + 0 AND name <> '')`,
		`SELECT id FROM remark r WHERE task = t.id AND (SELECT name FROM person WHERE id = r.body + 0) <> '' ORDER BY id LIMIT 1`,
	} {
		query := `SELECT id, (` + subquery + `) FROM task t WHERE id = ?`
		cost := func(others int) (int64, int64) {
			m := fixture.NewTeam(t, fixture.InFile, 2, freshet.Options{})
			m.Exec(`CREATE INDEX remark_body ON remark (body);`+fixture.Counting+
				`INSERT INTO remark SELECT 100 + x, 21, 2 FROM c LIMIT ?`, others)
			sub := m.SubscribeAs(freshet.Incremental, query, 11)
			return sub.Footprint().Views + sub.Footprint().Shared, m.WithNoBuild(func() {
				m.Commit(fixture.EditRow("person", 2, ""))
				m.WantExact(m.Latest(sub), query, 11)
			}).Work.RowsRead
		}
		bytes, rows := cost(100)
		if moreBytes, moreRows := cost(2000); moreBytes > bytes || moreRows > rows {
			t.Errorf("%s: %d bytes and %d rows read grew to %d and %d", subquery, bytes, rows, moreBytes, moreRows)
		}
	}
}

func TestDeepSubqueriesWithLimitsStayIncremental(t *testing.T) {
	query := "1"
	for i := 16; i > 0; i-- {
		query = fmt.Sprintf(`(SELECT id FROM task t%[1]d WHERE t%[1]d.title = t%d.title AND %s ORDER BY note LIMIT 1)`,
			i, i-1, query)
	}
	fixture.NewTeam(t, fixture.InFile, 0, freshet.Options{}).WantMode(freshet.Incremental, `SELECT `+query+` FROM task t0`)
}

func TestABadLimitFailsEvenForANullKey(t *testing.T) {
	m := fixture.NewTeam(t, fixture.InFile, 1, freshet.Options{})
	m.Exec(`UPDATE task SET owner = NULL`)
	_, err := m.Subscribe(m.Ctx, `SELECT (SELECT count(*)
		FROM (SELECT id FROM remark WHERE task = t.owner ORDER BY id LIMIT ?)) FROM task t`, "x")
	fixture.WantMessage(t, err, "datatype mismatch")
}

func TestTheKeysOfSubqueriesCountTowardsTheLimit(t *testing.T) {
	const limit = 1 << 20
	m := fixture.NewTeam(t, fixture.InFile, 50, freshet.Options{MaxViewBytes: limit})
	m.Exec(`UPDATE task SET title = printf('%1000d', id); CREATE INDEX remark_body ON remark (body)`)
	query := `SELECT ` + fixture.List(`(SELECT sum(id + #) FROM remark WHERE body = t.title)`, ", ", 20) +
		` FROM task t ORDER BY id`
	sub := m.Join(m, query)
	if m.WantExact(m.Latest(sub), query); sub.Footprint().Views > limit {
		t.Errorf("it holds %d bytes", sub.Footprint().Views)
	}
}

func TestRowsThatSwapTheKeyOfASecondSubqueryReadNothing(t *testing.T) {
	const query = `SELECT id, (SELECT sum(v) FROM part WHERE k = q.k)
		FROM (SELECT id, (SELECT k FROM choice WHERE id = item.id) AS k FROM item WHERE id < 3) q ORDER BY id`
	f := fixture.New(t)
	f.Exec(`CREATE TABLE item (id INTEGER PRIMARY KEY);
		CREATE TABLE choice (id INTEGER PRIMARY KEY, k INTEGER); CREATE TABLE part (k INTEGER, v INTEGER);
		INSERT INTO item VALUES (1), (2); INSERT INTO choice VALUES (1, 1), (2, 2);` +
		fixture.Counting + `INSERT INTO part SELECT 1 + x % 2, x FROM c LIMIT 100`)
	sub := f.SubscribeAs(freshet.Incremental, query)
	fixture.WantEqual(t, f.WithNoBuild(func() {
		f.Exec("UPDATE choice SET k = 3 - k")
		f.WantExact(f.Latest(sub), query)
	}).Work.RowsRead, 0)
}

// SQLite itself finds the row if it searches the index, and does not if it is told NOT INDEXED.
func TestAnIndexDoesNotChangeTheCollationOfIn(t *testing.T) {
	const query = "SELECT name FROM tag %s WHERE name IN (SELECT lower(name) COLLATE BINARY FROM tag) ORDER BY id"
	f := fixture.New(t)
	f.Exec("CREATE TABLE tag (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE); CREATE INDEX tag_name ON tag (name)")
	sub := f.SubscribeAs(freshet.Incremental, fmt.Sprintf(query, ""))
	f.Exec("INSERT INTO tag (name) VALUES ('Bug'), ('idea')")
	f.WantExact(f.Latest(sub), fmt.Sprintf(query, "NOT INDEXED"))
}
