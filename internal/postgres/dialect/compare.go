package dialect

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// collated returns an expression under the collation of its type. SQLite hands a COLLATE up through operators and functions, so one
// that is anywhere inside has to be overruled. A column has the right one already.
func collated(e *expr) string {
	name := e.typ.Collate()
	isColumn := e.column != nil && last([]byte(e.sql)) == '"' && e.typ.Kind != types.JSONB
	if isColumn || name == "" && (e.typ.Declaration() != "TEXT" || !strings.Contains(e.sql, " COLLATE ")) {
		return e.sql
	}
	return "(" + e.sql + " COLLATE " + cmp.Or(name, "BINARY") + ")"
}

// checkEquality fails for a type whose values cannot be compared.
func (t *translator) checkEquality(e *expr) {
	switch scalar := e.typ.Scalar(); {
	case scalar.Kind == types.JSON:
		t.fail(e.at, "could not identify an equality operator for type %s", e.typ)
	case scalar.Kind == types.Opaque && !slices.Contains(equalAsPrinted, strings.TrimPrefix(scalar.Name, "pg_catalog.")),
		scalar.Kind == types.Record, scalar.Kind == types.Array, scalar == rowType:
		t.refuse(e.at, "comparing or sorting the type %s", e.typ)
	case scalar.Collation.Nondeterministic, scalar.Kind == types.Citext && scalar.Collation.Unknown != "":
		t.refuse(e.at, "comparing %s under the collation %s", e.typ, scalar.Collation.Unknown)
	}
}

// equalAsStored reports whether SQLite tells equal values of a type from others.
func equalAsStored(typ *types.Type) bool {
	return typ.Kind != types.Array || typ.Element.Collate() == "" && !typ.Element.Kind.IsFloat()
}

// checkDistinct fails unless SQLite can drop the repeats among an expression's values.
func (t *translator) checkDistinct(e *expr) {
	if t.checkEquality(e); !equalAsStored(e.typ) {
		t.refuse(e.at, "removing duplicates of the type %s", e.typ)
	}
}

// equalityKey returns a text that SQLite finds equal to another's just when Postgres finds the expressions so.
func (t *translator) equalityKey(e *expr) string {
	if t.checkEquality(e); !equalAsStored(e.typ) {
		return t.sortKey(e)
	}
	return collated(e)
}

// sortType returns the type whose keys give an expression's order, in the one form that an index has too.
func (t *translator) sortType(e *expr) *types.Type {
	t.checkEquality(e)
	scalar := e.typ.Scalar().Plain()
	switch scalar.Kind {
	case types.Opaque:
		t.refuse(e.at, "sorting the type %s", e.typ)
	case types.JSONB:
		scalar.Collation = t.database.Collation
	case types.Varchar:
		scalar.Kind = types.Text
	}
	if scalar.Collation.Default = false; scalar.Collation.Unknown != "" {
		t.refuse(e.at, "sorting by the collation %s", scalar.Collation.Unknown)
	}
	if e.typ.Kind == types.Array {
		return types.ArrayOf(scalar)
	}
	return scalar
}

// sortKey returns a text that SQLite sorts as Postgres sorts the expression.
func (t *translator) sortKey(e *expr) string {
	if typ := t.sortType(e); !typ.SortsAsStored() {
		return callSQL(sortKey, e.sql, descriptor(typ))
	}
	return collated(e)
}

// comparisonType returns the type in which Postgres compares two, or nil.
func comparisonType(x, y *types.Type) *types.Type {
	x, y = cmp.Or(x, y, textType), cmp.Or(y, x, textType)
	is := func(k types.Kind) bool { return x.Kind == k || y.Kind == k }
	switch {
	case x.Same(y) && x.Kind != types.Varchar:
		return x.Plain()
	case x.Kind.IsString() && y.Kind.IsString():
		if is(types.Bpchar) && is(types.Varchar) {
			return types.Of(types.Bpchar)
		}
		return textType
	case category(x) == numberCategory && category(y) == numberCategory && is(types.Float4):
		return types.Of(types.Float8)
	case castsImplicitly(x, y):
		return y.Plain()
	case castsImplicitly(y, x):
		return x.Plain()
	}
	return nil
}

