package generate

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// bound is what makes a recursion end. Shrinking never drops it.
type bound int

const (
	byUnion      bound = iota // no column grows, so UNION runs out of new rows
	byDepth                   // the depth is below a constant
	byPath                    // no path visits an id twice
	byRisingID                // each id is greater than the last, or else each is less
	byLimit                   // its own LIMIT
	byOuterLimit              // the LIMIT of the query that reads it
)

// walk describes a recursive CTE over the graphs.
type walk struct {
	bound bound
	// outer is the scope that it may read.
	outer *scope
	// chain starts at one node and goes up, so that it has one order.
	chain bool
	// sorted gives it an ORDER BY of its own, which is total.
	sorted bool

	name       string
	operator   string
	descending bool // for byRisingID
	columns    []walkColumn
}

// walkColumn is a column of a recursive CTE. The first two are id and depth, of which a walk by UNION has only id.
type walkColumn struct {
	column
	// first and next make its value in each kind of arm, from the arm's id and its row of node, which may be nil.
	first func(id *node, row *scope) *node
	next  func(old, id *node, row *scope) *node
}

func (g *graphs) newWalk(outer *scope) *walk {
	w := &walk{bound: bound(g.weighted(8, 6, 4, 3, 1)), outer: outer, chain: g.percent(12), sorted: g.percent(6)}
	w.sorted = w.sorted || w.bound == byLimit && !w.chain
	return w
}

func (g *graphs) walkColumns(w *walk) {
	add := func(name string, e expr, first func(*node, *scope) *node, next func(_, _ *node, _ *scope) *node) {
		e.node, e.affinity = text(name), unknownAffinity
		if len(w.columns) > 0 {
			e.node = optional(e.node)
		}
		w.columns = append(w.columns, walkColumn{column{name: name, expr: e}, first, next})
	}
	itself, zero := func(id *node, _ *scope) *node { return id }, func(*node, *scope) *node { return text("0") }
	add("id", g.ends, itself, func(_, id *node, _ *scope) *node { return id })
	if w.bound != byUnion {
		add("depth", expr{traits: integers, domain: smallInts}, zero, func(old, _ *node, _ *scope) *node { return sql("% + 1", old) })
	}
	if w.bound == byPath || w.bound != byUnion && g.percent(30) {
		add("path", expr{traits: texts, domain: valuesOf(value.NewText, "/0/", "/1/", "/0/1/", "/2/")},
			func(id *node, _ *scope) *node { return sql("'/' || % || '/'", id) },
			func(old, id *node, _ *scope) *node { return sql("% || % || '/'", old, id) })
	}
	if w.bound != byUnion && g.percent(15) {
		add("cost", expr{traits: integers, domain: ints(0, 9)}, zero,
			func(old, id *node, _ *scope) *node { return sql("% + %", old, id) })
	}
	if g.percent(30) {
		add("root", g.ends, itself, func(old, _ *node, _ *scope) *node { return old })
	}
	if g.percent(45) {
		i := g.between(1, len(g.nodes.columns)-1)
		spelled := func(e expr) expr { return e }
		if w.sorted || w.operator == "UNION" && g.percent(50) {
			spelled = expr.firm
		}
		next := func(old, _ *node, row *scope) *node {
			if row == nil {
				return old
			}
			return spelled(row.columns[i]).node
		}
		label := spelled(g.nodes.columns[i].expr)
		add("label", label, func(id *node, row *scope) *node { return next(text("NULL"), id, row) }, next)
		w.columns[len(w.columns)-1].veiled = w.operator == "UNION" && label.loose()
	}
}

// anchor returns an arm that does not read the CTE.
func (g *graphs) anchor(w *walk) *node {
	var row *scope
	id, rest := g.argument(g.nodes.stored[0].domain[:g.nodes.rows]), nothing
	if w.outer != nil {
		if e := g.partner(w.outer, g.ends); e.traits == integers {
			id = e.node
		}
	}
	if g.percent(75) {
		alias := g.name("x")
		row = g.nodes.open(alias, nil)
		row.outer, row.load = w.outer, newInput(w.outer).load*g.nodes.rows
		start := sql("% = %", row.columns[0], id)
		switch choice := g.weighted(5, 2, 2, 2, 1); {
		case w.chain || choice == 0:
		case choice == 1:
			start = sql("% = %", row.columns[1], id)
		case w.outer != nil:
			start = g.link(row, w.outer)
		case choice == 2:
			start = sql("% IS NULL", row.columns[1])
		case choice == 3:
			start = g.chosen(row)
		default:
			start = g.condition(row).node
		}
		id, rest = row.columns[0].node, sql(" FROM node % WHERE %", alias, start)
	}
	var items []*node
	for _, c := range w.columns {
		items = append(items, c.first(id, row).of(c.node))
	}
	return sql("SELECT %%", list(", ", items...), rest)
}

