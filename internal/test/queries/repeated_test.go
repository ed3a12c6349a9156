package queries_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// The queries here repeat a join, a subquery or a level. They must be exact, and nothing bounds what they cost.

// repeats is how many times a query repeats its part.
const repeats = 8

// wantSameRowsThroughWrites checks a query on the tables t and r, and on the copies t1 to t8 of t, after each of some writes.
// The columns c0 to c4 of r each refer to a row of t. The order of the query's rows is not checked.
func wantSameRowsThroughWrites(t *testing.T, query string, args ...any) {
	t.Helper()
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + "CREATE INDEX t_a ON t (a);" + fixture.Counting +
		"INSERT INTO t SELECT x, x, 'key ' || x FROM c LIMIT 6")
	writes := []string{
		"UPDATE t SET a = 2 WHERE id = 1",
		"UPDATE t SET a = 1 WHERE id = 1",
		"INSERT INTO t VALUES (7, NULL, 'key 7'), (8, 9, 'key 8')",
		"UPDATE t SET a = 7 - a, s = s || '!' WHERE id > 2",
		"UPDATE t SET id = 9 WHERE id = 2",
		"DELETE FROM t WHERE id < 4",
		"DELETE FROM t",
	}
	if regexp.MustCompile(`(FROM|JOIN) r\b`).MatchString(query) {
		f.Exec("CREATE TABLE r (id INTEGER PRIMARY KEY, " + fixture.List("c@ INTEGER", ", ", 5) + ");" +
			"INSERT INTO r SELECT id, id, id, id, id, id FROM t;" + fixture.List("CREATE INDEX r_@ ON r (c@)", ";", 5))
		writes = slices.Insert(writes, 2, "UPDATE r SET c1 = 7 - c1 WHERE id % 2")
	}
	if regexp.MustCompile(`(FROM|JOIN) t1\b`).MatchString(query) {
		const create = "CREATE TABLE t# (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); CREATE INDEX t#_a ON t# (a);"
		f.Exec(fixture.List(create+"INSERT INTO t# SELECT * FROM t", ";", repeats))
		writes = slices.Insert(writes, 0, "UPDATE t4 SET a = 2 WHERE id = 1", "UPDATE t4 SET a = 1 WHERE id = 1")
	}
	mode := freshet.Incremental
	if strings.Contains(query, fixture.RerunFrame) {
		mode = freshet.Partial
	}
	sub := f.SubscribeAs(mode, query, args...)
	f.WantSameRows(f.Latest(sub), query, args...)
	f.WithNoBuild(func() {
		for _, statement := range writes {
			f.Exec(statement)
			f.WantSameRows(f.Latest(sub), query, args...)
		}
	})
}

// each repeats a pattern, with the placeholders of fixture.List.
func each(pattern, separator string) string { return fixture.List(pattern, separator, repeats) }

// joins returns a query of some columns, from t0 and the repeats of a join.
func joins(columns, join string) string { return "SELECT " + columns + " FROM t t0 " + each(join, " ") }

// deep nests a SELECT of the columns id and a, which reads them from v@.
func deep(level string) string { return levels(level, repeats) }

// rerunMax is a window that SQLite reruns. It has the value of a column that is the same throughout each partition.
func rerunMax(column, partition string) string {
	return fmt.Sprintf("ifnull(max(%s) OVER (PARTITION BY %s%s), %[1]s)", column, partition, fixture.RerunFrame)
}

// wide is a subquery with the columns c1 to c8.
var wide = "(SELECT " + each("max(a + # - #) c#", ", ") + " FROM t GROUP BY id) "

