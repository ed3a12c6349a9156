package generate

import (
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// scope is what an expression can refer to.
type scope struct {
	outer   *scope
	columns []expr
	// private is not for subqueries, where an aggregate or a bare name would mean something else.
	private []expr
	// key orders the rows totally. It is nil if none is known.
	key []*node
	// lateral means that key tells apart only the rows that come of one row of the sources before it.
	lateral bool
	// load estimates how often an expression is evaluated.
	load int
}

// local returns s without its enclosing scopes. An aggregate of outer columns alone would belong to the outer query.
func (s *scope) local() *scope { return &scope{columns: s.columns, load: s.load} }

// visible returns s as its subqueries see it.
func (s *scope) visible() *scope { return &scope{outer: s.outer, columns: s.columns, load: s.load} }

func (g *generator) reference(s *scope) expr {
	for s.outer != nil && (len(s.columns)+len(s.private) == 0 || g.percent(12)) {
		s = s.outer
	}
	if all := slices.DeleteFunc(slices.Concat(s.columns, s.private), expr.isDocument); len(all) > 0 {
		return pick(g, all...)
	}
	return g.constant(expr{})
}

// partner returns a reference that e often equals.
func (g *generator) partner(s *scope, e expr) expr {
	other := g.reference(s)
	for tries := 0; tries < 4 && (other.node == e.node || other.may(numbers) != e.may(numbers)); tries++ {
		other = g.reference(s)
	}
	return other
}

// constant returns a literal or a parameter, mostly from the domain of like.
func (g *generator) constant(like expr) expr {
	domain := like.domain
	if len(domain) == 0 {
		domain = smallInts
	}
	if g.percent(8) {
		domain = append(slices.Clip(anything), value.Value{})
	}
	v := pick(g, domain...)
	return expr{node: g.literal(v, domain), traits: traitsOf(v), domain: domain}
}

// literal returns v, or sometimes a parameter.
func (g *generator) literal(v value.Value, domain []value.Value) *node {
	if g.fixed || !g.percent(15) {
		return text(v.String())
	}
	return g.parameter(v, domain)
}

// argument returns a value of domain, which is more often a parameter than a literal.
func (g *generator) argument(domain []value.Value) *node {
	v := pick(g, domain...)
	if g.percent(35) {
		return text(v.String())
	}
	return g.parameter(v, domain)
}

// parameter returns one that is v for the first subscriber. For the others it has
// any value of domain with the same traits, so that their answers are unique too.
func (g *generator) parameter(v value.Value, domain []value.Value) *node {
	if g.fixed {
		return text(v.String())
	}
	kin := slices.DeleteFunc(slices.Clone(domain), func(other value.Value) bool { return traitsOf(other) != traitsOf(v) })
	g.params = append(g.params, append([]value.Value{v}, kin...))
	return text("@" + strconv.Itoa(len(g.params)-1)).or(text(v.String()))
}

// operand is most often a plain column, as in real queries.
func (g *generator) operand(s *scope) expr {
	if g.wantsShape(7, s.load) {
		return g.shapedExpr(func(f family) expr { return f.asScalar(s) })
	}
	if g.percent(72 + 8*min(g.depth, 3)) {
		return g.reference(s)
	}
	return g.compute(s)
}

// derive returns an expression that can be simplified to any of its operands that has no other traits.
func derive(n *node, t traits, operands ...expr) expr {
	e := expr{traits: t}
	for _, operand := range operands {
		e.traits |= operand.traits & carried
	}
	var simpler []*node
	for _, operand := range operands {
		if operand.traits&^e.traits == 0 && operand.affinity == "" {
			simpler = append(simpler, operand.node)
		}
	}
	e.node = n.or(append(simpler, text("NULL"))...)
	return e
}

// choice is for an expression that returns one of its operands.
func choice(n *node, a, b expr, conditions ...expr) expr {
	e := derive(n, a.traits|b.traits, a, b)
	for _, c := range conditions {
		e.traits |= c.traits & folds
	}
	e.domain = a.domain
	return e
}

func (g *generator) compute(s *scope) expr {
	if g.percent(35) && g.canNest(s) {
		return g.scalar(s)
	}
	g.depth++
	defer func() { g.depth-- }()
	a := g.operand(s)
	b := g.constant(a)
	if g.percent(50) {
		b = g.partner(s, a)
	}
	switch g.weighted(5, 3, 4, 4, 2, 2, 3, 2, 1) {
	case 0:
		return derive(sql("(% % %)", a, pick(g, "+", "+", "-"), b), arithmetic(a, b), a, b)
	case 1:
		operator := pick(g, "% 2", "% 3", "* 2", "/ 2")
		t := arithmetic(a)
		if operator == "/ 2" && t&reals != 0 {
			t |= inexact
		}
		return derive(sql("(% %)", a, operator), t, a)
	case 2:
		return choice(sql("%(%, %)", pick(g, "coalesce", "coalesce", "ifnull", "nullif", "min", "max"), a, b), a, b)
	case 3:
		when := g.condition(s)
		if g.percent(25) {
			return choice(sql("CASE WHEN % THEN % END", when, a), a, a, when)
		}
		return choice(sql("CASE WHEN % THEN % ELSE % END", when, a, b), a, b, when)
	case 4:
		return g.condition(s)
	case 5:
		to := pick(g, "INTEGER", "TEXT", "REAL", "NUMERIC")
		t := map[string]traits{"INTEGER": integers, "TEXT": texts, "REAL": reals, "NUMERIC": numbers}[to]
		return expr{node: sql("CAST(% AS %)", a, to), traits: t | a.traits&carried, affinity: unknownAffinity, domain: a.domain}
	case 6:
		return g.call(a)
	case 7:
		return derive(sql("(% || %)", a, b), texts|inexact, a, b)
	}
	return expr{node: sql("(+%)", a), traits: a.traits, domain: a.domain}
}

func (g *generator) call(a expr) expr {
	switch g.weighted(3, 2, 1, 1, 1, 1, 1) {
	case 0:
		e := derive(sql("%(%)", pick(g, "lower", "upper", "trim"), a), texts, a)
		e.domain = a.domain
		return e
	case 1:
		return derive(sql("%(%)", pick(g, "length", "length", "unicode"), a), integers, a)
	case 2:
		return derive(sql("%(%)", pick(g, "typeof", "hex", "quote", "mirror", "mirror"), a), texts|inexact, a)
	case 3:
		return derive(sql("printf(%, %)", pick(g, "'%d'", "'<%s>'", "'%.1f'"), a), texts|inexact, a)
	case 4:
		return derive(sql("substr(%, 1, 1)", a), texts|a.traits&blobs, a)
	}
	if a.may(inexact) { // abs fails on the least integer
		return a
	}
	return derive(sql("abs(%)", a), arithmetic(a), a)
}
