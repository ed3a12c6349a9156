package pgfuzz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// block is a SELECT.
type block struct {
	with, distinct string
	outputs        []expr
	// star, if set, is written in place of the outputs.
	star          string
	from          string
	where         []string
	group, having string
	// compound is what follows in a set operation.
	compound     string
	order, limit string
	// scope is what its outputs and its order can refer to.
	scope *scope
	// first is that of its first table, if that has a primary key.
	first *scope
	// outer has the columns that it may take from the query around it, though not in an aggregate.
	outer []expr
	// single is set if it gives at most one row.
	single bool
}

// add gives each output a name of its own.
func (b *block) add(list ...expr) {
	for _, e := range list {
		for n := len(b.outputs); e.name == "" || slices.ContainsFunc(b.outputs, func(o expr) bool { return o.name == e.name }); n++ {
			e.name = fmt.Sprint("c", n+1)
		}
		b.outputs = append(b.outputs, e)
	}
}

func (b *block) withOuter() *scope {
	s := *b.scope
	s.columns = slices.Concat(s.columns, b.outer)
	return &s
}

func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + text
}

// clauses returns those from FROM to HAVING.
func (b *block) clauses() string {
	return " FROM " + b.from + clause("WHERE", strings.Join(b.where, " AND ")) + clause("GROUP BY", b.group) + clause("HAVING", b.having)
}

func (b *block) String() string {
	list := make([]string, len(b.outputs))
	for i, e := range b.outputs {
		list[i] = e.sql + " AS " + e.name
		if alias, name, _ := strings.Cut(e.sql, "."); name == e.name && !strings.Contains(alias, "(") {
			list[i] = e.sql
		}
	}
	if b.star != "" {
		list = []string{b.star}
	}
	return b.with + "SELECT " + b.distinct + strings.Join(list, ", ") + b.clauses() + b.compound + clause("ORDER BY", b.order) + b.limit
}

func (b *block) asTable(name string, reads tableSet) *table {
	t := &table{name: name, reads: reads}
	for _, e := range b.outputs {
		t.columns = append(t.columns, column{expr: e})
	}
	return t
}

func (g *generator) topBlock() *block {
	var ctes []string
	keyword := "WITH "
	for g.OneIn(6) && g.spend() {
		name := fmt.Sprint("cte", len(ctes)+1)
		if g.OneIn(3) {
			keyword, ctes = "WITH RECURSIVE ", append(ctes, g.recursion(name))
			continue
		}
		b := g.block(nil)
		ctes = append(ctes, fmt.Sprintf("%s AS %s(%s)", name, g.Pick("", "", "", "MATERIALIZED ", "NOT MATERIALIZED "), b))
		g.ctes = append(g.ctes, b.asTable(name, 0))
	}
	b := g.block(nil)
	if b.order == "" && !g.OneIn(3) {
		g.sort(b)
	}
	if ctes != nil {
		b.with = keyword + strings.Join(ctes, ", ") + " "
	}
	return b
}

// block returns a SELECT of any form, which is correlated with outer if that is not nil.
func (g *generator) block(outer *scope) *block {
	b := g.source(outer)
	switch n := g.IntN(20); {
	case n < 4:
		g.grouped(b, g.Between(1, 2))
		if g.OneIn(6) {
			b.add(g.window(b.scope))
		}
	case n == 4:
		g.grouped(b, 0)
		b.single = true
		return b
	case n < 7:
		g.project(b)
		b.add(g.window(b.scope))
		if g.OneIn(4) {
			b.add(g.window(b.scope))
		}
	case n == 7:
		b.distinct = "DISTINCT "
		g.projectOrdered(b)
		b = g.settled(b)
	case n == 8:
		g.distinctOn(b)
		return b
	case n < 11 && g.spend():
		b = g.setOperation(b, outer)
	case n == 11 && len(b.scope.rows) > 0:
		prefix := g.Pick(b.scope.rows...) + "."
		b.star = prefix + "*"
		b.add(slices.DeleteFunc(slices.Clone(b.scope.columns), func(e expr) bool { return !strings.HasPrefix(e.sql, prefix) })...)
	case n == 12:
		b = g.expanded(b)
	default:
		g.project(b)
	}
	if g.OneIn(4) {
		g.sort(b)
		g.limit(b)
	}
	return b
}

func (g *generator) project(b *block) {
	if c, found := g.column(b.scope, func(e expr) bool { return e.link }); found && !g.OneIn(3) {
		b.add(c)
	}
	for range g.Between(1, 3) {
		b.add(g.anyExpr(b.withOuter(), g.IntN(3)))
	}
}

