package generate

import (
	"slices"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

// request describes the query that a caller wants generated.
type request struct {
	outer *scope
	width int
	// correlation is how many times in a hundred it reads outer.
	correlation int
	// veils allows veiled columns, and has shrinking drop columns.
	veils bool
	// first asks for one certain row.
	first bool
	// sparse asks for the few rows of a large table that have a match in another.
	sparse bool
	// personal asks for the rows of one user among many.
	personal bool
	// watch is set for the outermost query.
	watch *watch
}

// core is a SELECT under construction, whose select list has not been turned into SQL yet.
type core struct {
	*scope
	outputs  []expr
	distinct bool
	rest     *node // from FROM to WINDOW
	// plain means that it has one row for each row of its input.
	plain bool
	star  bool // SELECT * is allowed
	// order, if set, is the total order that it must have, and limit its LIMIT clause.
	order []*node
	limit *node
}

// watch returns a query, which may have up to the given number of shapes from families.
func (g *generator) watch(shapes int) *watch {
	if g.shapes = shapes; g.percent(1) {
		return &watch{query: optional(g.failing()), subscribers: []*subscriber{newSubscriber(nil)}}
	}
	g.params, g.fuel = nil, g.weighted(1, 4, 6, 5, 3, 2, 1)
	views := len(g.named)
	g.ctes = list(", ")
	for range g.weighted(16, 3, 1) {
		name, cte := g.name("cte"), g.derived(nil)
		g.declare(name, text(name), cte)
		g.unused = append(g.unused, cte)
	}
	w := &watch{sigil: pick(g, "?", "?1", ":p")}
	query := g.query(request{
		width:    g.between(1, 4),
		watch:    w,
		sparse:   g.tables[0].rows > smallTable && g.percent(20),
		personal: g.percent(30),
	})
	with := "WITH "
	if g.families["recursion"] != nil && g.percent(85) { // SQLite does not need the word
		with += "RECURSIVE "
	}
	w.query, w.subscribers = optional(sql("%%", clause(with, "", g.ctes), query.source)), g.subscribers(w)
	w.shapes = query.source.labels()
	if slices.Contains(w.query.labels(), clockLabel) {
		w.refresh = pick(g, time.Second, time.Minute, time.Hour, time.Hour, gridStep, 24*time.Hour)
	}
	g.named, g.unused = g.named[:views], nil
	return w
}

// declare makes a query a CTE of the outermost one, and changes its source to its name.
func (g *generator) declare(name string, heading *node, cte *relation) {
	definition := sql("% AS %(%) ", heading, g.maybe(25, "MATERIALIZED ", "NOT MATERIALIZED "), cte.source)
	g.ctes.parts = append(g.ctes.parts, optional(definition))
	cte.source = standingFor(name, cte.source)
	g.named = append(g.named, cte)
}

func (g *generator) query(r request) *relation {
	if g.wantsShape(35, newInput(r.outer).load) {
		return g.shapedRelation(func(f family) *relation { return f.asQuery(r) })
	}
	if g.percent(16) && g.canNest(&scope{}) {
		return g.compound(r)
	}
	return g.finish(g.core(r), r)
}

// finish gives c its select list and its ending.
func (g *generator) finish(c *core, r request) *relation {
	veiled := c.distinct && r.veils && g.percent(60)
	if c.distinct && !veiled {
		for i, e := range c.outputs {
			c.outputs[i] = e.firm()
		}
	}
	nests := r.watch != nil && !c.distinct && c.key != nil && g.percent(25)
	if nests {
		c.outputs = append(c.outputs, repeat(g, 1, 2, func() expr { return g.nested(c.scope, 3) })...)
	}
	columns := g.columns(c.outputs, r)
	for i := range columns {
		columns[i].veiled = veiled && columns[i].loose()
	}
	items := definitions(columns)
	if r.watch != nil && c.star && c.key != nil && !c.distinct && g.percent(12) {
		items = append(items, optional(text("*")))
	}
	var ending *node
	switch {
	case c.limit != nil && !r.first:
		ending = sql("%%", clause(" ORDER BY ", ", ", c.order...), c.limit)
		if r.watch != nil {
			r.watch.order = ending
		}
	case c.order != nil:
		ending = g.ordered(r, c.order, g.percent(75))
	default:
		ending = g.ending(r, func() []*node { return g.order(c, columns, nests || len(items) > len(columns)) })
	}
	return &relation{source: sql("%%", c.text(items), ending), columns: columns, rows: c.rows(r)}
}

func (c *core) rows(r request) int {
	if r.outer != nil {
		return max(1, c.load/r.outer.load)
	}
	return c.load
}

func (c *core) text(items []*node) *node {
	verb := "SELECT "
	if c.distinct {
		verb = "SELECT DISTINCT "
	}
	return sql("%%%", verb, list(", ", items...), c.rest)
}

// sparse returns a query for which reading the matches first is cheaper than probing for each row.
func (g *generator) sparse(r request) *core {
	t, alias := g.tables[0], g.name("x")
	s := t.open(alias, nil)
	branches := repeat(g, 1, 2, func() *node {
		in := g.from(s)
		parent, child := pick(g, s.columns[0], g.reference(s)), g.reference(in.local())
		if g.percent(40) {
			return optional(sql("% IN (SELECT %%%)", parent, child, in.clause, g.where(in, 0)))
		}
		in.links = append(in.links, sql("% = %", child, parent))
		return optional(sql("EXISTS (SELECT 1%%)", in.clause, g.where(in, 0)))
	})
	if g.percent(30) {
		branches = append(branches, optional(sql("% = %", s.columns[0], g.constant(s.columns[0]))))
	}
	outputs := repeat(g, r.width, r.width, func() expr { return g.reference(s) })
	return &core{
		scope:   s,
		outputs: outputs,
		rest:    sql(" FROM % %%", t.name, alias, clause(" WHERE ", " OR ", branches...)),
		plain:   true,
		star:    true,
	}
}

func (g *generator) core(r request) *core {
	if r.sparse {
		return g.sparse(r)
	} else if r.personal {
		return g.personal(r)
	}
	return g.coreOf(g.from(r.outer), r)
}

func (g *generator) coreOf(in *input, r request) *core {
	c := &core{
		scope:    in.scope,
		rest:     sql("%%", in.clause, g.where(in, r.correlation)),
		distinct: g.percent(12),
		plain:    true,
		star:     in.star != nil,
	}
	if g.percent(25) {
		var grouping *node
		grouping, c.scope = g.group(in)
		c.rest = sql("%%", c.rest, grouping)
		c.plain, c.star = false, false
		// Without a GROUP BY, only an aggregate in its list makes it an aggregate query.
		c.outputs = append(c.outputs, c.private[len(c.private)-1])
	}
	if g.percent(9) && (c.plain || c.key != nil) {
		windows, named := g.windows(c.scope)
		c.outputs = append(windows, c.outputs...)
		c.rest = sql("%%", c.rest, named)
		c.plain = false
	}
	for len(c.outputs) < r.width {
		e := g.operand(c.scope)
		if !slices.ContainsFunc(c.outputs, func(other expr) bool { return other.node == e.node }) || g.percent(20) {
			c.outputs = append(c.outputs, e)
		}
	}
	c.outputs = c.outputs[:r.width]
	if c.key != nil || len(c.private) == 0 {
		c.outputs = sample(g, r.width, c.outputs)
	}
	return c
}

// failing returns a query that fails on some data. With a WHERE, a join or a
// LIMIT, the plan would decide which rows are evaluated.
func (g *generator) failing() *node {
	g.fallible = true
	t := pick(g, g.tables...)
	c := pick(g, t.stored...)
	fault := sql(pick(g, "abs(-9223372036854775807 - (%))", "json(iif(%, '{', '1'))"),
		sql("% IS % AND id < 4", c.name, pick(g, c.domain...).String()))
	return sql(pick(g, "SELECT id, % FROM %", "SELECT count(%) FROM %", "SELECT id, max(length(%)) FROM % GROUP BY id"), fault, t.name)
}

// columns names the outputs. Shrinking may drop those that no position refers to.
func (g *generator) columns(outputs []expr, r request) []column {
	columns := make([]column, len(outputs))
	for i, e := range outputs {
		columns[i] = column{expr: e, name: g.name("k")}
		columns[i].node = sql("% AS %", e, columns[i].name)
		if r.veils || r.watch != nil {
			columns[i].node = optional(columns[i].node)
		}
	}
	return columns
}

func definitions(columns []column) (items []*node) {
	for _, c := range columns {
		items = append(items, c.node)
	}
	return items
}

// ending returns the ORDER BY and the LIMIT, if the query gets any.
func (g *generator) ending(r request, order func() []*node) *node {
	limited := g.percent(25) || r.watch != nil && g.percent(25)
	if !r.first && !limited && (r.watch == nil || g.percent(45)) {
		return nothing
	}
	return g.ordered(r, order(), limited)
}

func (g *generator) ordered(r request, order []*node, limited bool) *node {
	by := clause(" ORDER BY ", ", ", order...)
	if r.first {
		return sql("% LIMIT 1", by)
	}
	if limited {
		by = sql("%%", by, optional(g.limit()))
	}
	by = optional(by)
	if r.watch != nil {
		r.watch.order = by
	}
	return by
}

func (g *generator) limit() *node {
	count, offset := pick[int64](g, 1, 1, 2, 2, 3, 3, 4, 5, 8, 12, pick[int64](g, 0, -1, 30)), nothing
	if g.percent(25) {
		offset = optional(sql(" OFFSET %", g.literal(value.NewInt(int64(g.between(0, 4))), smallInts)))
	}
	return sql(" LIMIT %%", g.literal(value.NewInt(count), ints(-1, 8)), offset)
}

// order returns a total order of the rows of c.
func (g *generator) order(c *core, columns []column, needsKey bool) (terms []*node) {
	if g.percent(25) {
		if i := g.IntN(len(columns)); !c.distinct || !columns[i].veiled {
			terms = append(terms, optional(g.directed(g.label(columns, i))))
		}
	}
	if !c.distinct && c.key != nil && (needsKey || g.percent(80)) {
		return append(terms, g.totalOrder(c.scope)...)
	}
	if !c.distinct && c.plain {
		terms = append(terms, g.sortKeys(c.scope, 1)...)
	}
	for _, i := range g.Perm(len(columns)) {
		label := columns[i].expr
		label.node = text(columns[i].name)
		if c.distinct || !label.loose() {
			terms = append(terms, g.directed(g.label(columns, i)))
			continue
		}
		for _, term := range label.exactOrder() {
			terms = append(terms, g.directed(term.of(columns[i].node)))
		}
	}
	return terms
}

// label refers to a column by its alias or its number.
func (g *generator) label(columns []column, i int) *node {
	if g.percent(60) {
		return text(columns[i].name).of(columns[i].node)
	}
	return position(columns, i)
}

// position refers to a column by its number among those that are left.
func position(columns []column, i int) *node {
	return &node{owner: columns[i].node, join: func([]string) string {
		return strconv.Itoa(len(slices.DeleteFunc(definitions(columns[:i+1]), (*node).gone)))
	}}
}
