package queries_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

const nodes = `CREATE TABLE node (id INTEGER PRIMARY KEY, parent INTEGER, position INTEGER, name TEXT);
CREATE INDEX node_parent ON node (parent, position);
INSERT INTO node VALUES (1, NULL, 0, 'a'), (2, 1, 2, 'b'), (3, 1, 1, 'c'), (4, 2, 1, 'd'), (5, 3, 1, 'e'), (6, 4, 1, 'f');`

// descendants is completed by an operator and a SELECT.
func descendants(operator, rest string) string {
	return `WITH RECURSIVE t (id, depth) AS (SELECT id, 0 FROM node WHERE id = 1 ` + operator +
		` SELECT n.id, depth + 1 FROM node n JOIN t ON n.parent = t.id) ` + rest
}

func depthFirst(rest string) string {
	return strings.Replace(descendants("UNION ALL", rest), "t.id)", "t.id ORDER BY 2 DESC)", 1)
}

func withNodes(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(nodes)
	return f
}

func TestRecursionsComeInSQLitesOrder(t *testing.T) {
	for _, query := range []string{
		descendants("UNION ALL", "SELECT * FROM t"),
		descendants("UNION", "SELECT * FROM t"),
		descendants("UNION ALL", "SELECT name FROM t CROSS JOIN node USING (id)"),
		descendants("UNION ALL", "SELECT group_concat(id) FROM t"),
		`WITH RECURSIVE up (id) AS (SELECT 6 UNION SELECT parent FROM node JOIN up USING (id)) SELECT json_group_array(id) FROM up`,
	} {
		f := withNodes(t)
		plan, err := f.Explain(f.Ctx, query)
		fixture.Must(t, err)
		f.WantMaintained(plan.Mode, query,
			"INSERT INTO node VALUES (7, 1, 0, 'g'), (8, 7, 0, 'h'), (9, 1, 9, 'i')",
			"UPDATE node SET position = 5 WHERE id = 3",
			"UPDATE node SET parent = 8 WHERE id = 4",
			"UPDATE node SET parent = 6 WHERE id = 7", // under its own descendant, and so out of the tree
			"DELETE FROM node WHERE id = 2")
		if plan.Mode == freshet.Recompute {
			t.Errorf("%s is rerun", query)
		}
	}
}

func TestAnEndlessCycleFailsOnlyItsQueryAndPromptly(t *testing.T) {
	for _, query := range []string{
		descendants("UNION ALL", "SELECT count(*) FROM t"),
		descendants("UNION", "SELECT * FROM t ORDER BY id LIMIT 3"),
		depthFirst("SELECT * FROM t"),
		depthFirst("SELECT name FROM t CROSS JOIN node USING (id)"),
		`WITH RECURSIVE t (id, path) AS (SELECT 1, ''
			UNION ALL SELECT n.id, path || printf('/%08d', n.id) FROM node n JOIN t ON n.parent = t.id)
			SELECT * FROM t ORDER BY path`,
	} {
		f := withNodes(t)
		endless := f.Join(f.DB, query)
		const reachable = `WITH RECURSIVE r (id) AS (SELECT 2 UNION SELECT n.id FROM node n JOIN r ON parent = r.id) SELECT count(*) FROM r`
		other := f.SubscribeAs(freshet.Incremental, reachable)

		spent := f.Spent(func() {
			f.Exec("UPDATE node SET parent = 6 WHERE id = 1")
			_, err := endless.Latest(f.Ctx)
			fixture.WantIs(t, err, freshet.ErrQueryTooLarge)
			fixture.WantMessage(t, err, "the recursive CTE t never ends")
			f.WantExact(f.Latest(other), reachable)
		})
		if spent.Builds != 1 || spent.Work.VMSteps > 2<<20 {
			t.Errorf("finding the cycle took %d builds and %+v", spent.Builds, spent.Work)
		}
		f.Exec("UPDATE node SET parent = NULL WHERE id = 1")
		f.WantExact(f.Latest(endless), query)
	}
}

func TestALimitOutsideEndsARecursion(t *testing.T) {
	f := withNodes(t)
	query := descendants("UNION ALL", "SELECT id FROM t LIMIT 9")
	sub := f.SubscribeAs(freshet.Incremental, query)
	sorted := f.SubscribeAs(freshet.Partial, depthFirst("SELECT id FROM t LIMIT 9"))
	f.Exec("UPDATE node SET parent = 6 WHERE id = 1")
	f.WantExact(f.Latest(sub), query)
	f.WantExact(f.Latest(sorted), depthFirst("SELECT id FROM t LIMIT 9"))

	f.WantMaintained(freshet.Partial, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
		SELECT i, name FROM (SELECT i FROM n LIMIT 8) LEFT JOIN node ON id = i ORDER BY i`, "INSERT INTO node (id, name) VALUES (8, 'h')")
}

func TestALongChainTakesMemoryInProportion(t *testing.T) {
	bytes := func(length int) int64 {
		f := withNodes(t)
		f.Exec("DELETE FROM node;"+fixture.Counting+"INSERT INTO node (id, parent) SELECT x, x - 1 FROM c LIMIT ?", length)
		f.SubscribeAs(freshet.Incremental, descendants("UNION ALL", "SELECT max(depth) FROM t"))
		return fixture.LiveBytes(f.Footprint())
	}
	if short, long := bytes(500), bytes(5000); long > 12*short {
		t.Errorf("a chain of 500 takes %d bytes, and one of 5,000 takes %d", short, long)
	}
}

func TestCuttingAnEdgeFetchesOnlyForTheRowsThatLeave(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE edge (a INTEGER, b INTEGER, PRIMARY KEY (a, b));" + fixture.Counting +
		"INSERT INTO edge SELECT x % 1000, (x + 1) % 1000 FROM c LIMIT 1000; INSERT INTO edge SELECT b, a FROM edge")
	const query = `WITH RECURSIVE r (id) AS (SELECT 0 UNION SELECT b FROM edge JOIN r ON a = id) SELECT count(*) FROM r`
	sub := f.SubscribeAs(freshet.Incremental, query)
	for _, cut := range []struct{ from, leave int64 }{{1, 0}, {4, 3}} { // the first leaves the way round the ring
		spent := f.WithNoBuild(func() { f.Exec("DELETE FROM edge WHERE a IN (?1, ?1 + 1) AND b IN (?1, ?1 + 1)", cut.from) })
		if f.WantExact(f.Latest(sub), query); spent.Work.Fetches != cut.leave {
			t.Errorf("%d rows left, and it took %+v", cut.leave, spent.Work)
		}
	}
}