// hop is how a recursive arm gets from one id to the next.
type hop struct {
	id *node
	// row is the scope of the table that it joins, if any. table names that in a FROM clause, and on joins it.
	row       *scope
	table, on *node
	isNode    bool
}

func (g *graphs) hop(w *walk, from expr) hop {
	alias := g.name("x")
	along := func(t *table, near, far int) hop {
		row := t.open(alias, nil)
		return hop{row.columns[far].node, row, text(t.name + " " + alias), sql("% = %", row.columns[near], from), t == g.nodes}
	}
	choice := g.weighted(2, 2, 1, 7, 5, 2)
	if w.chain {
		choice = g.weighted(2, 2, 1)
	}
	switch choice {
	case 0:
		return along(g.nodes, 0, 1)
	case 1:
		h := along(g.nodes, 0, 0)
		h.on = sql("% = (SELECT parent FROM node WHERE id = %)", h.id, from)
		return h
	case 2:
		return hop{id: sql("(SELECT %.parent FROM node % WHERE %.id = %)", alias, alias, alias, from)}
	case 3:
		return along(g.nodes, 1, 0)
	case 4:
		return along(g.edges, 1, 2)
	}
	return along(g.edges, 2, 1)
}

// guard returns the condition that ends a recursion, where old is the alias of its last row.
func (g *graphs) guard(w *walk, old string, id *node) *node {
	switch w.bound {
	case byDepth:
		return sql("%.depth < %", old, g.argument(ints(1, 4)))
	case byPath: // a graph has too many simple paths to list the long ones
		return sql("instr(%.path, '/' || % || '/') = 0 AND %.depth < 5", old, id, old)
	case byRisingID:
		if w.descending {
			return sql("% < %.id", id, old)
		}
		return sql("% > %.id", id, old)
	}
	return nothing
}

// recursiveArm returns an arm that reads the CTE, whose relation is self.
func (g *graphs) recursiveArm(w *walk, self *relation) *node {
	old := g.name("x")
	s := self.open(old, nil)
	s.outer, s.load = w.outer, newInput(w.outer).load*self.rows
	h := g.hop(w, s.columns[0])
	from, terms := text(w.name+" "+old), []*node{g.guard(w, old, h.id)}
	if h.row != nil {
		s.columns = append(s.columns, h.row.columns...)
		switch g.weighted(4, 4, 2, 1) {
		case 0:
			from = sql("% JOIN % ON %", from, h.table, h.on)
		case 1:
			from = sql("% JOIN % ON %", h.table, from, h.on)
		case 2:
			from, terms = sql("%, %", from, h.table), append(terms, h.on)
		default:
			from = sql("% LEFT JOIN % ON %", from, h.table, h.on)
		}
	}
	var row *scope
	if h.isNode {
		row = h.row
	}
	if g.percent(25) {
		// Only UNION can afford a join that multiplies the rows at each level.
		alias := g.name("x")
		other, name := g.nodes.open(alias, nil), text("node "+alias)
		on := sql("% = %", other.columns[0], h.id)
		if w.bound == byUnion && !w.chain && g.percent(50) {
			other, name = g.other(s)
			on = g.equal(other, s)
		} else {
			row = other
		}
		from = sql("%%", from, optional(sql(" % % ON %", pick(g, "JOIN", "LEFT JOIN", "LEFT JOIN"), name, on)))
		s.columns = append(s.columns, other.columns...)
	}
	if g.percent(30) {
		terms = append(terms, optional(g.condition(s).node))
	}
	var items []*node
	for _, c := range w.columns {
		items = append(items, c.next(text(old+"."+c.name), h.id, row).of(c.node))
	}
	return sql("SELECT % FROM %%", list(", ", items...), from, clause(" WHERE ", " AND ", terms...))
}

