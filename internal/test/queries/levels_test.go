package queries_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

func TestDeepQueriesStayExact(t *testing.T) {
	padded := "SELECT z.a, 0, 0 FROM (SELECT 1) LEFT JOIN (SELECT a FROM t WHERE id = 1 UNION ALL SELECT a FROM t WHERE id = 2) z"
	for name, query := range map[string]string{
		"two arms that each pad a union": padded + " UNION ALL " + padded,
		"keys from the first table": "SELECT t0.id, t3.id, t6.id FROM t t0 " +
			fixture.List("LEFT JOIN t t# ON t#.id = ifnull(t0.a, 2) + $", " ", 6),
		"keys of padded rows": "SELECT t0.id, t3.id, t6.id FROM t t0 " +
			fixture.List("FULL JOIN t t# ON t#.id + 0 = ifnull(t0.a, 2) + $", " ", 6),
		"full joins with one match": "SELECT id, t0.a, t7.a FROM t t0 " +
			fixture.List("FULL JOIN (SELECT id + 0 id, a FROM t WHERE a <> $ GROUP BY 1) t# USING (id)", " ", 7),
		"full joins with several": "SELECT a, t0.id, t5.id FROM t t0 " + fixture.List("FULL JOIN t t# USING (a)", " ", 5),
		"a key made of subqueries": "SELECT id, a, (SELECT u.a FROM t u WHERE u.id = " +
			fixture.List("EXISTS (SELECT 1 FROM t v WHERE v.a = t.a + $)", " + ", 4) + ") FROM t",
		"a test made of subqueries": "SELECT id, a, EXISTS (SELECT 1 FROM t u WHERE u.id = t.a + 0 AND u.a <> " +
			fixture.List("EXISTS (SELECT 1 FROM t v WHERE v.a = t.a + $)", " + ", 4) + ") FROM t",
		"an expression of many levels": levels(
			"SELECT v@.id, t.id AS last, coalesce(t.a, v@.a + 1) AS a FROM v@ LEFT JOIN t ON t.id = v@.a", 12),
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.Empty(t)
			f.Exec(fixture.CreateT)
			f.WantMaintained(freshet.Incremental, query+" ORDER BY 1, 2, 3",
				"INSERT INTO t (id, a) VALUES (3, 2), (4, 9), (5, 2)",
				"INSERT INTO t (id, a) VALUES (1, 3), (2, NULL)", "UPDATE t SET a = id - 1",
				"UPDATE t SET id = 6 WHERE id = 2", "DELETE FROM t WHERE id < 4", "DELETE FROM t")
		})
	}
}

// SQLite's plan decides whether such a column is NULL, or its expression over NULLs.
func TestADeepExpressionBesideAnAggregateOfNoRows(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "INSERT INTO t (id, a) VALUES (1, 1)")
	query := "SELECT count(*), a FROM (" + levels("SELECT v@.id, coalesce(v@.a, t.a, 0) + 1 AS a "+
		"FROM v@ LEFT JOIN t ON t.id = v@.id", 5) + ") WHERE id = 1"
	sub := f.SubscribeAs(freshet.Incremental, query)
	f.Exec("DELETE FROM t")
	f.WantExact(f.Latest(sub), query)
}

