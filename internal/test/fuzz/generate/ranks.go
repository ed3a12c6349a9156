package generate

import "slices"

// The queries around window functions, and the ranks that are written without one.

// windowless returns the rows that windows will be over: mostly those of score, perhaps joined or grouped.
func (g *scores) windowless(r request) *core {
	first := &g.table.relation
	if g.percent(12) || newInput(r.outer).load*first.rows > maxLoad {
		first = nil
	}
	in := g.only(r.outer, first)
	if g.percent(35) {
		in = g.fromFirst(r.outer, first)
	}
	if g.percent(20) {
		in.links = append(in.links, optional(g.chosen(in.scope)))
	}
	c := &core{scope: in.scope, rest: sql("%%", in.clause, g.where(in, r.correlation))}
	if g.percent(15) {
		if grouping, groups := g.group(in); groups.key != nil {
			c.rest, c.scope = sql("%%", c.rest, grouping), groups
		}
	}
	// SQLite does not resolve outer columns in a window's definition.
	c.scope = &scope{columns: c.columns, private: c.private, key: c.key, load: c.load}
	return c
}

// windowed gives c up to three window functions, of which it returns the window of the first.
func (g *scores) windowed(c *core, ranked bool) windowing {
	named, w := clause(" WINDOW ", ", "), g.windowing(c.scope)
	if ranked {
		c.outputs = append(c.outputs, g.ranking(w, named))
	}
	for next := w; len(c.outputs) == 0 || len(c.outputs) < 3 && g.percent(35); {
		c.outputs = append(c.outputs, g.function(c.scope, next, named))
		if g.percent(50) {
			next = g.windowing(c.scope)
		}
	}
	c.rest = sql("%%", c.rest, named)
	return w
}

// pageOrder returns a total order for a page of rows that have a key: the window's, its reverse, or that of first.
func (g *scores) pageOrder(w windowing, first expr) []*node {
	keys := w.total()
	switch g.weighted(4, 2, 1, 3) {
	case 1:
		for i, k := range keys {
			keys[i] = k.reversed()
		}
	case 2:
		keys = keys[len(w.partition):]
	case 3:
		keys = append([]sortKey{{expr: first, descending: g.percent(25)}}, w.tiebreak...)
	}
	return terms(keys)
}

// direct returns a SELECT that has window functions itself.
func (g *scores) direct(r request) *relation {
	c := g.windowless(r)
	var w windowing
	if g.percent(12) {
		w = g.windowing(c.scope)
		c.outputs = []expr{{node: text("count(*) OVER ()"), traits: integers}}
	} else {
		w = g.windowed(c, g.percent(25))
	}
	if c.key != nil && g.percent(55) {
		c.order = g.pageOrder(w, c.outputs[0])
	}
	c.outputs = g.padded(c.scope, r, append(c.outputs, g.reference(c.scope))...)
	return g.finish(c, r)
}

// amongTies numbers rows in an order that has ties, and shows nothing in which those differ.
func (g *scores) amongTies(r request) *relation {
	in := g.only(r.outer, &g.table.relation)
	p, x := in.columns[1].firm(), sortKey{in.columns[2], g.percent(50), g.weighted(6, 1, 1)}
	partition, shown := nothing, []expr{x.expr}
	if g.percent(50) {
		partition, shown = sql("PARTITION BY % ", p), append(shown, p)
	}
	call := pick(g, text("row_number()"), text("row_number()"), text("ntile(4)"), sql("lag(%)", x.expr), sql("lead(%, 2)", x.expr))
	number := expr{node: sql("% OVER (%ORDER BY %)", call, partition, x.term()), traits: integers | x.traits, domain: ints(1, 5)}
	c := &core{scope: &scope{columns: shown, load: in.load}, rest: sql("%%", in.clause, g.where(in, r.correlation))}
	c.outputs = g.padded(c.scope, r, append([]expr{number}, shown...)...)
	return g.finish(c, r)
}

// numbered returns a subquery whose first column is a window function, and that function's window. The columns that
// partition and order it come next. Where it is opened, it may be filtered by the rank, its key or another column.
func (g *scores) numbered(outer *scope) (*relation, windowing) {
	if g.percent(70) {
		outer = nil
	}
	r := request{outer: outer, correlation: 80, veils: true}
	c := g.windowless(r)
	w := g.windowed(c, g.percent(70))
	shown := slices.Concat(c.outputs[:1], w.partition)
	for _, k := range w.order {
		shown = append(shown, k.expr)
	}
	shown = append(append(shown, c.outputs[1:]...), g.operand(c.scope))
	// The key of a join or a group may be NULL, which that of a relation may not.
	keyed := len(c.private) == 0 && len(c.key) == 1 && c.key[0].String() == c.columns[0].String()
	if keyed {
		shown = append(shown, c.columns[0])
	}
	rows := &relation{columns: g.columns(shown, r), rows: c.rows(r)}
	rows.source = c.text(definitions(rows.columns))
	if keyed {
		rows.key = []string{rows.columns[len(shown)-1].name}
	}
	rows.opened = func(in *input, own *scope, _ string) *relation {
		if filter := g.pickingFrom(own); filter != nothing {
			in.links = append(in.links, optional(filter))
		}
		if keyed && g.percent(20) {
			return g.joinedOn(&pick(g, g.tables...).relation, own.columns[len(shown)-1])
		}
		return nil
	}
	g.enclose(rows, outer)
	return rows, w
}