func TestRepeatedJoinsStayExact(t *testing.T) {
	lookups := "SELECT " + each("t#.a", " + ") + " FROM r " + each("JOIN t t# ON t#.id = r.c$", " ")
	for name, query := range map[string]string{
		"chain":            joins("t0.id", "JOIN t t# ON t#.id = t@.a") + " ORDER BY 1 LIMIT 3",
		"star":             joins("*", "LEFT JOIN t t# ON t#.id = t0.a"),
		"chain of tables":  joins("t0.id", "JOIN t# ON t#.id = t@.a") + " ORDER BY 1 LIMIT 3",
		"detail of tables": joins("*", "JOIN t# ON t#.id = t@.a") + " WHERE t0.id = 1",
		"star of tables":   joins("*", "LEFT JOIN t# ON t#.id = t0.a"),
		"lookups":          lookups,
		"detail":           lookups + " WHERE r.id = 1",
		"first of a sum":   joins("t0.id, t0.s, "+each("t#.a", " + "), "JOIN t t# ON t#.id = t0.a") + " ORDER BY 1 LIMIT 1",
		"two keys":         joins("t0.id", "JOIN t t# ON t#.id = t@.a AND t#.s = t0.s"),
		"computed keys":    joins("t0.id", "LEFT JOIN t t# ON t#.id = t@.a + 0"),
		"computed chain":   joins("*", "LEFT JOIN t t# ON t#.id = t@.a + 0"),
		"computed star":    joins("*", "LEFT JOIN t t# ON t#.id = abs(t0.a)"),
		"computed inner":   joins("*", "JOIN t t# ON t#.id = abs(t0.a)"),
		"using":            joins("id, t0.a", "FULL JOIN t t# USING (id)"),
		"using, all":       joins("*", "FULL JOIN t t# USING (id)"),
		"using no key":     joins("t0.a", "FULL JOIN t t# USING (s)"),
		"full":             joins("t0.a", "FULL JOIN t t# ON t#.id = t@.id AND t#.a > 0"),
		"count of full":    joins("count(*)", "FULL JOIN t t# ON t#.id = t@.id AND t#.a > 0"),
		"many keys":        "SELECT " + each("t#.s", ", ") + " FROM " + wide + each("JOIN t t# ON t#.id = c# + 0", " "),
		"many left keys":   "SELECT * FROM " + wide + each("LEFT JOIN t t# ON t#.id = c1 + 0 AND t#.a <> c#", " "),
		"either key":       joins("t0.id", "JOIN t t# ON t#.id = t@.a OR t#.id = -t@.id"),
		"subquery keys":    joins("*", "LEFT JOIN t t# ON t#.id = (SELECT max(id) FROM t WHERE a = t@.a)"),
		"latest rows":      "SELECT r.id FROM r " + each("LEFT JOIN t t# ON t#.id = (SELECT max(id) FROM t WHERE a = r.c$)", " "),
		"with EXISTS":      fixture.JoinsWithExists("t0.id", repeats),
		"with a computed EXISTS": joins("*",
			"JOIN t t# ON t#.id = t@.a AND EXISTS (SELECT 1 FROM t z WHERE z.id = max(t@.id, t#.id))"),
		"with a count": joins("*",
			"JOIN t t# ON t#.id = t@.a AND (SELECT count(*) FROM t z WHERE z.a = t@.id AND z.id <= t#.id) >= 0"),
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, query) })
	}
	for name, from := range map[string]string{
		"after a join with one row": "r JOIN t ON t.id + 0 = r.id " +
			each("LEFT JOIN r p# ON p#.id = t.a + # - #", " ") + " WHERE r.id = ?1",
		"on keys with a parameter": "t LEFT JOIN r p0 ON p0.id = -t.id " + each("LEFT JOIN r p# ON p#.id = t.id + ?1 * #", " "),
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, "SELECT t.id, p1.c1 FROM "+from, 1) })
	}
}

