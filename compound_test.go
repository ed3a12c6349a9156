package freshet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
)

// Each arm spells the same few values in its own way, so a result shows which arm each came from.
func TestACompoundSpellsEqualValuesAsSQLiteDoes(t *testing.T) {
	const arms = 7
	operators := []string{"UNION", "UNION", "UNION", "EXCEPT", "EXCEPT", "INTERSECT"}
	for name, spelling := range map[string]func(arm int) string{
		"numbers": func(arm int) string { return []string{"n + 0", "n + 0.0"}[arm%2] },
		"case": func(arm int) string {
			return fmt.Sprintf("(n || upper(substr('abcdefg', 1, %d)) || substr('abcdefg', %[1]d + 1)) COLLATE NOCASE", arm)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, random := emptyFixture(t), rand.New(rand.NewPCG(1, 1))
			f.exec("CREATE TABLE t (arm INTEGER, n INTEGER, PRIMARY KEY (arm, n))")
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
				subs[query] = f.subscribe(freshet.Incremental, query)
			}
			f.withNoBuild(func() {
				for range 12 {
					for range 12 {
						f.exec("INSERT OR IGNORE INTO t VALUES (?, ?)", random.IntN(arms), random.IntN(8))
					}
					f.exec("DELETE FROM t WHERE (arm * 3 + n) % 5 = ?", random.IntN(5))
					for query, sub := range subs {
						f.wantExact(f.latest(sub), query)
					}
				}
			})
		})
	}
}

func TestUnionsAndExceptsInTurnsAreOneGroup(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable)
	for operators, groups := range map[string]int{
		"UNION, EXCEPT":                                      2,
		"EXCEPT, EXCEPT, EXCEPT":                             1,
		"UNION, EXCEPT, UNION ALL, EXCEPT, UNION ALL":        1,
		"EXCEPT, UNION, EXCEPT, INTERSECT, UNION, UNION ALL": 3,
	} {
		query := "SELECT a FROM t " + strings.ReplaceAll(operators+",", ",", " SELECT id FROM t")
		if plan := checked(f.Explain(f.ctx, query)).String(); strings.Count(plan, "a row for each group") != groups {
			t.Errorf("the plan for %s is\n%s", operators, plan)
		}
	}
	f.wantMode(freshet.Recompute, "SELECT 'a' EXCEPT SELECT 'A' UNION SELECT s || '' FROM t EXCEPT SELECT 'b' COLLATE NOCASE")
}
