package queries_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// TestPlans runs testdata/plans. The flag -rewrite updates the expected output.
func TestPlans(t *testing.T) {
	f := fixture.Empty(t)
	datadriven.RunTest(t, "testdata/plans", func(t *testing.T, d *datadriven.TestData) string {
		if d.Cmd == "exec" {
			f.Exec(d.Input)
			return ""
		}
		var out strings.Builder
		for sql := range strings.SplitSeq(d.Input, ";\n") {
			plan, err := f.Explain(t.Context(), sql)
			switch fixture.Must(f.T, err); d.Cmd {
			case "explain":
				out.WriteString(strings.ReplaceAll(plan.String(), "\n\n", "\n"))
			case "mode":
				fmt.Fprintln(&out, plan.Mode, reasons(plan.Root))
			case "advise":
				fmt.Fprintln(&out, plan.Indexes)
				followAdvice(f, sql, plan.Indexes)
			}
		}
		return out.String()
	})
}

func reasons(o freshet.Operator) (all []string) {
	if o.Mode != freshet.Incremental {
		all = append(all, o.Reason)
	}
	for _, input := range o.Inputs {
		all = append(all, reasons(input)...)
	}
	return all
}

// followAdvice checks that the advised indexes leave nothing to advise.
func followAdvice(f *fixture.Fixture, sql string, indexes []string) {
	for _, index := range indexes {
		f.Exec(index)
		defer f.Exec("DROP INDEX " + strings.TrimPrefix(index[:strings.Index(index, " ON ")], "CREATE INDEX "))
	}
	plan, err := f.Explain(f.Ctx, sql)
	if err != nil || len(plan.Indexes) > 0 || strings.Contains(plan.String(), "scans the table") {
		f.T.Errorf("after %v: %v, %v", indexes, plan, err)
	}
}

func TestLargeQueries(t *testing.T) {
	repeat := func(n int, separator string, part func(i int) string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = part(i)
		}
		return strings.Join(parts, separator)
	}
	nested := "0"
	for i := 16; i > 0; i-- {
		nested = fmt.Sprintf("(SELECT json_group_array(json(%s)) FROM t t%d WHERE t%[2]d.id = t%d.next)", nested, i, i-1)
	}
	for name, c := range map[string]struct {
		mode freshet.Mode
		sql  string
	}{
		"a chain of 60 joins": {freshet.Incremental, "SELECT t0.id, t59.id FROM t t0 " + repeat(59, " ", func(i int) string {
			return fmt.Sprintf("%s JOIN t t%d ON t%[2]d.id = t%d.next", []string{"", "LEFT"}[i/30], i+1, i)
		}) + " ORDER BY t0.id LIMIT 2"},
		"400 arms": {freshet.Incremental,
			repeat(400, " UNION ALL ", func(i int) string { return fmt.Sprintf("SELECT id + %d FROM t", i) })},
		"16 levels of nesting": {freshet.Incremental, "SELECT '' || " + nested + " FROM t t0"},
		"20,000 listed values": {freshet.Incremental, "SELECT id FROM t WHERE id IN (" +
			repeat(20_000, ", ", func(i int) string { return fmt.Sprint(2 * i) }) + ")"},
		"900 alternatives": {freshet.Incremental, "SELECT id FROM t WHERE " +
			repeat(900, " OR ", func(i int) string { return fmt.Sprint("id = ", 2*i) })},
		"1,500 columns": {freshet.Incremental, "SELECT " +
			repeat(1500, ", ", func(i int) string { return fmt.Sprint("next + ", i) }) + " FROM t"},
		"NOT IN, 4 deep": {freshet.Incremental,
			fixture.Wrapped("SELECT next FROM t WHERE next NOT IN (", "SELECT next FROM t", ")", 4)},
		"NOT IN, 5 deep": {freshet.Recompute,
			fixture.Wrapped("SELECT next FROM t WHERE next NOT IN (", "SELECT next FROM t", ")", 5)},
		"70 uses of one subquery": {freshet.Incremental,
			"SELECT id FROM (SELECT id, next, (SELECT max(id) FROM t) AS k FROM t) WHERE " +
				fixture.List("next - # NOT IN (SELECT next FROM t WHERE id = k)", " AND ", 70)},
		"16 subqueries that are no group joins": {freshet.Incremental, "SELECT id FROM t t0 WHERE 0 < " +
			fixture.List("(SELECT count(*) FROM t t# WHERE t#.next + 0 = t@.id AND 0 < ", "", 16) +
			"1" + strings.Repeat(")", 16)},
		"CTEs that double": {freshet.Recompute, "WITH c0 AS (SELECT next AS x FROM t), " +
			fixture.List("c# AS MATERIALIZED (SELECT x + x AS x FROM c@)", ", ", 20) + " SELECT x FROM c20"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.Empty(t)
			f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, next INTEGER); INSERT INTO t VALUES (1, 2), (2, 3), (3, 1)")
			sub := f.SubscribeAs(c.mode, c.sql)
			f.Exec("INSERT INTO t VALUES (4, 1); UPDATE t SET next = 4 WHERE id = 3")
			if got, want := fmt.Sprint(f.Rows(sub)), fmt.Sprint(f.Query(c.sql)); got != want || f.EngineStats().Rebuilds > 0 {
				t.Errorf("got %.200s, want %.200s; %+v", got, want, f.EngineStats())
			}
		})
	}
}
