package sqlexpr

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

const rowSubquery = "a subquery used as a row value"

// maxCopied bounds what lowering may repeat, which is exponential in nested BETWEENs and CASEs.
const maxCopied = 100_000

// repeat accounts for using each of parts n times.
func (b *binder) repeat(parts []Operand, n int) {
	for _, part := range parts {
		expr.Walk(part.Expr, func(*expr.Expr) bool {
			b.copied += n - 1
			return b.copied <= maxCopied
		})
	}
	if b.copied > maxCopied {
		b.unsupported("an expression of this size")
	}
}

// width returns the number of values in e, or 0 if a * hides it.
func width(e ast.Expr) int {
	switch e := unwrap(e).(type) {
	case *ast.VectorExpr:
		return len(e.List)
	case *ast.SubqueryExpr:
		return selectWidth(e.Select)
	}
	return 1
}

func selectWidth(s *ast.SelectStmt) int {
	switch core := s.Cores[0].(type) {
	case *ast.ValuesClause:
		return len(core.Rows[0])
	case *ast.SelectQuery:
		if _, star := core.Columns[0].Expr.(*ast.Star); !star || len(core.Columns) > 1 {
			return len(core.Columns)
		}
	}
	return 0
}

// isRowSubquery reports whether e is a subquery that may have several columns, given what it is compared with.
func isRowSubquery(e, other ast.Expr) bool {
	_, ok := unwrap(e).(*ast.SubqueryExpr)
	return ok && (width(e) > 1 || width(e) == 0 && width(other) != 1)
}

// vector binds the parts of a row value, or a scalar as the only part.
func (b *binder) vector(e ast.Expr) []Operand {
	if v, ok := unwrap(e).(*ast.VectorExpr); ok {
		return b.bindAll(v.List...)
	}
	if width(e) > 1 {
		return b.opaqueRow(e)
	}
	return b.bindAll(e)
}

// opaqueRow binds a subquery of several columns on the left of a comparison, which is left to SQLite.
func (b *binder) opaqueRow(e ast.Expr) []Operand {
	if b.opaque("", rowSubquery); b.err == nil {
		var parts []Operand
		if parts, b.err = b.scope.Row(unwrap(e).(*ast.SubqueryExpr)); b.err == nil {
			return parts
		}
	}
	return b.bindAll(e)
}

// subject binds the left side of a comparison with other.
func (b *binder) subject(e, other ast.Expr) []Operand {
	if isRowSubquery(e, other) {
		return b.opaqueRow(e)
	}
	return b.vector(e)
}

// partner binds the right side of a comparison. It has as many parts as subject, even after an error.
func (b *binder) partner(subject []Operand, e ast.Expr) []Operand {
	if v, ok := unwrap(e).(*ast.VectorExpr); ok && len(v.List) == len(subject) {
		return b.bindAll(v.List...)
	}
	if sub, ok := unwrap(e).(*ast.SubqueryExpr); ok && len(subject) > 1 && b.err == nil {
		var parts []Operand
		parts, b.err = b.scope.Row(sub)
		if b.err == nil && len(parts) == len(subject) {
			return parts
		}
	}
	if len(subject) > 1 {
		b.unsupported(rowSubquery)
		return subject
	}
	return b.bindAll(e)
}

func (b *binder) comparison(op expr.Op, left, right ast.Expr) Operand {
	x := b.subject(left, right)
	y := b.partner(x, right)
	return Derive(b.compareVectors(op, x, y), whole(x), whole(y))
}

// compareVectors lowers a comparison of row values to scalar ones, which agree with it even on NULLs.
func (b *binder) compareVectors(op expr.Op, x, y []Operand) *expr.Expr {
	if len(x) == 1 {
		return Compare(op, x[0], y[0])
	}
	strict := expr.Lt
	switch op {
	case expr.Eq, expr.Is:
		return connect(expr.And, pairwise(op, x, y)...)
	case expr.Ne, expr.IsNot:
		return connect(expr.Or, pairwise(op, x, y)...)
	case expr.Gt, expr.Ge:
		strict = expr.Gt
	}
	b.repeat([]Operand{x[0], y[0]}, 2)
	tie := connect(expr.And, Compare(expr.Eq, x[0], y[0]), b.compareVectors(op, x[1:], y[1:]))
	return connect(expr.Or, Compare(strict, x[0], y[0]), tie)
}

func pairwise(op expr.Op, x, y []Operand) []*expr.Expr {
	terms := make([]*expr.Expr, len(x))
	for i := range x {
		terms[i] = Compare(op, x[i], y[i])
	}
	return terms
}

