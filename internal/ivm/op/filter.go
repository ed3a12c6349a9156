package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Filter keeps the rows for which Predicate is true. An edit that crosses the
// predicate becomes an add or a remove. It has no state.
type Filter struct {
	Input     Node
	Predicate expr.Func
}

// unary is what every operator with one input has.
type unary struct {
	scope *Scope
	input Operator
	out   Edge
}

func (u *unary) Close() { u.input.Close() }

type filtering struct {
	unary
	predicate expr.Func
}

// Open implements Node.
func (n *Filter) Open(s *Scope, out Edge) Operator {
	f := &filtering{unary{scope: s, out: out}, n.Predicate}
	f.input = n.Input.Open(s, Edge{To: f})
	return f
}

func (f *filtering) Fetch(req Request, yield func(value.Row) bool) {
	f.input.Fetch(req, func(row value.Row) bool { return !f.scope.passes(f.predicate, row) || yield(row) })
}

func (f *filtering) Push(_ int, changes []change.Change) {
	f.out.push(f.scope.run, filter(f.scope, f.predicate, changes))
}

func filter(s *Scope, predicate expr.Func, changes []change.Change) []change.Change {
	return transform(changes, func(row value.Row) value.Row {
		if s.passes(predicate, row) {
			return row
		}
		return nil
	})
}
