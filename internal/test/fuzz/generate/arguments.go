package generate

import (
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// The conditions and orders of the tracker's queries that parameters decide.

var (
	null = []value.Value{{}}
	// oddBounds are of other types than the columns that they bound.
	oddBounds = slices.Concat(null, null, valuesOf(value.NewText, "2", "2.5", "a", ""),
		valuesOf(value.NewReal, -0.5, 2, 2.5, 1e19), valuesOf(value.NewBlob, "", "1"))
	modes = slices.Concat(valuesOf(value.NewText, "a", "a", "b", "b", "c", "A"), null)
)

// free returns a parameter that has any of values for each subscriber, whatever their traits. So it must not be shown.
func (g *tracker) free(values []value.Value) *node {
	v := pick(g, values...)
	if g.fixed {
		return text(v.String())
	}
	g.params = append(g.params, append([]value.Value{v}, values...))
	return text("@" + strconv.Itoa(len(g.params)-1)).or(text(v.String()))
}

// likely returns a few values that e often has.
func (g *tracker) likely(e expr) []value.Value {
	if len(e.domain) == 0 {
		return smallInts
	}
	return sample(g, 6, e.domain)
}

func (g *tracker) flag() *node {
	return g.free(slices.Concat(ints(0, 1), ints(0, 1), pick(g, nil, null, valuesOf(value.NewText, "", "1"))))
}

// bound returns a parameter to compare e with.
func (g *tracker) bound(e expr) *node {
	if g.percent(30) {
		return g.free(slices.Concat(g.likely(e), sample(g, 4, oddBounds)))
	}
	return g.free(g.likely(e))
}

// interval returns a range of e, with one end or two.
func (g *tracker) interval(e expr) *node {
	switch g.weighted(3, 2, 4) {
	case 0:
		return sql("% %BETWEEN % AND %", e, g.maybe(8, "NOT "), g.bound(e), g.bound(e))
	case 1:
		return sql("% % % AND % % %", e, pick(g, ">", ">="), g.bound(e), e, pick(g, "<", "<="), g.bound(e))
	}
	if g.percent(20) {
		return sql("% % %", g.bound(e), g.inequality(), e)
	}
	return sql("% % %", e, g.inequality(), g.bound(e))
}

// bounded returns a range of a column of s, perhaps with a second range or an equality.
func (g *tracker) bounded(s *scope) expr {
	return g.boundedOn(g.collated(g.reference(s)), g.reference(s))
}

func (g *tracker) boundedOn(a, b expr) expr {
	first := g.interval(a)
	switch g.weighted(8, 3, 5, 1) {
	case 1:
		return truth(sql("% AND %", first, g.interval(b)).or(first), a, b)
	case 2:
		return truth(sql("% = % AND %", b, g.bound(b), first).or(first), a, b)
	case 3:
		return truth(sql("% OR %", first, g.interval(pick(g, a, b))).or(first), a, b)
	}
	return truth(first, a)
}

// after returns the condition of a keyset page of a, and the order that goes with it.
func (g *tracker) after(a aliased) (*node, []sortKey) {
	name := g.orderColumn(a)
	x, id := a.column(name), a.column("id")
	descending, beyond := g.percent(60), ">"
	if descending != g.percent(10) { // at times, the rows before
		beyond = "<"
	}
	order := []sortKey{{expr: x, descending: descending}, {expr: id, descending: descending}}
	last, lastID := g.bound(x), g.bound(id)
	switch g.weighted(4, 3, 1, 4, 1) {
	case 0:
		return sql("(%, %) %% (%, %)", x, id, beyond, g.maybe(20, "="), last, lastID), order
	case 1:
		return sql("(% % % OR (% = % AND % % %))", x, beyond, last, x, last, id, beyond, lastID), order
	case 2:
		return sql("% %= % AND (% % % OR % % %)", x, beyond, last, x, beyond, last, id, beyond, lastID), order
	case 3:
		row := g.use(a.table)
		return sql("(%, %) %% (SELECT %, % FROM % WHERE % = %)",
			x, id, beyond, g.maybe(15, "="), row.column(name), row.column("id"), row.source, row.column("id"), lastID), order
	}
	// The first page has no key.
	last = g.free(slices.Concat(g.likely(x), null, null, null))
	return sql("(% IS NULL OR (%, %) % (%, %))", last, x, id, beyond, last, lastID), order
}

// switched returns a condition on s, of which parameters choose a part.
func (g *tracker) switched(s *scope) expr {
	e, other := g.reference(s), g.reference(s)
	orElse := func(absent ...value.Value) *node {
		return g.free(slices.Concat(sample(g, 3, g.likely(e)), absent, absent))
	}
	test := func() *node { return pick(g, g.chosen(s), g.comparison(s).node, g.bounded(s).node) }
	var n *node
	switch g.weighted(6, 3, 3, 2, 3, 3, 2, 2) {
	case 0:
		p := orElse(null...)
		n = list(" OR ", sample(g, 2, []*node{sql("% IS NULL", p), sql("% % %", e, pick(g, "=", "=", g.comparator()), p)})...)
	case 1:
		p := orElse(value.NewText(""), pick(g, value.NewText(""), value.Value{}))
		n = sql("% = '' OR % % %", p, e, pick(g, "=", "=", ">=", "LIKE"), p)
	case 2:
		n = sql("% % %(%, %)", e, pick(g, "=", "=", "=", "IS", ">="), pick(g, "coalesce", "ifnull"), orElse(null...), e)
	case 3:
		p := orElse(null...)
		n = sql("CASE WHEN % IS NULL THEN 1 ELSE % % % END", p, e, g.comparator(), p)
	case 4:
		n = sql("CASE % WHEN 'a' THEN % WHEN 'b' THEN %% END", g.free(modes), test(), test(), g.maybe(75, " ELSE 1", " ELSE 1", " ELSE 0"))
	case 5:
		n = sql("iif(%, %, %)", g.flag(), test(), pick(g, test(), text("1")))
	case 6:
		n = sql(pick(g, "% OR %", "NOT % OR %", "% AND %", "NOT (% AND %)"), g.flag(), test())
	default: // the chosen column has neither its affinity nor its collation here
		n = sql(pick(g, "iif(%, %, %) % %", "CASE WHEN % THEN % ELSE % END % %"), g.flag(), e, other, g.comparator(), g.bound(e))
	}
	return truth(n, expr{traits: folds})
}

// switchedOrder returns terms of an ORDER BY on s, among which a parameter chooses.
func (g *tracker) switchedOrder(s *scope, usual expr) []*node {
	mode, a, b := g.free(modes), usual, g.collated(g.reference(s))
	var chosen []*node
	switch g.weighted(4, 4, 2) {
	case 0:
		otherwise := nothing
		if g.percent(60) {
			otherwise = optional(sql(" ELSE %", g.reference(s)))
		}
		chosen = append(chosen, sql("CASE % WHEN 'a' THEN % WHEN 'b' THEN %% END", mode, a, b, otherwise))
	case 1:
		for i, e := range []expr{a, pick(g, a, b), b}[:g.between(2, 3)] {
			chosen = append(chosen, sql("CASE WHEN % = '%' THEN % END", mode, "abc"[i:i+1], e))
		}
	default:
		chosen = append(chosen, sql("iif(%, %, %)", g.flag(), a, pick(g, b.node, sql("-%", a))))
	}
	for i, term := range chosen {
		chosen[i] = optional(g.directed(term))
	}
	return chosen
}