func TestRepeatedSubqueriesStayExact(t *testing.T) {
	const referred = "EXISTS (SELECT 1 FROM t WHERE a = c$)"
	columns := func(column, table string) string { return "SELECT " + each(column, ", ") + " FROM " + table }
	tests := func(test, table string) string { return "SELECT id FROM " + table + " WHERE " + each(test, " AND ") }
	for name, query := range map[string]string{
		"counts":     columns("(SELECT count(*) FROM t WHERE a = c$)", "r"),
		"own counts": columns("(SELECT count(*) FROM t u WHERE u.a = t.id AND u.id > #)", "t"),
		"lists": columns(
			"(SELECT json_group_array(s) FROM (SELECT s FROM t u WHERE u.a = t.id + # % 2 GROUP BY s))", "t"),
		"EXISTS columns":      columns(referred, "r"),
		"own EXISTS columns":  columns("EXISTS (SELECT 1 FROM t u WHERE u.a = t.id AND u.id > #)", "t"),
		"mixed columns":       columns(referred+", (SELECT max(s) FROM t WHERE a = c$)", "r"),
		"windows":             columns("rank() OVER (PARTITION BY (a + #) % 5 ORDER BY a)", "t"),
		"rerun windows":       columns("count(*) OVER (PARTITION BY (a + #) % 5 ORDER BY a, id"+fixture.RerunFrame+")", "t"),
		"EXISTS":              tests("EXISTS (SELECT 1 FROM t u WHERE u.a = t.id AND u.id > -#)", "t"),
		"EXISTS of tables":    tests("EXISTS (SELECT 1 FROM t# WHERE t#.a = t.id)", "t"),
		"NOT EXISTS":          tests("(c1 < 0 OR NOT "+referred+")", "r"),
		"scalars":             tests("id <= (SELECT a FROM t WHERE id = 1 AND a > -#)", "r"),
		"EXISTS twice":        "SELECT " + each(referred, " + ") + " FROM r WHERE " + each(referred, " AND "),
		"nested IN":           fixture.Wrapped("SELECT id FROM t WHERE a IN (", "1", ")", repeats),
		"nested IN a range":   fixture.Wrapped("SELECT id FROM t WHERE a IN (", "SELECT id FROM t WHERE id > 0", ")", repeats),
		"nested IN of tables": each("SELECT id FROM t# WHERE a IN (", "") + "1" + strings.Repeat(")", repeats),
		"dependent": "WITH v0 AS (SELECT id, c1 AS k FROM r), " +
			each("v# AS (SELECT id, (SELECT u.a FROM t u WHERE u.id = k AND u.id <= v@.id) AS k FROM v@)", ", ") +
			fmt.Sprint(" SELECT * FROM v", repeats),
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, query) })
	}
}

func TestRepeatedCompoundsStayExact(t *testing.T) {
	arms := "(" + each("SELECT id, a FROM t WHERE id = 1", " UNION ALL ") + ")"
	chain := func(operators string) string {
		return "SELECT a FROM t " + strings.ReplaceAll(operators+",", ",", " SELECT id FROM t")
	}
	for name, query := range map[string]string{
		"mixed unions":   each("SELECT a FROM t WHERE id = # UNION SELECT a FROM t WHERE id = 1", " UNION ALL "),
		"exceptions":     each("SELECT id + # * 100 FROM t EXCEPT SELECT a FROM t WHERE id = 1", " UNION "),
		"intersections":  each("SELECT a + # * 100 FROM t INTERSECT SELECT a FROM t", " UNION "),
		"joined unions":  "SELECT count(*) FROM " + arms + " x LEFT JOIN " + arms + " y ON y.id = -x.a",
		"alternating":    chain("UNION, EXCEPT, UNION, EXCEPT"),
		"only EXCEPT":    chain("EXCEPT, EXCEPT, EXCEPT, EXCEPT, EXCEPT, EXCEPT"),
		"with UNION ALL": chain("UNION, EXCEPT, UNION ALL, EXCEPT, UNION, UNION ALL"),
		"with INTERSECT": chain("EXCEPT, UNION, EXCEPT, UNION, INTERSECT, UNION"),
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, query) })
	}
	some := fixture.List("EXCEPT SELECT id FROM t WHERE a > # UNION SELECT id FROM t WHERE a = #", " ", 3)
	for name, query := range map[string]string{
		"around a parameter": "SELECT id FROM t " + some + " EXCEPT SELECT id FROM t WHERE a = ? " + some,
		"around an outer row": "SELECT (SELECT count(*) FROM (SELECT id FROM t " + some + " EXCEPT SELECT o.a " + some + ")) " +
			"FROM t o WHERE id = ?",
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, query, 1) })
	}
}