// The rows of a large table that a small one leaves out must cost nothing, and no expression may fail on them.
func TestDeepQueriesIgnoreRowsThatDoNotJoin(t *testing.T) {
	const rows = 2000
	added := fixture.List("v# AS (SELECT id, other, a + 1 AS a FROM v@)", ", ", 6)
	for name, query := range map[string]string{
		"keys from a table that is looked up": "SELECT pin.id FROM pin JOIN t ON t.id = pin.id " +
			fixture.List("LEFT JOIN t t# ON t#.id = abs(t.a)", " ", 6),
		"keys that could fail": "SELECT pin.id FROM (SELECT * FROM t WHERE id < 9) t JOIN pin ON pin.id = t.a + 0 " +
			fixture.List("LEFT JOIN t t# ON t#.id = abs(t.a)", " ", 6),
		"an expression that could fail": "SELECT v.a FROM pin JOIN (WITH v0 AS (SELECT id, abs(a) AS a FROM t), " +
			fixture.List("v# AS (SELECT v@.id, v@.a + ifnull(pin.id, 0) AS a FROM v@ LEFT JOIN pin ON pin.id = v@.id)",
				", ", 6) + " SELECT * FROM v6) v ON v.id = pin.id",
		"a test of an expression of one table": levels(
			"SELECT v@.id, v@.a + 1 AS a FROM v@ LEFT JOIN pin ON pin.id = v@.id", 6) + " WHERE a = 7",
		"an expression over a cross join": "WITH v0 AS (SELECT t.id, t.a + u.a AS a, u.id AS other FROM t, t u), " + added +
			" SELECT a FROM v6 JOIN pin ON pin.id = v6.id AND pin.id = other",
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.Empty(t)
			f.Exec(fixture.CreateT + "CREATE TABLE pin (id INTEGER PRIMARY KEY); INSERT INTO pin VALUES (1), (2)")
			f.Exec(fixture.Counting+"INSERT INTO t SELECT x, x, '' FROM c LIMIT ?", rows)
			query += " ORDER BY 1"
			f.WantMaintained(freshet.Incremental, query, "UPDATE t SET a = -9223372036854775808 WHERE id = 5") // on which abs fails
			held, work := f.Footprint(), f.Stats().Work
			if held.Views+held.Shared > 20*rows || work.RowsRead+work.Fetches > 3*rows {
				t.Errorf("it holds %+v, after %+v", held, work)
			}
			if plan := f.PlanText(query); strings.Contains(plan, "no equality") {
				t.Errorf("it has a cross join:\n%s", plan)
			}
		})
	}
}

func TestASubqueryInAWindowsKeyIsPlannedOnce(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT)
	count := "(SELECT count(*) FROM t u WHERE u.a = t.id + #)"
	for _, frame := range []string{"", fixture.RerunFrame} {
		query := "SELECT sum((SELECT a FROM t u WHERE u.id = t.a)) OVER (PARTITION BY " +
			fixture.List(count, " + ", 3) + " ORDER BY " + fixture.List(count, " * ", 3) + frame + ") FROM t"
		if plan := f.PlanText(query); strings.Count(plan, "scan t AS u") != 7 {
			t.Errorf("the plan is\n%s", plan)
		}
	}
}

func TestADeepGuardComesBeforeWhatItGuards(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT x, x, iif(x % 2, '[1]', 'no JSON') FROM c LIMIT 6")
	deep := "SELECT id FROM (SELECT *, (SELECT s FROM t WHERE t.id = v.id) s FROM (" +
		levels("SELECT id, (SELECT max(t.id) FROM t WHERE t.id = v@.a) AS a FROM v@", 8) + ") v) v"
	for _, test := range []string{
		"a % 2 = 1 AND s ->> 0 = 1",
		"s IS NOT NULL AND a % 2 = 1 AND s ->> 0 = 1",
		"length(s) > 0 AND a IN (SELECT id FROM t WHERE id % 2) AND s ->> 0 = 1",
		"a IN (SELECT id FROM t WHERE id % 2) AND (SELECT s ->> 0 FROM t WHERE t.id = v.id) = 1",
	} {
		f.WantMaintained(freshet.Incremental, deep+" WHERE "+test+" ORDER BY 1",
			"UPDATE t SET s = json_array(1 - (s ->> 0)) WHERE id = 3")
	}
}