func (g *generator) projectOrdered(b *block) {
	for range g.Between(1, 2) {
		b.add(g.orderedExpr(b.scope, g.IntN(2)))
	}
}

// expanded gives a block an output that returns a set. It is ordered only from outside.
func (g *generator) expanded(b *block) *block {
	g.project(b)
	if c, found := g.column(b.scope, func(e expr) bool { return e.typ.Kind == types.Array }); found {
		b.add(newExpr(c.typ.Element, c.tame, "unnest(%s)", c.sql))
	} else {
		b.add(newExpr(int4Type, true, "generate_series(1, %d)", g.IntN(3)))
	}
	outer := &block{}
	outer.from, outer.scope = g.derived(b)
	outer.add(outer.scope.columns...)
	return outer
}

// settled follows a block that drops equal rows.
func (g *generator) settled(b *block) *block {
	b.scope = nil // only its outputs can order it
	if !slices.ContainsFunc(b.outputs, func(e expr) bool { return !e.exact() }) {
		return b
	}
	outer := &block{}
	outer.from, outer.scope = g.derived(b)
	for _, c := range outer.scope.columns {
		outer.add(g.settle(c))
	}
	return outer
}

func (g *generator) distinctOn(b *block) {
	flat := *b.scope
	flat.flat = true
	on := g.orderedExpr(&flat, g.IntN(3)-1)
	if c, found := g.column(b.scope, func(e expr) bool { return e.link }); found && g.OneIn(2) {
		on = c
	}
	b.distinct = "DISTINCT ON (" + on.sql + ") "
	g.project(b)
	b.order = on.sql + g.direction() + ", " + g.totalOrder(b.scope, b.outputs)
	if g.OneIn(4) {
		g.limit(b)
	}
}

func (g *generator) setOperation(b *block, outer *scope) *block {
	g.projectOrdered(b)
	right := g.source(outer)
	for i, e := range b.outputs {
		t := e.typ
		if isNumber(t) && g.OneIn(3) {
			t = types.Of(types.Int2)
		}
		other := g.typed(right.scope, t, 1, false)
		right.add(other)
		b.outputs[i] = expr{sql: e.sql, name: e.name, typ: e.typ, tame: e.tame && other.tame, link: e.link}
	}
	operator := g.Word("UNION UNION EXCEPT INTERSECT")
	if operator == "UNION" && g.OneIn(2) || g.OneIn(10) {
		operator += " ALL"
	}
	b.compound = " " + operator + " " + right.String()
	if g.OneIn(4) {
		g.sort(right)
		g.limit(right)
		b.compound = fmt.Sprintf(" %s (%s)", operator, right)
	}
	return g.settled(b)
}

// recursion returns a CTE that follows the column parent, in which there may be cycles.
func (g *generator) recursion(name string) string {
	t := pick(g, g.tables)
	first, start := g.named(t)
	next, step := g.named(t)
	start.flat = true
	a, b, id := start.rows[0], step.rows[0], t.columns[0]
	id.stored = false
	cte := &table{name: name, columns: []column{id}}
	g.ctes = append(g.ctes, cte)
	where := g.condition(start, 0)
	join := fmt.Sprintf("%s JOIN %s ON %s.parent = %[2]s.id", next, name, b)
	if id.exact() && g.OneIn(3) {
		return fmt.Sprintf("%s AS (SELECT %s.id FROM %s WHERE %s UNION SELECT %s.id FROM %s)", name, a, first, where, b, join)
	}
	depth := newColumn("depth", int4Type, true)
	cte.columns = append(cte.columns, depth)
	if g.OneIn(2) {
		return fmt.Sprintf("%s(id, depth) AS (SELECT %s.id, 0 FROM %s WHERE %s UNION ALL SELECT %s.id, depth + 1 FROM %s WHERE depth < 2)",
			name, a, first, where, b, join)
	}
	cte.columns = append(cte.columns, newColumn("path", types.ArrayOf(id.typ), id.tame))
	return fmt.Sprintf("%s(id, depth, path) AS (SELECT %s.id, 0, ARRAY[%[2]s.id]::%[3]s[] FROM %s WHERE %s "+
		"UNION ALL SELECT %s.id, depth + 1, path || %[6]s.id FROM %s WHERE %[6]s.id <> ALL (path))",
		name, a, typeName(id.typ), first, where, b, join)
}
