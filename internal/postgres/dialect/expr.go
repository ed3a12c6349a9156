package dialect

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/sql/query"
)

var (
	boolType  = types.Of(types.Bool)
	int4Type  = types.Of(types.Int4)
	int8Type  = types.Of(types.Int8)
	textType  = types.Of(types.Text)
	exactType = types.Of(types.Numeric)
	// rowType is that of ROW(…) and of a table's whole row. Its value is the row's JSON, which is all that can be asked of it.
	rowType = &types.Type{Kind: "row"}
)

// expr is a translated expression. It does not change once another refers to it.
type expr struct {
	// sql can stand as an operand of anything.
	sql string
	// whenTrue, if set, is a cheaper text that is true just when sql is, but may be false where that is NULL.
	whenTrue string
	// typ is nil for a string, a NULL or a parameter that has yet to be given one.
	typ *types.Type
	at  int32

	constant bool
	value    value.Value
	param    *param
	// column is set if sql is that column's, and has its equality.
	column  *column
	notNull bool
	// bits, unless it is 0, bounds an integer more closely than its type does: its magnitude is below 2^bits.
	bits int
	// digits, if it is known, bounds a numeric more closely than its type does.
	digits digits
	// explicit is set if its collation comes from a COLLATE.
	explicit bool
	// respelled is set for json whose text is not spaced as Postgres's would be.
	respelled bool
	// elements are those of ARRAY[…], and fields those of a row.
	elements, fields []*expr
	// elapsed, if it is the time between now and a timestamp, gives that in microseconds.
	elapsed string
	// equalities hold whenever it is true.
	equalities []equality

	// parts are the expressions inside it, those of its subqueries too. aggregates and windows are set if it is such a call.
	parts               []*expr
	aggregates, windows *level
	// ungrouped is set if it reads a SELECT's rows before they are grouped, as the arguments of a set-returning function do.
	ungrouped *level
	// fault, if set, is why a node lacks this column, which a * has brought in. That is an error only if something uses it.
	fault *query.Error
}

// derived returns an expression that is computed from others, and so takes its place and any explicit collation from them.
func derived(sql string, typ *types.Type, from ...*expr) *expr {
	e := &expr{sql: sql, typ: typ, at: -1}
	for _, part := range slices.Backward(from) {
		e.at = part.at
		e.explicit = e.explicit || part.explicit && typ.Scalar().Kind.IsString()
		e.respelled = e.respelled || part.respelled && typ.Scalar().Kind == types.JSON
	}
	return e
}

// newConstant returns a value as a literal.
func newConstant(v value.Value, typ *types.Type, at int32) *expr {
	e := &expr{sql: literal(v), typ: typ, at: at, constant: true, value: v, notNull: !v.IsNull()}
	if v.Kind() == value.Integer {
		e.bits = bits.Len64(uint64(max(v.Int(), -v.Int()))) + 1
	}
	return e
}

// literal returns a value as an operand.
func literal(v value.Value) string {
	switch {
	case v.Kind() == value.Real: // SQLite does not read all digits exactly
		return callSQL(fromBits, literal(value.NewInt(int64(math.Float64bits(v.Real())))))
	case v.Kind() == value.Integer && v.Int() < 0:
		return "(" + v.String() + ")"
	}
	return v.String()
}

func sqlOf(list []*expr) []string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = e.sql
	}
	return texts
}

// condition returns the text for a place in which NULL counts as false.
func (e *expr) condition() string { return cmp.Or(e.whenTrue, e.sql) }

// has reports whether e, or any part of it, passes a test.
func (e *expr) has(test func(*expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.parts, func(part *expr) bool { return part.has(test) })
}

// readsRows reports whether e has an aggregate or a window function, and so cannot move into or out of a subquery.
func (e *expr) readsRows() bool {
	return e.has(func(part *expr) bool { return part.aggregates != nil || part.windows != nil })
}

// collect returns the expressions that are translated during a call, which also count as parts of the one in progress.
func (t *translator) collect(translate func()) *expr {
	start := len(t.parts)
	translate()
	return &expr{parts: slices.Clone(t.parts[start:])}
}

func (t *translator) expr(n *pg.Node, s *scope) *expr {
	ascend := t.descend(location(n))
	defer t.release(len(t.releasable))
	siblings := t.parts
	t.parts = nil
	e := *t.node(n, s)
	e.parts, e.at = t.parts, location(n)
	t.parts = append(siblings, &e)
	ascend(e.sql)
	return &e
}

