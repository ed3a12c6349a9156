package pgfuzz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

// source returns a block that has only its FROM and WHERE. It is correlated with outer, if that is not nil.
func (g *generator) source(outer *scope) *block {
	b := &block{}
	b.from, b.scope = g.fromItem()
	if len(b.scope.key) > 0 {
		b.first = b.scope
	}
	for joins := 0; joins < 2 && g.OneIn(2) && g.spend(); joins++ {
		if joins == 0 && g.OneIn(8) && g.joinUsing(b) {
			break
		}
		g.join(b)
	}
	if outer != nil {
		b.where = append(b.where, g.link(outer, b.scope, g.linkOperator()))
		if c, found := g.column(outer, func(e expr) bool { return !e.local }); found && g.OneIn(3) {
			b.outer = []expr{c, c}
		}
	}
	if g.OneIn(2) && (outer == nil || g.OneIn(2)) {
		b.where = append(b.where, g.condition(b.withOuter(), g.IntN(3)))
	}
	return b
}

func (g *generator) fromItem() (string, *scope) {
	switch {
	case len(g.ctes) > 0 && g.OneIn(2):
		return g.named(pick(g, g.ctes))
	case g.OneIn(5) && g.spend():
		return g.derived(g.block(nil))
	case g.OneIn(30):
		return g.valuesList()
	case len(g.views) > 0 && g.OneIn(12):
		return g.named(pick(g, g.views))
	}
	return g.named(pick(g, g.tables))
}

// named gives a table an alias.
func (g *generator) named(t *table) (string, *scope) {
	g.reads |= t.reads
	alias, name := g.alias(), t.name
	s := &scope{rows: []string{alias}, keyed: t.keys > 0 && !t.inherited}
	if t.inherited && g.OneIn(3) {
		name, s.keyed = "ONLY "+name, true
	}
	for _, c := range t.columns {
		c.sql, c.local = alias+"."+c.name, false
		s.columns = append(s.columns, c.expr)
	}
	s.key = slices.Clone(s.columns[:t.keys])
	return name + " " + alias, s
}

func (g *generator) derived(b *block) (string, *scope) {
	from, s := g.named(b.asTable("("+b.String()+")", 0))
	s.keyed = b.single
	return from, s
}

func (g *generator) valuesList() (string, *scope) {
	t := &table{columns: []column{newColumn("n", int4Type, true), newColumn("v", g.scalarType(), g.OneIn(2))}}
	t.columns[0].link = true
	rows := make([]string, g.Between(1, 4))
	for i := range rows {
		v := t.columns[1].expr
		rows[i] = fmt.Sprintf("(%d, %s)", g.IntN(4), g.constant(v.typ, g.valueLike(v)))
	}
	t.name = "(VALUES " + strings.Join(rows, ", ") + ")"
	from, s := g.named(t)
	return from + "(n, v)", s
}

func (g *generator) join(b *block) {
	var from, on string
	var right *scope
	kind := g.Pick("JOIN", "LEFT JOIN")
	switch n := g.IntN(12); {
	case n < 2:
		from, right = g.derived(g.lateral(b.scope))
		from, on = "LATERAL "+from, "true"
	case n == 2:
		from, right = g.derived(g.drizzleRelation(b.scope))
		kind, from, on = "LEFT JOIN", "LATERAL "+from, "true"
	case n < 5:
		from, right = g.setFunction(b.scope)
		from, on = g.Pick("", "LATERAL ")+from, "true"
	default:
		from, right = g.fromItem()
		if g.OneIn(8) && g.spend() {
			nested := &block{from: from, scope: right}
			g.join(nested)
			from, right, b.where = "("+nested.from+")", nested.scope, append(b.where, nested.where...)
		}
		kind = g.Pick(kind, kind, kind, kind, "RIGHT JOIN", "FULL JOIN")
		on = g.link(b.scope, right, "=")
		if kind != "FULL JOIN" {
			on = g.link(b.scope, right, g.linkOperator())
		}
	}
	b.scope = joined(b.scope, right, kind)
	if on != "true" && g.OneIn(4) {
		flat := *b.scope
		flat.flat = kind == "FULL JOIN"
		on += " AND " + g.condition(&flat, 1)
	}
	if kind == "JOIN" && g.OneIn(4) {
		b.from, b.where = b.from+" CROSS JOIN "+from, append(b.where, on)
	} else {
		b.from += fmt.Sprintf(" %s %s ON %s", kind, from, on)
	}
}