func TestRepeatedLevelsStayExact(t *testing.T) {
	const threshold = " FROM v@ FULL JOIN t ON t.id = v@.id WHERE ifnull(t.a, 0) <= (SELECT max(id) FROM t)"
	for name, query := range map[string]string{
		"FROM":                 "SELECT * FROM " + fixture.Wrapped("(SELECT id, a + 1 AS a FROM ", "t", " WHERE id > 0)", repeats),
		"filters":              deep("SELECT id, a FROM v@ WHERE id > -#"),
		"EXISTS":               deep("SELECT id, 1 + EXISTS (SELECT 1 FROM t WHERE t.id = v@.a - 1) AS a FROM v@"),
		"defaults":             deep("SELECT v@.id, coalesce(t.a, v@.a) AS a FROM v@ LEFT JOIN t ON t.id = v@.a"),
		"limits":               deep("SELECT id, a + 1 AS a FROM v@ ORDER BY 2, 1 LIMIT 1000"),
		"windows":              deep("SELECT id, max(a) OVER (PARTITION BY id) AS a FROM v@"),
		"tied windows":         deep("SELECT id, max(a) OVER (PARTITION BY a) AS a FROM v@"),
		"joined windows":       deep("SELECT v@.id, max(t.a) OVER (PARTITION BY v@.id) AS a FROM v@ JOIN t ON t.id + 0 = v@.id"),
		"unions":               deep("SELECT id, a FROM v@ UNION ALL SELECT id, a FROM t WHERE id = 1"),
		"joined limits":        deep("SELECT v@.id, t.a FROM v@ JOIN t ON t.id + 0 = v@.id ORDER BY 2 LIMIT 1000"),
		"joined unions":        deep("SELECT v@.id, t.a FROM v@ JOIN t ON t.id = v@.a + 0 UNION ALL SELECT id, a FROM t WHERE id = -1"),
		"thresholds":           deep("SELECT v@.id, t.a" + threshold),
		"more columns":         deep("SELECT v@.*, t.s AS s#, t.a AS a#" + threshold),
		"more rows":            deep("SELECT id, a FROM v@ UNION SELECT id + # * 100, a FROM t"),
		"more joined rows":     deep("SELECT v@.id, t.a FROM v@ JOIN t ON t.id = v@.a + 0 UNION ALL SELECT id, a FROM t WHERE id = 1"),
		"rerun windows":        deep("SELECT id, " + rerunMax("a", "id") + " AS a FROM v@"),
		"tied rerun windows":   deep("SELECT id, " + rerunMax("a", "a") + " AS a FROM v@"),
		"joined rerun windows": deep("SELECT v@.id, " + rerunMax("t.a", "v@.id") + " AS a FROM v@ JOIN t ON t.id + 0 = v@.id"),
		"more values": deep("SELECT id, id * EXISTS (SELECT 1 FROM t WHERE t.id = v@.a + 0) a FROM v@ " +
			"WHERE ifnull(a, 0) <= (SELECT max(id) FROM t) AND a + 0 IN (SELECT id FROM t WHERE id > 0)"),
	} {
		t.Run(name, func(t *testing.T) { wantSameRowsThroughWrites(t, query) })
	}
}

var pairStride = flag.Int("stride", 17, "test only one in this many pairs of levels")

