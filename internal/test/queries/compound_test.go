package queries_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// Each arm spells the same few values in its own way, so a result shows which arm each came from.
func TestACompoundSpellsEqualValuesAsSQLiteDoes(t *testing.T) {
	const arms = 8
	operators := []string{"UNION", "UNION", "UNION", "EXCEPT", "EXCEPT", "INTERSECT"}
	for name, spelling := range map[string]func(arm int) string{
		"numbers": func(arm int) string { return []string{"n + 0", "n + 0.0"}[arm%2] },
		"case": func(arm int) string {
			return fmt.Sprintf("(n || upper(substr('abcdefgh', 1, %d)) || substr('abcdefgh', %[1]d + 1)) COLLATE NOCASE", arm)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, random := fixture.Empty(t), rand.New(rand.NewPCG(1, 1))
			f.Exec("CREATE TABLE t (arm INTEGER, n INTEGER, PRIMARY KEY (arm, n))")
			arm := func(i int) string { return fmt.Sprintf(" SELECT %s AS v FROM t WHERE arm = %d ", spelling(i), i) }
			queries := []string{
				arm(0) + "UNION ALL" + arm(1) + "UNION" + arm(2) + "UNION ALL" + arm(3) + "UNION" + arm(4),
				arm(0) + "UNION ALL" + arm(1) + "EXCEPT" + arm(2),
			}
			for i := range 40 {
				query := arm(0)
				for next := range 1 + i%(arms-1) {
					query += operators[random.IntN(len(operators))] + arm(next+1)
				}
				queries = append(queries, query)
			}
			subs := map[string]*freshet.Subscription{}
			for _, query := range queries {
				query = "SELECT v, typeof(v) FROM (" + query + ") ORDER BY 1"
				subs[query] = f.SubscribeAs(freshet.Incremental, query)
			}
			f.WithNoBuild(func() {
				for range 12 {
					for range 12 {
						f.Exec("INSERT OR IGNORE INTO t VALUES (?, ?)", random.IntN(arms), random.IntN(8))
					}
					f.Exec("DELETE FROM t WHERE (arm * 3 + n) % 5 = ?", random.IntN(5))
					for query, sub := range subs {
						f.WantExact(f.Latest(sub), query)
					}
				}
			})
		})
	}
}

// The affinity of a subquery's column applies to the compound's result, and not to the values that it compares.
func TestACompoundComparesValuesBeforeTheyAreConverted(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE p (a INTEGER, r REAL); INSERT INTO p VALUES (1, 9007199254740992.0)")
	rest := " UNION SELECT 7 EXCEPT SELECT 3 UNION SELECT 8 EXCEPT SELECT 4) ORDER BY 1"
	for _, query := range []string{
		"SELECT * FROM (SELECT a FROM p EXCEPT SELECT '1'" + rest,
		"SELECT * FROM (SELECT r FROM p EXCEPT SELECT 9007199254740993" + rest,
	} {
		sub := f.SubscribeAs(freshet.Incremental, query)
		f.WithNoBuild(func() {
			f.Exec("INSERT INTO p SELECT max(a) + 1, max(a) + 0.5 FROM p")
			f.WantExact(f.Latest(sub), query)
		})
	}
	for _, operator := range []string{"EXCEPT", "INTERSECT", "UNION"} { // these are left to SQLite
		query := "SELECT count(*) FROM (SELECT r FROM p " + operator + " SELECT 9007199254740993) WHERE r > 0"
		f.WantExact(f.MustRead(query), query)
	}
	query := "SELECT count(*) FROM p " +
		"WHERE a + 9007199254740992 IN (SELECT a + 9007199254740992 FROM p UNION ALL SELECT r FROM p WHERE a = 2)"
	f.WantExact(f.MustRead(query), query)
}

func TestConstantColumnsCostAUnionNoChoiceOfSpelling(t *testing.T) {
	held := func(tag string) int64 {
		f := fixture.Empty(t)
		f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT x, x, 'x' FROM c LIMIT 1000")
		query := fmt.Sprintf("SELECT id, %s FROM t UNION SELECT a, %[1]s FROM t", tag)
		return fixture.LiveBytes(f.SubscribeAs(freshet.Incremental, query).Footprint())
	}
	if constant, stored := held("'x'"), held("s"); constant > stored {
		t.Errorf("it holds %d bytes with a constant, and %d with a stored column", constant, stored)
	}
}

func TestAConstantColumnIsNoStoredColumn(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT x, x, 'x' FROM c LIMIT 1000")
	// Its 1 cannot stand in for the 1.0 that it equals.
	query := "SELECT v.x, u.column1 FROM (SELECT avg(a) x FROM t WHERE id = 1 GROUP BY id) v LEFT JOIN (VALUES (1), (2)) u " +
		"ON u.column1 = v.x AND EXISTS (SELECT 1 FROM t z WHERE z.a + 0.5 = v.x / 2 + u.column1)"
	f.WantExact(f.MustRead(query), query)

	f.SubscribeAs(freshet.Incremental,
		"SELECT * FROM (SELECT id, 'a' k FROM t UNION SELECT id, 'b' FROM t) WHERE k <> ? ORDER BY id LIMIT 5", "a")
	if held := f.Footprint(); held.Views > held.Shared/10 {
		t.Errorf("a test of it keeps views from sharing: %+v", held)
	}
}

func TestACompoundWithTwoCollations(t *testing.T) {
	const query = `SELECT 'a' EXCEPT SELECT 'A' UNION SELECT s || '' FROM t
		EXCEPT SELECT 'b' COLLATE NOCASE UNION SELECT 'c' EXCEPT SELECT 'd'`
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "INSERT INTO t (s) VALUES ('B'), ('D'), ('e')")
	f.WantSameRows(f.MustRead(query), query)
}
