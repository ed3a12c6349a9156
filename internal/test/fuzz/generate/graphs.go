package generate

import "strconv"

// graphs is the family of recursive CTEs. The table node is a forest until a write closes a cycle, and edge is any
// graph over the first few of its ids.
type graphs struct {
	*generator
	nodes, edges *table
	// ends is the ids that an edge can have at either end. They are few, so that paths meet and are short.
	ends expr
}

func (g *generator) newGraphs() family {
	f := &graphs{
		generator: g,
		nodes:     &table{name: "node", relation: relation{rows: pick(g, 10, 10, 10, 30)}},
		edges:     &table{name: "edge", relation: relation{rows: 14}},
		ends:      expr{traits: integers, affinity: "INTEGER", domain: ints(0, 7)},
	}
	parent := column{name: "parent", expr: f.ends}
	parent.node, parent.domain = text("parent INTEGER"), ints(0, f.nodes.rows*4/3)
	src, dst := column{name: "src", expr: f.ends}, column{name: "dst", expr: f.ends}
	src.node, dst.node = text("src INTEGER"), text("dst INTEGER")
	g.addTable(f.nodes, parent)
	g.addTable(f.edges, src, dst)
	g.setup = append(g.setup, optional(f.plant(0, f.nodes.rows)), g.fill(f.edges), g.fill(f.edges),
		g.maybe(60, "CREATE INDEX node_parent ON node (parent);"),
		g.maybe(60, "CREATE INDEX edge_src ON edge (src);", "CREATE INDEX edge_dst ON edge (dst, src);"))
	return f
}

// plant inserts the nodes of a range that are missing, each below an earlier one. Random parents make shallow trees.
func (g *graphs) plant(first, last int) *node {
	var rows []*node
	for id := first; id <= min(last, g.nodes.rows*4/3); id++ {
		parent := "NULL"
		if id > 0 && g.percent(88) {
			parent = g.number(max(0, id/2-1), id-1)
		}
		values := []*node{text(strconv.Itoa(id)), text(parent)}
		for _, c := range g.nodes.stored[2:] {
			values = append(values, text(g.stored(g.nodes, c)).of(c.node))
		}
		rows = append(rows, optional(sql("(%)", list(", ", values...))))
	}
	return sql("INSERT OR IGNORE INTO node VALUES %;", list(", ", rows...))
}

func (g *graphs) write() *node {
	id, end := g.between(0, g.nodes.rows), g.number(0, 7)
	move := func(parent string) *node {
		return sql("UPDATE OR IGNORE node SET parent = % WHERE id = %;", parent, strconv.Itoa(id))
	}
	switch g.weighted(4, 7, 5, 4, 2, 1, 2, 1) {
	case 0:
		return g.change(g.nodes)
	case 1:
		return g.change(g.edges)
	case 2:
		return g.plant(max(0, id-4), id+4)
	case 3:
		return move(pick(g, "NULL", g.number(0, id), g.number(0, id), g.number(0, id)))
	case 4: // a cycle of one, two or three nodes
		return move(pick(g, "id", "(SELECT max(c.id) FROM node c WHERE c.parent = node.id)",
			"(SELECT max(d.id) FROM node c JOIN node d ON d.parent = c.id WHERE c.parent = node.id)"))
	case 5: // every cycle has such a node
		return text("UPDATE OR IGNORE node SET parent = nullif(id / 2, id) WHERE parent >= id;")
	case 6:
		return sql("UPDATE OR IGNORE edge SET src = dst, dst = src WHERE %;", g.target(g.edges))
	}
	return sql("DELETE FROM edge WHERE % = %;", pick(g, "src", "dst"), end)
}
