package generate

import (
	"slices"
	"strings"
)

// nested returns a JSON column for a row of s, with subqueries down to the given depth.
func (g *generator) nested(s *scope, depth int) expr {
	e := expr{traits: texts | carried, affinity: unknownAffinity}
	if s.load*smallTable > maxLoad || g.percent(10) {
		e.node = g.document(s, 0)
		return e
	}
	if in := g.lookup(s, 20); in != nil { // a relation to one row, which Drizzle limits without an order
		alias := g.name("x")
		row := &scope{load: in.load}
		for _, c := range in.columns {
			_, name, _ := strings.Cut(c.String(), ".")
			c.node = text(alias + "." + name)
			row.columns = append(row.columns, c)
		}
		e.node = sql("(SELECT % FROM (SELECT *%%) %)", g.document(row, depth-1), in.clause, g.maybe(60, " LIMIT 1"), alias)
		return e
	}
	in := g.from(s.visible())
	where := g.where(in, 92)
	form := g.weighted(4, 1, 5, 2)
	if form < 2 {
		e.node = sql("(SELECT %%%)", g.collect(in.scope, depth, form == 1), in.clause, where)
		return e
	}

	// The shape of Drizzle and Kysely: the rows are ordered and limited in a subquery of the FROM clause.
	shown := repeat(g, 1, 3, func() expr { return g.operand(in.scope) })
	order := clause(" ORDER BY ", ", ", g.totalOrder(in.scope, shown...)...)
	rows := &relation{columns: g.columns(shown, request{veils: true}), rows: in.load}
	items, alias := definitions(rows.columns), g.name("x")
	var members []*node
	if depth > 1 && in.key != nil && g.percent(30) {
		name := g.name("k")
		item := optional(sql("% AS %", g.nested(in.scope, depth-1), name))
		items, members = append(items, item), append(members, sql("json(%.%)", alias, name).of(item))
		order, depth = clause(" ORDER BY ", ", ", g.totalOrder(in.scope)...), 1
	}
	doc := g.document(rows.open(alias, nil), depth-1, members...)
	limit := text(" LIMIT 1")
	if form == 2 {
		limit = nothing
		if g.percent(65) {
			limit = optional(g.limit())
		}
		doc = sql(pick(g, "json_group_array(%)", "coalesce(json_group_array(%), '[]')", "coalesce(json_group_array(%), json_array())"), doc)
	}
	e.node = sql("(SELECT % FROM (SELECT %%%%%) %)", doc, list(", ", items...), in.clause, where, order, limit, alias)
	return e
}

// collect returns a JSON aggregate that has an order of its own.
func (g *generator) collect(s *scope, depth int, asObject bool) *node {
	s = &scope{columns: s.columns, key: s.key, load: s.load}
	order := list(", ", g.totalOrder(s, s.columns...)...)
	item := g.member(s)
	if g.percent(70) {
		item = g.document(s, depth-1)
	}
	if asObject {
		return sql("json_group_object('k' || ifnull(%, ''), % ORDER BY %)%", g.reference(s), item, order, g.filter(s))
	}
	return sql("json_group_array(% ORDER BY %)%", item, order, g.filter(s))
}

// document returns a json_object or a json_array of a row of s.
func (g *generator) document(s *scope, depth int, more ...*node) *node {
	members := slices.Concat(repeat(g, 1, 3, func() *node { return g.member(s) }), more)
	if depth > 0 && g.percent(40) {
		inner := g.nested(s, depth).node
		if g.percent(75) {
			inner = sql("json(%)", inner)
		}
		members = append(members, inner)
	}
	asObject := g.percent(60)
	for i, member := range members {
		if asObject {
			members[i] = sql("'%', %", string(rune('p'+i)), member).of(member)
		}
		members[i] = optional(members[i])
	}
	if asObject {
		return sql("json_object(%)", list(", ", members...))
	}
	return sql("json_array(%)", list(", ", members...))
}

// member returns an operand that JSON can hold.
func (g *generator) member(s *scope) *node {
	e := g.operand(s)
	if e.may(subtyped) {
		return sql("hex(%)", e)
	} else if e.may(blobs) {
		return sql("quote(%)", e)
	}
	return e.node
}
