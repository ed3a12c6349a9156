package freshet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet"
)

// bundlingFixture has rows that tie and that match several others, with keys so long that their digests are hashes.
func bundlingFixture(t *testing.T) *fixture {
	f := emptyFixture(t)
	f.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT)")
	f.exec(counting + "INSERT INTO t SELECT x << 50, x / 2, x FROM c LIMIT 5")
	return f
}

// wantThroughWrites checks a query that has bundles against one that SQLite answers in the same order.
func (f *fixture) wantThroughWrites(mode freshet.Mode, query, reference string, args ...any) {
	f.t.Helper()
	if plan := checked(f.Explain(f.ctx, query)).String(); strings.Count(plan, "a bundle of") < 2 {
		f.t.Fatalf("it has no bundle in another:\n%s", plan)
	}
	sub := f.subscribe(mode, query, args...)
	f.withNoBuild(func() {
		for _, statement := range []string{
			"UPDATE t SET s = 'edited' WHERE a = 0", "INSERT INTO t VALUES (7, NULL, ''), (8, 9, '')", "UPDATE t SET a = 2 - a",
			"UPDATE t SET id = -id WHERE id = 2 << 50", "DELETE FROM t WHERE a = 2", "DELETE FROM t",
		} {
			f.exec(statement)
			f.wantExact(f.latest(sub), reference, args...)
		}
	})
}

func TestBundledJoinsKeepTheOrderOfTheirRowids(t *testing.T) {
	const joins = 9
	order := " ORDER BY t0.id, " + list("t#.id", ", ", joins)
	for name, query := range map[string]string{
		"inner":  "SELECT * FROM t t0 " + list("JOIN t t# ON t#.a = t@.a + 0", " ", joins),
		"padded": "SELECT * FROM t t0 " + list("LEFT JOIN t t# ON t#.a = t@.a + $ / 4", " ", joins),
		"on columns that are in bundles by then": "SELECT * FROM t t0 " + list("JOIN t t# ON t#.a = t@.a + 0", " ", 5) + " JOIN t t6 ON t6.a = t0.a + 0 " +
			"LEFT JOIN t t7 ON t7.a = t1.a + 0 AND t7.id >= t2.id JOIN t t8 ON t8.id = t3.id JOIN t t9 ON t9.id = t4.id + 0",
		"on rowids that are not shown": "SELECT " + list("t#.a, t#.s", ", ", joins) + " FROM t t0 " + list("JOIN t t# ON t#.a = t@.a + 0 * t@.id", " ", joins),
		"with full joins that match once": "SELECT * FROM t t0 " + list("JOIN t t# ON t#.a = t@.a + 0", " ", 4) + " " +
			strings.SplitN(list("FULL JOIN t t# ON t#.id = t@.id + 0", " ", joins), "t3.id + 0", 2)[1],
	} {
		t.Run(name, func(t *testing.T) { bundlingFixture(t).wantThroughWrites(freshet.Incremental, query, query+order) })
		t.Run(name+", limited", func(t *testing.T) {
			bundlingFixture(t).wantThroughWrites(freshet.Incremental, query+" LIMIT 40 OFFSET 3", query+order+" LIMIT 40 OFFSET 3")
		})
	}
}

func TestBundlesPassOutOfASharedPart(t *testing.T) {
	query := "SELECT * FROM t t0 " + strings.Replace(list("LEFT JOIN t t# ON t#.a = t@.a + 0", " ", 9), "t5.a + 0", "t5.a + ?1", 1) +
		" ORDER BY t0.id, " + list("t#.id", ", ", 9)
	f := bundlingFixture(t)
	f.wantThroughWrites(freshet.Incremental, query, query, 1)
}

// A column that is computed where it is needed is not NULL for a padded row, though its bundle is.
func TestAComputedColumnInABundleThatIsPadded(t *testing.T) {
	query := "SELECT (SELECT count(*) FROM t u WHERE u.a IS t0.a) AS n, * FROM t t0 " +
		strings.Replace(list("JOIN t t# ON t#.id = t@.id + 0", " ", 6), "t1.id = t0.id + 0", "t1.a = n", 1) +
		" RIGHT JOIN t t7 ON t7.id = t6.id * 2 LEFT JOIN t t8 ON t8.id = t7.id + 0 ORDER BY t7.id, t0.id"
	bundlingFixture(t).wantThroughWrites(freshet.Incremental, query, query)
}

// A limit goes by whole identities, so the joins above it must not leave any in a bundle.
func TestBundlesEndAtALimit(t *testing.T) {
	inner := "SELECT t0.id, t0.a, " + list("t#.s AS s#", ", ", 9) + " FROM t t0 " + list("JOIN t t# ON t#.a = t@.a + 0", " ", 9)
	around := func(order string) string {
		return "SELECT * FROM (" + inner + order + " LIMIT 7) t0 " + list("JOIN t t# ON t#.id = t@.id + 0", " ", 2) + " ORDER BY 1, " + list("s#", ", ", 9)
	}
	bundlingFixture(t).wantThroughWrites(freshet.Incremental, around(""), around(" ORDER BY t0.id, "+list("t#.id", ", ", 9)))
}

