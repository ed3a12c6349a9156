package generate

import (
	"slices"
	"strconv"
)

// pieces is the family of forms that have no delta rule. Each picks its rows by parameters, by which writes can be
// routed to it. Its own table is box, an R*Tree of intervals.
type pieces struct {
	*generator
	boxes  *relation
	graphs *graphs
}

func (g *generator) newPieces() family {
	f := &pieces{generator: g, graphs: g.family("recursion").(*graphs)}
	module, edge := "rtree", expr{traits: reals, affinity: unknownAffinity, domain: ints(0, 8)}
	if g.percent(40) {
		module, edge.traits = "rtree_i32", integers
	}
	id := expr{traits: integers, affinity: unknownAffinity, domain: ints(0, 12)}
	// An R*Tree has its own rules for comparing, which apply or not as the plan decides. So it is handed only numbers.
	f.boxes = &relation{source: text("box"), key: []string{"id"}, rows: smallTable, columns: []column{
		{name: "id", expr: id, shielded: true}, {name: "lo", expr: edge, shielded: true}, {name: "hi", expr: edge, shielded: true},
	}}
	g.setup = append(g.setup, optional(sql("CREATE VIRTUAL TABLE box USING %(id, lo, hi);", module)), optional(f.putBoxes(10)))
	return f
}

func (g *pieces) putBoxes(count int) *node {
	rows := repeat(g, count, count, func() *node {
		lo := g.between(0, 6)
		return optional(sql("(%, %, %)", g.number(0, 12), strconv.Itoa(lo), g.number(lo, lo+3)))
	})
	return sql("REPLACE INTO box VALUES %;", list(", ", rows...))
}

func (g *pieces) write() *node {
	switch g.weighted(2, 1, 1, 3, 7) {
	case 0:
		return g.putBoxes(g.between(1, 2))
	case 1:
		return sql("UPDATE box SET hi = lo + % WHERE id % % = 0;", g.number(0, 3), "%", g.number(2, 6))
	case 2:
		return sql("DELETE FROM box WHERE % = %;", pick(g, "id", "lo"), g.number(0, 8))
	case 3:
		return g.graphs.write()
	}
	return g.change(pick(g, g.tables...))
}

// picked returns a FROM clause of a table and perhaps a second, with parameters in its join and its links.
func (g *pieces) picked(outer *scope) *input {
	first := pick(g, g.tables...).relation
	if newInput(outer).load*first.rows > maxLoad/smallTable {
		first = g.tables[len(g.tables)-1].relation
	}
	first.opened = func(in *input, own *scope, _ string) *relation {
		if g.percent(80) {
			in.links = append(in.links, optional(g.permitted(own, g.weighted(3, 1))))
		}
		if g.percent(60) {
			return nil
		}
		second := pick(g, g.tables...).relation
		second.attach = func(_ *input, next *scope) (operator, constraint *node) {
			on := list(" AND ", g.equal(next, own), optional(g.chosen(next)))
			return text(pick(g, " JOIN ", " JOIN ", " LEFT JOIN ")), sql(" ON %", on)
		}
		return &second
	}
	return g.only(outer, &first)
}

// limitedBySubquery returns a page whose size or offset is read from a table.
func (g *pieces) limitedBySubquery(r request) *relation {
	in, other := g.picked(r.outer), g.picked(nil)
	c := g.plainCore(in, r)
	count := sql("(SELECT %%%)", pick(g, "count(*)", "count(*) % 4 + 1", "count(*) - 1"), other.clause, g.where(other, 0))
	c.order, c.limit = g.totalOrder(in.scope), sql(pick(g, " LIMIT %", " LIMIT %", " LIMIT 3 OFFSET %"), count)
	return g.finish(c, r)
}

