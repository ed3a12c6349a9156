package pgfuzz

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// aggregate returns one over the rows of s. over is empty, or the window that it has.
// With collects it may be one that minds the order of rows, which in a window the caller must have made total.
func (g *generator) aggregate(s *scope, over string, collects bool) expr {
	inner := *s
	inner.flat = true
	s = &inner
	suffix := over
	if g.OneIn(5) && !s.grouped {
		suffix = " FILTER (WHERE " + g.condition(s, 0) + ")" + over
	}
	distinct := ""
	if over == "" && g.OneIn(5) {
		distinct = "DISTINCT "
	}
	switch n := g.IntN(12); {
	case n == 0:
		return newExpr(int8Type, true, "count(%s%s)%s", distinct, g.orderedExpr(s, 1).sql, suffix)
	case n == 1:
		return newExpr(boolType, true, "%s(%s)%s", g.Word("bool_and bool_or every"), g.condition(s, 0), suffix)
	case n < 4:
		e := g.orderedExpr(s, g.IntN(2))
		if !slices.Contains([]types.Kind{types.Bool, types.UUID, types.Bytea, types.JSONB, types.Varchar}, e.typ.Kind) {
			e.sql, e.name, e.stored = fmt.Sprintf("%s(%s)%s", g.Pick("min", "max"), e.sql, suffix), "", false
			return g.settle(e)
		}
	case n == 4 && over == "":
		return g.orderedSet(s, suffix)
	case n < 8:
		if e := g.total(s, distinct, suffix); e.sql != "" {
			return e
		}
	case n < 11 && collects:
		return g.collection(s, distinct, over != "", suffix)
	}
	return newExpr(int8Type, true, "count(*)%s", suffix)
}

// orderedSet returns an aggregate that has WITHIN GROUP.
func (g *generator) orderedSet(s *scope, suffix string) expr {
	within := func(e expr) string {
		return " WITHIN GROUP (ORDER BY " + e.sql + g.Pick("", "", " DESC") + ")" + suffix
	}
	fraction := g.Word("0 0.25 0.5 0.5 0.95 1")
	if c, found := g.column(s, func(e expr) bool { return isNumber(e.typ) && e.tame && e.stored }); found && g.OneIn(2) {
		return newExpr(float8Type, true, "percentile_cont(%s)%s", fraction, within(c))
	}
	e := g.orderedExpr(s, 0)
	if e.typ.Kind == types.Array {
		e = asText(e)
	}
	return g.settle(newExpr(e.typ, e.tame, "percentile_disc(%s)%s", fraction, within(e)))
}

// total returns a sum, an average or the like.
func (g *generator) total(s *scope, distinct, suffix string) expr {
	e, found := g.column(s, func(e expr) bool {
		return isNumber(e.typ) && (!e.typ.Kind.IsFloat() || e.stored && e.tame) || e.typ.Kind == types.Interval && e.tame
	})
	if !found {
		return expr{}
	} else if computed := g.arithmetic(s, 1); g.OneIn(3) && computed.sql != "" && !computed.typ.Kind.IsFloat() {
		e = computed
	}
	if !e.exact() {
		distinct = ""
	}
	candidates := overloads().aggregating[typeName(e.typ)]
	if (e.typ.Kind == types.Int2 || e.typ.Kind == types.Int4) && g.OneIn(2) {
		return newExpr(int8Type, e.tame, "sum(%s%s)%s", distinct, e.sql, suffix)
	} else if len(candidates) == 0 {
		return expr{}
	}
	f := pick(g, candidates)
	for range 4 {
		if f.Name != "sum" && f.Name != "avg" {
			f = pick(g, candidates)
		}
	}
	if len(f.args) > 1 || f.result.Kind.IsFloat() && f.Name != "sum" && f.Name != "avg" {
		return expr{}
	}
	return newExpr(f.result, e.tame, "%s(%s%s)%s", f.Name, distinct, e.sql, suffix)
}

// collection returns an aggregate that keeps each of its values.
func (g *generator) collection(s *scope, distinct string, windowed bool, suffix string) expr {
	e := g.anyExpr(s, g.IntN(2))
	name := g.Word("string_agg array_agg array_agg json_agg json_agg jsonb_agg json_object_agg jsonb_object_agg")
	if name == "array_agg" && e.typ.Kind == types.Array {
		name = "json_agg"
	}
	result := jsonType
	if strings.HasPrefix(name, "jsonb") {
		result = jsonbType
	}
	args, separator := []expr{e}, ""
	switch {
	case name == "string_agg":
		if e.typ.Kind != types.Text {
			args[0] = asText(e)
		}
		result, separator = textType, ", "+g.Pick("','", "''", "' | '")
	case name == "array_agg":
		result = types.ArrayOf(e.typ)
	case strings.HasSuffix(name, "object_agg"):
		args = []expr{newExpr(textType, false, "coalesce(%s, '')", asText(pick(g, s.columns)).sql), e}
	case len(s.rows) > 0 && s.keyed && len(s.key) > 0 && g.OneIn(5):
		args[0] = expr{sql: g.Pick(s.rows...), typ: recordType}
	case g.OneIn(2):
		args[0] = g.document(s, 1)
	}
	order := ""
	if windowed || len(args) > 1 || !args[0].exact() {
		distinct = ""
	}
	if distinct != "" {
		order = " ORDER BY " + args[0].sql + g.direction()
	} else if !windowed {
		order = " ORDER BY " + g.totalOrder(s, args)
	}
	return newExpr(result, false, "%s(%s%s%s%s)%s", name, distinct, sqlOf(args), separator, order, suffix)
}

// grouped turns a block into one that has groups, or with no keys just one.
func (g *generator) grouped(b *block, keys int) {
	rows := *b.scope
	rows.flat = true
	groups := &scope{flat: true, grouped: true, keyed: true}
	for range keys {
		key := g.orderedExpr(&rows, g.IntN(3)-1)
		if c, found := g.column(&rows, func(e expr) bool { return e.link }); found && g.OneIn(2) {
			key = c
		}
		groups.key = append(groups.key, key)
		groups.columns = append(groups.columns, g.settle(key))
	}
	if keys > 0 && b.first != nil && b.first.keyed && g.OneIn(3) { // the other columns of a table follow from its key
		groups.key = slices.Clone(b.first.key)
		groups.columns = []expr{pick(g, b.first.columns), pick(g, b.first.columns)}
	} else if keys > 0 && !slices.ContainsFunc(groups.key, func(e expr) bool { return !e.exact() }) && g.OneIn(4) {
		b.group = strings.Join([]string{"1", "2"}[:keys], ", ")
	}
	for range g.Between(1, 3) {
		groups.columns = append(groups.columns, g.aggregate(&rows, "", true))
	}
	b.scope, b.group = groups, cmp.Or(b.group, sqlOf(groups.key))
	if keys > 0 && g.OneIn(4) {
		b.having = g.condition(groups, 1)
	}
	b.add(groups.columns...)
	if g.OneIn(3) {
		b.add(g.anyExpr(groups, 1))
	} else if keys > 0 && groups.columns[0].stored && g.OneIn(3) { // a subquery may read a key that is a plain column
		if e := g.scalarSubquery(&scope{columns: groups.columns[:1]}); e.sql != "" {
			b.add(e)
		}
	}
}
