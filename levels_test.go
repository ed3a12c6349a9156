package freshet_test

import (
	"testing"

	"github.com/freshet/freshet"
)

const levelsTable = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT);"

// Each query is deep enough for the planner to shorten its rows, or to compute something early.
func TestDeepQueriesStayExact(t *testing.T) {
	padded := "SELECT z.a, 0, 0 FROM (SELECT 1) LEFT JOIN (SELECT a FROM t WHERE id = 1 UNION ALL SELECT a FROM t WHERE id = 2) z"
	for name, query := range map[string]string{
		"two arms that each pad a union": padded + " UNION ALL " + padded,
		"keys that are NULL for padding": "SELECT t0.id, t3.id, t6.id FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t@.a + 1", " ", 6),
		"keys that are not":              "SELECT t0.id, t3.id, t6.id FROM t t0 " + list("LEFT JOIN t t# ON t#.id = ifnull(t@.a, 2) + 1", " ", 6),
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
			query += " ORDER BY 1, 2, 3"
			sub := f.subscribe(freshet.Incremental, query)
			f.withNoBuild(func() {
				for _, statement := range []string{
					"INSERT INTO t (id, a) VALUES (3, 2), (4, 9), (5, 2)", "INSERT INTO t (id, a) VALUES (1, 3), (2, NULL)", "UPDATE t SET a = id - 1",
					"UPDATE t SET id = 6 WHERE id = 2", "DELETE FROM t WHERE id < 4", "DELETE FROM t",
				} {
					f.exec(statement)
					f.wantExact(f.latest(sub), query)
				}
			})
		})
	}
}

// SQLite's plan decides whether such a column is NULL, or its expression over NULLs.
func TestADeepExpressionBesideAnAggregateOfNoRows(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + "INSERT INTO t (id, a) VALUES (1, 1)")
	query := "SELECT count(*), a FROM (" + levels("SELECT id, ifnull(a, 0) + 1 AS a FROM v@")(5) + ") WHERE id = 1"
	sub := f.subscribe(freshet.Incremental, query)
	f.exec("DELETE FROM t")
	f.wantExact(f.latest(sub), query)
}

// A whole table is held for the computed keys of a long chain only if as many joined rows would be, and then once for all views.
func TestWhatAChainOnComputedKeysHolds(t *testing.T) {
	const rows = 2000
	footprint := func(condition string) freshet.Footprint {
		f := emptyFixture(t)
		f.exec(levelsTable)
		f.exec(counting+"INSERT INTO t SELECT x, x, '' FROM c LIMIT ?", rows)
		query := "SELECT t0.id FROM t t0 JOIN t f ON f.id = t0.id " + list("JOIN t t# ON t#.id = t0.a + #", " ", 5) + condition
		f.wantExact(f.latest(f.subscribe(freshet.Incremental, query, 9)), query, 9)
		return f.Footprint()
	}
	if held := footprint(" WHERE f.a = 4 AND t5.a + t0.a > ?"); held.Views+held.Shared > 20*rows {
		t.Errorf("a chain of one row holds %+v", held)
	}
	if held := footprint(" LEFT JOIN t u0 ON u0.id = t5.a AND u0.a > ? " + list("LEFT JOIN t u# ON u#.id = u@.a + 1", " ", 2)); held.Shared < 20*rows {
		t.Errorf("a chain whose first links read no parameter holds %+v", held)
	}
}
