package infer

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
)

// outcome is what is known of a condition's value.
type outcome uint8

const (
	isTrue outcome = iota
	isFalse
	isNotTrue // false or NULL
)

// assume takes some columns not to be NULL, until the returned function is called.
func (w *walker) assume(columns []*column) (forget func()) {
	before := w.known
	w.known = slices.Concat(before, columns)
	return func() { w.known = before }
}

// nonNull returns the columns that cannot be NULL if a condition, which may be nil, has an outcome.
func nonNull(condition ast.Expr, s *scope, o outcome) []*column {
	switch e := condition.(type) {
	case *ast.ParenExpr:
		return nonNull(e.X, s, o)
	case *ast.UnaryExpr:
		if e.Op == ast.OpNot && o != isNotTrue {
			return nonNull(e.X, s, map[outcome]outcome{isTrue: isFalse, isFalse: isTrue}[o])
		}
	case *ast.BinaryExpr:
		if e.Op == ast.OpAnd || e.Op == ast.OpOr {
			x, y := nonNull(e.X, s, o), nonNull(e.Y, s, o)
			if (e.Op == ast.OpAnd) == (o == isTrue) {
				return append(x, y...)
			}
			return slices.DeleteFunc(x, func(c *column) bool { return !slices.Contains(y, c) })
		}
	case *ast.IsExpr, *ast.NullCheckExpr:
		if x, wantsNull := nullTest(e); x != nil && wantsNull != (o == isTrue) {
			return strictIn(s, x)
		}
	case *ast.BetweenExpr:
		if o != isNotTrue {
			return strictIn(s, e.X)
		}
	case *ast.InExpr: // NULL is not in an empty list
		if o != isNotTrue && (e.List != nil || e.Not == (o == isFalse)) {
			return strictIn(s, e.X)
		}
	case *ast.LikeExpr:
		if o != isNotTrue && e.Not == (o == isFalse) {
			return matched(e, s)
		}
	}
	if o == isNotTrue {
		return nil
	}
	return strictIn(s, condition)
}

// matched returns the columns that are not NULL in a row that passes a LIKE or one of its kin.
func matched(e *ast.LikeExpr, s *scope) []*column {
	if !sameName(e.Op.Name, "match") {
		return strictIn(s, e.X, e.Y)
	} else if c, _, _ := s.resolve(e.X); c != nil && c.source.rank != nil && c != c.source.rank {
		return []*column{c.source.rank}
	}
	return nil
}

// nullTest returns the operand of IS NULL or of IS NOT NULL in any spelling, and which it is. For anything else it returns nil.
func nullTest(e ast.Expr) (x ast.Expr, wantsNull bool) {
	switch e := e.(type) {
	case *ast.NullCheckExpr:
		return e.X, e.Test == ast.TestIsNull
	case *ast.IsExpr:
		if null, ok := e.Y.(*ast.Literal); ok && null.Kind == ast.LitNull {
			return e.X, e.Not == e.Distinct
		}
	}
	return nil, false
}

// strictIn returns the columns of which a NULL makes one of some expressions NULL.
func strictIn(s *scope, exprs ...ast.Expr) (columns []*column) {
	for _, e := range exprs {
		switch e := bare(e).(type) {
		case *ast.Ident, *ast.QualifiedRef:
			if c, alias, owner := s.resolve(e); c != nil {
				columns = append(columns, c)
			} else if alias != nil {
				restore := owner.withoutAliases()
				columns = append(columns, strictIn(owner, alias)...)
				restore()
			}
		case *ast.UnaryExpr:
			columns = append(columns, strictIn(s, e.X)...)
		case *ast.CastExpr:
			columns = append(columns, strictIn(s, e.X)...)
		case *ast.BinaryExpr:
			if e.Op != ast.OpAnd && e.Op != ast.OpOr {
				columns = append(columns, strictIn(s, e.X, e.Y)...)
			}
		case *ast.FuncCall:
			if slices.Contains(strictFunctions, value.Fold(e.Name.Name)) {
				columns = append(columns, strictIn(s, e.Args...)...)
			}
		}
	}
	return columns
}

// strictFunctions are common ones that give NULL for any NULL.
var strictFunctions = []string{"abs", "date", "datetime", "instr", "julianday", "length", "lower", "trim", "unixepoch", "upper"}
