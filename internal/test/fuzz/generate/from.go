package generate

import (
	"slices"
	"strings"
)

// input is a FROM clause and the scope that it opens.
type input struct {
	*scope
	clause *node
	// sources holds the scope of each relation in it.
	sources []*scope
	// links are the join conditions that belong in the WHERE.
	links []*node
	// star is the columns of SELECT *, or nil if that may not be used.
	star []column
}

// relation picks something to select from, within the load that is left.
func (g *generator) relation(outer *scope, load int) *relation {
	var r *relation
	switch {
	case g.percent(22) && g.canNest(&scope{load: load}):
		r = g.derived(outer)
		r.source = sql("(%)", r.source)
	case g.percent(2):
		r = g.values()
	case len(g.unused) > 0 && g.percent(70):
		r, g.unused = g.unused[0], g.unused[1:]
	case len(g.named) > 0 && g.percent(20):
		r = pick(g, g.named...)
	case g.tables[0].rows == bigTable && g.percent(40):
		r = &g.tables[0].relation
	default:
		r = &pick(g, g.tables...).relation
	}
	if load*r.rows > maxLoad {
		return &g.tables[len(g.tables)-1].relation
	}
	return r
}

func (g *generator) values() *relation {
	rows := repeat(g, 1, 3, func() *node { return optional(sql("(%, %)", g.number(0, 4), pick(g, words...).String())) })
	return &relation{source: sql("(VALUES %)", list(", ", rows...)), rows: len(rows), columns: []column{
		{name: "column1", expr: expr{traits: integers, domain: smallInts}},
		{name: "column2", expr: expr{traits: texts, domain: words}},
	}}
}

// derived returns a query for a FROM clause, a CTE or a view.
func (g *generator) derived(outer *scope) *relation {
	return g.query(request{outer: outer, width: g.between(1, 3), correlation: 40, veils: true})
}

// open returns the scope of r under an alias. Its key goes when owner does.
func (r *relation) open(alias string, owner *node) *scope {
	s := &scope{load: r.rows, lateral: r.lateral}
	for _, c := range r.columns {
		e := c.expr
		e.node = text(alias + "." + c.name)
		if c.shielded {
			e.node, e.affinity = sql("(+%)", e), ""
		}
		if c.veiled {
			e = e.canonical()
		}
		s.columns = append(s.columns, e)
	}
	for _, name := range r.key {
		s.key = append(s.key, text(alias+"."+name).of(owner))
	}
	return s
}

func newInput(outer *scope) *input {
	in := &input{scope: &scope{outer: outer, load: 1}}
	if outer != nil {
		in.load = outer.load
	}
	return in
}

// nextSource picks what to add to in.
func (g *generator) nextSource(in *input) *relation {
	if g.wantsShape(25, in.load) {
		return g.shapedRelation(func(f family) *relation { return f.asSource(in) })
	}
	return g.relation(in.outer, in.load)
}

func (g *generator) from(outer *scope) *input { return g.fromFirst(outer, nil) }

// fromFirst returns a FROM clause that starts with r, unless that is nil.
func (g *generator) fromFirst(outer *scope, r *relation) *input {
	in := newInput(outer)
	var sources, operators, constraints []*node
	keyed, plain := true, true
	for r != nil || len(sources) == 0 || len(sources) < 4 && g.percent(52-10*len(sources)) && g.canNest(in.scope) {
		if r == nil {
			r = g.nextSource(in)
		}
		alias := g.name("x")
		source := optional(sql("% %", r.source, alias))
		next := r.open(alias, source)
		operator, constraint := nothing, nothing
		if len(sources) > 0 {
			operator, constraint = g.join(in, r, next)
		}
		sources = append(sources, source)
		operators = append(operators, operator)
		constraints = append(constraints, constraint)
		in.columns = append(in.columns, next.columns...)
		in.key = append(in.key, next.key...)
		in.star = append(in.star, r.columns...)
		in.sources, in.load = append(in.sources, next), in.load*r.rows
		keyed, plain = keyed && r.key != nil, plain && !slices.ContainsFunc(r.columns, func(c column) bool { return c.veiled })
		opened := r.opened
		if r = nil; opened != nil {
			r = opened(in, next, alias)
		}
	}
	if !keyed {
		in.key = nil
	}
	if !plain {
		in.star = nil
	}
	in.clause = &node{parts: slices.Concat(sources, operators, constraints), join: func(texts []string) string {
		joined, n := "", len(sources)
		for i, source := range texts[:n] {
			if source != "" && joined == "" {
				joined = source
			} else if source != "" {
				joined += texts[n+i] + source + texts[2*n+i]
			}
		}
		return " FROM " + joined
	}}
	return in
}

// join returns the words before and after r, which is joined to what in holds so far.
func (g *generator) join(in *input, r *relation, next *scope) (operator, constraint *node) {
	if r.attach != nil {
		return r.attach(in, next)
	}
	kind := []string{" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "}[g.weighted(8, 8, 2, 3)]
	operator = text(kind).or(text(" JOIN "), text(" LEFT JOIN "))
	left := &scope{outer: in.outer, columns: in.columns, load: in.load * r.rows}
	next.load = left.load

	switch shared := sharedNames(in.star, r.columns); g.weighted(30, 3, 1, 3, 1) {
	case 1:
		in.links = append(in.links, optional(g.link(next, left)))
		return text(pick(g, ", ", " CROSS JOIN ")), nothing
	case 2:
		return text(", "), nothing
	case 3:
		if len(shared) > 0 {
			return operator, sql(" USING (%)", strings.Join(sample(g, g.weighted(0, 4, 1), shared), ", "))
		}
	case 4:
		if len(shared) > 0 {
			return sql(" NATURAL%", operator), nothing
		}
	}
	both := &scope{outer: in.outer, columns: slices.Concat(in.columns, next.columns), load: left.load}
	terms := []*node{optional(g.link(next, left))}
	if g.percent(12) {
		terms = append(terms, optional(g.link(next, left)))
	}
	if g.percent(25) {
		terms = append(terms, optional(g.condition(both).node))
	}
	return operator, clause(" ON ", []string{" AND ", " OR "}[g.weighted(12, 1)], terms...)
}

// sharedNames returns the names that both sides have.
func sharedNames(left, right []column) (names []string) {
	for _, c := range right {
		if !c.veiled && slices.ContainsFunc(left, func(other column) bool { return other.name == c.name }) {
			names = append(names, c.name)
		}
	}
	return names
}

// where returns the WHERE clause of in, which reads the enclosing query the given times in a hundred.
func (g *generator) where(in *input, correlation int) *node {
	terms := in.links
	if in.outer != nil && g.percent(correlation) {
		for range g.weighted(0, 7, 1) {
			terms = append(terms, optional(g.link(in.scope, in.outer)))
		}
	}
	for range g.weighted(10+4*len(terms), 9, 2) {
		terms = append(terms, optional(g.condition(in.scope).node))
	}
	return clause(" WHERE ", " AND ", terms...)
}