func (t *translator) exprs(nodes []*pg.Node, s *scope) []*expr {
	list := make([]*expr, len(nodes))
	for i, n := range nodes {
		list[i] = t.expr(n, s)
	}
	return list
}

func (t *translator) node(n *pg.Node, s *scope) *expr {
	switch n := n.Node.(type) {
	case *pg.Node_AConst:
		return t.constant(n.AConst)
	case *pg.Node_ParamRef:
		p := t.paramAt[n.ParamRef.Location]
		return &expr{sql: p.name, typ: p.typ, param: p}
	case *pg.Node_ColumnRef:
		return t.columnRef(n.ColumnRef, s)
	case *pg.Node_AExpr:
		return t.operation(n.AExpr, s)
	case *pg.Node_BoolExpr:
		return t.logical(n.BoolExpr, s)
	case *pg.Node_NullTest:
		return t.nullTest(t.expr(n.NullTest.Arg, s), n.NullTest.Nulltesttype == pg.NullTestType_IS_NULL)
	case *pg.Node_BooleanTest:
		return t.booleanTest(n.BooleanTest, s)
	case *pg.Node_CaseExpr:
		return t.branches(n.CaseExpr, s)
	case *pg.Node_CoalesceExpr:
		return t.coalesce(t.exprs(n.CoalesceExpr.Args, s))
	case *pg.Node_MinMaxExpr:
		return t.extreme(n.MinMaxExpr, s)
	case *pg.Node_TypeCast:
		return t.typeCast(n.TypeCast, s)
	case *pg.Node_CollateClause:
		return t.collate(n.CollateClause, s)
	case *pg.Node_FuncCall:
		return t.function(n.FuncCall, s)
	case *pg.Node_SqlvalueFunction:
		return t.keyword(n.SqlvalueFunction)
	case *pg.Node_SubLink:
		return t.subquery(n.SubLink, s)
	case *pg.Node_AArrayExpr:
		return t.array(n.AArrayExpr, s, nil)
	case *pg.Node_AIndirection:
		return t.indirection(n.AIndirection, s)
	case *pg.Node_RowExpr:
		return t.anonymousRow(t.exprs(n.RowExpr.Args, s))
	}
	t.refuse(location(n), "%s", constructName(n))
	return nil
}

func (t *translator) constant(c *pg.A_Const) *expr {
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		return newConstant(value.NewInt(int64(v.Ival.Ival)), int4Type, c.Location)
	case *pg.A_Const_Boolval:
		return newConstant(value.NewBool(v.Boolval.Boolval), boolType, c.Location)
	case *pg.A_Const_Sval:
		return newConstant(value.NewText(v.Sval.Sval), nil, c.Location)
	case *pg.A_Const_Fval:
		var err error
		for _, typ := range []*types.Type{int4Type, int8Type, exactType} {
			var number value.Value
			if number, err = typ.Parse(v.Fval.Fval); err == nil {
				return newConstant(number, typ, c.Location)
			}
		}
		t.check(c.Location, err)
	case *pg.A_Const_Bsval:
		t.refuse(c.Location, "a bit string")
	}
	return newConstant(value.Value{}, nil, c.Location)
}

// boolean translates an expression that must be one.
func (t *translator) boolean(n *pg.Node, s *scope, place string) *expr {
	e := t.expr(n, s)
	if e.typ != nil && e.typ.Kind != types.Bool {
		t.fail(e.at, "argument of %s must be type boolean, not type %s", place, e.typ)
	}
	return t.coerce(e, boolType)
}

func (t *translator) logical(n *pg.BoolExpr, s *scope) *expr {
	word := strings.TrimSuffix(n.Boolop.String(), "_EXPR")
	args := make([]*expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = t.boolean(arg, s, word)
	}
	if n.Boolop == pg.BoolExprType_NOT_EXPR {
		return not(args[0])
	}
	return connect(word, args...)
}

func not(e *expr) *expr { return derived("(NOT "+e.sql+")", boolType, e) }

// connect joins one or more conditions with AND or OR.
func connect(word string, args ...*expr) *expr {
	// SQLite limits the depth of an expression, and a chain is as deep as it is long.
	const longest = 64
	if len(args) == 1 {
		return args[0]
	} else if half := len(args) / 2; len(args) > longest {
		return connect(word, connect(word, args[:half]...), connect(word, args[half:]...))
	}
	e := derived("("+strings.Join(sqlOf(args), " "+word+" ")+")", boolType, args...)
	var conditions []string
	for _, arg := range args {
		if conditions = append(conditions, arg.condition()); word == "AND" {
			e.equalities = append(e.equalities, arg.equalities...)
		}
	}
	e.whenTrue = "(" + strings.Join(conditions, " "+word+" ") + ")"
	return e
}

