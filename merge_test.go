package freshet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
)

// Each query is read while some of its operators hold changes back, in a way that random queries seldom are.
func TestCrowdedStepsStayExact(t *testing.T) {
	chain := "SELECT x0.id, x0.a, x5.a AS p, x11.a AS q FROM t x0 " + list("LEFT JOIN t x# ON x#.id = x@.a", " ", 11)
	for _, c := range []struct {
		name, query string
		maxBytes    int64
	}{
		{name: "a chain whose lookups push before the table above it",
			query: "SELECT o.id, p, q FROM t o LEFT JOIN (" + chain + " WHERE x0.s = ?1) c ON c.a = o.a WHERE o.id < 9 ORDER BY o.id, c.id"},
		{name: "a chain that hears only of the keys of a join above it",
			query: "SELECT o.id, p, q FROM t o LEFT JOIN (" + chain + ") c ON c.id = o.a WHERE o.s = ?1 ORDER BY 1"},
		{name: "a window that refills from a chain",
			query: "SELECT * FROM (" + chain + " WHERE x0.s = ?1) ORDER BY a DESC, id DESC LIMIT 3"},
		{name: "a chain that is asked for one match, and later for all",
			query: "SELECT o.id, count(*), sum(z.a) FROM t o LEFT JOIN (SELECT x0.id FROM t x0 JOIN t m ON m.a = x0.id " +
				list("LEFT JOIN t x# ON x#.id = x@.a", " ", 3) + ") c ON c.id = o.id LEFT JOIN t z ON z.id = o.a WHERE o.id < 40 AND o.s >= ?1 GROUP BY 1 ORDER BY 1"},
		{name: "more rows than can be remembered", query: chain + " WHERE x0.s <> ?1 || x0.id ORDER BY 1", maxBytes: 1 << 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixtureWith(t, freshet.Options{MaxViewBytes: c.maxBytes})
			f.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, s TEXT); CREATE INDEX t_a ON t (a); CREATE INDEX t_s ON t (s)")
			f.exec(counting + "INSERT INTO t SELECT x, x % 40, 'k' FROM c LIMIT 400")
			sub, random := f.subscribe(freshet.Incremental, c.query, "k"), rand.New(rand.NewPCG(1, 2))
			defer sub.Close()
			seen := map[string]bool{}
			f.withNoBuild(func() {
				for range 40 {
					var script strings.Builder
					for range 1 + random.IntN(3) {
						fmt.Fprintf(&script, "UPDATE t SET a = (a + %d) %% 40, s = '%c' WHERE id %% 23 = %d;", random.IntN(40), "kkkj"[random.IntN(4)], random.IntN(23))
					}
					f.exec("BEGIN;" + script.String() + "COMMIT")
					result := f.latest(sub)
					f.wantExact(result, c.query, "k")
					seen[shown(result)] = true
				}
			})
			if len(seen) < 5 {
				t.Errorf("there were only %d different results", len(seen))
			}
		})
	}
}

// The children push first. The window then refills by their keys, and must still find the parent whose removal is to come.
func TestARefillFindsAParentThatWaitsToLeave(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE parent (id INTEGER PRIMARY KEY, s TEXT); CREATE INDEX parent_s ON parent (s); CREATE TABLE child (id INTEGER PRIMARY KEY)")
	f.exec(counting + "INSERT INTO parent SELECT x, 'k' FROM c LIMIT 1000; INSERT INTO child VALUES (1), (800), (900), (950)")
	query := "SELECT id FROM parent WHERE s = ? AND " + list("EXISTS (SELECT 1 FROM child WHERE id = parent.id)", " AND ", 5) + " ORDER BY id LIMIT 1"
	sub := f.subscribe(freshet.Incremental, query, "k")
	f.withNoBuild(func() {
		f.exec("BEGIN; DELETE FROM parent WHERE id = 1; DELETE FROM child WHERE id = 800; COMMIT")
		f.wantExact(f.latest(sub), query, "k")
	})
}

// A step's memory is not counted, so what waits in it must go on once there is too much. That shows as more changes.
func TestWhatWaitsInACrowdedStepIsBounded(t *testing.T) {
	for name, query := range map[string]string{
		"in a merge":   "SELECT x.id, x.s, " + list("t#.a", " + ", 12) + " FROM long x " + list("JOIN t t# ON t#.id = x.a", " ", 12) + " ORDER BY 1 LIMIT 1",
		"in an EXISTS": "SELECT id, length(s), " + list("EXISTS (SELECT 1 FROM t WHERE a = long.a)", ", ", 6) + " FROM long ORDER BY 1",
	} {
		t.Run(name, func(t *testing.T) {
			changes := func(maxBytes int64) int64 {
				f := newFixtureWith(t, freshet.Options{MaxViewBytes: maxBytes})
				f.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER); CREATE TABLE long (id INTEGER PRIMARY KEY, a INTEGER, s TEXT)")
				f.exec(counting + "INSERT INTO long SELECT x, 1, printf('%.10000c', 'x') FROM c LIMIT 100; INSERT INTO t VALUES (1, 1)")
				sub := f.subscribe(freshet.Incremental, query)
				return f.withNoBuild(func() {
					f.exec("UPDATE t SET a = 2")
					f.wantExact(f.latest(sub), query)
				}).Work.Changes
			}
			if roomy, tight := changes(0), changes(6<<20); tight < roomy*5/4 {
				t.Errorf("with room for all the rows there were %d changes, and with none %d", roomy, tight)
			}
		})
	}
}

func TestAChainOfFullJoinsRecallsOnlyWhatItStillNeeds(t *testing.T) {
	fetches := func(maxBytes int64) int64 {
		f := newFixtureWith(t, freshet.Options{MaxViewBytes: maxBytes})
		f.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER);" + counting + "INSERT INTO t SELECT x, x FROM c LIMIT 50")
		query := "SELECT count(*) FROM t t0 " + list("FULL JOIN t t# ON t#.id = t@.id AND t#.a > 0", " ", 40)
		return f.spent(func() { f.wantExact(f.latest(f.subscribe(freshet.Incremental, query)), query) }).Work.Fetches
	}
	wantEqual(t, fetches(3<<20), fetches(0)) // which has room for the answers of two merges, and not of all nine
}

func TestLookupsDoNotChangeTheOrderOfTies(t *testing.T) {
	f := newFixture(t)
	f.exec("CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER); CREATE INDEX t_a ON t (a);" + counting + "INSERT INTO t SELECT x, 1 FROM c LIMIT 8")
	query := "SELECT t0.id, line.id FROM t t0 " + list("LEFT JOIN t t# ON t#.id = t@.a + 0", " ", 7) +
		" LEFT JOIN t line ON line.a = t0.id " + list("LEFT JOIN t u# ON u#.id = line.a + 0", " ", 7)
	f.wantExact(f.latest(f.subscribe(freshet.Incremental, query)), query+" ORDER BY 1, 2")
}
