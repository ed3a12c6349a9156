package generate

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/verify"
)

// isTight picks half of the even seeds and half of the odd ones, which the tests run in a file and in memory.
func isTight(seed uint64) bool { return seed%4 >= 2 }

// analyze leaves the database of conn with no statistics, true ones or wrong ones, and returns the statements that did so.
// The wrong numbers are in their text, so that a case needs nothing else to be run again.
func analyze(seed uint64, conn *sqlite.Conn) (*node, error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 3))}
	kind := g.weighted(5, 2, 3)
	if kind == 0 {
		return nothing, nil
	}
	truthful := text("ANALYZE;")
	if err := conn.Exec(truthful.String()); err != nil || kind == 1 {
		return optional(truthful), err
	}
	stats := verify.Ask(conn, "SELECT tbl, idx, stat FROM sqlite_stat1 ORDER BY tbl, idx", sqlite.Args{})
	if stats.Err != nil {
		return nil, stats.Err
	}
	var lies []*node
	for _, row := range stats.Rows {
		which := sql("WHERE tbl = % AND idx IS %", row[0].String(), row[1].String())
		if g.percent(8) {
			lies = append(lies, optional(sql("DELETE FROM sqlite_stat1 %;", which)))
			continue
		}
		stat := g.wrongStat(len(strings.Fields(row[2].String())))
		lies = append(lies, optional(sql("UPDATE sqlite_stat1 SET stat = '%' %;", stat, which)))
	}
	// SQLite prefers the samples in sqlite_stat4, which are true.
	wrong := list("\n", list("\n", lies...), g.maybe(80, "DELETE FROM sqlite_stat4;"), text("ANALYZE sqlite_schema;"))
	return optional(list("\n", truthful, optional(wrong))), conn.Exec(wrong.String())
}

// analyzeAfter is analyze for the database that a script makes.
func analyzeAfter(seed uint64, setup string) (*node, error) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{Library: Library()})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.Exec(setup); err != nil {
		return nil, err
	}
	return analyze(seed, conn)
}

// wrongStat returns a count of rows, and then the rows for each value of ever longer prefixes of an index.
// Mostly those do not grow, as in some real table.
func (g *generator) wrongStat(count int) string {
	numbers := make([]string, count)
	possible, last := g.percent(80), 1<<30
	for i := range numbers {
		n := pick(g, 0, 1, 1, 2, 10, 100, 5000, 1_000_000, 1_000_000_000)
		if possible {
			n = max(1, min(n, last))
		}
		numbers[i], last = strconv.Itoa(n), n
	}
	return strings.Join(numbers, " ")
}
