package generate

import "regexp"

// personal returns a query of the kind that each user of an application has a view of: rows
// picked by a parameter, directly or through another table, out of something that reads none.
func (g *generator) personal(r request) *core {
	source, alias := g.common(), g.name("x")
	s, joins := source.open(alias, nil), nothing
	if g.percent(30) {
		other, name := g.other(s)
		on := list(" AND ", g.equal(other, s), optional(g.chosen(other)))
		joins = sql(" % % ON %", pick(g, "JOIN", "JOIN", "LEFT JOIN"), name, on)
		joined := &scope{columns: append(s.columns, other.columns...), load: other.load}
		if s.key != nil {
			joined.key = append(s.key, other.key...)
		}
		s = joined
	}
	terms := repeat(g, g.weighted(1, 6), 2, func() *node {
		term := func() *node { return optional(g.permitted(s, 2)) }
		return optional(sql("(%)", list(" OR ", repeat(g, 1, g.weighted(0, 5, 2, 1), term)...)))
	})
	if g.percent(20) {
		terms = append(terms, optional(g.condition(s).node))
	}
	outputs := repeat(g, r.width, r.width, func() expr {
		if g.percent(25) {
			return g.children(s)
		}
		return g.reference(s)
	})
	return &core{
		scope:   s,
		outputs: outputs,
		rest:    sql(" FROM % %%%", source.source, alias, joins, clause(" WHERE ", " AND ", terms...)),
		plain:   true,
	}
}

var holdsRows = regexp.MustCompile(`GROUP BY|LIMIT|OVER`)

// common returns a table, or a subquery with no parameter that its views are likely to share.
func (g *generator) common() *relation {
	if g.percent(55) {
		return &pick(g, g.tables...).relation
	}
	g.fixed = true
	defer func() { g.fixed = false }()
	for fuel := g.fuel; ; g.fuel = fuel {
		if r := g.derived(nil); holdsRows.MatchString(r.source.String()) {
			r.source = sql("(%)", r.source)
			return r
		}
	}
}

// other opens one more table beside or inside s, and returns what names it in a FROM clause.
func (g *generator) other(s *scope) (*scope, *node) {
	t, alias := pick(g, g.tables...), g.name("x")
	if s.load*t.rows > maxLoad {
		t = g.tables[len(g.tables)-1]
	}
	opened := t.open(alias, nil)
	opened.load *= s.load
	return opened, text(t.name + " " + alias)
}

// equal ties the rows of near to those of far.
func (g *generator) equal(near, far *scope) *node {
	if g.percent(15) {
		return g.link(near, far)
	}
	a := g.reference(near)
	return sql("% = %", a, g.partner(far, a))
}

// chosen compares a column with parameters.
func (g *generator) chosen(s *scope) *node {
	e := g.reference(s)
	one := func() *node {
		domain := e.domain
		if len(domain) == 0 {
			domain = smallInts
		}
		return g.parameter(pick(g, domain...), domain)
	}
	switch g.weighted(7, 2, 1) {
	case 0:
		return sql("% = %", e, one())
	case 1:
		return sql("% IN (%, %)", e, one(), one())
	}
	return sql("% % %", e, g.comparator(), one())
}

// permitted returns a condition on s that a parameter decides, through at most depth other tables.
func (g *generator) permitted(s *scope, depth int) *node {
	if depth == 0 || g.percent(85-25*depth) {
		return g.chosen(s)
	}
	other, name := g.other(s)
	inner := g.permitted(other, depth-1)
	if g.percent(50) {
		return sql("%EXISTS (SELECT 1 FROM % WHERE %)", g.maybe(12, "NOT "), name, list(" AND ", g.equal(other, s), optional(inner)))
	}
	key := g.reference(s)
	return sql("% IN (SELECT % FROM % WHERE %)", key, g.partner(other, key), name, inner)
}

// children returns a correlated count(*).
func (g *generator) children(s *scope) expr {
	other, name := g.other(s)
	terms := []*node{g.equal(other, s)}
	switch g.weighted(6, 1, 2, 1) {
	case 1:
		terms = append(terms, optional(g.equal(other, s)))
	case 2:
		terms = append(terms, optional(g.permitted(other, 1)))
	case 3:
		terms = append(terms, optional(g.comparison(other).node))
	}
	return expr{
		node:     sql("(SELECT count(*) FROM % WHERE %)", name, list(" AND ", terms...)).or(text("NULL")),
		traits:   integers,
		affinity: unknownAffinity,
		domain:   smallInts,
	}
}
