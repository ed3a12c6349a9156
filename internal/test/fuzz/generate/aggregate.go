package generate

import "slices"

// summand returns an operand whose sum does not depend on the order of the rows.
func (g *generator) summand(s *scope) expr {
	for range 5 {
		if e := g.operand(s); !e.may(inexact) && (e.may(numbers) || g.percent(25)) {
			return e
		}
	}
	return expr{node: text("1"), traits: integers}
}

func (g *generator) filter(s *scope) *node {
	if !g.percent(15) {
		return nothing
	}
	return optional(sql(" FILTER (WHERE %)", g.condition(s)))
}

// aggregate returns an aggregate of the rows of s.
func (g *generator) aggregate(s *scope) expr {
	s = &scope{columns: s.columns, key: s.key, load: s.load}
	if !g.percent(10) {
		return g.unordered(s, g.filter(s), g.percent(18))
	}
	const joined = texts | folds | inexact
	e := g.operand(s)
	if g.percent(25) {
		e = e.firm()
		return expr{node: sql("group_concat(DISTINCT % ORDER BY %)%", e, g.directed(e.node), g.filter(s)), traits: joined}
	}
	order := list(", ", g.totalOrder(s, e)...)
	if g.percent(30) {
		return expr{node: sql("chain(% ORDER BY %)%", e, order, g.filter(s)), traits: joined}
	}
	return expr{node: sql("group_concat(%% ORDER BY %)%", e, g.maybe(50, ", '|'"), order, g.filter(s)), traits: joined}
}

// unordered returns an aggregate that the order of its rows does not affect, with a suffix such as FILTER or OVER.
func (g *generator) unordered(s *scope, suffix *node, distinct bool) expr {
	prefix := nothing
	if distinct {
		prefix = optional(text("DISTINCT "))
	}
	call := func(name string, e expr, t traits) expr {
		return expr{node: sql("%(%%)%", name, prefix, e, suffix), traits: t | e.traits&folds, domain: e.domain}
	}
	switch g.weighted(4, 2, 5, 5, 2) {
	case 4:
		e := g.operand(s)
		if distinct {
			e = e.firm()
		}
		return call("weight", e, integers)
	case 0:
		return expr{node: sql("count(*)%", suffix), traits: integers}
	case 1:
		e := call("count", g.collated(g.operand(s)), integers)
		e.domain = smallInts
		return e
	case 2:
		e := g.collated(g.operand(s))
		return call(pick(g, "min", "max"), e, e.traits).canonical()
	}
	e := g.summand(s)
	if distinct {
		e = e.firm()
	}
	switch g.weighted(4, 1, 2) {
	case 0:
		return call("sum", e, arithmetic(e))
	case 1:
		return call("total", e, reals)
	}
	return call("avg", e, reals|inexact)
}

// group returns the GROUP BY and HAVING clauses over in, and the scope of the groups.
func (g *generator) group(in *input) (*node, *scope) {
	s := in.scope
	groups := &scope{outer: s.outer, load: s.load}
	var keys []*node
	more := g.weighted(2, 7, 2)
	if parent := pick(g, in.sources...); parent.key != nil && !parent.lateral && len(in.sources) > 1 && g.percent(40) {
		// Grouping by a table's key fixes all its columns.
		keys, more = slices.Clone(parent.key), g.weighted(5, 1)
		groups.key, groups.columns = slices.Clone(keys), slices.Clone(parent.columns)
	}
	for range more {
		key := g.collated(g.varying(s))
		keys = append(keys, key.node)
		groups.key = append(groups.key, key.node)
		if slices.ContainsFunc(s.columns, func(c expr) bool { return c.node == key.node }) {
			groups.columns = append(groups.columns, key.canonical())
		} else {
			groups.private = append(groups.private, key.canonical())
		}
	}
	groups.private = append(groups.private, repeat(g, 1, 3, func() expr { return g.aggregate(s) })...)
	having := nothing
	if g.percent(30) {
		having = optional(sql(" HAVING %", g.condition(groups)))
	}
	return sql("%%", clause(" GROUP BY ", ", ", keys...), having), groups
}

// windows returns one or more window functions over s, and the WINDOW clause that they need.
func (g *generator) windows(s *scope) ([]expr, *node) {
	s = &scope{columns: s.columns, private: s.private, key: s.key, load: s.load}
	named := clause(" WINDOW ", ", ")
	windows := []expr{g.window(s, g.percent(55), named)}
	for len(windows) < 4 && g.percent(45) {
		// Two functions could number identical rows in two ways, so a second needs a key.
		windows = append(windows, g.window(s, s.key != nil && g.percent(50), named))
	}
	return windows, named
}

// window returns a window function. One that is positional tells peers apart, and gets a total order.
func (g *generator) window(s *scope, positional bool, named *node) expr {
	term := func() *node { return optional(g.collated(g.varying(s)).node) }
	partition := clause("PARTITION BY ", ", ", repeat(g, 0, g.weighted(0, 5, 1), term)...)
	if partition.String() == "" && g.percent(75) {
		partition = optional(sql("PARTITION BY %", g.varying(s)))
	}
	order, units := g.sortKeys(s, 2), pick(g, "RANGE", "GROUPS")
	if positional {
		var shown []expr
		if s.key == nil { // otherwise the rest of the query can tell identical rows apart, so the window must too
			shown = slices.Concat(s.columns, s.private)
		}
		order, units = g.totalOrder(s, shown...), "ROWS"
	}
	over := func(frame *node) *node {
		terms := []*node{partition, clause("ORDER BY ", ", ", order...), frame}
		if g.percent(25) { // a named window holds the first terms
			name, split := g.name("win"), g.between(1, len(terms))
			named.parts = append(named.parts, optional(sql("% AS (%)", name, list(" ", terms[:split]...))))
			if split == len(terms) {
				return text(" OVER " + name)
			}
			terms = append([]*node{text(name)}, terms[split:]...)
		}
		return sql(" OVER (%)", list(" ", terms...))
	}
	frame := nothing
	if g.percent(60) {
		start, end := pick(g, "UNBOUNDED PRECEDING", "CURRENT ROW"), pick(g, "UNBOUNDED FOLLOWING", "CURRENT ROW")
		if units != "RANGE" || len(order) == 1 {
			start, end = pick(g, start, "1 PRECEDING", "2 PRECEDING"), pick(g, end, "1 FOLLOWING")
		}
		frame = optional(sql("% BETWEEN % AND %%", units, start, end,
			g.maybe(15, " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")))
	}

	switch {
	case g.percent(40):
		return g.unordered(s, sql("%%", g.filter(s), over(frame)), false)
	case !positional && g.percent(80):
		return expr{node: sql("%()%", pick(g, "rank", "dense_rank"), over(nothing)), traits: integers}
	case !positional:
		return expr{node: sql("%()%", pick(g, "percent_rank", "cume_dist"), over(nothing)), traits: reals | inexact}
	case g.percent(50):
		return expr{node: sql("%%", pick(g, "row_number()", "row_number()", "ntile(3)"), over(nothing)), traits: integers}
	}
	e := g.operand(s)
	call := sql(pick(g, "lag(%)", "lead(%)", "lag(%, 2)", "first_value(%)", "last_value(%)", "nth_value(%, 2)"), e)
	return expr{node: sql("%%", call, over(frame)), traits: e.traits, domain: e.domain}
}
