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
	tests := list("EXISTS (SELECT 1 FROM t WHERE id = x.a + # AND a > 0)", " AND ", 5)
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
		{name: "a window that refills by the children of an EXISTS",
			query: "SELECT id FROM t x WHERE s = ?1 AND EXISTS (SELECT 1 FROM t WHERE a = 7 AND id = x.id + 1) AND " + tests + " ORDER BY id LIMIT 1"},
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
