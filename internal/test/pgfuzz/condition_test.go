package pgfuzz

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (g *generator) comparison() string { return g.Word("= = <> <> < <= > >= >=") }

func (g *generator) not() string { return g.Pick("", "", "NOT ") }

// operand returns something to compare with e.
func (g *generator) operand(s *scope, e expr, depth int) string {
	switch g.IntN(6) {
	case 0:
		if c, found := g.column(s, func(c expr) bool { return c.sql != e.sql && areComparable(e.typ, c.typ) }); found {
			return c.sql
		}
	case 1:
		return g.typed(s, e.typ, depth, false).sql
	case 2:
		for range 8 {
			if t := g.scalarType(); areComparable(e.typ, t) {
				return g.constant(t, g.value(t, e.tame))
			}
		}
	}
	return g.untyped(g.valueLike(e))
}

// condition returns one in parentheses.
func (g *generator) condition(s *scope, depth int) string {
	return "(" + g.bareCondition(s, depth) + ")"
}

func (g *generator) bareCondition(s *scope, depth int) string {
	e := g.orderedExpr(s, depth-g.IntN(2))
	operand := func() string { return g.operand(s, e, depth-1) }
	switch n := g.IntN(24); {
	case n < 3 && depth > 0:
		return g.not() + g.condition(s, depth-1) + g.Pick(" AND ", " OR ", " OR ") + g.condition(s, depth-1)
	case n == 3 && depth > 0:
		return g.condition(s, depth-1) + " IS " + g.not() + g.Word("TRUE FALSE UNKNOWN")
	case n == 4:
		return pick(g, s.columns).sql + g.Pick(" IS NULL", " IS NOT NULL", " IS NOT NULL")
	case n == 5:
		return fmt.Sprintf("%s IS %sDISTINCT FROM %s", e.sql, g.not(), operand())
	case n == 6:
		return fmt.Sprintf("%s %sBETWEEN %s%s AND %s", e.sql, g.not(), g.Pick("", "SYMMETRIC "), operand(), operand())
	case n == 7 || n == 8:
		list := []string{operand(), g.untyped(g.valueLike(e)), g.Pick("NULL", operand(), operand(), operand())}
		return fmt.Sprintf("%s %sIN (%s)", e.sql, g.not(), strings.Join(list[:g.Between(1, 3)], ", "))
	case n == 9:
		second := g.orderedExpr(s, 0)
		return fmt.Sprintf("(%s, %s) %s (%s, %s)", e.sql, second.sql, g.comparison(), operand(), g.operand(s, second, 0))
	case n == 10 || n == 11:
		return g.quantified(s, e, depth)
	case n == 12 || n == 13:
		if c, found := g.column(s, func(c expr) bool { return c.typ.Kind.IsString() }); found {
			pattern := g.Pick("a%", "%a%", "A%", "_", "%b", "é%", "%É%", "a_", "%", `%\%%`, "a", "% ")
			return fmt.Sprintf("%s %s%s %s", c.sql, g.not(), g.Pick("LIKE", "ILIKE"), g.untyped(pattern))
		}
	case n == 14:
		return g.not() + g.typed(s, boolType, depth+1, false).sql
	case n >= 20 && !s.flat && g.spend():
		return g.subqueryCondition(s, e)
	}
	return e.sql + " " + g.comparison() + " " + operand()
}

// quantified compares with the elements of an array.
func (g *generator) quantified(s *scope, e expr, depth int) string {
	operator := g.Pick("= ANY", "= ANY", "= ANY", "<> ALL", "<> ALL", "< ANY", ">= ALL")
	if c, found := g.column(s, func(c expr) bool { return c.typ.Kind == types.Array && isOrdered(c.typ) }); found && g.OneIn(2) {
		return fmt.Sprintf("%s %s (%s)", g.typed(s, c.typ.Element, 0, false).sql, operator, c.sql)
	} else if e.typ.Kind == types.Array {
		return e.sql + " IS NOT NULL"
	} else if g.OneIn(2) {
		return fmt.Sprintf("%s %s (%s)", e.sql, operator, g.untyped(g.value(types.ArrayOf(e.typ), e.tame)))
	}
	return fmt.Sprintf("%s %s (%s)", e.sql, operator, g.typed(s, types.ArrayOf(e.typ), depth, false).sql)
}

func (g *generator) subqueryCondition(s *scope, e expr) string {
	if g.OneIn(2) {
		b := g.source(s)
		return g.not() + "EXISTS (SELECT " + g.Pick("1", "*", "NULL") + b.clauses() + ")"
	}
	b := g.source(pick(g, []*scope{s, nil, nil}))
	left, right := g.linked(s, b.scope)
	switch {
	case left.sql == "" || g.OneIn(3):
		left, right = e, g.typed(b.scope, e.typ, 1, false)
	case g.OneIn(4):
		second := g.typed(b.scope, e.typ, 0, false)
		return fmt.Sprintf("(%s, %s) %sIN (SELECT %s, %s%s)", left.sql, e.sql, g.not(), right.sql, second.sql, b.clauses())
	}
	operator := g.Pick("IN", "IN", "NOT IN", g.comparison()+" ANY", g.comparison()+" ALL")
	return fmt.Sprintf("%s %s (SELECT %s%s)", left.sql, operator, right.sql, b.clauses())
}

// linked returns a column of each scope that are apt to be equal, or nothing.
func (g *generator) linked(left, right *scope) (a, b expr) {
	anyColumns := g.OneIn(5)
	for try := range 30 {
		a = pick(g, left.columns)
		strict := try < 20 && !anyColumns
		b, found := g.column(right, func(b expr) bool {
			return areComparable(a.typ, b.typ) && !b.local && (b.link && (a.typ.Same(b.typ) || a.name == b.name) || !strict)
		})
		if found && !a.local && (a.link || !strict) {
			return a, b
		}
	}
	return expr{}, expr{}
}

// link returns the condition of a join or of a correlated subquery.
func (g *generator) link(left, right *scope, operator string) string {
	a, b := g.linked(left, right)
	if a.sql == "" {
		return "true"
	}
	return b.sql + " " + operator + " " + a.sql
}

func (g *generator) linkOperator() string {
	if g.OneIn(8) {
		return g.Pick("<", ">=", "<>", "IS NOT DISTINCT FROM")
	}
	return "="
}