func joined(left, right *scope, kind string) *scope {
	return &scope{
		columns: slices.Concat(left.columns, right.columns), rows: slices.Concat(left.rows, right.rows),
		key:   slices.Concat(left.key, right.key),
		keyed: left.keyed && right.keyed && (kind != "FULL JOIN" || len(left.key) > 0 && len(right.key) > 0),
	}
}

// joinUsing reports false if the block has no column for that. No other join may follow, since it could have the same name.
func (g *generator) joinUsing(b *block) bool {
	if !slices.ContainsFunc(b.scope.columns, func(e expr) bool { return e.name == "grp" && e.typ.Kind.IsInteger() }) {
		return false
	}
	from, right := g.named(pick(g, g.tables))
	kind := g.Pick("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	b.from += fmt.Sprintf(" %s %s USING (grp)", kind, from)
	b.scope = joined(b.scope, right, kind)
	b.scope.columns = append(b.scope.columns, expr{sql: "grp::int8", typ: int8Type, tame: true, local: true})
	return true
}

// lateral returns an aggregate of the related rows, the first few of them, or any other correlated block.
func (g *generator) lateral(outer *scope) *block {
	if g.OneIn(4) {
		return g.block(outer)
	}
	b := g.source(outer)
	if b.single = g.OneIn(2); b.single {
		g.grouped(b, 0)
		return b
	}
	g.project(b)
	g.sort(b)
	g.limit(b)
	return b
}

// setFunction returns a call in FROM that reads a column of s.
func (g *generator) setFunction(s *scope) (string, *scope) {
	c, found := g.column(s, func(e expr) bool {
		return e.typ.Kind == types.Array && e.typ.Element.Kind != types.Record || e.typ.Kind.IsJSON()
	})
	t := &table{}
	returns := func(name string, typ *types.Type) {
		t.columns = append(t.columns, column{expr: expr{name: name, typ: typ, tame: c.tame}})
	}
	switch {
	case !found || g.OneIn(6):
		c, found = g.column(s, func(e expr) bool { return e.typ.Kind.IsInteger() && e.tame && e.stored })
		if !found {
			c = expr{sql: "2", tame: true}
		}
		t.name = fmt.Sprintf("generate_series(%s, %s::int4%s)", g.Word("0 1 2"), c.sql, g.Pick("", "", ", 2"))
		returns("v", int4Type)
	case c.typ.Kind == types.Array:
		t.name = "unnest(" + c.sql + ")"
		returns("v", c.typ.Element)
	default:
		function, shape := g.Word("array_elements array_elements_text each each_text object_keys"), "object"
		if strings.HasPrefix(function, "array") {
			shape = "array"
		}
		if !g.risky {
			c.sql = fmt.Sprintf("CASE WHEN %s_typeof(%s) = '%s' THEN %[2]s END", c.typ.Kind, c.sql, shape)
		}
		t.name = fmt.Sprintf("%s_%s(%s)", c.typ.Kind, function, c.sql)
		if strings.HasPrefix(function, "each") {
			returns("k", textType)
		}
		if function == "each" || function == "array_elements" {
			returns("v", c.typ)
		} else {
			returns("v", textType)
		}
	}
	numbered := g.OneIn(2)
	if numbered {
		t.name += " WITH ORDINALITY"
		returns("n", int8Type)
	}
	from, result := g.named(t)
	result.rows, result.keyed, result.key = nil, numbered, result.columns[len(t.columns)-1:]
	var names []string
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return from + "(" + strings.Join(names, ", ") + ")", result
}
