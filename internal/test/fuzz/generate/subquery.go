package generate

// maxLoad bounds the estimate of how many rows a query visits.
const maxLoad = 15_000

// canNest spends fuel on one more subquery or join, if there is room.
func (g *generator) canNest(s *scope) bool {
	if g.fuel <= 0 || s.load*smallTable > maxLoad {
		return false
	}
	g.fuel--
	return true
}

// quantified returns an EXISTS, an IN or a comparison with a scalar subquery.
func (g *generator) quantified(s *scope) expr {
	not := g.maybe(35, "NOT ")
	switch g.weighted(5, 4, 1, 3) {
	case 0:
		if g.percent(20) {
			return truth(sql("%EXISTS (%)", not, g.query(request{outer: s.visible(), width: 1}).source))
		}
		in := g.from(s.visible())
		return truth(sql("%EXISTS (SELECT %%%)", not, pick(g, "1", "*"), in.clause, g.where(in, 90)))
	case 1:
		a, set := g.collated(g.operand(s)), g.query(request{outer: s.visible(), width: 1, correlation: 35})
		return truth(sql("% %IN (%)", a, not, set.source), a)
	case 2:
		a := g.operand(s)
		b := g.reference(s)
		set := g.query(request{outer: s.visible(), width: 2, correlation: 30})
		return truth(sql("(%, %) %IN (%)", a, b, not, set.source), a, b)
	}
	a, b := g.reference(s), g.scalar(s)
	return truth(sql("% % %", a, g.comparator(), b), a, b)
}

// scalar returns a subquery with at most one row, or whose first row is certain.
func (g *generator) scalar(s *scope) expr {
	var e expr
	if g.percent(12) {
		first := g.query(request{outer: s.visible(), width: 1, correlation: 60, first: true})
		e = first.columns[0].expr
		e.node = first.source
	} else if in := g.lookup(s, 20); in != nil {
		e = g.operand(in.scope)
		e.node = sql("SELECT %%", e, in.clause)
	} else {
		in := g.from(s.visible())
		if g.percent(65) {
			e = g.aggregate(in.scope)
			e.node = sql("SELECT %%%", e, in.clause, g.where(in, 65))
		} else {
			e = g.operand(in.scope)
			limit := " LIMIT 1" + pick(g, "", "", "", " OFFSET 1")
			e.node = sql("SELECT %%%%%",
				e, in.clause, g.where(in, 75), clause(" ORDER BY ", ", ", g.totalOrder(in.scope, e)...), limit)
		}
	}
	return scalarOf(e, e.node)
}

// lookup returns, p times in a hundred, a FROM and a WHERE that find at most one row, by its key.
func (g *generator) lookup(s *scope, p int) *input {
	t := pick(g, g.tables...)
	if len(t.primary) != 1 || !g.percent(p) {
		return nil
	}
	alias, outer := g.name("x"), s.visible()
	in := &input{scope: t.open(alias, nil)}
	in.outer, in.load = outer, s.load
	in.clause = sql(" FROM % % WHERE %.id = %", t.name, alias, alias, g.partner(outer, t.stored[0].expr))
	return in
}

// sortKeys returns up to n terms, which shrinking may drop.
func (g *generator) sortKeys(s *scope, n int) []*node {
	return repeat(g, 0, n, func() *node {
		return optional(g.directed(g.collated(g.varying(s)).node))
	})
}

// varying returns an operand that is not a bare constant, which in an ORDER BY or a GROUP BY would name a column.
func (g *generator) varying(s *scope) expr {
	if len(s.columns)+len(s.private) == 0 {
		return expr{node: text("NULL")}
	}
	// SQLite does not resolve outer columns in these clauses.
	local := *s
	local.outer = nil
	return g.operand(&local)
}

func (g *generator) directed(term *node) *node {
	directed := sql("%%%", term, g.maybe(40, " DESC", " DESC", " ASC"), g.maybe(12, " NULLS FIRST", " NULLS LAST"))
	directed.owner = term
	return directed
}

// totalOrder returns terms under which rows tie only if they agree in all that is shown of them.
func (g *generator) totalOrder(s *scope, shown ...expr) []*node {
	last := s.key
	if last == nil || len(shown) > 0 && g.percent(15) {
		last = nil
		for _, e := range shown {
			last = append(last, e.exactOrder()...)
		}
	}
	terms := g.sortKeys(s, 2)
	for _, term := range last {
		terms = append(terms, g.directed(term))
	}
	return terms
}