// collectedOver returns a JSON aggregate as a window function.
func (g *pieces) collectedOver(r request) *relation {
	in := g.picked(r.outer)
	s := &scope{columns: in.columns, key: in.key, load: in.load}
	call := sql("json_group_array(%)", g.member(s))
	if g.percent(30) {
		call = sql("json_group_object('k' || ifnull(%, ''), %)", s.columns[0], g.member(s))
	}
	partition := optional(sql("PARTITION BY % ", g.varying(s)))
	frame := g.maybe(50, " ROWS 1 PRECEDING", " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
	window := sql("% OVER (%ORDER BY %%)", call, partition, list(", ", g.totalOrder(s)...), frame)
	c := g.plainCore(in, r, expr{node: window, traits: texts | carried}, g.reference(s))
	c.plain = false
	return g.finish(c, r)
}

// binaryAggregate returns groups with a jsonb aggregate.
func (g *pieces) binaryAggregate(r request) *relation {
	in := g.picked(r.outer)
	s := &scope{columns: in.columns, key: in.key, load: in.load}
	collected := sql("json(jsonb_group_array(% ORDER BY %))", g.member(s), list(", ", g.totalOrder(s)...))
	where := g.where(in, r.correlation)
	grouping, groups := g.group(in)
	c := &core{scope: groups, rest: sql("%%%", in.clause, where, grouping)}
	c.outputs = g.padded(groups, r, expr{node: collected, traits: texts | carried})
	return g.finish(c, r)
}

// rowCompared returns a query that has a subquery as the left side of a row-value comparison.
func (g *pieces) rowCompared(r request) *relation {
	in, other := g.picked(r.outer), g.picked(nil)
	a, b := g.reference(other.scope), g.reference(other.scope)
	order := list(", ", g.totalOrder(other.scope)...)
	in.links = append(in.links, sql("(SELECT %, %%% ORDER BY % LIMIT 1) % (%, %)", a, b, other.clause, g.where(other, 0), order,
		pick(g, "<", "<=", ">", "<>"), g.partner(in.local(), a), g.partner(in.local(), b)))
	return g.finish(g.coreOf(in, r), r)
}

// sortedWalk returns a query on a recursion that has its own ORDER BY.
func (g *pieces) sortedWalk(r request) *relation {
	w := g.graphs.newWalk(nil)
	w.sorted = true
	cte := g.graphs.define(w)
	with := g.graphs.place(w.name, cte, r.watch == nil && g.percent(50))
	query := g.finish(g.coreOf(g.fromFirst(r.outer, g.graphs.followed(cte)), r), r)
	query.source = sql("%%", with, query.source)
	return query
}

// boxed returns box, with a search for the intervals that overlap a range.
func (g *pieces) boxed() *relation {
	r := *g.boxes
	r.opened = func(in *input, own *scope, alias string) *relation {
		at := func() *node { return g.argument(slices.Concat(ints(0, 8), quarters[1:])) }
		in.links = append(in.links, optional(pick(g, sql("%.lo <= % AND %.hi >= %", alias, at(), alias, at()),
			sql("%.hi % %", alias, g.inequality(), at()), sql("%.id = %", alias, g.argument(own.columns[0].domain)))))
		if g.percent(60) {
			return nil
		}
		return g.joinedOn(&pick(g, g.tables...).relation, expr{node: own.key[0]})
	}
	return &r
}

// piece returns a SELECT that has no rule of its own.
func (g *pieces) piece(r request) *relation {
	switch choice := g.weighted(5, 5, 4, 3, 2, 2); {
	case choice == 0 && !r.first:
		return g.limitedBySubquery(r)
	case choice == 2:
		return g.sortedWalk(r)
	case choice == 3:
		return g.finish(g.coreOf(g.fromFirst(r.outer, g.boxed()), r), r)
	case choice == 4:
		return g.binaryAggregate(r)
	case choice == 5:
		return g.rowCompared(r)
	}
	return g.collectedOver(r)
}

func (g *pieces) asQuery(r request) *relation {
	if r.watch != nil && g.percent(60) {
		return g.startingWith(g, r)
	}
	return g.piece(r)
}

func (g *pieces) asSource(in *input) *relation {
	switch g.weighted(8, 1, 1) {
	case 1:
		return g.subquery(in.outer, g.piece)
	case 2:
		return g.boxed()
	}
	return g.subquery(nil, g.piece)
}

func (g *pieces) asCondition(s *scope) expr {
	if g.percent(35) {
		return g.testOver(g.only(s.visible(), g.subquery(nil, g.piece)), s)
	}
	set := g.piece(request{width: 1})
	if g.percent(20) {
		return truth(sql("%EXISTS (%)", g.maybe(30, "NOT "), set.source))
	}
	a := g.partner(s, set.columns[0].expr)
	return truth(sql("% %IN (%)", a, g.maybe(30, "NOT "), set.source), a)
}

func (g *pieces) asScalar(s *scope) expr {
	if g.percent(35) {
		first := g.piece(request{width: 1, first: true})
		return scalarOf(first.columns[0].expr, first.source)
	}
	return g.aggregateOver(g.only(s.visible(), g.subquery(nil, g.piece)), 40)
}
