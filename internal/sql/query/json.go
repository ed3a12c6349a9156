package query

import (
	"slices"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/value"
)

var jsonMakers = []string{"json", "json_object", "json_array", "json_group_array", "json_group_object"}

// jsonColumns says which of a SELECT's n columns are nested JSON. That is decided
// from the syntax, because whether a value keeps its subtype depends on SQLite's plan.
func jsonColumns(stmt *ast.SelectStmt, n int) []bool {
	if stmt == nil {
		return make([]bool, n)
	}
	marks, conflicts := make([]bool, n), make([]bool, n)
	for _, core := range stmt.Cores {
		for i, e := range placed(core, n) {
			made := e != nil && makesJSON(e)
			marks[i], conflicts[i] = marks[i] || made, conflicts[i] || !made && !isNull(e)
		}
	}
	for i := range marks {
		marks[i] = marks[i] && !conflicts[i]
	}
	return marks
}

// placed returns the expression of each of n columns, or nil for one that comes from a star.
func placed(core ast.SelectCore, n int) []ast.Expr {
	exprs := make([]ast.Expr, n)
	q, ok := core.(*ast.SelectQuery)
	if !ok {
		return exprs
	}
	isStar := func(c *ast.ResultColumn) bool {
		_, ok := c.Expr.(*ast.Star)
		return ok
	}
	for i := 0; i < min(n, len(q.Columns)) && !isStar(q.Columns[i]); i++ {
		exprs[i] = q.Columns[i].Expr
	}
	for i := 1; i <= min(n, len(q.Columns)) && !isStar(q.Columns[len(q.Columns)-i]); i++ {
		exprs[n-i] = q.Columns[len(q.Columns)-i].Expr
	}
	return exprs
}

func isNull(e ast.Expr) bool {
	literal, ok := e.(*ast.Literal)
	return ok && literal.Kind == ast.LitNull
}

func makesJSON(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return makesJSON(e.X)
	case *ast.SubqueryExpr:
		return jsonColumns(e.Select, 1)[0]
	case *ast.FuncCall:
		name := value.Fold(e.Name.Name)
		return slices.Contains(jsonMakers, name) || (name == "coalesce" || name == "ifnull") && slices.ContainsFunc(e.Args, makesJSON)
	}
	return false
}
