package infer

import (
	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

func (w *walker) exprs(list []ast.Expr, s *scope) []operand {
	operands := make([]operand, len(list))
	for i, e := range list {
		operands[i] = w.expr(e, s)
	}
	return operands
}

func (w *walker) expr(e ast.Expr, s *scope) operand {
	switch e := e.(type) {
	case *ast.Literal:
		if e.Kind > ast.LitBlob {
			return plain(anyText)
		}
		return operand{Set: typeset.Exactly(literal(e)), constant: true}
	case *ast.BindParam:
		return w.param(e)
	case *ast.Ident, *ast.QualifiedRef:
		return w.reference(e, s)
	case *ast.ParenExpr:
		return w.expr(e.X, s)
	case *ast.CollateExpr:
		return w.expr(e.X, s)
	case *ast.UnaryExpr:
		return w.unary(e, s)
	case *ast.BinaryExpr:
		return w.binary(e, s)
	case *ast.CastExpr:
		return cast(w.expr(e.X, s), e.Type)
	case *ast.CaseExpr:
		return w.branches(e, s)
	case *ast.FuncCall:
		return w.call(e, s)
	case *ast.SubqueryExpr:
		if row := w.row(e, s); len(row) > 0 {
			return row[0]
		}
	case *ast.IsExpr, *ast.NullCheckExpr, *ast.BetweenExpr, *ast.InExpr, *ast.LikeExpr, *ast.ExistsExpr:
		return truth(w.predicate(e, s))
	}
	return plain(typeset.Unknown)
}

// row reads an expression that may be a row value.
func (w *walker) row(e ast.Expr, s *scope) (row []operand) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return w.row(e.X, s)
	case *ast.VectorExpr:
		return w.exprs(e.List, s)
	case *ast.SubqueryExpr:
		rows := w.query(e.Select, s, s.ctes)
		for _, c := range asTable(rows.columns) {
			row = append(row, operand{Set: c.OrNullIf(!rows.certain), affinity: c.affinity, expect: c.expect})
		}
		return row
	}
	return []operand{w.expr(e, s)}
}

// condition reads an expression that is taken as true or false. It may be nil.
func (w *walker) condition(e ast.Expr, s *scope) (x operand) {
	if e != nil {
		x = w.expr(e, s)
		x.usedAs(hinted, typeset.Truths)
	}
	return x
}

func truth(mayBeNull bool) operand { return plain(typeset.Truths.OrNullIf(mayBeNull)) }

func (w *walker) unary(e *ast.UnaryExpr, s *scope) operand {
	if v, ok := constantOf(e); ok {
		return operand{Set: typeset.Exactly(v), constant: true}
	} else if e.Op == ast.OpNot {
		return truth(anyNull(w.condition(e.X, s)))
	}
	x := w.expr(e.X, s)
	switch e.Op {
	case ast.OpPlus:
		x.affinity = value.NoAffinity
		return x
	case ast.OpMinus:
		return arithmetic(ast.OpSub, plain(typeset.IntegersIn(typeset.Range{})), x)
	}
	return arithmetic(ast.OpBitOr, x, x)
}

func (w *walker) binary(e *ast.BinaryExpr, s *scope) operand {
	switch e.Op {
	case ast.OpAnd, ast.OpOr:
		x := w.condition(e.X, s)
		// Where the first operand leaves the answer open, as in "x IS NOT NULL AND x > 0", it may say something of the second.
		if tested, _ := nullTest(bare(e.X)); tested != nil {
			defer w.assume(nonNull(e.X, s, map[bool]outcome{true: isTrue, false: isFalse}[e.Op == ast.OpAnd]))()
		}
		if e.Op == ast.OpOr && !w.optional && passesOnNullParam(e.X) {
			w.optional = true
			defer func() { w.optional = false }()
		}
		return truth(anyNull(x, w.condition(e.Y, s)))
	case ast.OpEq, ast.OpNe:
		return truth(compare(equality, w.row(e.X, s), w.row(e.Y, s)))
	case ast.OpLt, ast.OpLe, ast.OpGt, ast.OpGe:
		return truth(compare(ordering, w.row(e.X, s), w.row(e.Y, s)))
	}
	x, y := w.expr(e.X, s), w.expr(e.Y, s)
	switch e.Op {
	case ast.OpConcat:
		return concatenation(x, y)
	case ast.OpPtr, ast.OpPtr2:
		return arrow(e.Op, x, y)
	}
	return arithmetic(e.Op, x, y)
}

// concatenation takes numbers too, as in '-' || :days || ' days', unless the whole is used as text.
func concatenation(x, y operand) operand {
	parts := anyOf(x, y)
	parts.usedAs(hinted, typeset.Union(anyText, anyNumber))
	return operand{Set: anyText.OrNullIf(anyNull(x, y)), expect: func(u use) {
		if u.set.Has(typeset.Text) && u.set.Only(typeset.Strings|typeset.Null) {
			parts.usedAs(hinted, anyText)
		}
	}}
}

