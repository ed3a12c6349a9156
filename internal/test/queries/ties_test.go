package queries_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
)

// tiedRows has rows that tie, and that match several others.
func tiedRows(t *testing.T) *fixture.Fixture {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT x << 50, x / 2, x FROM c LIMIT 5")
	return f
}

// wantOrderOf checks a query, after each of some writes, against a reference that SQLite answers in the same order.
func wantOrderOf(t *testing.T, mode freshet.Mode, query, reference string, args ...any) {
	t.Helper()
	f := tiedRows(t)
	sub := f.SubscribeAs(mode, query, args...)
	f.WithNoBuild(func() {
		for _, statement := range []string{
			"UPDATE t SET s = 'edited' WHERE a = 0", "INSERT INTO t VALUES (7, NULL, ''), (8, 9, '')", "UPDATE t SET a = 2 - a",
			"UPDATE t SET id = -id WHERE id = 2 << 50", "DELETE FROM t WHERE a = 2", "DELETE FROM t",
		} {
			f.Exec(statement)
			f.WantExact(f.Latest(sub), reference, args...)
		}
	})
}

func TestTiesInAChainOfJoinsGoByRowid(t *testing.T) {
	const n = 7
	order := " ORDER BY t0.id, " + fixture.List("t#.id", ", ", n)
	three := "SELECT * FROM t t0 " + fixture.List("JOIN t t# ON t#.a = t@.a + 0", " ", 3)
	for name, query := range map[string]string{
		"inner":  "SELECT * FROM t t0 " + fixture.List("JOIN t t# ON t#.a = t@.a + 0", " ", n),
		"padded": "SELECT * FROM t t0 " + fixture.List("LEFT JOIN t t# ON t#.a = t@.a + $ / 4", " ", n),
		"on columns of early tables": three + " JOIN t t4 ON t4.a = t0.a + 0 LEFT JOIN t t5 ON t5.a = t1.a + 0 AND t5.id >= t2.id " +
			"JOIN t t6 ON t6.id = t2.id JOIN t t7 ON t7.id = t3.id + 0",
		"on rowids that are not shown": "SELECT " + fixture.List("t#.a, t#.s", ", ", n) + " FROM t t0 " +
			fixture.List("JOIN t t# ON t#.a = t@.a + 0 * t@.id", " ", n),
		"with full joins that match once": three +
			strings.SplitN(fixture.List("FULL JOIN t t# ON t#.id = t@.id + 0", " ", n), "t2.id + 0", 2)[1],
	} {
		const limit = " LIMIT 40 OFFSET 3"
		t.Run(name, func(t *testing.T) { wantOrderOf(t, freshet.Incremental, query, query+order) })
		t.Run(name+", limited", func(t *testing.T) { wantOrderOf(t, freshet.Incremental, query+limit, query+order+limit) })
	}
}

func TestAChainOfJoinsThatViewsShareInPart(t *testing.T) {
	chain := strings.Replace(fixture.List("LEFT JOIN t t# ON t#.a = t@.a + 0", " ", 7), "t4.a + 0", "t4.a + ?1", 1)
	query := "SELECT * FROM t t0 " + chain + " ORDER BY t0.id, " + fixture.List("t#.id", ", ", 7)
	wantOrderOf(t, freshet.Incremental, query, query, 1)
}

// The count is not NULL for a padded row, though the columns that it reads are.
func TestAComputedColumnOfAChainThatIsPadded(t *testing.T) {
	query := "SELECT (SELECT count(*) FROM t u WHERE u.a IS t0.a) AS n, * FROM t t0 " +
		strings.Replace(fixture.List("JOIN t t# ON t#.id = t@.id + 0", " ", 6), "t1.id = t0.id + 0", "t1.a = n", 1) +
		" RIGHT JOIN t t7 ON t7.id = t6.id * 2 LEFT JOIN t t8 ON t8.id = t7.id + 0 ORDER BY t7.id, t0.id"
	wantOrderOf(t, freshet.Incremental, query, query)
}

func TestALimitBetweenJoinsGoesByRowid(t *testing.T) {
	const n = 7
	inner := "SELECT t0.id, t0.a, " + fixture.List("t#.s AS s#", ", ", n) +
		" FROM t t0 " + fixture.List("JOIN t t# ON t#.a = t@.a + 0", " ", n)
	around := func(order string) string {
		return "SELECT * FROM (" + inner + order + " LIMIT 7) t0 " + fixture.List("JOIN t t# ON t#.id = t@.id + 0", " ", 2) +
			" ORDER BY 1, " + fixture.List("s#", ", ", n)
	}
	wantOrderOf(t, freshet.Incremental, around(""), around(" ORDER BY t0.id, "+fixture.List("t#.id", ", ", n)))
}

