package freshet_test

import (
	"fmt"
	"strings"
	"testing"
)

// A write to a table that a query uses many times is one change for each use. The first few uses
// have no merge and are cheaper, so this compares what later ones add, which a square would double.
func TestEachUseOfATableCostsTheSame(t *testing.T) {
	for _, job := range manyUsesJobs() {
		t.Run(job.name, func(t *testing.T) {
			var work, held [3]int64
			for i := range work {
				work[i], held[i] = job.cost(t, 8<<i, false)
			}
			for name, c := range map[string][3]int64{"work": work, "bytes": held} {
				if early, late := float64(c[1]-c[0])/8, float64(c[2]-c[1])/16; early <= 0 || late > 1.15*early {
					t.Errorf("for 8, 16 and 32 uses, the %s came to %v", name, c)
				}
			}
		})
	}
}

// manyUses lists queries on t, and on the table r, whose five columns c0 to c4 each refer to a row of t.
var manyUses = []struct {
	name  string
	usual int
	query func(n int) string
}{
	{"joins", 6, func(n int) string {
		return "SELECT t0.id FROM t t0 " + list("JOIN t t# ON t#.id = t@.a", " ", n) + " ORDER BY 1 LIMIT 20"
	}},
	{"left_joins", 6, func(n int) string { return "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t0.a", " ", n) }},
	{"lookups", 6, lookups},
	{"detail", 6, func(n int) string { return lookups(n) + " WHERE r.id = 1" }},
	{"two_keys", 6, func(n int) string {
		return "SELECT t0.id FROM t t0 " + list("JOIN t t# ON t#.id = t@.a AND t#.s = t0.s", " ", n)
	}},
	{"computed_keys", 6, func(n int) string {
		return "SELECT t0.id FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t@.a + 0", " ", n)
	}},
	{"computed_columns", 6, func(n int) string { return "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.id = abs(t0.a)", " ", n) }},
	{"using", 6, func(n int) string { return "SELECT id, t0.a FROM t t0 " + list("FULL JOIN t t# USING (id)", " ", n) }},
	{"using_columns", 6, func(n int) string { return "SELECT * FROM t t0 " + list("FULL JOIN t t# USING (id)", " ", n) }},
	{"using_many", 6, func(n int) string { return "SELECT t0.a FROM t t0 " + list("FULL JOIN t t# USING (s)", " ", n) }},
	{"chained_columns", 6, func(n int) string { return "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t@.a + 0", " ", n) }},
	{"inner_columns", 6, func(n int) string { return "SELECT * FROM t t0 " + list("JOIN t t# ON t#.id = abs(t0.a)", " ", n) }},
	{"many_keys", 6, func(n int) string {
		return "SELECT " + list("t#.s", ", ", n) + " FROM " + wide(n) + list("JOIN t t# ON t#.id = c# + 0", " ", n)
	}},
	{"many_left_keys", 6, func(n int) string {
		return "SELECT * FROM " + wide(n) + list("LEFT JOIN t t# ON t#.id = c1 + 0 AND t#.a <> c#", " ", n)
	}},
	{"or_joins", 6, func(n int) string {
		return "SELECT t0.id FROM t t0 " + list("JOIN t t# ON t#.id = t@.a OR t#.id = -t@.id", " ", n)
	}},
	{"subquery_keys", 6, func(n int) string {
		return "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.id = (SELECT max(id) FROM t WHERE a = t@.a)", " ", n)
	}},
	{"nested_exists", 6, levels("SELECT id, 1 + EXISTS (SELECT 1 FROM t WHERE t.id = v@.a - 1) AS a FROM v@")},
	{"nested_defaults", 6, levels("SELECT v@.id, coalesce(t.a, v@.a) AS a FROM v@ LEFT JOIN t ON t.id = v@.a")},
	{"nested_limits", 6, levels("SELECT id, a + 1 AS a FROM v@ ORDER BY 2, 1 LIMIT 1000")},
	{"nested_windows", 6, levels("SELECT id, max(a) OVER (PARTITION BY id) AS a FROM v@")},
	{"tied_windows", 6, levels("SELECT id, max(a) OVER (PARTITION BY a) AS a FROM v@")},
	{"joined_windows", 6, levels("SELECT v@.id, max(t.a) OVER (PARTITION BY v@.id) AS a FROM v@ JOIN t ON t.id + 0 = v@.id")},
	{"nested_unions", 6, levels("SELECT id, a FROM v@ UNION ALL SELECT id, a FROM t WHERE id = 1")},
	{"joined_limits", 6, levels("SELECT v@.id, t.a FROM v@ JOIN t ON t.id + 0 = v@.id ORDER BY 2 LIMIT 1000")},
	{"joined_unions", 6, levels("SELECT v@.id, t.a FROM v@ JOIN t ON t.id = v@.a + 0 UNION ALL SELECT id, a FROM t WHERE id = -1")},
	{"thresholds", 6, levels("SELECT v@.id, t.a FROM v@ FULL JOIN t ON t.id = v@.id WHERE ifnull(t.a, 0) <= (SELECT max(id) FROM t)")},
	{"mixed_unions", 6, func(n int) string {
		return list("SELECT a FROM t WHERE id = # UNION SELECT a FROM t WHERE id = 1", " UNION ALL ", n)
	}},
	{"exceptions", 6, func(n int) string {
		return list("SELECT id + # * 100 FROM t EXCEPT SELECT a FROM t WHERE id = 1", " UNION ", n)
	}},
	{"intersections", 6, func(n int) string { return list("SELECT a + # * 100 FROM t INTERSECT SELECT a FROM t", " UNION ", n) }},
	{"latest_rows", 6, func(n int) string {
		return "SELECT r.id FROM r " + list("LEFT JOIN t t# ON t#.id = (SELECT max(id) FROM t WHERE a = r.c$)", " ", n)
	}},
	{"full_joins", 6, func(n int) string {
		return "SELECT t0.a FROM t t0 " + list("FULL JOIN t t# ON t#.id = t@.id AND t#.a > 0", " ", n)
	}},
	{"nested_in", 4, func(n int) string { return wrapped("SELECT id FROM t WHERE a IN (", "1", ")", n) }},
	{"nested_in_range", 4, func(n int) string {
		return wrapped("SELECT id FROM t WHERE a IN (", "SELECT id FROM t WHERE id > 0", ")", n)
	}},
	{"joins_with_exists", 6, func(n int) string { return joinsWithExists("t0.id", n) }},
	{"joins_with_computed_exists", 6, func(n int) string {
		return "SELECT * FROM t t0 " + list("JOIN t t# ON t#.id = t@.a AND EXISTS (SELECT 1 FROM t z WHERE z.id = max(t@.id, t#.id))", " ", n)
	}},
	{"joins_with_subqueries", 6, func(n int) string {
		return "SELECT * FROM t t0 " + list("JOIN t t# ON t#.id = t@.a AND (SELECT count(*) FROM t z WHERE z.a = t@.id AND z.id <= t#.id) >= 0", " ", n)
	}},
	{"exists", 20, func(n int) string {
		return "SELECT id FROM t WHERE " + list("EXISTS (SELECT 1 FROM t u WHERE u.a = t.id AND u.id > -#)", " AND ", n)
	}},
	{"not_exists", 20, func(n int) string {
		return "SELECT id FROM r WHERE " + list("(c1 < 0 OR NOT EXISTS (SELECT 1 FROM t WHERE a = c$))", " AND ", n)
	}},
	{"exists_columns", 20, func(n int) string {
		return "SELECT " + list("EXISTS (SELECT 1 FROM t WHERE a = c$)", ", ", n) + " FROM r"
	}},
	{"subqueries", 20, func(n int) string {
		return "SELECT " + list("(SELECT count(*) FROM t WHERE a = c$)", ", ", n) + " FROM r"
	}},
	{"mixed_columns", 10, func(n int) string {
		return "SELECT " + list("EXISTS (SELECT 1 FROM t WHERE a = c$), (SELECT max(s) FROM t WHERE a = c$)", ", ", n) + " FROM r"
	}},
	{"exists_twice", 10, func(n int) string {
		tests := list("EXISTS (SELECT 1 FROM t WHERE a = c$)", " + ", n)
		return "SELECT " + tests + " FROM r WHERE " + strings.ReplaceAll(tests, " + ", " AND ")
	}},
	{"dependent_subqueries", 6, func(n int) string {
		return "WITH v0 AS (SELECT id, c1 AS k FROM r), " +
			list("v# AS (SELECT id, (SELECT u.a FROM t u WHERE u.id = k AND u.id <= v@.id) AS k FROM v@)", ", ", n) + fmt.Sprint(" SELECT * FROM v", n)
	}},
	{"scalars", 6, func(n int) string {
		return "SELECT id FROM r WHERE " + list("id <= (SELECT a FROM t WHERE id = 1 AND a > -#)", " AND ", n)
	}},
	{"unions", 20, func(n int) string {
		arms := "(" + list("SELECT id, a FROM t WHERE id = 1", " UNION ALL ", n) + ")"
		return "SELECT count(*) FROM " + arms + " x LEFT JOIN " + arms + " y ON y.id = -x.a"
	}},
}