// levelKinds each make the columns id and a from the level below, which % stands for. None adds or drops many rows.
func levelKinds() (kinds []string) {
	for _, join := range []string{"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"} {
		for _, on := range []string{"t.id = v.id", "t.id = v.id + 0", "t.a = v.a AND t.id BETWEEN v.id AND v.id"} {
			kinds = append(kinds, "SELECT v.id, t.a FROM % v "+join+" t ON "+on)
		}
	}
	return append(kinds,
		"SELECT t.id, v.a FROM t LEFT JOIN % v ON t.id = v.id",
		"SELECT t.id, v.a FROM t JOIN % v ON t.id = v.id OR t.id = -v.a",
		"SELECT v.id, v.a FROM % v JOIN t ON t.id BETWEEN v.id AND v.id",
		"SELECT * FROM % v WHERE a IN (SELECT id FROM t)",
		"SELECT * FROM % v WHERE a + 0 IN (SELECT id FROM t WHERE id > 0)",
		"SELECT * FROM % v WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.id = -v.a)",
		"SELECT * FROM % v WHERE id = 3 OR EXISTS (SELECT 1 FROM t WHERE t.id = v.id)",
		"SELECT * FROM % v WHERE (SELECT count(*) FROM t WHERE t.a = v.a) >= 0",
		"SELECT * FROM % v WHERE a <= (SELECT max(id) FROM t)",
		"SELECT id, (SELECT a FROM t WHERE t.id = v.id AND t.a <= v.a + 5) a FROM % v",
		"SELECT id, a FROM t WHERE id IN (SELECT id FROM %)",
		"SELECT id, a FROM t WHERE id > 0 AND EXISTS (SELECT 1 FROM % v WHERE v.id = t.id AND v.a <= t.a + 5)",
		"SELECT id, a FROM t WHERE NOT EXISTS (SELECT 1 FROM % v WHERE v.id = -t.id)",
		"SELECT id, a FROM t WHERE id <= (SELECT max(id) FROM %)",
		"SELECT id, max(a) a FROM % GROUP BY id",
		"SELECT DISTINCT id, a FROM %",
		"SELECT * FROM % ORDER BY id LIMIT 1000",
		"SELECT * FROM % ORDER BY a DESC LIMIT 1000",
		"SELECT id, max(a) OVER (PARTITION BY id) a FROM %",
		"SELECT * FROM % UNION ALL SELECT id, a FROM t WHERE id = -1",
		"SELECT * FROM % UNION SELECT id, a FROM t WHERE id = -1",
		"SELECT * FROM % v WHERE ifnull(a, 0) <= (SELECT max(id) FROM t)",
		"SELECT id, id * EXISTS (SELECT 1 FROM t WHERE t.id = v.a + 0) a FROM % v",
		"SELECT id, id - 1 + row_number() OVER (PARTITION BY id + 0 ORDER BY a) a FROM %",
		"SELECT * FROM % v WHERE id < 60",
		"SELECT * FROM % LIMIT 1000 OFFSET 0",
		"SELECT id, "+rerunMax("a", "id")+" a FROM %",
		"SELECT id, id + count(*) OVER (PARTITION BY id + 0 ORDER BY a"+fixture.RerunFrame+") a FROM %",
	)
}

// hardPairs are pairs of levelKinds that are tested whatever the stride.
var hardPairs = [][2]int{
	{1, 9}, {13, 13}, {19, 22}, {13, 22}, {29, 31}, {15, 21}, {15, 34}, {12, 34}, {13, 34}, {23, 36}, {27, 35}, {35, 37},
	{27, 39}, {37, 39},
}

func TestAlternatingLevelsStayExact(t *testing.T) {
	kinds, pair := levelKinds(), 0
	for i, lower := range kinds {
		for j := i; j < len(kinds); j++ {
			pair++
			if pair%*pairStride != 0 && !slices.Contains(hardPairs, [2]int{i, j}) {
				continue
			}
			query := "(SELECT id, a FROM t)"
			for range 3 {
				query = "(" + strings.Replace(lower, "%", query, 1) + ")"
				query = "(" + strings.Replace(kinds[j], "%", query, 1) + ")"
			}
			t.Run(fmt.Sprint(i, ",", j), func(t *testing.T) { wantSameRowsThroughWrites(t, "SELECT * FROM "+query) })
		}
	}
}