func (b *binder) is(e *ast.IsExpr) Operand {
	not := e.Not != e.Distinct
	x := b.subject(e.X, e.Y)
	y := b.partner(x, e.Y)
	op := expr.Is
	if truth, ok := truthName(withoutCollate(e.Y)); ok && y[0].Expr.Op == expr.Const {
		op = expr.IsFalse
		if truth {
			op = expr.IsTrue
		}
		return Derive(negateIf(not, apply(op, x[0])), x[0], y[0])
	}
	if not {
		op = expr.IsNot
	}
	return Derive(b.compareVectors(op, x, y), whole(x), whole(y))
}

func withoutCollate(e ast.Expr) ast.Expr {
	e = parsed(e)
	if collate, ok := e.(*ast.CollateExpr); ok {
		return withoutCollate(collate.X)
	}
	return e
}

func (b *binder) between(e *ast.BetweenExpr) Operand {
	x := b.subject(e.X, e.Lo)
	low, high := b.partner(x, e.Lo), b.partner(x, e.Hi)
	b.repeat(x, 2)
	both := connect(expr.And, b.compareVectors(expr.Ge, x, low), b.compareVectors(expr.Le, x, high))
	return Derive(negateIf(e.Not, both), whole(x), whole(low), whole(high))
}

func (b *binder) in(e *ast.InExpr) Operand {
	if e.Select != nil || e.Table != nil {
		return b.check(b.scope.Subquery(e))
	}
	left := b.subject(e.X, e.List[0])
	if len(left) > 1 {
		return Derive(negateIf(e.Not, b.rowIn(left, e.List)), whole(left))
	}

	// The left side alone decides the affinity and the collation.
	x := left[0]
	parts := slices.Concat(left, b.bindAll(e.List...))
	result := apply(expr.In, parts...)
	result.Affinity, result.Collation = value.ComparisonAffinity(x.Affinity, value.NoAffinity), x.Collation
	for i, part := range parts[1:] {
		result.Args[1+i] = guarded(Operand{Expr: part.Expr}, x)
	}
	if len(e.List) == 1 {
		result.Op = expr.Eq
		// Except that SQLite reads x IN (constant) as x = +constant, in which a nested COLLATE counts.
		if _, collated := parsed(e.List[0]).(*ast.CollateExpr); !collated && b.isConstant(e.List[0]) {
			result.Collation = Compare(expr.Eq, x, parts[1]).Collation
		}
	}
	return Derive(negateIf(e.Not, result), parts...)
}

// rowIn lowers a row value IN a list. SQLite reads the list as
// a VALUES subquery, whose last row decides affinities and collations.
func (b *binder) rowIn(x []Operand, list []ast.Expr) *expr.Expr {
	rows := make([][]Operand, len(list))
	for i, item := range list {
		rows[i] = b.partner(x, item)
	}
	b.repeat(x, len(rows))
	last := rows[len(rows)-1]
	alternatives := make([]*expr.Expr, len(rows))
	for i, row := range rows {
		terms := make([]*expr.Expr, len(x))
		for j := range x {
			terms[j] = indexedEq(x[j], row[j], last[j])
		}
		alternatives[i] = connect(expr.And, terms...)
	}
	return connect(expr.Or, alternatives...)
}

// Member returns the test of x against y, the value of a row of x IN (SELECT y ...).
func Member(x, y Operand) *expr.Expr { return indexedEq(x, y, y) }

// indexedEq is x = y, where y is stored in an index on a column like model.
// Storing converts more than comparing does: any number to TEXT, and a wide INTEGER to REAL.
func indexedEq(x, y, model Operand) *expr.Expr {
	e := Compare(expr.Eq, x, model)
	e.Args[1] = guarded(y, x)
	stored := max(x.Affinity, model.Affinity)
	if min(x.Affinity, model.Affinity) != value.NoAffinity || x.Loose || y.Loose {
		return e
	}
	if stored == value.RealAffinity || stored == value.TextAffinity && x.Affinity != stored {
		e.Args[0], e.Args[1] = coerce(x, stored), coerce(y, stored)
	}
	return e
}

func coerce(x Operand, a value.Affinity) *expr.Expr {
	switch {
	case x.Affinity == a:
		return x.Expr
	case x.Expr.Op == expr.Const:
		return expr.NewConst(a.Store(x.Expr.Value))
	}
	return &expr.Expr{Op: expr.Coerce, Args: []*expr.Expr{x.Expr}, Affinity: a}
}
