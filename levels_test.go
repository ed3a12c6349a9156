package freshet_test

import (
	"strings"
	"testing"

	"github.com/freshet/freshet"
)

const levelsTable = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT);"

// wantMaintained checks a query after each statement, none of which may have it computed afresh.
func (f *fixture) wantMaintained(mode freshet.Mode, query string, statements ...string) {
	f.t.Helper()
	sub := f.subscribe(mode, query)
	f.withNoBuild(func() {
		for _, statement := range statements {
			f.exec(statement)
			f.wantExact(f.latest(sub), query)
		}
	})
}

// Each query is deep enough for the planner to shorten its rows, or to compute something early.
func TestDeepQueriesStayExact(t *testing.T) {
	padded := "SELECT z.a, 0, 0 FROM (SELECT 1) LEFT JOIN (SELECT a FROM t WHERE id = 1 UNION ALL SELECT a FROM t WHERE id = 2) z"
	for name, query := range map[string]string{
		"two arms that each pad a union": padded + " UNION ALL " + padded,
		"keys that are held early":       "SELECT t0.id, t3.id, t6.id FROM t t0 " + list("LEFT JOIN t t# ON t#.id = ifnull(t0.a, 2) + $", " ", 6),
		"keys of padded rows":            "SELECT t0.id, t3.id, t6.id FROM t t0 " + list("FULL JOIN t t# ON t#.id + 0 = ifnull(t0.a, 2) + $", " ", 6),
		"full joins with one match":      "SELECT id, t0.a, t7.a FROM t t0 " + list("FULL JOIN (SELECT id + 0 id, a FROM t WHERE a <> $ GROUP BY 1) t# USING (id)", " ", 7),
		"full joins with several":        "SELECT a, t0.id, t5.id FROM t t0 " + list("FULL JOIN t t# USING (a)", " ", 5),
		"a key made of subqueries":       "SELECT id, a, (SELECT u.a FROM t u WHERE u.id = " + list("EXISTS (SELECT 1 FROM t v WHERE v.a = t.a + $)", " + ", 4) + ") FROM t",
		"a test made of subqueries": "SELECT id, a, EXISTS (SELECT 1 FROM t u WHERE u.id = t.a + 0 AND u.a <> " +
			list("EXISTS (SELECT 1 FROM t v WHERE v.a = t.a + $)", " + ", 4) + ") FROM t",
		"an expression of many layers": levels("SELECT v@.id, t.id AS last, coalesce(t.a, v@.a + 1) AS a FROM v@ LEFT JOIN t ON t.id = v@.a")(12),
	} {
		t.Run(name, func(t *testing.T) {
			f := emptyFixture(t)
			f.exec(levelsTable)
			f.wantMaintained(freshet.Incremental, query+" ORDER BY 1, 2, 3",
				"INSERT INTO t (id, a) VALUES (3, 2), (4, 9), (5, 2)", "INSERT INTO t (id, a) VALUES (1, 3), (2, NULL)", "UPDATE t SET a = id - 1",
				"UPDATE t SET id = 6 WHERE id = 2", "DELETE FROM t WHERE id < 4", "DELETE FROM t")
		})
	}
}

// SQLite's plan decides whether such a column is NULL, or its expression over NULLs.
func TestADeepExpressionBesideAnAggregateOfNoRows(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + "INSERT INTO t (id, a) VALUES (1, 1)")
	query := "SELECT count(*), a FROM (" + levels("SELECT v@.id, coalesce(v@.a, t.a, 0) + 1 AS a FROM v@ LEFT JOIN t ON t.id = v@.id")(5) + ") WHERE id = 1"
	sub := f.subscribe(freshet.Incremental, query)
	f.exec("DELETE FROM t")
	f.wantExact(f.latest(sub), query)
}