// comparable casts two operands to the type in which they are compared.
func (t *translator) comparable(symbol string, x, y *expr, at int32) (*expr, *expr) {
	x, y = refreshed(x), refreshed(y)
	typ := comparisonType(x.typ, y.typ)
	if typ == nil {
		t.fail(at, "operator does not exist: %s %s %s", x.typ, symbol, y.typ)
	}
	both := t.sameCollation(t.coerce(x, typ), t.coerce(y, typ))
	return both[0], both[1]
}

func (t *translator) compare(symbol string, x, y *expr, at int32) *expr {
	if e := t.compareDates(symbol, x, y, at); e != nil {
		return e
	}
	x, y = t.comparable(symbol, x, y, at)
	if x.elapsed != "" && y.constant && y.notNull { // in SQLite's own arithmetic, a tick finds its rows by an index
		const centuries = 1 << 55
		if length, fixed := types.Length(y.value); fixed && max(length, -length) < centuries {
			return derived("("+x.elapsed+" "+symbol+" "+literal(value.NewInt(length))+")", boolType, x)
		}
	}
	key := t.sortKey
	if symbol == "=" || symbol == "<>" {
		key = t.equalityKey
	}
	e := derived("("+key(x)+" "+symbol+" "+key(y)+")", boolType, x)
	e.notNull = x.notNull && y.notNull
	for _, pair := range [][2]*expr{{x, y}, {y, x}} {
		if symbol == "=" && pair[0].column != nil {
			e.equalities = append(e.equalities, equality{pair[0].column, pair[1]})
		}
	}
	return e
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}

// compareDates compares a date with a timestamp by rounding that to a day, so that an index on the date serves. Otherwise it returns nil.
func (t *translator) compareDates(symbol string, x, y *expr, at int32) *expr {
	isTimestamp := func(e *expr) bool { return e.typ.Kind == types.Timestamp || e.typ.Kind == types.Timestamptz }
	switch {
	case x.typ == nil || y.typ == nil:
		return nil
	case y.typ.Kind == types.Date && isTimestamp(x):
		return t.compareDates(cmp.Or(mirrored[symbol], symbol), y, x, at)
	case x.typ.Kind != types.Date || !isTimestamp(y) || x.column == nil:
		return nil
	}
	rounding := map[string]string{"<": dayAbove, ">=": dayAbove, ">": dayBelow, "<=": dayBelow, "=": dayExactly, "<>": dayExactly}[symbol]
	return t.compare(symbol, x, derived(callSQL(rounding, y.sql), x.typ, y), at)
}

// compareRows compares two rows, or two single values.
func (t *translator) compareRows(symbol string, xs, ys []*expr, at int32) *expr {
	if len(xs) != len(ys) || len(xs) == 0 {
		t.fail(at, "unequal number of entries in row expressions")
	}
	var tests []*expr
	var lefts, rights []string
	for i := range xs {
		if mirrored[symbol] == "" || len(xs) == 1 {
			tests = append(tests, t.compare(symbol, xs[i], ys[i], at))
			continue
		}
		x, y := t.comparable(symbol, xs[i], ys[i], at)
		lefts, rights = append(lefts, t.sortKey(x)), append(rights, t.sortKey(y))
	}
	if tests != nil {
		return connect(map[bool]string{true: "OR", false: "AND"}[symbol == "<>"], tests...)
	}
	return derived("(("+strings.Join(lefts, ", ")+") "+symbol+" ("+strings.Join(rights, ", ")+"))", boolType, xs...)
}

// operands translates the fields of a row, or any other expression as the only one.
func (t *translator) operands(n *pg.Node, s *scope) []*expr {
	if row := n.GetRowExpr(); row != nil {
		return t.exprs(row.Args, s)
	}
	return []*expr{t.expr(n, s)}
}

// partners is operands for the right side of a comparison, where a subquery may stand for a row.
func (t *translator) partners(n *pg.Node, s *scope, width int) (list []*expr) {
	link := n.GetSubLink()
	if width == 1 || link.GetSubLinkType() != pg.SubLinkType_EXPR_SUBLINK {
		return t.operands(n, s)
	}
	var q *selection
	parts := t.collect(func() { q = t.query(link.Subselect.GetSelectStmt(), s) })
	for i := range q.columns {
		e := t.scalar(q, i)
		e.parts = parts.parts
		list = append(list, e)
	}
	return list
}