// pickingFrom returns a filter on the rows of a numbered subquery, or nothing.
func (g *scores) pickingFrom(own *scope) *node {
	rank, last := own.columns[0], own.columns[len(own.columns)-1]
	k := func() *node { return g.argument(slices.Concat(ints(0, 5), ints(1, 3), ints(70, 70))) }
	switch g.weighted(6, 3, 2, 3, 2, 4) {
	case 0:
		return sql("% % %", rank, pick(g, "<=", "<=", "<=", "<", ">"), k())
	case 1:
		return sql("% = %", rank, k())
	case 2:
		return sql("% BETWEEN % AND %", rank, g.argument(ints(1, 3)), k())
	case 3:
		return g.chosen(&scope{columns: []expr{last}})
	case 4:
		return g.chosen(own)
	}
	return nothing
}

// ranked returns a query on a numbered subquery.
func (g *scores) ranked(r request) *relation {
	rows, inner := g.numbered(r.outer)
	in := g.fromFirst(r.outer, rows)
	if in.key == nil || g.percent(35) {
		return g.finish(g.coreOf(in, r), r)
	}
	own := in.sources[0].columns
	w := windowing{partition: own[1 : 1+len(inner.partition)]}
	for i, k := range inner.order {
		k.expr = own[1+len(inner.partition)+i]
		w.order = append(w.order, k)
	}
	for i, key := range in.key {
		w.tiebreak = append(w.tiebreak, sortKey{expr: expr{node: key}, descending: i == 0 && inner.tiebreak[0].descending})
	}
	c := g.plainCore(in, r, own[0], g.reference(in.scope))
	c.order = g.pageOrder(w, own[0])
	return g.finish(c, r)
}

func (g *scores) asQuery(r request) *relation {
	switch g.weighted(9, 8, 1, 3, 1) {
	case 0:
		return g.direct(r)
	case 1:
		return g.ranked(r)
	case 2:
		return g.amongTies(r)
	case 3:
		in := g.only(r.outer, &g.table.relation)
		if g.table.rows > mediumTable || g.percent(30) { // SQLite counts anew for each row
			in.links = append(in.links, sql("% % %", in.columns[0], pick(g, "=", "<"), g.argument(ints(0, 9))))
		}
		c := g.plainCore(in, r, g.counted(in.scope), in.columns[0])
		if g.percent(40) {
			c.order = g.pageOrder(g.windowing(in.scope), in.columns[2])
		}
		return g.finish(c, r)
	}
	in := g.only(r.outer, &g.table.relation)
	of := func(column string, id *node) *node { return sql("(SELECT % FROM score WHERE id = %)", column, id) }
	id := g.argument(g.table.stored[0].domain)
	in.links = append(in.links, sql("% % %", in.columns[2], g.inequality(), of("x", id)))
	if g.percent(30) {
		in.links = append(in.links, optional(sql("% = %", in.columns[1], of("p", id))))
	}
	c := &core{scope: &scope{load: 1}, rest: sql("%%", in.clause, g.where(in, 0))}
	c.outputs = g.padded(c.scope, r, expr{node: sql("count(*)%", g.maybe(40, " + 1")), traits: integers})
	return g.finish(c, r)
}

// counted returns the rank of a row of s as a count of the rows ahead of it, or else their sum.
func (g *scores) counted(s *scope) expr {
	in := g.only(s.visible(), &g.table.relation)
	mine := func(as role, like expr) expr {
		if e, found := g.find(s, as); found {
			return e
		}
		return g.partner(s.visible(), like)
	}
	p, x := in.columns[1], in.columns[2]
	sides := sample(g, 2, []expr{x, mine(ordering, x)})
	in.links = append(in.links, sql("% % %", sides[0], g.inequality(), sides[1]))
	if g.percent(45) {
		in.links = append(in.links, optional(sql("% % %", p, pick(g, "=", "=", "=", "IS"), mine(partitioning, p))))
	}
	e := expr{node: text("count(*)"), traits: integers}
	switch g.weighted(7, 3, 1) {
	case 1:
		summand := pick(g, x, g.summand(in.local()))
		e = expr{node: sql("sum(%)", summand), traits: arithmetic(summand)}
	case 2:
		e.node = sql("count(DISTINCT %)", x)
	}
	e = scalarOf(e, sql("SELECT %%%", e, in.clause, g.where(in, 0)))
	if g.percent(60) {
		e.node, e.affinity = sql("(% + 1)", e).or(e.node), ""
	}
	e.domain = ints(1, 5)
	return e
}

func (g *scores) asSource(in *input) *relation {
	rows, _ := g.numbered(in.outer)
	return rows
}

func (g *scores) asCondition(s *scope) expr {
	if g.percent(35) {
		rank := g.counted(s)
		return truth(sql("% % %", rank, pick(g, "<=", "<", "="), g.argument(ints(1, 5))), rank)
	}
	rows, _ := g.numbered(s.visible())
	return g.testOver(g.only(s.visible(), rows), s)
}

func (g *scores) asScalar(s *scope) expr {
	if g.percent(65) {
		return g.counted(s)
	}
	rows, _ := g.numbered(s.visible())
	return g.aggregateOver(g.only(s.visible(), rows), 75)
}
