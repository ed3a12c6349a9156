package dialect

import (
	"cmp"
	"slices"
	"strconv"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (t *translator) operation(n *pg.A_Expr, s *scope) *expr {
	at := n.Location
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_IN:
		return t.in(n, s)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return t.between(n, s)
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return t.isNotDistinct(t.operands(n.Lexpr, s), t.operands(n.Rexpr, s), at)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return not(t.isNotDistinct(t.operands(n.Lexpr, s), t.operands(n.Rexpr, s), at))
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return t.nullIf(t.expr(n.Lexpr, s), t.expr(n.Rexpr, s), at)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		x, array := t.expr(n.Lexpr, s), t.expr(n.Rexpr, s)
		return t.quantifiedArray(t.operatorName(n.Name, at, x), n.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL, x, array, at)
	}
	if n.Lexpr == nil {
		x := t.expr(n.Rexpr, s)
		return t.operator(t.operatorName(n.Name, at, x), []*expr{x}, at)
	}
	if negations[last(words(n.Name))] != "" {
		xs := t.operands(n.Lexpr, s)
		ys := t.partners(n.Rexpr, s, len(xs))
		return t.compareRows(t.operatorName(n.Name, at, slices.Concat(xs, ys)...), xs, ys, at)
	}
	args := t.exprs([]*pg.Node{n.Lexpr, n.Rexpr}, s)
	return t.operator(t.operatorName(n.Name, at, args...), args, at)
}

// operatorName returns an operator's symbol. The text of a view names the schema of citext's.
func (t *translator) operatorName(name []*pg.Node, at int32, operands ...*expr) string {
	parts := words(name)
	ofCitext := len(operands) > 0 && operands[0].typ != nil && operands[0].typ.Kind == types.Citext
	if len(parts) > 1 && parts[0] != "pg_catalog" && !ofCitext {
		t.refuse(at, "the operator %s.%s", parts[0], last(parts))
	}
	return last(parts)
}

func (t *translator) operator(symbol string, args []*expr, at int32) *expr {
	if len(args) == 2 {
		x, y := refreshed(args[0]), refreshed(args[1])
		switch {
		case negations[symbol] != "":
			return t.compare(symbol, x, y, at)
		case symbol == "||" && concatenates(x.typ, y.typ):
			both := t.sameCollation(t.cast(x, textType, at), t.cast(y, textType, at))
			return derived("("+both[0].sql+" || "+both[1].sql+")", both[0].typ, both...)
		}
	}
	call := t.resolve(symbol, args, at, true)
	e := t.apply(call, at)
	if e.typ.Kind == types.Numeric {
		e.digits = digitsAfter(symbol, call.args)
	}
	switch {
	case e.constant || len(args) != 2:
	case e.typ.Kind.IsInteger() && call.args[0].typ.Kind.IsInteger() && (symbol == "+" || symbol == "-" || symbol == "*"):
		return integerArithmetic(symbol, call.args[0], call.args[1], e.typ)
	case symbol == "-" && e.typ.Kind == types.Interval && slices.ContainsFunc(call.args, isNow):
		e.elapsed = "(" + call.args[0].sql + " - " + call.args[1].sql + ")"
	case call.args[0].typ.Kind == types.Array && e.typ.Kind == types.Bool:
		e.whenTrue = t.containment(symbol, call.args[0], call.args[1], at)
	}
	return e
}

// concatenates reports whether || joins two types as text.
func concatenates(x, y *types.Type) bool {
	isString := func(t *types.Type) bool { return t != nil && t.Kind.IsString() }
	isOwn := func(t *types.Type) bool {
		return t != nil && slices.Contains([]types.Kind{types.JSONB, types.Bytea, types.Opaque}, t.Kind)
	}
	if x != nil && x.Kind == types.Array || y != nil && y.Kind == types.Array {
		return false
	}
	if x == nil || y == nil {
		return !isOwn(x) && !isOwn(y)
	}
	return isString(x) && y.Kind != types.Opaque || isString(y) && x.Kind != types.Opaque
}

// countBits bounds a number of rows.
const countBits = 44

func bitsOf(integer *expr) int { return cmp.Or(integer.bits, integer.typ.Kind.Bits()) }

// integerArithmetic leaves the operation to SQLite, so that the planner can reason about it. It checks the range unless it need not.
func integerArithmetic(symbol string, x, y *expr, typ *types.Type) *expr {
	e := derived("("+x.sql+" "+symbol+" "+y.sql+")", typ, x, y)
	e.notNull, e.bits = x.notNull && y.notNull, max(bitsOf(x), bitsOf(y))+1
	if symbol == "*" {
		e.bits = bitsOf(x) + bitsOf(y)
	}
	if width := typ.Kind.Bits(); e.bits >= width {
		e.sql, e.bits = callSQL(inRange, e.sql, strconv.Itoa(width)), 0
	}
	return e
}