// predicate reads a test that is not a binary operator, and reports whether it can be NULL.
func (w *walker) predicate(e ast.Expr, s *scope) bool {
	switch e := e.(type) {
	case *ast.NullCheckExpr:
		if sqlexpr.Misparsed(e) {
			w.fail(errNotUnderstood)
		}
		w.expr(e.X, s).usedAs(tested, typeset.Set{})
	case *ast.IsExpr:
		x, y := w.row(e.X, s), w.row(e.Y, s)
		compare(equality, x, y)
		anyOf(anyOf(x...), anyOf(y...)).usedAs(tested, typeset.Set{})
	case *ast.BetweenExpr:
		x := w.row(e.X, s)
		low, high := compare(ordering, x, w.row(e.Lo, s)), compare(ordering, x, w.row(e.Hi, s))
		return low || high
	case *ast.InExpr:
		return w.in(e, s)
	case *ast.LikeExpr:
		x, pattern := w.expr(e.X, s), w.expr(e.Y, s)
		if e.Escape != nil {
			pattern = anyOf(pattern, w.expr(e.Escape, s))
		}
		x.usedAs(hinted, anyText)
		pattern.usedAs(compared, anyText)
		return anyNull(x, pattern)
	case *ast.ExistsExpr:
		w.query(e.Select, s, s.ctes)
	}
	return false
}

func (w *walker) in(e *ast.InExpr, s *scope) (mayBeNull bool) {
	x := w.row(e.X, s)
	var columns []output
	switch {
	case e.Select != nil:
		columns = w.query(e.Select, s, s.ctes).columns
	case e.Table != nil:
		inner := &scope{outer: s, ctes: s.ctes}
		w.from([]*ast.TableRef{{Name: e.Table, Args: e.Args}}, inner, &inner.tables)
		columns = w.star(&ast.Star{}, inner)
	case len(e.List) == 1: // SQLite reads x IN ((SELECT …)) as x IN (SELECT …), which this covers too
		return compare(equality, x, w.row(e.List[0], s))
	default:
		for _, item := range e.List {
			mayBeNull = compare(equality, x, w.row(item, s)) || mayBeNull
		}
		return mayBeNull
	}
	row := make([]operand, len(columns))
	for i, c := range columns {
		row[i] = c.operand
	}
	return compare(equality, x, row)
}

func (w *walker) branches(e *ast.CaseExpr, s *scope) operand {
	defer w.assume(nil)()
	var subject []operand
	if e.Operand != nil {
		subject = w.row(e.Operand, s)
	}
	var results []operand
	for _, when := range e.Whens {
		if subject != nil {
			compare(equality, subject, w.row(when.When, s))
			results = append(results, w.expr(when.Then, s))
			continue
		}
		w.condition(when.When, s)
		forget := w.assume(nonNull(when.When, s, isTrue))
		results = append(results, w.expr(when.Then, s))
		forget()
		w.assume(nonNull(when.When, s, isNotTrue))
	}
	if e.Else != nil {
		results = append(results, w.expr(e.Else, s))
	} else {
		results = append(results, plain(typeset.Of(typeset.Null)))
	}
	hintAlike(results...)
	return anyOf(results...)
}

// coalesce returns the first of some operands that is not NULL.
func coalesce(args []operand) operand {
	hintAlike(args...)
	anyOf(args[:len(args)-1]...).usedAs(tested, typeset.Set{})
	result := anyOf(args...)
	result.Set = typeset.Set{}
	for _, x := range args {
		result.Set = typeset.Union(result.Without(typeset.Null), x.Set)
		if x.Kinds != 0 && !x.Has(typeset.Null) {
			break
		}
	}
	return result
}

func cast(x operand, to *ast.TypeName) operand {
	name := "numeric"
	if to != nil && to.Name != "" {
		name = to.Name
	}
	result := operand{affinity: value.AffinityOf(name), expect: func(u use) {
		if u.role == tested {
			x.usedAs(tested, u.set)
		}
	}}
	x.usedAs(hinted, declared(name))
	number := numeric(x.Set)
	switch {
	case result.affinity == value.TextAffinity && x.Only(typeset.Strings|typeset.Null):
		result.Set = x.PerhapsPlain()
	case result.affinity == value.TextAffinity:
		result.Set = typeset.Union(anyText, x.Keeping(typeset.Subtyped).PerhapsPlain())
	case result.affinity == value.BlobAffinity:
		result.Set = typeset.Of(typeset.Blob)
	case number.Kinds == 0:
	case result.affinity == value.IntegerAffinity:
		result.Set = typeset.IntegersIn(number.Bounds())
	case result.affinity == value.RealAffinity:
		result.Set = typeset.RealsIn(number.Bounds())
	default:
		result.Set, result.Truth = number, declared(name).Truth
	}
	result.Set = result.OrNullIf(anyNull(x))
	return result
}
