package generate

import (
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// scores is the family of windows and ranks, over the table score, whose column p partitions it and x orders it.
type scores struct {
	*generator
	table *table
}

func (g *generator) newScores() family {
	// Operators change their method past 16, 64 and 256 rows, so partitions are made to straddle each.
	rows := []int{12, 40, 150, 480}[g.weighted(3, 5, 2, 2)]
	f := &scores{generator: g, table: &table{name: "score", relation: relation{rows: rows}}}
	p := column{name: "p", expr: expr{node: text("p INTEGER"), traits: integers, affinity: "INTEGER", role: partitioning}}
	p.domain = pick(g, ints(0, 1), ints(0, 2), slices.Concat(ints(0, 0), ints(0, 0), ints(0, 1)))
	if g.percent(20) {
		p.node, p.traits, p.affinity = text("p TEXT COLLATE NOCASE"), texts|folds, "TEXT"
		p.domain = valuesOf(value.NewText, "a", "A", "b")
	}
	x := column{name: "x", expr: expr{node: text("x INTEGER"), traits: integers, affinity: "INTEGER", role: ordering}}
	x.domain = ints(0, pick(g, 5, rows/4, rows))
	if g.percent(20) {
		x.node, x.traits, x.affinity, x.domain = text("x REAL"), reals, "REAL", quarters
	}
	g.addTable(f.table, p, x)
	fill := g.fill(f.table)
	if rows > mediumTable {
		fill, g.effort = g.bulk(f.table, 0, rows), max(g.effort, 1+rows/150)
	}
	g.setup = append(g.setup, fill, g.maybe(50, "CREATE INDEX score_x ON score (x);", "CREATE INDEX score_px ON score (p, x);",
		"CREATE INDEX score_px ON score (p, x DESC, id);"))
	return f
}

// write keeps a large table large, and now and then moves enough rows for a partition to change its kind.
func (g *scores) write() *node {
	t := g.table
	first, count := g.IntN(t.rows), g.between(1, t.rows/3)
	some := sql("id BETWEEN % AND %", strconv.Itoa(first), strconv.Itoa(first+count))
	p, x := t.stored[1], t.stored[2]
	switch g.weighted(20, 8, 3, 1, 1) {
	case 1: // the rows that a page or a filter on the rank shows
		return sql("UPDATE OR IGNORE score SET x = % WHERE id = (SELECT id FROM score WHERE p IS % ORDER BY x%, id LIMIT 1 OFFSET %);",
			g.stored(t, x), g.stored(t, p), pick(g, "", " DESC", " NULLS LAST"), g.number(0, 4))
	case 2:
		return pick(g, g.bulk(t, first, count), g.bulk(t, first, count), g.bulk(t, 0, t.rows))
	case 3:
		return sql("DELETE FROM score WHERE %;", some)
	case 4:
		return sql("UPDATE OR IGNORE score SET p = % WHERE %;", g.stored(t, p), some)
	}
	return g.change(t)
}