// What is computed early must cost nothing for the rows of a large table that a small one leaves out, and must not fail on them.
func TestDeepQueriesIgnoreRowsThatDoNotJoin(t *testing.T) {
	const rows = 2000
	added := list("v# AS (SELECT id, other, a + 1 AS a FROM v@)", ", ", 6)
	for name, query := range map[string]string{
		"keys from a table that is looked up": "SELECT pin.id FROM pin JOIN t ON t.id = pin.id " + list("LEFT JOIN t t# ON t#.id = abs(t.a)", " ", 6),
		"keys that could fail": "SELECT pin.id FROM (SELECT * FROM t WHERE id < 9) t JOIN pin ON pin.id = t.a + 0 " +
			list("LEFT JOIN t t# ON t#.id = abs(t.a)", " ", 6),
		"an expression that could fail": "SELECT v.a FROM pin JOIN (WITH v0 AS (SELECT id, abs(a) AS a FROM t), " +
			list("v# AS (SELECT v@.id, v@.a + ifnull(pin.id, 0) AS a FROM v@ LEFT JOIN pin ON pin.id = v@.id)", ", ", 6) + " SELECT * FROM v6) v ON v.id = pin.id",
		"a test of an expression of one table": levels("SELECT v@.id, v@.a + 1 AS a FROM v@ LEFT JOIN pin ON pin.id = v@.id")(6) + " WHERE a = 7",
		"an expression over a cross join": "WITH v0 AS (SELECT t.id, t.a + u.a AS a, u.id AS other FROM t, t u), " + added +
			" SELECT a FROM v6 JOIN pin ON pin.id = v6.id AND pin.id = other",
	} {
		t.Run(name, func(t *testing.T) {
			f := emptyFixture(t)
			f.exec(levelsTable + "CREATE TABLE pin (id INTEGER PRIMARY KEY); INSERT INTO pin VALUES (1), (2)")
			f.exec(counting+"INSERT INTO t SELECT x, x, '' FROM c LIMIT ?", rows)
			query += " ORDER BY 1"
			f.wantMaintained(freshet.Incremental, query, "UPDATE t SET a = -9223372036854775808 WHERE id = 5") // on which abs fails
			if held, work := f.Footprint(), f.Stats().Work; held.Views+held.Shared > 20*rows || work.RowsRead+work.Fetches > 3*rows {
				t.Errorf("it holds %+v, after %+v", held, work)
			}
			if plan := checked(f.Explain(f.ctx, query)).String(); strings.Contains(plan, "no equality") {
				t.Errorf("it has a cross join:\n%s", plan)
			}
		})
	}
}

// Every user is held by a key, once for all views. The keys of later joins must not be held with them.
func TestLaterKeysStayOffATableThatIsHeld(t *testing.T) {
	const users = 2000
	for name, from := range map[string]string{
		"that few users reach":  "pin JOIN t ON t.id + 0 = pin.id " + list("LEFT JOIN pin p# ON p#.id = t.a + # - #", " ", 4) + " WHERE pin.id = ?1",
		"that have a parameter": "t LEFT JOIN pin p0 ON p0.id = -t.id " + list("LEFT JOIN pin p# ON p#.id = t.id + ?1 * #", " ", 4),
	} {
		t.Run(name, func(t *testing.T) {
			f := emptyFixture(t)
			f.exec(levelsTable + "CREATE TABLE pin (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO pin (id) VALUES (1), (2)")
			f.exec(counting+"INSERT INTO t SELECT x, 2, '' FROM c LIMIT ?", users)
			query := "SELECT t.id, p1.name FROM " + from + " ORDER BY 1"
			sub := f.subscribe(freshet.Incremental, query, 1)
			work := f.withNoBuild(func() {
				f.exec("UPDATE pin SET name = 'two' WHERE id = 2")
				f.wantExact(f.latest(sub), query, 1)
			}).Work
			if held := f.Footprint(); held.Shared < 20*users || work.RowsRead+work.Fetches > users/10 {
				t.Errorf("it holds %+v, and a write took %+v", held, work)
			}
		})
	}
}

