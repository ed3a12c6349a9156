package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/token"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ErrNotDeterministic is the cause of an Error for a query whose answer can change without a write.
var ErrNotDeterministic = errors.New("the query is not deterministic")

const (
	changesByItself = "can change without a write, so the query cannot be live; pass the value as a parameter"
	notDeclared     = "is not declared deterministic, so the query cannot be live; declare it so if it depends on its arguments alone"
	needsRefresh    = "can change without a write; give the query a refresh interval, or pass the value as a parameter"
)

var (
	volatileFunctions = []string{"random", "randomblob", "changes", "total_changes", "last_insert_rowid"}
	volatileKeywords  = []string{"current_date", "current_time", "current_timestamp"}
)

// checkDeterministic refuses what the text shows. A 'now' that comes out of the data is caught when it is evaluated.
func (q *Query) checkDeterministic(texts []*text, library *sqlite.Library, opts Options) error {
	texts = slices.DeleteFunc(slices.Clone(texts), func(t *text) bool {
		return t != q.text && !slices.ContainsFunc(q.uses.Views, func(view string) bool { return value.Fold(view) == value.Fold(t.view) })
	})
	for _, function := range q.uses.Functions {
		name := value.Fold(function)
		added := library.Function(name, -1)
		undeclared := added != nil && !added.Deterministic
		switch {
		case !undeclared && !slices.Contains(volatileFunctions, name) && !slices.Contains(volatileKeywords, name):
		case !slices.ContainsFunc(texts, func(t *text) bool { return t.calls(name) }):
			// SQLite also reports the functions in the DEFAULT of a column that is read. Only a write runs those.
		case undeclared:
			return q.refuse(texts, name+"() "+notDeclared, func(t *text) int {
				if offset := t.find(name, token.LP); offset >= 0 {
					return offset
				}
				return t.find(name) // as an operator
			})
		case slices.Contains(volatileFunctions, name):
			return q.refuse(texts, name+"() "+changesByItself, func(t *text) int { return t.find(name, token.LP) })
		case slices.Contains(volatileKeywords, name) && !opts.Clock:
			return q.refuse(texts, strings.ToUpper(name)+" "+needsRefresh, func(t *text) int { return t.find(name) })
		}
	}
	for _, t := range texts {
		if t.stmt == nil || opts.Clock {
			continue
		}
		if what, offset := q.findNow(t); offset >= 0 {
			return q.refuse([]*text{t}, what+" "+needsRefresh, func(*text) int { return offset })
		}
	}
	return nil
}

// calls reports whether t may call a function, or use the keyword that stands for it. The name must be folded.
func (t *text) calls(name string) (found bool) {
	if t.stmt == nil {
		return t.find(name) >= 0
	}
	ast.Walk(t.stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncCall:
			found = found || value.Fold(n.Name.Name) == name
		case *ast.LikeExpr:
			found = found || value.Fold(n.Op.Name) == name
		case *ast.Literal:
			found = found || value.Fold(n.Raw) == name
		}
		return !found
	})
	return found
}

// findNow finds a date function that reads the clock, and notes the parameters that could make one do so.
func (q *Query) findNow(t *text) (what string, offset int) {
	offset = -1
	ast.Walk(t.stmt, func(n ast.Node) bool {
		call, ok := n.(*ast.FuncCall)
		if !ok {
			return offset < 0
		}
		for _, i := range logical.TimeArguments[value.Fold(call.Name.Name)] {
			if i >= len(call.Args) {
				what, offset = call.Name.Name+"() with no time means 'now', which", call.Pos()
				continue
			}
			switch arg := call.Args[i].(type) {
			case *ast.Literal:
				if arg.Kind == ast.LitString && logical.MeansNow(value.NewText(arg.Value)) {
					what, offset = arg.Raw, arg.Pos()
				}
			case *ast.BindParam:
				q.timeParams = append(q.timeParams, arg)
			}
		}
		return offset < 0
	})
	return what, offset
}

// refuse blames the first text in which find has an offset.
func (q *Query) refuse(texts []*text, what string, find func(*text) int) error {
	for _, t := range texts {
		if offset := find(t); offset >= 0 && t == q.text {
			return t.errorAt(offset, ErrNotDeterministic, "%s", what)
		} else if offset >= 0 {
			return q.text.errorAt(t.offset, ErrNotDeterministic, "in the view %s, %s", t.view, what)
		}
	}
	return q.text.errorAt(-1, ErrNotDeterministic, "%s", what)
}
