package freshet_test

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet"
)

// list joins n copies of a pattern, in which # stands for 1, 2 and so on, and @ for the number before.
func list(pattern, separator string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(pattern)
	}
	return strings.Join(parts, separator)
}

// largeJobs are queries at a size that is large but not unheard of, on a table of 100 rows unless the size is that of the table.
var largeJobs = []struct {
	name  string
	usual int
	query func(n int) string
}{
	{"in_list", 10_000, func(n int) string { return "SELECT id FROM t WHERE a IN (" + list("#", ", ", n) + ")" }},
	{"in_texts", 10_000, func(n int) string { return "SELECT id FROM t WHERE s IN (" + list("'key #'", ", ", n) + ")" }},
	{"values", 1000, func(n int) string {
		return "SELECT id FROM t JOIN (VALUES " + list("(#, 'x')", ", ", n) + ") v ON v.column1 = a"
	}},
	{"or", 90, func(n int) string { return "SELECT id FROM t WHERE " + list("(a = # AND s = 'x')", " OR ", n) }},
	{"and", 90, func(n int) string { return "SELECT id FROM t WHERE " + list("a <> -#", " AND ", n) }},
	{"case", 500, func(n int) string { return "SELECT CASE a " + list("WHEN # THEN 'v#'", " ", n) + " END FROM t" }},
	{"parentheses", 80, func(n int) string { return "SELECT " + wrapped("(1 + ", "a", ")", n) + " FROM t" }},
	{"columns", 190, func(n int) string { return "SELECT " + list("a + # AS c#", ", ", n) + " FROM t" }},
	{"aggregates", 190, func(n int) string { return "SELECT " + list("sum(a = #)", ", ", n) + " FROM t GROUP BY s" }},
	{"subqueries", 20, func(n int) string {
		return "SELECT " + list("(SELECT count(*) FROM t u WHERE u.a = t.id AND u.id > #)", ", ", n) + " FROM t"
	}},
	{"nested_lists", 20, func(n int) string {
		return "SELECT " + list("(SELECT json_group_array(s) FROM (SELECT s FROM t u WHERE u.a = t.id + # % 2 GROUP BY s))", ", ", n) + " FROM t"
	}},
	{"exists_columns", 20, func(n int) string {
		return "SELECT " + list("EXISTS (SELECT 1 FROM t u WHERE u.a = t.id AND u.id > #)", ", ", n) + " FROM t"
	}},
	{"exists", 20, func(n int) string {
		return "SELECT id FROM t WHERE " + list("EXISTS (SELECT 1 FROM t u WHERE u.a = t.id AND u.id > -#)", " AND ", n)
	}},
	{"union_all", 50, func(n int) string { return list("SELECT id, # FROM t WHERE a = #", " UNION ALL ", n) }},
	{"union", 50, func(n int) string { return list("SELECT # FROM t WHERE a = 1", " UNION ", n) }},
	{"joins", 6, func(n int) string {
		return "SELECT t0.id FROM t t0 " + list("JOIN t t# ON t#.id = t@.a", " ", n) + " ORDER BY 1 LIMIT 20"
	}},
	{"left_joins", 6, func(n int) string { return "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t0.a", " ", n) }},
	{"nested_from", 10, func(n int) string {
		return "SELECT * FROM " + wrapped("(SELECT id, a + 1 AS a FROM ", "t", " WHERE id > 0)", n)
	}},
	{"nested_in", 4, func(n int) string { return wrapped("SELECT id FROM t WHERE a IN (", "1", ")", n) }},
	{"ctes", 20, func(n int) string {
		return "WITH c0 AS (SELECT * FROM t), " + list("c# AS (SELECT id, a FROM c@ WHERE id > -#)", ", ", n) + fmt.Sprint(" SELECT * FROM c", n)
	}},
	{"rows", 100_000, func(int) string { return "SELECT id, a FROM t ORDER BY s" }},
	{"rows_grouped", 50_000, func(int) string { return "SELECT a, count(*) FROM t GROUP BY a" }},
	{"rows_joined", 100_000, func(int) string { return "SELECT count(*) FROM t JOIN t u ON u.id = t.a" }},
	{"rows_rerun", 100_000, func(int) string { return "SELECT t.id FROM t, json_each('[1]')" }},
}

// BenchmarkTenTimes reports by how much a first result, a write and its patch grow when the job is ten times its usual size. Linear is 10.
// x-held is for the memory of the view, x-bytes for all that was allocated, and x-sqlite for SQLite's own time to run the query once.
func BenchmarkTenTimes(b *testing.B) {
	for _, job := range largeJobs {
		b.Run(job.name, func(b *testing.B) {
			var costs [2]jobCost
			for i, n := range []int{job.usual, 10 * job.usual} {
				rows := 100
				if strings.HasPrefix(job.name, "rows") {
					rows = n
				}
				costs[i] = costOfJob(b, rows, job.query(n))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(costs[1].seconds*1000, "ms")
			b.ReportMetric(costs[1].seconds/costs[0].seconds, "x-time")
			b.ReportMetric(costs[1].sqliteSeconds/costs[0].sqliteSeconds, "x-sqlite")
			b.ReportMetric(costs[1].held/costs[0].held, "x-held")
			b.ReportMetric(costs[1].allocated/costs[0].allocated, "x-bytes")
		})
	}
}

// jobCost holds the least times of some tries.
type jobCost struct{ seconds, sqliteSeconds, held, allocated float64 }

func costOfJob(b *testing.B, rows int, query string) jobCost {
	ctx := context.Background()
	db, err := freshet.Open(ctx, filepath.Join(b.TempDir(), "size.db"), freshet.Options{Synchronous: freshet.SyncOff, IdleTime: -1})
	check(err)
	defer db.Close()
	write(db, "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); CREATE INDEX t_a ON t (a);"+counting+"INSERT INTO t SELECT x, x, 'key ' || x FROM c LIMIT ?", rows)
	cost, tries := jobCost{seconds: math.Inf(1), sqliteSeconds: math.Inf(1)}, 0
	for began := time.Now(); tries < 3 || time.Since(began) < time.Second/2; tries++ {
		text := fmt.Sprint(query, " -- ", tries) // so that it is prepared afresh
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		start := time.Now()
		sub, err := db.Subscribe(ctx, text)
		check(err)
		first, err := sub.Latest(ctx)
		check(err)
		write(db, "UPDATE t SET a = 3 - a WHERE id = 1")
		second, err := sub.Latest(ctx)
		check(err)
		second.AppendPatch(nil, first)
		cost.seconds = min(cost.seconds, time.Since(start).Seconds())
		runtime.ReadMemStats(&after)
		cost.allocated, cost.held = float64(after.TotalAlloc-before.TotalAlloc), float64(sub.Footprint().Views)
		sub.Close()

		start = time.Now()
		write(db, text) // which steps through every row
		cost.sqliteSeconds = min(cost.sqliteSeconds, time.Since(start).Seconds())
	}
	if s := db.Stats(); int(s.Builds) > tries && !strings.Contains(query, "json_each") {
		b.Errorf("a result was computed afresh: %v", s.Rebuilds)
	}
	return cost
}