// inEachWindowMode runs a test with row_number kept by delta, and with the same numbers from a window that SQLite reruns.
func inEachWindowMode(t *testing.T, test func(t *testing.T, mode freshet.Mode, rowNumber func(window string) string)) {
	for mode, call := range map[freshet.Mode]string{
		freshet.Incremental: "row_number() OVER (%s)", freshet.Partial: "1 + count(*) OVER (%s" + fixture.RerunFrame + ")",
	} {
		t.Run(string(mode), func(t *testing.T) { test(t, mode, func(window string) string { return fmt.Sprintf(call, window) }) })
	}
}

func TestNestedWindowsSettleTiesAsSQLiteDoes(t *testing.T) {
	inEachWindowMode(t, func(t *testing.T, mode freshet.Mode, rowNumber func(string) string) {
		level := "SELECT id, a, s, 2 * n + " + rowNumber("PARTITION BY (n + %d) / 9000 ORDER BY n < 0") + " AS n FROM (%s)"
		for name, order := range map[string]string{"by the windows below": "", "by an expression": " ORDER BY s || 'x' DESC, id"} {
			query := "SELECT id, a, s, " + rowNumber("PARTITION BY a ORDER BY id DESC") + " AS n FROM t"
			for i := range 8 {
				if i == 5 {
					query = "SELECT * FROM (" + query + ")" + order
				}
				query = fmt.Sprintf(level, i, query)
			}
			t.Run(name, func(t *testing.T) { wantOrderOf(t, mode, query, query) })
		}
	})
}

func TestLookupsDoNotChangeTheOrderOfTies(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER); CREATE INDEX t_a ON t (a);" +
		fixture.Counting + "INSERT INTO t SELECT x, 1 FROM c LIMIT 8")
	query := "SELECT t0.id, line.id FROM t t0 " + fixture.List("LEFT JOIN t t# ON t#.id = t@.a + 0", " ", 4) +
		" LEFT JOIN t line ON line.a = t0.id " + fixture.List("LEFT JOIN t u# ON u#.id = line.a + 0", " ", 4)
	f.WantExact(f.Latest(f.SubscribeAs(freshet.Incremental, query)), query+" ORDER BY 1, 2")
}

// joinedLimits nests n joins, each under a limit that holds its rows. A row meets itself, and at some levels its twin too.
func joinedLimits(n int, withTwins ...int) string {
	query := "SELECT id, a, s AS path FROM t"
	for level := range n {
		on := "t.a = v.a + 0"
		if !slices.Contains(withTwins, level) {
			on += " AND max(t.id, v.id) = min(t.id, v.id)" // which the planner cannot tell is unique
		}
		query = "SELECT v.id, v.a, v.path || t.s AS path FROM (" + query + ") v JOIN t ON " + on + " ORDER BY 2 LIMIT 100"
	}
	return query
}

// The keys differ only in their last byte, and equal rows differ only in their identities.
func TestLongKeysTellEqualRowsApart(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (id TEXT PRIMARY KEY, a INTEGER, s TEXT) WITHOUT ROWID")
	f.Exec(fixture.Counting + "INSERT INTO t SELECT printf('%040d', x), x / 2, '' FROM c LIMIT 5")
	f.WantMaintained(freshet.Incremental, "SELECT a, path FROM ("+joinedLimits(8, 2, 4, 7)+") ORDER BY 1, 2",
		"UPDATE t SET s = 'x' WHERE id LIKE '%2'", "INSERT INTO t VALUES (printf('%040d', 0), 0, '')",
		"UPDATE t SET id = id || 'x' WHERE a = 1",
		"UPDATE t SET a = 2 - a", "DELETE FROM t WHERE id LIKE '%4'", "DELETE FROM t")
}

func TestTiesUnderManyLimitsGoByRowid(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT (1 << 62) + x, x / 4, x FROM c LIMIT 7")
	for query, order := range map[string]string{
		joinedLimits(6, 3): "a, id, path", // every table's rowid
		joinedLimits(12):   "a, id",
	} {
		f.WantExact(f.MustRead(query), "SELECT * FROM ("+query+") ORDER BY "+order)
	}
}

