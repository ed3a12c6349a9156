package sqlexpr

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
)

// What SQLite's parser puts in place of the expressions that it folds.
var (
	zero       ast.Expr = &ast.Literal{Kind: ast.LitInteger, Value: "0", Raw: "0"}
	one        ast.Expr = &ast.Literal{Kind: ast.LitInteger, Value: "1", Raw: "1"}
	emptyIn    ast.Expr = &ast.Ident{Name: "false", Raw: "false"}
	emptyNotIn ast.Expr = &ast.Ident{Name: "true", Raw: "true"}
)

// parsed returns the node that SQLite's parser makes of e. Its rewrites show: they
// drop failures and collations, and they make literals that later rules look for.
func parsed(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return parsed(e.X)
	case *ast.UnaryExpr:
		if e.Op == ast.OpPlus || e.Op == ast.OpMinus {
			if inner, ok := parsed(e.X).(*ast.UnaryExpr); ok && inner.Op == ast.OpPlus {
				return &ast.UnaryExpr{Span: e.Span, Op: e.Op, X: inner.X}
			}
		}
	case *ast.BinaryExpr:
		if e.Op == ast.OpAnd && (isFalse(e.Y) || isFalse(e.X)) && !hasFunction(e.X) && !hasFunction(e.Y) {
			return zero
		}
	case *ast.IsExpr:
		if lit, ok := parsed(e.Y).(*ast.Literal); ok && lit.Kind == ast.LitNull {
			test := ast.TestIsNull
			if e.Not != e.Distinct {
				test = ast.TestNotNull
			}
			return parsed(&ast.NullCheckExpr{Span: e.Span, Test: test, X: e.X})
		}
	case *ast.NullCheckExpr:
		if isSignedLiteral(e.X) {
			if e.Test == ast.TestIsNull {
				return zero
			}
			return one
		}
	case *ast.InExpr:
		return parsedIn(e)
	}
	return e
}

// chain returns the terms of an AND or an OR, with those of any like it to its left, so that a long one is bound in one pass.
func chain(e *ast.BinaryExpr) []ast.Expr {
	terms := []ast.Expr{e.Y}
	first := e.X
	for link, ok := first.(*ast.BinaryExpr); ok && link.Op == e.Op; link, ok = first.(*ast.BinaryExpr) {
		terms, first = append(terms, link.Y), link.X
	}
	terms = append(terms, first)
	if e.Op == ast.OpAnd && slices.ContainsFunc(terms, isFalse) { // the parser may fold some of it
		return []ast.Expr{e.X, e.Y}
	}
	slices.Reverse(terms)
	return terms
}

func parsedIn(e *ast.InExpr) ast.Expr {
	switch {
	case e.Select != nil || e.Table != nil || len(e.List) > 1:
		return e
	case len(e.List) == 1:
		if sub, ok := unwrap(e.List[0]).(*ast.SubqueryExpr); ok {
			return &ast.InExpr{Span: e.Span, Not: e.Not, X: e.X, Parens: true, Select: sub.Select}
		}
		return e
	}
	answer, op := emptyIn, ast.OpAnd
	if e.Not {
		answer, op = emptyNotIn, ast.OpOr
	}
	if hasFunction(e.X) { // it may be an aggregate, which must stay in the query
		return &ast.BinaryExpr{Span: e.Span, Op: op, X: answer, Y: e.X}
	}
	return answer
}

func isFalse(e ast.Expr) bool {
	e = parsed(e)
	lit, ok := e.(*ast.Literal)
	return e == emptyIn || ok && isShortInt(lit) && !Number(lit, "").True()
}

// isSignedLiteral reports whether e is a number, a string or a blob under any number of signs.
func isSignedLiteral(e ast.Expr) bool {
	if sign, ok := unwrap(e).(*ast.UnaryExpr); ok {
		return (sign.Op == ast.OpPlus || sign.Op == ast.OpMinus) && isSignedLiteral(sign.X)
	}
	lit, ok := parsed(e).(*ast.Literal)
	return ok && (isNumber(lit) || lit.Kind == ast.LitString || lit.Kind == ast.LitBlob)
}

// hasFunction reports whether SQLite's parser sees a function call in e. It does not
// look into a subquery, under COLLATE, or into a list that it turns into a subquery.
func hasFunction(e ast.Node) bool {
	switch e := e.(type) {
	case *ast.FuncCall, *ast.LikeExpr:
		return true
	case *ast.SelectStmt, *ast.CollateExpr:
		return false
	case *ast.BinaryExpr:
		if e.Op == ast.OpPtr || e.Op == ast.OpPtr2 {
			return true
		}
	case *ast.InExpr:
		if _, isVector := unwrap(e.X).(*ast.VectorExpr); isVector || e.Table != nil {
			return hasFunction(e.X)
		}
	}
	return slices.ContainsFunc(e.Children(), hasFunction)
}

func unwrap(e ast.Expr) ast.Expr {
	if paren, ok := e.(*ast.ParenExpr); ok {
		return unwrap(paren.X)
	}
	return e
}

// isConstant reports whether SQLite's parser can tell that e reads no column.
func (b *binder) isConstant(n ast.Node) bool {
	if e, ok := n.(ast.Expr); ok {
		n = parsed(e)
	}
	switch e := n.(type) {
	case *ast.Ident:
		_, ok := truthName(e)
		return ok
	case *ast.QualifiedRef, *ast.SelectStmt, *ast.QualifiedName:
		return false
	case *ast.CollateExpr:
		return b.isConstant(e.X)
	case *ast.FuncCall:
		return e.Over == nil && !IsAggregate(e, b.scope.Library()) && b.allConstant(e.Children()[1:])
	case *ast.LikeExpr:
		return b.allConstant(e.Children()[1:])
	}
	return b.allConstant(n.Children())
}

func (b *binder) allConstant(nodes []ast.Node) bool {
	return !slices.ContainsFunc(nodes, func(n ast.Node) bool { return !b.isConstant(n) })
}

// truthName recognizes TRUE and FALSE, which are names that a column may take over.
func truthName(e ast.Expr) (truth, ok bool) {
	id, ok := e.(*ast.Ident)
	if !ok || id.Quote != ast.QuoteNone {
		return false, false
	}
	name := value.Fold(id.Name)
	return name == "true", name == "true" || name == "false"
}

// Misparsed reports whether e came from "NOT x NOT NULL", which
// meyer reads as (NOT x) NOT NULL and SQLite as NOT (x NOT NULL).
func Misparsed(e *ast.NullCheckExpr) bool {
	return e.Test == ast.TestNotNullWords && endsInNot(e.X)
}

// endsInNot reports whether the last token of e belongs to the operand of a NOT.
func endsInNot(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.UnaryExpr:
		return e.Op == ast.OpNot || endsInNot(e.X)
	case *ast.BinaryExpr:
		return endsInNot(e.Y)
	case *ast.IsExpr:
		return endsInNot(e.Y)
	case *ast.BetweenExpr:
		return endsInNot(e.Hi)
	case *ast.LikeExpr:
		if e.Escape != nil {
			return endsInNot(e.Escape)
		}
		return endsInNot(e.Y)
	}
	return false
}

// IsInteger reports whether SQLite's parser makes an integer of e, which in an ORDER BY or a GROUP BY is the number of a column.
func IsInteger(e ast.Expr) bool {
	switch e := withoutCollate(e).(type) {
	case *ast.UnaryExpr:
		return (e.Op == ast.OpPlus || e.Op == ast.OpMinus) && IsInteger(e.X)
	case *ast.Literal:
		return e.Kind == ast.LitInteger
	}
	return false
}
