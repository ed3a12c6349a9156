package pgfuzz

import (
	"fmt"

	"github.com/freshet/freshet/internal/postgres/types"
)

// window returns a call of a window function. Only where the rows have a key may it tell peers apart.
func (g *generator) window(rows *scope) expr {
	s := *rows
	s.flat = true
	partition := ""
	if c, found := g.column(&s, func(e expr) bool { return isOrdered(e.typ) && (e.link || g.OneIn(4)) }); found && !g.OneIn(3) {
		partition = "PARTITION BY " + c.sql + " "
	}
	over := func(order, frame string) string {
		return fmt.Sprintf(" OVER (%sORDER BY %s%s)", partition, order, frame)
	}
	if s.keyed && len(s.key) > 0 && g.OneIn(2) {
		order := g.totalOrder(&s, nil)
		frame := g.Pick("", g.frame("ROWS", "1", "2"), g.frame("ROWS", "1", "2"))
		e := g.anyExpr(&s, g.IntN(2))
		switch g.IntN(8) {
		case 0, 1:
			return newExpr(int8Type, true, "row_number()%s", over(order, ""))
		case 2:
			return newExpr(int4Type, true, "ntile(%d)%s", g.Between(1, 3), over(order, ""))
		case 3:
			rest := g.Pick("", ", 2", ", 1, "+g.typed(&s, e.typ, 0, e.tame).sql)
			return newExpr(e.typ, e.tame, "%s(%s%s)%s", g.Pick("lag", "lead"), e.sql, rest, over(order, ""))
		case 4:
			return newExpr(e.typ, e.tame, g.Pick("first_value(%s)%s", "last_value(%s)%s", "nth_value(%s, 2)%s"), e.sql, over(order, frame))
		}
		return g.aggregate(&s, over(order, frame), true)
	}
	order := g.orderedExpr(&s, g.IntN(2)).sql + g.direction()
	switch g.IntN(7) {
	case 0, 1:
		return newExpr(int8Type, true, "%s()%s", g.Pick("rank", "dense_rank"), over(order, ""))
	case 2:
		return newExpr(float8Type, true, "%s()%s", g.Pick("percent_rank", "cume_dist"), over(order, ""))
	case 3:
		return g.aggregate(&s, " OVER ("+partition+")", false)
	case 4:
		if c, found := g.column(&s, func(e expr) bool { return e.tame && (isNumber(e.typ) || isMoment(e.typ)) }); found {
			frame := g.frame("RANGE", "1", "2")
			if isMoment(c.typ) {
				frame = g.frame("RANGE", "interval '12 hours'", "'1 day'")
			} else if c.typ.Kind == types.Numeric {
				frame = g.frame("RANGE", "0.5", "2")
			}
			return g.aggregate(&s, over(c.sql+g.direction(), frame), false)
		}
	}
	return g.aggregate(&s, over(order, g.Pick("", "", g.frame("GROUPS", "1", "2"))), false)
}

func (g *generator) frame(unit, near, far string) string {
	start := g.Pick("UNBOUNDED PRECEDING", far+" PRECEDING", near+" PRECEDING", "CURRENT ROW")
	end := g.Pick("CURRENT ROW", "CURRENT ROW", near+" FOLLOWING", "UNBOUNDED FOLLOWING")
	frame := fmt.Sprintf(" %s BETWEEN %s AND %s", unit, start, end)
	if g.OneIn(8) {
		frame += " EXCLUDE " + g.Pick("CURRENT ROW", "GROUP", "TIES")
	}
	return frame
}
