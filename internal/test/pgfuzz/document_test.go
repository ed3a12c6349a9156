package pgfuzz

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// document returns JSON that is built from the row.
func (g *generator) document(s *scope, depth int) expr {
	t := pick(g, []*types.Type{jsonType, jsonType, jsonbType})
	switch n := g.IntN(6); {
	case n == 0 && len(s.rows) > 0:
		return newExpr(t, false, "to_%s(%s%s)", t.Kind, g.Pick(s.rows...), g.Pick("", "", ".*"))
	case n == 1 && len(s.rows) > 0:
		return newExpr(jsonType, false, "row_to_json(%s)", g.Pick(s.rows...))
	case n <= 2:
		return newExpr(t, false, "to_%s(%s)", t.Kind, g.anyExpr(s, depth-1).sql)
	case n == 3:
		return newExpr(t, false, "%s_build_array(%s)", t.Kind, sqlOf([]expr{g.anyExpr(s, depth-1), g.anyExpr(s, 0)}))
	}
	var members []string
	for range g.Between(1, 3) {
		members = append(members, g.Word("'a' 'b' 'id' 'Name' 'a/b~'"), g.anyExpr(s, depth-1).sql)
	}
	return newExpr(t, false, "%s_build_object(%s)", t.Kind, strings.Join(members, ", "))
}

// scalarSubquery returns nothing if the query has no room for one.
func (g *generator) scalarSubquery(s *scope) expr {
	if s.flat || !g.spend() {
		return expr{}
	}
	b := g.source(pick(g, []*scope{s, s, s, nil}))
	switch g.IntN(6) {
	case 0, 1:
		return g.kyselyRelation(b)
	case 2:
		b.add(g.anyExpr(b.withOuter(), 1))
		g.sort(b)
		if e := b.outputs[0]; e.typ.Kind != types.Array && g.OneIn(3) {
			return newExpr(types.ArrayOf(e.typ), e.tame, "(ARRAY(%s))", b)
		}
		b.limit = " LIMIT 1"
	default:
		b.add(g.aggregate(b.scope, "", true))
	}
	return newExpr(b.outputs[0].typ, b.outputs[0].tame, "(%s)", b)
}

// kyselyRelation nests rows as jsonArrayFrom and jsonObjectFrom do. The aggregate takes them in the subquery's order.
func (g *generator) kyselyRelation(b *block) expr {
	g.project(b)
	if nested := g.scalarSubquery(b.scope); nested.sql != "" {
		b.add(nested)
	}
	g.sort(b)
	if g.OneIn(3) {
		return newExpr(jsonType, false, "(SELECT to_json(obj) FROM (%s LIMIT 1) AS obj)", b)
	} else if g.OneIn(2) {
		g.limit(b)
	}
	return newExpr(jsonType, false, "(SELECT coalesce(json_agg(agg), '[]') FROM (%s) AS agg)", b)
}

// drizzleRelation returns the lateral subquery by which Drizzle nests rows.
func (g *generator) drizzleRelation(outer *scope) *block {
	t := pick(g, g.tables)
	from, s := g.named(t)
	rows := fmt.Sprintf("SELECT * FROM %s WHERE %s", from, g.link(outer, s, "="))
	order := g.totalOrder(s, s.columns)
	many := !g.OneIn(3)
	if !many {
		rows += " ORDER BY " + order + " LIMIT " + g.param("1")
	} else if g.OneIn(2) {
		rows += " ORDER BY " + order + " LIMIT " + g.param(g.Word("1 2 3"))
	}
	b := &block{from: "(" + rows + ") " + s.rows[0], scope: s, single: true}
	members := []expr{pick(g, s.columns), pick(g, s.columns), pick(g, s.columns)}
	if g.spend() {
		alias := g.alias()
		b.from += fmt.Sprintf(" LEFT JOIN LATERAL (%s) %s ON true", g.drizzleRelation(s), alias)
		members = append(members, expr{sql: alias + ".data"})
	}
	data := newExpr(jsonType, false, "json_build_array(%s)", sqlOf(members))
	if many {
		data.sql = fmt.Sprintf("coalesce(json_agg(%s ORDER BY %s), '[]'::json)", data.sql, order)
	}
	data.name = "data"
	b.add(data)
	return b
}