// Each commit changes many rows of a table that the query uses many times, so operators fetch in the middle of a step.
func TestChainsOfSelfJoinsStayExact(t *testing.T) {
	chain := "SELECT x0.id, x0.a, x3.a AS p, x7.a AS q FROM t x0 " + fixture.List("LEFT JOIN t x# ON x#.id = x@.a", " ", 7)
	for _, c := range []struct{ name, query string }{
		{name: "a chain whose lookups push before the table above it",
			query: "SELECT o.id, p, q FROM t o LEFT JOIN (" + chain +
				" WHERE x0.s = ?1) c ON c.a = o.a WHERE o.id < 9 ORDER BY o.id, c.id"},
		{name: "a chain that hears only of the keys of a join above it",
			query: "SELECT o.id, p, q FROM t o LEFT JOIN (" + chain + ") c ON c.id = o.a WHERE o.s = ?1 ORDER BY 1"},
		{name: "a window that refills from a chain",
			query: "SELECT * FROM (" + chain + " WHERE x0.s = ?1) ORDER BY a DESC, id DESC LIMIT 3"},
		{name: "a chain that is asked for one match, and later for all",
			query: "SELECT o.id, count(*), sum(z.a) FROM t o LEFT JOIN (SELECT x0.id FROM t x0 JOIN t m ON m.a = x0.id " +
				fixture.List("LEFT JOIN t x# ON x#.id = x@.a", " ", 3) + ") c ON c.id = o.id " +
				"LEFT JOIN t z ON z.id = o.a WHERE o.id < 40 AND o.s >= ?1 GROUP BY 1 ORDER BY 1"},
		{name: "a chain of every row", query: chain + " WHERE x0.s <> ?1 || x0.id ORDER BY 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := fixture.Empty(t)
			f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); " +
				"CREATE INDEX t_a ON t (a); CREATE INDEX t_s ON t (s)")
			f.Exec(fixture.Counting + "INSERT INTO t SELECT x, x % 40, 'k' FROM c LIMIT 120")
			sub, random := f.SubscribeAs(freshet.Incremental, c.query, "k"), rand.New(rand.NewPCG(1, 2))
			defer sub.Close()
			seen := map[string]bool{}
			f.WithNoBuild(func() {
				for range 25 {
					var script strings.Builder
					for range 1 + random.IntN(3) {
						fmt.Fprintf(&script, "UPDATE t SET a = (a + %d) %% 40, s = '%c' WHERE id %% 23 = %d;",
							random.IntN(40), "kkkj"[random.IntN(4)], random.IntN(23))
					}
					f.Exec("BEGIN;" + script.String() + "COMMIT")
					result := f.Latest(sub)
					f.WantExact(result, c.query, "k")
					seen[fixture.Shown(result)] = true
				}
			})
			if len(seen) < 5 {
				t.Errorf("there were only %d different results", len(seen))
			}
		})
	}
}

// The children push first. The window then refills by their keys, and must still find the parent whose removal is to come.
func TestARefillFindsAParentThatIsAboutToLeave(t *testing.T) {
	f := fixture.New(t)
	f.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY, s TEXT); " +
		"CREATE INDEX parent_s ON parent (s); CREATE TABLE child (id INTEGER PRIMARY KEY)")
	f.Exec(fixture.Counting +
		"INSERT INTO parent SELECT x, 'k' FROM c LIMIT 1000; INSERT INTO child VALUES (1), (800), (900), (950)")
	query := "SELECT id FROM parent WHERE s = ? AND " +
		fixture.List("EXISTS (SELECT 1 FROM child WHERE id = parent.id)", " AND ", 5) + " ORDER BY id LIMIT 1"
	sub := f.SubscribeAs(freshet.Incremental, query, "k")
	f.WithNoBuild(func() {
		f.Exec("BEGIN; DELETE FROM parent WHERE id = 1; DELETE FROM child WHERE id = 800; COMMIT")
		f.WantExact(f.Latest(sub), query, "k")
	})
}

func TestAnEditInTheMiddleOfAChainThatChangesNoKey(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "CREATE TABLE u (id INTEGER PRIMARY KEY, a INTEGER, s TEXT)")
	f.Exec("INSERT INTO t VALUES (1, 1, ''); INSERT INTO u VALUES (1, 1, '')")
	query := "SELECT t0.*, v.*, w.*, " + fixture.List("t#.s", ", ", 6) +
		" FROM t v JOIN t w ON w.id = v.id JOIN t t0 ON t0.id = w.id JOIN u ON u.id = t0.id " +
		strings.Replace(fixture.List("LEFT JOIN t t# ON t#.id = abs(t@.a)", " ", 6), "t0.a", "u.a", 1)
	f.WantMaintained(freshet.Incremental, query, "UPDATE u SET a = -a", "UPDATE u SET a = 2")
}

// levels nests n times a SELECT of the columns id and a, which reads them from v@.
func levels(level string, n int) string {
	return "WITH v0 AS (SELECT id, a FROM t), " + fixture.List("v# AS ("+level+")", ", ", n) + fmt.Sprint(" SELECT * FROM v", n)
}