func (t *translator) isNotDistinct(xs, ys []*expr, at int32) *expr {
	if len(xs) != len(ys) || len(xs) == 0 {
		t.fail(at, "unequal number of entries in row expressions")
	}
	isNull := func(e *expr) bool { return e.constant && e.value.IsNull() }
	tests := make([]*expr, len(xs))
	for i, x := range xs {
		y := ys[i]
		if isNull(x) || isNull(y) { // which needs no equality
			tests[i] = derived("("+x.sql+" IS "+y.sql+")", boolType, x)
		} else {
			x, y = t.comparable("=", x, y, at)
			tests[i] = derived("("+t.equalityKey(x)+" IS "+t.equalityKey(y)+")", boolType, x)
		}
		tests[i].notNull = true
	}
	return connect("AND", tests...)
}

func (t *translator) between(n *pg.A_Expr, s *scope) *expr {
	bounds := n.Rexpr.GetList().Items
	x, low, high := t.operands(n.Lexpr, s), t.operands(bounds[0], s), t.operands(bounds[1], s)
	within := func(low, high []*expr) *expr {
		return connect("AND", t.compareRows(">=", x, low, n.Location), t.compareRows("<=", x, high, n.Location))
	}
	e := within(low, high)
	if n.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN_SYM || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		e = connect("OR", e, within(high, low))
	}
	if n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		return not(e)
	}
	return e
}

// in translates IN with a list. Postgres gives one type to the items that read no column, if there are several.
func (t *translator) in(n *pg.A_Expr, s *scope) *expr {
	subject := t.operands(n.Lexpr, s)
	var constants, tests []*expr
	var others [][]*expr
	for _, node := range n.Rexpr.GetList().Items {
		if item := t.operands(node, s); len(subject) == 1 && len(item) == 1 && !item[0].reads(s.level) {
			constants = append(constants, item[0])
		} else {
			others = append(others, item)
		}
	}
	if typ, _ := commonType(append(slices.Clip(subject), constants...)); len(constants) > 1 && typ != nil {
		for i, e := range constants {
			constants[i] = t.coerce(e, typ)
		}
		tests, constants = append(tests, t.inList(subject[0], constants, n.Location)), nil
	}
	for _, e := range constants {
		others = append(others, []*expr{e})
	}
	for _, item := range others {
		tests = append(tests, t.compareRows("=", subject, item, n.Location))
	}
	if words(n.Name)[0] == "<>" {
		return not(connect("OR", tests...))
	}
	return connect("OR", tests...)
}

// inList tests a value against others that have one type.
func (t *translator) inList(x *expr, items []*expr, at int32) *expr {
	if len(items) == 0 {
		return newConstant(value.NewBool(false), boolType, at)
	}
	keys := make([]string, len(items))
	subject := x
	for i, item := range items {
		subject, item = t.comparable("=", x, item, at)
		if keys[i] = item.sql; !equalAsStored(item.typ) { // the subject's collation is the one that counts
			keys[i] = t.equalityKey(item)
		}
	}
	return derived("("+t.equalityKey(subject)+" IN ("+strings.Join(keys, ", ")+"))", boolType, x)
}

// nullIf has the type that the operator = takes on its left, which for some pairs is the left operand's own.
func (t *translator) nullIf(x, y *expr, at int32) *expr {
	cast, other := t.comparable("=", x, y, at)
	if x.typ == nil || !x.typ.Kind.IsFloat() && !cast.typ.Kind.IsInteger() && category(x.typ) != timeCategory {
		x = cast
	}
	if x.sql == cast.sql && equalAsStored(cast.typ) {
		return derived("nullif("+t.equalityKey(cast)+", "+t.equalityKey(other)+")", x.typ, x)
	}
	return derived("CASE WHEN "+t.compare("=", cast, other, at).sql+" THEN NULL ELSE "+x.sql+" END", x.typ, x)
}
