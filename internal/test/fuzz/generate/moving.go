package generate

// moving is the family of comparisons with one value that moves past many rows: a subquery's, or the clock's.
type moving struct {
	*generator
	events *table
}

func (g *generator) newMoving() family {
	f := &moving{generator: g, events: &table{name: "event", relation: relation{rows: pick(g, smallTable, 30, mediumTable)}}}
	g.addTable(f.events, g.timeColumns()...)
	g.setup = append(g.setup, g.fill(f.events), g.maybe(40, "CREATE INDEX event_at ON event (at);"),
		g.maybe(40, "CREATE INDEX event_due ON event (due);"))
	return f
}

// write is for any table, since a subquery may read any.
func (g *moving) write() *node { return g.change(pick(g, g.events, pick(g, g.tables...))) }

// threshold returns an uncorrelated scalar subquery whose value is often near that of like.
func (g *moving) threshold(like expr) expr {
	if g.percent(20) {
		return g.scalar(&scope{load: 1})
	}
	in := g.only(nil, &pick(g, g.tables...).relation)
	if like.role == unixTime || like.role == textTime {
		in = g.only(nil, &g.events.relation)
	}
	e := g.partner(in.scope, like)
	if same, found := g.find(in.scope, like.role); found && like.role != ordinary {
		e = same
	}
	switch choice := g.weighted(4, 3, 2, 3); {
	case choice == 1 && !e.may(inexact|texts|blobs):
		e = expr{node: sql("%(%)", pick(g, "avg", "avg", "sum"), e), traits: numbers | inexact}
	case choice == 2:
		e = expr{node: text("count(*)"), traits: integers}
	case choice == 3: // a setting, or the newest row
		if g.percent(50) {
			in.links = append(in.links, sql("% = %", in.columns[0], g.argument(in.columns[0].domain)))
		}
		return scalarOf(e, sql("SELECT %%% ORDER BY % LIMIT 1", e, in.clause, g.where(in, 0), list(", ", g.totalOrder(in.scope)...)))
	default:
		e = expr{node: sql("%(%)", pick(g, "min", "max"), e), traits: e.traits}.canonical()
	}
	return scalarOf(e, sql("SELECT %%%", e, in.clause, g.where(in, 0)))
}

// crossing returns a comparison whose outcome changes as a threshold moves.
func (g *moving) crossing(s *scope) expr {
	x := g.collated(g.reference(s))
	v, k := g.threshold(x), g.argument(ints(0, 5))
	compare := pick(g, g.inequality(), g.inequality(), g.comparator())
	switch g.weighted(6, 3, 5, 2, 1) {
	case 0:
		return truth(sql("% % %", x, compare, v), x, v)
	case 1:
		return truth(sql("% % %", v, compare, x), x, v)
	case 2:
		sum := pick(g, sql("% - %", v, x), sql("% - %", v, x), sql("% - %", x, v), sql("% + %", x, v), sql("% * 2 - %", x, v),
			sql("% * %", v, x), sql("abs(% - % + 0.0)", x, v))
		return truth(pick(g, sql("% % %", sum, compare, k), sql("% % % % %", x, compare, v, pick(g, "+", "-", "*", "/"), k)), x, v)
	case 3:
		return truth(sql("% %BETWEEN % - % AND %", x, g.maybe(20, "NOT "), v, k, v), x, v)
	}
	other := g.threshold(x)
	return truth(sql("% BETWEEN % AND %", x, v, other), x, v, other)
}

// test returns a comparison with a threshold, or with the clock if s has a time.
func (g *moving) test(s *scope) expr {
	if at, found := g.find(s, unixTime, textTime); found && g.percent(65) {
		e := truth(g.timely(at))
		e.node = e.labelled(clockLabel)
		return e
	}
	return g.crossing(s)
}

func (g *moving) asCondition(s *scope) expr {
	if _, found := g.find(s, unixTime, textTime); !found && g.percent(25) {
		return g.testOver(g.fromFirst(s.visible(), g.asSource(nil)), s)
	}
	a := g.test(s)
	b := g.comparison(s)
	var e expr
	switch g.weighted(3, 5, 2, 2, 1) {
	case 0:
		return a
	case 1:
		e = truth(list(" OR ", sample(g, 2, []*node{a.node, b.node})...), a, b)
	case 2:
		other := g.test(s)
		e = truth(sql("% OR % AND %", a, b, other), a, b, other)
	case 3:
		e = truth(sql("CASE WHEN % THEN % ELSE % END", b, a, pick(g, "0", "1", "NULL")), a, b)
	default:
		e = truth(sql("NOT (% % %)", a, pick(g, "AND", "OR"), b), a, b)
	}
	e.node = e.or(a.node)
	return e
}

func (g *moving) asScalar(s *scope) expr {
	switch g.weighted(3, 4, 2, 2) {
	case 0:
		return g.test(s)
	case 1:
		when, a := g.test(s), g.reference(s)
		b := g.constant(a)
		return choice(sql(pick(g, "CASE WHEN % THEN % ELSE % END", "iif(%, %, %)"), when, a, b), a, b, when)
	case 2:
		if at, found := g.find(s, unixTime, textTime); found {
			return expr{node: g.age(at).labelled(clockLabel), traits: numbers | inexact, domain: ints(-2, 2)}
		}
	}
	x := g.reference(s)
	v := g.threshold(x)
	return derive(sql(pick(g, "(% - %)", "(% - %)", "(100 * % / %)"), x, v), arithmetic(x, v)|inexact, x, v)
}

func (g *moving) asSource(*input) *relation {
	r := g.events.relation
	r.opened = func(in *input, own *scope, _ string) *relation {
		in.links = append(in.links, optional(g.asCondition(own).node))
		return nil
	}
	return &r
}

func (g *moving) asQuery(r request) *relation {
	in := g.fromFirst(r.outer, &pick(g, g.events, g.events, pick(g, g.tables...)).relation)
	switch g.weighted(4, 3, 4) {
	case 0:
		in.links = append(in.links, optional(g.asCondition(in.scope).node))
		return g.finish(g.coreOf(in, r), r)
	case 1:
		return g.finish(g.plainCore(in, r, g.asScalar(in.scope), g.reference(in.scope)), r)
	}
	where := g.where(in, r.correlation)
	grouping, groups := g.group(in)
	c := &core{scope: groups, rest: sql("%%%", in.clause, where, grouping)}
	c.outputs = g.padded(groups, r, repeat(g, 1, 2, func() expr { return g.tallied(in.local()) })...)
	return g.finish(c, r)
}

// tallied returns an aggregate that tests each row of s in its argument or its FILTER.
func (g *moving) tallied(s *scope) expr {
	test, summand := g.test(s), g.summand(s)
	switch g.weighted(4, 2, 2) {
	case 0:
		return g.unordered(s, sql(" FILTER (WHERE %)", test), g.percent(10))
	case 1:
		return expr{node: sql("%(%)", pick(g, "sum", "sum", "max", "count"), test), traits: test.traits}
	}
	sum := sql("sum(CASE WHEN % THEN %% END)", test, summand, g.maybe(60, " ELSE 0"))
	return expr{node: sum, traits: arithmetic(summand, test)}
}