// define returns the CTE of w, whose source is its query.
func (g *graphs) define(w *walk) *relation {
	w.name, w.operator, w.descending = g.name("cte"), "UNION ALL", w.chain || g.percent(25)
	// UNION could skip rows for ever, and never reach a LIMIT.
	if w.bound == byUnion || w.bound < byLimit && g.percent(25) {
		w.operator = "UNION"
	}
	g.walkColumns(w)
	self := &relation{rows: 12}
	for _, c := range w.columns {
		self.columns = append(self.columns, c.column)
	}
	arms := []*node{g.anchor(w)}
	if !w.chain && g.percent(20) {
		arms = append(arms, optional(g.anchor(w)))
	}
	arms = append(arms, g.recursiveArm(w, self))
	if !w.chain && g.percent(20) {
		arms = append(arms, optional(g.recursiveArm(w, self)))
	}
	var order []*node
	if w.sorted {
		for _, i := range g.Perm(len(self.columns)) {
			order = append(order, g.directed(position(self.columns, i)))
		}
	}
	limit := nothing
	if w.bound == byLimit || w.sorted && g.percent(40) {
		limit = sql(" LIMIT %%", g.argument(ints(1, 12)), g.maybe(20, " OFFSET 1", " OFFSET 2"))
	}
	self.source = sql("%%%", list(" "+w.operator+" ", arms...), clause(" ORDER BY ", ", ", order...), limit)
	return self
}

// series returns a CTE of numbers, in one order.
func (g *graphs) series(name string, outer *scope) *relation {
	last := g.argument(ints(0, 9))
	if outer != nil {
		last = sql("max(0, min(%, 6))", g.partner(outer, g.ends)).or(last)
	} else if g.percent(60) {
		t := pick(g, g.tables...)
		last = sql("(SELECT min(%, 20) FROM %)", pick(g, "max(id)", "count(*)", "min(id) + 3"), t.name).or(last)
	}
	first := g.argument(smallInts)
	source := sql("SELECT % UNION ALL SELECT id + % FROM % WHERE id < %", first, g.argument(ints(1, 2)), name, last)
	switch g.weighted(6, 1, 1) {
	case 1:
		source = sql("VALUES (%) UNION SELECT (id * 2 + 1) % (% + 1) FROM %", first, "%", sql("CAST(% AS INTEGER)", last), name)
	case 2:
		source = sql("SELECT % UNION ALL SELECT id + 1 FROM % LIMIT %", first, name, g.argument(ints(0, 9)))
	}
	id := column{name: "id", expr: expr{node: text("id"), traits: integers, affinity: unknownAffinity, domain: ints(0, 9)}}
	return &relation{source: source, columns: []column{id}, rows: smallTable}
}

func heading(name string, cte *relation) *node {
	return sql("%(%)", name, list(", ", definitions(cte.columns)...))
}

// place names a CTE. It returns the WITH clause that the query which reads it needs, if the outermost one cannot have it.
func (g *graphs) place(name string, cte *relation, local bool) (with *node) {
	if !local && g.ctes != nil {
		g.declare(name, heading(name, cte), cte)
		return nothing
	}
	with = sql("WITH RECURSIVE % AS (%) ", heading(name, cte), cte.source)
	cte.source = text(name)
	return with
}

// reached returns a recursive CTE for a query inside outer, and the WITH clause that this query needs.
func (g *graphs) reached(outer *scope, outermost bool) (with *node, cte *relation) {
	if g.percent(45) {
		outer = nil
	}
	local := !outermost && (outer != nil || g.percent(25))
	if g.percent(12) {
		name := g.name("cte")
		cte = g.series(name, outer)
		return g.place(name, cte, local), cte
	}
	w := g.newWalk(outer)
	cte = g.define(w)
	return g.place(w.name, cte, local), cte
}

// followed returns a CTE that is often joined by its id to node, or to itself.
func (g *graphs) followed(cte *relation) *relation {
	first := *cte
	first.opened = func(in *input, own *scope, _ string) *relation {
		if g.percent(50) || in.load*smallTable > maxLoad {
			return nil
		}
		return g.joinedOn(pick(g, &g.nodes.relation, &g.nodes.relation, cte), own.columns[0])
	}
	return &first
}