func TestTiesUnderManyWindowsEndWithTheLastOrderBy(t *testing.T) {
	f := fixture.Empty(t)
	f.Exec(fixture.CreateT + fixture.Counting + "INSERT INTO t SELECT x, x * 7 % 11, 's' || x FROM c LIMIT 30")
	nested := func(query, level string, n int) string {
		for range n {
			query = "SELECT " + strings.Replace(level, "#", query, 1) + " LIMIT 1000"
		}
		return query
	}
	windows := func(frame string) string {
		inner := nested("SELECT id, a, s FROM t ORDER BY s DESC LIMIT 1000",
			"id, max(a) OVER (PARTITION BY id % 2 ORDER BY id % 3"+frame+") a, s FROM (#)", 6)
		return nested(inner, "id, max(a) OVER (PARTITION BY id / 100"+frame+") a, s FROM (#)", 3)
	}
	sorted := nested("SELECT * FROM t", "* FROM (#) ORDER BY "+fixture.List("id / 10#", ", ", 8)+", s DESC", 7)
	for _, query := range []string{
		windows(""), "SELECT id, row_number() OVER () FROM (" + sorted + ")",
		windows(fixture.RerunFrame), "SELECT id, count(*) OVER (" + fixture.RerunFrame + ") FROM (" + sorted + ")",
	} {
		f.WantExact(f.MustRead(query), query)
	}
}

// SQLite breaks such ties by the order of whichever window it computed before.
func TestTiesInEachWindowFallByRowid(t *testing.T) {
	inEachWindowMode(t, func(t *testing.T, mode freshet.Mode, rowNumber func(string) string) {
		descending := rowNumber("PARTITION BY a ORDER BY rowid DESC") + " AS down"
		tied := rowNumber("PARTITION BY b ORDER BY a%s") + " AS tied"
		for _, windows := range []string{descending + ", " + tied, tied + ", " + descending} {
			f := fixture.New(t)
			f.Exec("CREATE TABLE twin (a, b); INSERT INTO twin VALUES (1, 1), (2, 1)")
			query := "SELECT " + windows + " FROM twin ORDER BY rowid"
			sub := f.SubscribeAs(mode, fmt.Sprintf(query, ""))
			f.Latest(sub)
			for _, write := range []string{
				"UPDATE twin SET a = 1", "INSERT INTO twin (rowid, a, b) VALUES (0, 1, 1)", "DELETE FROM twin WHERE rowid = 1",
			} {
				f.WithNoBuild(func() {
					f.Exec(write)
					f.WantExact(f.Latest(sub), fmt.Sprintf(query, ", rowid"))
				})
			}
		}
	})
}

// The parameter and the order of the conditions decide which table is joined first, and the index which is read first.
func TestTiesFollowTheFromClauseWhateverTheJoinOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	f := fixture.Empty(t)
	f.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER)")
	f.Exec("CREATE INDEX t_a ON t (a); CREATE INDEX t_b ON t (b)")
	f.Exec(fixture.Counting + "INSERT INTO t SELECT x, x * 7 % 12, x * 5 % 4, x % 2 FROM c LIMIT 12")

	references, sorted := map[*freshet.Subscription]string{}, 0
	for range 150 {
		tables, conditions := []string{"x", "y", "z"}, []string{pick("x.c = ?1", "y.c = ?1", "z.c = ?1", "z.b = ?1", "?1", "?1")}
		random.Shuffle(3, func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
		for i := range 2 {
			conditions = append(conditions, tables[i]+pick(".id", ".a", ".a")+" = "+tables[i+1]+pick(".id", ".a", ".b"))
		}
		from := "SELECT x.id, y.id, z.id FROM t x, t y, t z WHERE " + strings.Join(conditions, " AND ")
		key, direction, limit := pick("x", "y", "z")+pick(".b", ".a", ".c"), pick("", " DESC"), pick("", " LIMIT 3", " LIMIT 4 OFFSET 2")
		order, rowids := " ORDER BY "+key+direction, fmt.Sprintf("x.id%[1]s, y.id%[1]s, z.id%[1]s", direction)
		query, reference := from+order+limit, from+order+", "+rowids+limit
		if random.IntN(4) == 0 {
			query, reference = from+limit, from+" ORDER BY x.id, y.id, z.id"+limit
		}
		references[f.SubscribeAs(freshet.Incremental, query, 1)] = reference
		sorted += strings.Count(f.PlanText(query), "sort ties")
	}
	if sorted < 20 {
		t.Errorf("only %d of the plans sort their ties", sorted)
	}
	f.WithNoBuild(func() {
		for range 20 {
			f.Exec("DELETE FROM t WHERE id = ?; REPLACE INTO t VALUES (?, ?, ?, 1), (?, ?, ?, 0)", random.IntN(12),
				random.IntN(12), random.IntN(12), random.IntN(4), random.IntN(12), random.IntN(12), random.IntN(4))
			for sub, reference := range references {
				f.WantExact(f.Latest(sub), reference, 1)
			}
		}
	})
}