// levels nests a SELECT of the columns id and a, which reads them from v@.
func levels(level string) func(n int) string {
	return func(n int) string {
		return "WITH v0 AS (SELECT id, a FROM t), " + list("v# AS ("+level+")", ", ", n) + fmt.Sprint(" SELECT * FROM v", n)
	}
}

// wide returns a subquery with the columns c1 to cn.
func wide(n int) string {
	return "(SELECT " + list("max(a + # - #) c#", ", ", n) + " FROM t GROUP BY id) "
}

func joinsWithExists(columns string, n int) string {
	return "SELECT " + columns + " FROM t t0 " + list("JOIN t t# ON t#.id = t@.a AND EXISTS (SELECT 1 FROM t z WHERE z.id = t@.id AND z.a = t#.a)", " ", n)
}

func lookups(n int) string {
	return "SELECT " + list("t#.a", " + ", n) + " FROM r " + list("JOIN t t# ON t#.id = r.c$", " ", n)
}

// manyUsesJobs has two jobs for each query: the whole, and the writes alone, whose growth the first result could hide.
func manyUsesJobs() (jobs []largeJob) {
	for _, q := range manyUses {
		create := func(w *workshop, n int) string {
			w.fill(100)
			write(w.DB, "CREATE TABLE r (id INTEGER PRIMARY KEY, "+list("c@ INTEGER", ", ", 5)+");"+
				"INSERT INTO r SELECT id, "+list("id", ", ", 5)+" FROM t;"+list("CREATE INDEX r_@ ON r (c@)", ";", 5))
			return q.query(n)
		}
		jobs = append(jobs,
			largeJob{"uses_" + q.name, q.usual, func(w *workshop, n int) func() { return w.firstAndPatch(create(w, n), "t") }},
			largeJob{"uses_" + q.name + "_writes", q.usual, func(w *workshop, n int) func() {
				w.watch(create(w, n))
				w.editAndUndo("t") // which prepares the statements
				return func() { w.editAndUndo("t") }
			}})
	}
	return jobs
}