func (g *graphs) asSource(in *input) *relation {
	with, cte := g.reached(in.outer, false)
	if with != nothing {
		cte.source = sql("(%SELECT * FROM %)", with, cte.source)
	}
	return g.followed(cte)
}

func (g *graphs) asQuery(r request) *relation {
	if r.watch != nil && g.percent(30) {
		return g.inItsOrder(r.watch)
	}
	with, cte := g.reached(r.outer, r.watch != nil)
	query := g.finish(g.coreOf(g.fromFirst(r.outer, g.followed(cte)), r), r)
	query.source = sql("%%", with, query.source)
	return query
}

// inItsOrder returns a query with no ORDER BY, whose order a user can rely on all the same: that of a chain, that of
// the recursion's own ORDER BY, or else level by level.
func (g *graphs) inItsOrder(top *watch) *relation {
	w := g.newWalk(nil)
	if w.chain = w.chain || g.percent(35); w.chain && g.percent(15) {
		w.bound, w.sorted = byOuterLimit, false
	} else if w.bound == byUnion && !w.chain && !w.sorted {
		w.bound = byDepth
	}
	cte := g.define(w)
	// With MATERIALIZED, it would be a table, which has no order.
	g.ctes.parts = append(g.ctes.parts, sql("% AS (%) ", heading(w.name, cte), cte.source))
	alias := g.name("x")
	s := cte.open(alias, nil)
	var items []*node
	for i, e := range s.columns {
		items = append(items, e.of(cte.columns[i].node))
	}
	rest := nothing
	switch {
	case w.bound == byOuterLimit:
		rest = sql(" LIMIT %", g.argument(ints(1, 8)))
	case g.percent(25):
		rest = optional(sql(" WHERE %", g.chosen(s)))
	}
	if w.chain || w.sorted {
		top.order = text(inOrder)
		if w.bound != byOuterLimit && g.percent(25) {
			rest = sql("%%", rest, optional(g.limit()))
		}
	} else {
		items, top.ascending = slices.Insert(items, 0, s.columns[1].node), 1
	}
	return &relation{source: sql("SELECT % FROM % % %%", list(", ", items...), w.name, alias, inOrder, rest)}
}

func (g *graphs) asCondition(s *scope) expr {
	if g.percent(40) {
		return g.testOver(g.fromFirst(s.visible(), g.asSource(newInput(s.visible()))), s)
	}
	with, cte := g.reached(s.visible(), false)
	in, not := g.only(s.visible(), cte), g.maybe(25, "NOT ")
	sought := g.partner(s.visible(), g.ends)
	if g.percent(20) {
		sought.node = g.argument(g.ends.domain)
	}
	if g.percent(35) {
		return truth(sql("%EXISTS (%SELECT 1% WHERE % = %)", not, with, in.clause, in.columns[0], sought), sought)
	}
	return truth(sql("% %IN (%SELECT %%%)", sought, not, with, in.columns[0], in.clause, g.where(in, 0)), sought)
}

func (g *graphs) asScalar(s *scope) expr {
	if g.percent(65) {
		with, cte := g.reached(s.visible(), false)
		in := g.fromFirst(s.visible(), cte)
		e := g.aggregate(in.scope)
		return scalarOf(e, sql("%SELECT %%%", with, e, in.clause, g.where(in, 35)))
	}
	// A breadcrumb, or the nearest ancestor of some kind.
	w := &walk{bound: bound(g.IntN(int(byLimit))), outer: s.visible(), chain: true}
	cte, alias := g.define(w), g.name("x")
	with, row := g.place(w.name, cte, true), cte.open(alias, nil)
	e, rest := row.columns[0], sql(" WHERE +(%) LIMIT 1", g.chosen(row)) // an automatic index would reorder the rows
	if g.percent(60) {
		e, rest = expr{node: sql(pick(g, "group_concat(%, '/')", "json_group_array(%)"), e), traits: texts | carried}, nothing
	}
	return scalarOf(e, sql("%SELECT % FROM % % %%", with, e, w.name, alias, inOrder, rest))
}