func TestASubqueryInAWindowsKeyIsPlannedOnce(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable)
	count := "(SELECT count(*) FROM t u WHERE u.a = t.id + #)"
	query := "SELECT sum((SELECT a FROM t u WHERE u.id = t.a)) OVER (PARTITION BY " + list(count, " + ", 3) + " ORDER BY " + list(count, " * ", 3) + ") FROM t"
	if plan := checked(f.Explain(f.ctx, query)).String(); strings.Count(plan, "scan t AS u") != 7 {
		t.Errorf("the plan is\n%s", plan)
	}
}

// On this many rows, each level takes several turns between its two ways to fetch.
func TestAFewNestedExistsDoNotMultiplyTheirTurns(t *testing.T) {
	job := largeJob{prepare: func(w *workshop, n int) func() {
		w.fill(3000)
		return func() { w.watch(joinsWithExists("t0.id", n)) }
	}}
	two, _ := job.cost(t, 2, false)
	if four, _ := job.cost(t, 4, false); four > 3*two {
		t.Errorf("two levels took %d, and four %d", two, four)
	}
}

func TestRowsWithASubqueryAreReadOnce(t *testing.T) {
	const rows = 500
	f := emptyFixture(t)
	f.exec(levelsTable+"CREATE TABLE u (id INTEGER PRIMARY KEY);"+counting+"INSERT INTO t SELECT x, x, '' FROM c LIMIT ?", rows)
	if work := f.spent(func() {
		f.subscribe(freshet.Incremental, "SELECT id, (SELECT count(*) FROM u WHERE u.id = t.a) FROM t")
	}).Work; work.RowsRead != rows {
		t.Errorf("it took %+v", work)
	}
}

func TestADeepGuardComesBeforeWhatItGuards(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + counting + "INSERT INTO t SELECT x, x, iif(x % 2, '[1]', 'no JSON') FROM c LIMIT 6")
	deep := "SELECT id FROM (SELECT *, (SELECT s FROM t WHERE t.id = v.id) s FROM (" +
		levels("SELECT id, (SELECT max(t.id) FROM t WHERE t.id = v@.a) AS a FROM v@")(8) + ") v) v"
	for _, test := range []string{
		"a % 2 = 1 AND s ->> 0 = 1",
		"s IS NOT NULL AND a % 2 = 1 AND s ->> 0 = 1",
		"length(s) > 0 AND a IN (SELECT id FROM t WHERE id % 2) AND s ->> 0 = 1",
		"a IN (SELECT id FROM t WHERE id % 2) AND (SELECT s ->> 0 FROM t WHERE t.id = v.id) = 1",
	} {
		f.wantMaintained(freshet.Partial, deep+" WHERE "+test+" ORDER BY 1", "UPDATE t SET s = json_array(1 - (s ->> 0)) WHERE id = 3")
	}
}

// The rows that each IN finds are more than an eighth of the limit, which is what races may remember.
func TestNestedInsOfManyRowsDoNotMultiplyTheirTurns(t *testing.T) {
	f := newFixtureWith(t, freshet.Options{MaxViewBytes: 2 << 20})
	f.exec(levelsTable + "CREATE INDEX t_a ON t (a);" + counting + "INSERT INTO t SELECT x, x, '' FROM c LIMIT 20000")
	work := func(depth, chains int) int64 {
		in := strings.Repeat("a IN (SELECT id FROM t WHERE ", depth) + "id <= 3000 + #" + strings.Repeat(")", depth)
		query := "SELECT count(*) FROM t WHERE " + list(in, " OR ", chains)
		work := f.spent(func() { f.wantExact(f.latest(f.subscribe(freshet.Incremental, query)), query) }).Work
		return work.RowsRead + work.Fetches
	}
	if two, four := work(2, 1), work(4, 1); four > 2*two {
		t.Errorf("two levels took %d, and four %d", two, four)
	}
	// The second chain has no room for its rows, so each of its levels fetches those below again, but runs no race again.
	if three, six := work(3, 2), work(6, 2); six > 5*three {
		t.Errorf("in two chains, three levels took %d, and six %d", three, six)
	}
}
