package generate

import "slices"

// The tracker's queries: pages of rows, of distinct rows and of groups.

func (g *tracker) asQuery(r request) *relation {
	before := len(g.params)
	l := g.listing(r.outer)
	var keyset []sortKey
	switch g.weighted(8, 4, 4) {
	case 1:
		ranged := l.subject.column(g.orderColumn(l.subject))
		l.links = append(l.links, optional(pick(g, g.boundedOn(ranged, g.reference(l.subject.scope)), g.bounded(l.local())).node))
	case 2:
		var beyond *node
		beyond, keyset = g.after(l.subject)
		l.links = append(l.links, optional(beyond))
	}
	for range g.weighted(13, 4, 2, 1) {
		l.links = append(l.links, optional(g.switched(pick(g, l.subject.scope, l.local())).node))
	}
	if r.watch != nil && len(g.params) > before && g.percent(10) {
		r.watch.crowded = true
	}
	rest := sql("%%", l.clause, g.where(l.input, r.correlation))
	switch choice := g.weighted(11, 4, 2, 3, 3); {
	case choice == 1:
		return g.grouped(l, rest, r)
	case choice == 2:
		c := &core{scope: &scope{load: 1}, rest: rest}
		c.outputs = repeat(g, r.width, r.width, func() expr { return g.overKeys(l) })
		return g.finish(c, r)
	case choice == 3 && r.watch != nil:
		return g.distinct(l, rest, r.watch)
	case choice == 4 && r.watch != nil:
		return g.tied(l, rest, r.watch)
	}
	c := &core{scope: l.scope, rest: rest, plain: true, star: true, limit: g.pageLimit()}
	c.outputs = g.padded(c.scope, r, g.shown(l)...)
	if keyset != nil && g.percent(85) {
		c.order = append(terms(keyset), l.key[1:]...)
	} else {
		c.order = g.pageOrder(l.local(), l.subject, l.key)
	}
	return g.finish(c, r)
}

// shown returns a column of each table, in any order.
func (g *tracker) shown(l *listing) (outputs []expr) {
	for _, a := range l.tables {
		outputs = append(outputs, g.reference(a.scope))
	}
	if g.percent(60) {
		outputs = append(outputs, l.subject.column("id"))
	}
	return sample(g, len(outputs), outputs)
}

func (g *tracker) pageLimit() *node {
	if g.percent(8) {
		return nothing
	}
	return optional(g.limit())
}

// orderColumn names a column that a is often listed by, and that may have an index.
func (g *tracker) orderColumn(a aliased) string {
	if a.table == g.tickets {
		return pick(g, "created", "created", "created", "created", "title")
	}
	return "name"
}

// pageOrder returns an order of the rows of s that ends with key. The columns of subject are among those of s.
func (g *tracker) pageOrder(s *scope, subject aliased, key []*node) (order []*node) {
	usual, descending := subject.column(g.orderColumn(subject)), g.percent(60)
	switch g.weighted(8, 1, 8, 4) {
	case 0: // as an index may give it
		order = append(order, optional(sortKey{usual, descending, g.weighted(10, 1, 1)}.term()))
	case 2:
		order = repeat(g, 1, 2, func() *node { return optional(g.directed(g.unindexed(s, subject, usual))) })
	case 3:
		order = g.switchedOrder(s, usual)
	}
	for _, term := range key {
		order = append(order, sortKey{expr: expr{node: term}, descending: descending != g.percent(15)}.term())
	}
	return order
}

// unindexed returns something to sort by that an index is unlikely to have.
func (g *tracker) unindexed(s *scope, subject aliased, usual expr) *node {
	// The last columns are the aggregates of a group, or else those of the joined tables.
	others := &scope{columns: s.private}
	if len(others.columns) == 0 {
		others.columns = s.columns[min(len(subject.columns), len(s.columns)-1):]
	}
	other := g.reference(others)
	switch g.weighted(6, 3, 3, 2, 2, 3) {
	case 0:
		return g.collated(other).node
	case 1:
		return g.collated(choice(sql("coalesce(%, %)", other, pick(g, usual, g.constant(other))), other, usual)).node
	case 2:
		return sql(pick(g, "(% + %)", "(% * 2 - %)", "(% || %)", "(% > %)"), usual, g.reference(s))
	case 3:
		return pick(g, sql("-%", usual), sql("lower(%)", usual), sql("(% % 3)", usual, "%"),
			sql("abs(% - %)", usual, g.argument(smallInts)))
	case 4:
		return g.matches(subject).node
	}
	return g.collated(g.varying(s)).node
}

