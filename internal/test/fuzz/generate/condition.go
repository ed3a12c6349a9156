package generate

func truth(n *node, operands ...expr) expr {
	e := expr{node: sql("(%)", n), traits: integers, domain: ints(0, 1)}
	for _, operand := range operands {
		e.traits |= operand.traits & folds
	}
	return e
}

func (g *generator) condition(s *scope) expr {
	if g.wantsShape(35, s.load) {
		return g.shapedExpr(func(f family) expr { return f.asCondition(s) })
	}
	if g.percent(40) && g.canNest(s) {
		return g.quantified(s)
	}
	g.depth++
	defer func() { g.depth-- }()
	switch g.weighted(10*g.depth, 3+min(g.fuel, 3), 1) {
	case 0:
		return g.comparison(s)
	case 2:
		a := g.condition(s)
		e := truth(sql("NOT %", a), a)
		e.node = e.or(a.node)
		return e
	}
	a, b := g.condition(s), g.condition(s)
	e := truth(sql("% % %", a, pick(g, "AND", "AND", "OR", "OR", "OR"), b), a, b)
	e.node = e.or(a.node, b.node)
	return e
}

func (g *generator) comparator() string {
	return pick(g, "=", "=", "<>", "<", "<=", ">", ">", ">=", "IS", "IS NOT")
}

func (g *generator) inequality() string { return pick(g, ">", ">", ">=", "<", "<=") }

// collated sometimes gives e a collation of its own.
func (g *generator) collated(e expr) expr {
	if e.may(texts) && g.percent(10) {
		e.node = sql("(% COLLATE %)", e, pick(g, "NOCASE", "NOCASE", "backward", "RTRIM", "BINARY")).or(e.node)
		e.traits |= folds
	}
	return e
}

func (g *generator) comparison(s *scope) expr {
	a := g.collated(g.operand(s))
	switch g.weighted(10, 4, 2, 2, 2, 1, 2, 1) {
	case 0:
		return truth(sql("% % %", a, g.comparator(), g.constant(a)), a)
	case 1:
		b := g.partner(s, a)
		return truth(sql("% % %", a, g.comparator(), b), a, b)
	case 2:
		return truth(sql("% %", a, pick(g, "IS NULL", "IS NOT NULL", "IS NOT NULL")), a)
	case 3:
		items := repeat(g, 1, 4, func() *node { return optional(g.constant(a).node) })
		return truth(sql("% %IN (%)", a, g.maybe(30, "NOT "), list(", ", items...)), a)
	case 4:
		return truth(sql("% %BETWEEN % AND %", a, g.maybe(25, "NOT "), g.constant(a), g.constant(a)), a)
	case 5:
		return truth(sql("% %", a, pick(g, "LIKE 'a%'", "LIKE '_'", "NOT LIKE '%b'", "GLOB '[a1]*'", "LIKE '1%'", "REGEXP '^[a1]'")), a)
	case 6:
		b, beyond := g.reference(s), pick(g, "<", ">")
		x, y := g.constant(a), g.constant(b)
		if g.percent(35) {
			return truth(sql("% % % OR (% = % AND % % %)", a, beyond, x, a, x, b, beyond, y), a, b)
		}
		return truth(sql("(%, %) % (%, %)", a, b, pick(g, beyond, beyond, beyond+"=", "=", "<>"), x, y), a, b)
	}
	return truth(sql("% IS %", a, pick(g, "TRUE", "NOT TRUE", "NOT FALSE")), a)
}

// link returns a condition between the rows of two scopes: a join key, or a correlation.
func (g *generator) link(near, far *scope) *node {
	a := g.reference(near.local())
	if g.percent(12) {
		a = g.compute(near.local())
	}
	b := g.partner(far, a)
	if g.percent(8) {
		b = g.compute(far)
	}
	a = g.collated(a)
	if g.percent(50) {
		a, b = b, a
	}
	operator := "="
	if g.percent(16) {
		operator = pick(g, "<", "<=", ">", "<>", "IS", "IS")
	}
	return sql("% % %", a, operator, b)
}