// nullTest is IS NULL or IS NOT NULL, which a row passes only if each of its fields does.
func (t *translator) nullTest(e *expr, isNull bool) *expr {
	test := map[bool]string{true: " IS NULL)", false: " IS NOT NULL)"}[isNull]
	operands := []*expr{e}
	switch {
	case e.fields != nil:
		operands = e.fields
	case e.typ == rowType:
		t.refuse(e.at, "IS NULL of a row from a subquery")
	case e.typ != nil && e.typ.Kind == types.Record:
		for i := range e.typ.Fields {
			operands = append(operands, t.field(e, i))
		}
	}
	tests := make([]*expr, len(operands))
	for i, operand := range operands {
		tests[i] = derived("("+operand.sql+test, boolType, e)
		tests[i].notNull = true
	}
	if e.fields == nil && len(tests) > 1 { // the fields of a NULL are NULL
		tests = tests[1:]
	}
	return connect("AND", tests...)
}

var booleanTests = map[pg.BoolTestType]string{
	pg.BoolTestType_IS_TRUE: "IS 1", pg.BoolTestType_IS_NOT_TRUE: "IS NOT 1",
	pg.BoolTestType_IS_FALSE: "IS 0", pg.BoolTestType_IS_NOT_FALSE: "IS NOT 0",
	pg.BoolTestType_IS_UNKNOWN: "IS NULL", pg.BoolTestType_IS_NOT_UNKNOWN: "IS NOT NULL",
}

func (t *translator) booleanTest(n *pg.BooleanTest, s *scope) *expr {
	x := t.boolean(n.Arg, s, strings.ReplaceAll(n.Booltesttype.String(), "_", " "))
	e := derived("("+x.sql+" "+booleanTests[n.Booltesttype]+")", boolType, x)
	e.notNull = true
	return e
}

func (t *translator) branches(n *pg.CaseExpr, s *scope) *expr {
	defer s.level.forbidSets("CASE")()
	var subject *expr
	if n.Arg != nil {
		subject = t.known(t.expr(n.Arg, s))
	}
	var conditions []*expr
	results := []*expr{newConstant(value.Value{}, nil, n.Location)} // ELSE has the first say in the type
	for _, arg := range n.Args {
		when := arg.GetCaseWhen()
		if subject != nil {
			conditions = append(conditions, t.compare("=", subject, t.expr(when.Expr, s), when.Location))
		} else {
			conditions = append(conditions, t.boolean(when.Expr, s, "CASE/WHEN"))
		}
		results = append(results, t.expr(when.Result, s))
	}
	if n.Defresult != nil {
		results[0] = t.expr(n.Defresult, s)
	}
	results = t.unify(results, "CASE")
	var text strings.Builder
	for i, condition := range conditions {
		fmt.Fprintf(&text, " WHEN %s THEN %s", condition.condition(), results[i+1].sql)
	}
	if n.Defresult != nil {
		text.WriteString(" ELSE " + results[0].sql)
	}
	e := derived("CASE"+text.String()+" END", results[0].typ, results...)
	e.digits = widest(results...)
	e.notNull = !slices.ContainsFunc(results, func(result *expr) bool { return !result.notNull })
	return e
}

func (t *translator) coalesce(args []*expr) *expr {
	args = t.unify(args, "COALESCE")
	if len(args) == 1 {
		return args[0]
	}
	e := derived("coalesce("+strings.Join(sqlOf(args), ", ")+")", args[0].typ, args...)
	e.digits = widest(args...)
	e.notNull = slices.ContainsFunc(args, func(arg *expr) bool { return arg.notNull })
	if list, ok := orEmpty(args[0], args[1]); ok {
		e.sql = list
	}
	return e
}

func (t *translator) extreme(n *pg.MinMaxExpr, s *scope) *expr {
	name := map[bool]string{true: greatest, false: least}[n.Op == pg.MinMaxOp_IS_GREATEST]
	args := t.unify(t.exprs(n.Args, s), strings.ToUpper(name))
	return derived(callSQL(name, append(sqlOf(args), descriptor(t.sortType(args[0])))...), args[0].typ, args...)
}