func TestBundledWindowsSettleTiesAsSQLiteDoes(t *testing.T) {
	nested := func(sorted string) string {
		query := "SELECT id, a, s, row_number() OVER (PARTITION BY a ORDER BY id DESC) AS n FROM t"
		for i := range 12 {
			if i == 8 {
				query = "SELECT * FROM (" + query + ")" + sorted
			}
			query = fmt.Sprintf("SELECT id, a, s, 2 * n + row_number() OVER (PARTITION BY (n + %d) / 9000 ORDER BY n < 0) AS n FROM (%s)", i, query)
		}
		return query
	}
	t.Run("by the windows below", func(t *testing.T) { bundlingFixture(t).wantThroughWrites(freshet.Partial, nested(""), nested("")) })
	t.Run("by an expression of a column that is in a bundle", func(t *testing.T) {
		query := nested(" ORDER BY s || 'x' DESC, id")
		bundlingFixture(t).wantThroughWrites(freshet.Partial, query, query)
	})
}

func TestAnEditThatChangesNoKeyStopsAtTheNextJoin(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + "CREATE TABLE u (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); INSERT INTO u VALUES (1, 1, '')")
	f.exec("INSERT INTO t VALUES (1, 1, '')")
	changes := func(joins int) int64 {
		query := "SELECT t0.*, v.*, w.*, " + list("t#.s", ", ", joins) + " FROM t v JOIN t w ON w.id = v.id JOIN t t0 ON t0.id = w.id JOIN u ON u.id = t0.id " +
			strings.Replace(list("LEFT JOIN t t# ON t#.id = abs(t@.a)", " ", joins), "t0.a", "u.a", 1)
		sub := f.subscribe(freshet.Incremental, query)
		defer sub.Close()
		before := sub.Stats().Work.Changes
		f.exec("UPDATE u SET a = -a")
		f.wantExact(f.latest(sub), query)
		return sub.Stats().Work.Changes - before
	}
	if few, many := changes(5), changes(15); few == 0 || many != few {
		t.Errorf("it made %d changes with 5 joins, and %d with 15", few, many)
	}
}

func TestWhatIsInABundleCountsTowardsTheLimit(t *testing.T) {
	const limit = 1 << 20
	const fill = counting + "INSERT INTO wide (a, s) SELECT 0, hex(randomblob(10000)) FROM c LIMIT ?"
	// No row passes the first join, so the text is in its bundles and nowhere else.
	query := "SELECT * FROM wide t0 " + list("JOIN pin t# ON t#.id = t@.a + 0", " ", 5)
	for name, steps := range map[string]int{"in a hydration": 0, "as it grows": 20} {
		t.Run(name, func(t *testing.T) {
			f := newFixtureWith(t, freshet.Options{MaxViewBytes: limit})
			f.exec("CREATE TABLE wide (a, s, " + list("c#", ", ", 6) + "); CREATE TABLE pin (id INTEGER PRIMARY KEY, a INTEGER)")
			f.exec(fill, 100-5*steps)
			sub := f.subscribe(freshet.Incremental, query)
			for range steps {
				f.exec(fill, 5)
				f.latest(sub)
			}
			if held := sub.Footprint().Live(); held > limit*5/4 || steps > 0 && f.Stats().Rebuilds[freshet.ReasonMemory] == 0 {
				t.Errorf("it holds %d bytes, after %v", held, f.Stats().Rebuilds)
			}
		})
	}
}

func TestJoinsThatHoldNothingHaveNoBundles(t *testing.T) {
	f := bundlingFixture(t)
	if plan := checked(f.Explain(f.ctx, joinsWithExists("*", 8))).String(); strings.Contains(plan, "bundle") || strings.Contains(plan, "arrange") {
		t.Errorf("the plan is\n%s", plan)
	}
}

// A bundle costs a copy, which only a long run repays.
func TestAFewThresholdsStartNoRun(t *testing.T) {
	f := bundlingFixture(t)
	for n, want := range map[int]bool{7: false, 12: true} {
		query := levels("SELECT v@.*, t.s AS s#, t.a AS a# FROM v@ FULL JOIN t ON t.id = v@.id WHERE ifnull(t.a, 0) <= (SELECT max(id) FROM t)")(n)
		if plan := checked(f.Explain(f.ctx, query)).String(); strings.Contains(plan, "bundle") != want {
			t.Errorf("with %d, the plan is\n%s", n, plan)
		}
	}
}