// overKeys returns an aggregate of l that a key may make trivial, unless a join repeats that key or pads it with NULLs.
func (g *tracker) overKeys(l *listing) expr {
	a := pick(g, l.subject, pick(g, g.identified(l)...))
	e := expr{traits: integers, domain: smallInts}
	switch g.weighted(6, 4, 2, 2, 3) {
	case 0:
		e.node = sql("count(DISTINCT %)%", a.column("id"), g.filter(l.local()))
	case 1:
		e.node = sql(pick(g, "count(%)", "sum(DISTINCT %)", "min(%)", "max(DISTINCT %)", "sum(%)"), a.column("id"))
	case 2:
		e.node = sql("count(DISTINCT %)", g.reference(pick(g, l.tables...).scope))
	case 3:
		e.node = text("count(*)")
	default:
		return g.aggregate(l.scope)
	}
	return e
}

// grouped returns a page of the groups of one table's key.
func (g *tracker) grouped(l *listing, rest *node, r request) *relation {
	a := pick(g, l.subject, l.subject, pick(g, g.identified(l)...))
	groups := &scope{outer: l.outer, columns: slices.Clone(a.columns), key: slices.Clone(a.key), load: l.load}
	by := slices.Clone(a.key)
	switch g.weighted(7, 2, 1) {
	case 1: // the key decides this column
		by = append(by, optional(g.reference(a.scope).node))
	case 2: // and may not decide this one
		e := g.reference(l.local())
		by, groups.key, groups.private = append(by, e.node), append(groups.key, e.node), []expr{e.canonical()}
	}
	if g.percent(65) {
		groups.private = append(groups.private, repeat(g, 1, 2, func() expr { return g.overKeys(l) })...)
	}
	local := &scope{columns: groups.columns, private: groups.private, load: groups.load}
	having := nothing
	if g.percent(35) {
		tested := &scope{private: []expr{g.overKeys(l), g.reference(local)}, load: groups.load}
		having = optional(sql(" HAVING %", pick(g, g.comparison(tested), g.switched(tested))))
	}
	c := &core{scope: groups, rest: sql("% GROUP BY %%", rest, list(", ", by...), having), limit: g.pageLimit()}
	c.outputs = g.padded(groups, r, append(slices.Clone(groups.private), g.reference(a.scope))...)
	c.order = g.pageOrder(local, a, groups.key)
	return g.finish(c, r)
}

// distinct returns a page of the distinct rows of one table. Its key is shown, so no two spellings of a value meet.
func (g *tracker) distinct(l *listing, rest *node, w *watch) *relation {
	a := pick(g, l.subject, l.subject, pick(g, g.identified(l)...))
	items, key := []*node{text(a.alias + ".*").or(a.key[0])}, slices.Clone(a.key)
	if g.percent(40) {
		items = []*node{a.key[0], optional(g.reference(a.scope).node), optional(a.column(g.orderColumn(a)).node)}
	}
	if g.percent(20) { // the key may not decide this column
		e := g.reference(l.local()).firm()
		items, key = append(items, e.node), append(key, e.node)
	}
	own := &scope{columns: a.columns, load: l.load}
	w.order = sql("%%", clause(" ORDER BY ", ", ", g.pageOrder(own, a, key)...), g.pageLimit())
	return &relation{source: sql("SELECT DISTINCT %%%", list(", ", items...), rest, w.order)}
}

// tied returns a page whose order has ties, so that SQL decides only its first column, which is what it is sorted by.
func (g *tracker) tied(l *listing, rest *node, w *watch) *relation {
	first := l.subject.column(g.orderColumn(l.subject))
	if g.percent(50) {
		first = g.collated(g.varying(l.local()))
	}
	items := []*node{first.canonical().node}
	for _, e := range g.shown(l) {
		items = append(items, optional(e.node))
	}
	order := append([]*node{g.directed(first.node)}, g.sortKeys(l.local(), g.weighted(3, 1))...)
	w.order, w.tied = sql("%%", clause(" ORDER BY ", ", ", order...), g.pageLimit()), true
	return &relation{source: sql("SELECT %%%", list(", ", items...), rest, w.order)}
}

func (g *tracker) asSource(in *input) *relation {
	page := g.subquery(in.outer, g.asQuery)
	if in.load*page.rows > maxLoad {
		return &g.projects.relation
	}
	return page
}

func (g *tracker) asCondition(s *scope) expr {
	switch g.weighted(4, 3, 2, 2) {
	case 0:
		return g.switched(s)
	case 1:
		return g.bounded(s)
	case 2:
		project := g.partner(s, g.projects.columns[0].expr)
		return truth(g.membership(project, g.argument(ints(0, g.persons.rows-1))), project)
	}
	return g.testOver(g.listing(s.visible()).input, s)
}

func (g *tracker) asScalar(s *scope) expr {
	if g.percent(50) {
		l := g.listing(s.visible())
		e := g.overKeys(l)
		return scalarOf(e, sql("SELECT %%%", e, l.clause, g.where(l.input, 65)))
	}
	a := g.reference(s)
	b := g.partner(s, a)
	return choice(pick(g, sql("iif(%, %, %)", g.flag(), a, b), sql("CASE % WHEN 'a' THEN % ELSE % END", g.free(modes), a, b)), a, b)
}
