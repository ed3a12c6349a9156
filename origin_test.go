package freshet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
)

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

// The keys differ only far past the bytes that a short origin keeps, and equal rows differ only in their origins.
func TestShortOriginsTellRowsApart(t *testing.T) {
	f := emptyFixture(t)
	f.exec("CREATE TABLE t (id TEXT PRIMARY KEY, a INTEGER, s TEXT) WITHOUT ROWID")
	f.exec(counting + "INSERT INTO t SELECT printf('%040d', x), x / 2, '' FROM c LIMIT 5")
	f.wantMaintained(freshet.Incremental, "SELECT a, path FROM ("+joinedLimits(24, 2, 14, 22)+") ORDER BY 1, 2",
		"UPDATE t SET s = 'x' WHERE id LIKE '%2'", "INSERT INTO t VALUES (printf('%040d', 0), 0, '')", "UPDATE t SET id = id || 'x' WHERE a = 1",
		"UPDATE t SET a = 2 - a", "DELETE FROM t WHERE id LIKE '%4'", "DELETE FROM t")
}

func TestTiesUnderManyLimitsGoByRowid(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + counting + "INSERT INTO t SELECT (1 << 62) + x, x / 4, x FROM c LIMIT 7")
	for query, order := range map[string]string{
		joinedLimits(6, 3): "a, id, path", // every table's rowid
		joinedLimits(40):   "a, id",       // the first table's, even in a short origin
	} {
		f.wantExact(f.read(query), "SELECT * FROM ("+query+") ORDER BY "+order)
	}
}

func TestTiesUnderManyWindowsEndWithTheLastOrderBy(t *testing.T) {
	f := emptyFixture(t)
	f.exec(levelsTable + counting + "INSERT INTO t SELECT x, x * 7 % 11, 's' || x FROM c LIMIT 30")
	nested := func(query, level string, n int) string {
		for range n {
			query = "SELECT " + strings.Replace(level, "#", query, 1) + " LIMIT 1000"
		}
		return query
	}
	windows := nested("SELECT id, a, s FROM t ORDER BY s DESC LIMIT 1000", "id, max(a) OVER (PARTITION BY id % 2 ORDER BY id % 3) a, s FROM (#)", 14)
	for _, query := range []string{
		nested(windows, "id, max(a) OVER (PARTITION BY id / 100) a, s FROM (#)", 5),
		"SELECT id, row_number() OVER () FROM (" + nested("SELECT * FROM t", "* FROM (#) ORDER BY "+list("id / 10#", ", ", 8)+", s DESC", 7) + ")",
	} {
		f.wantExact(f.read(query), query)
	}
}
