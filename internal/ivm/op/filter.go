package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Filter keeps the rows for which Predicate is true. An edit that crosses the
// predicate becomes an add or a remove. It has no state.
type Filter struct {
	Input     Node
	Predicate expr.Func
	// Whole may be nil. See Select.
	Whole *Select
}

type filter struct {
	unary
	*Filter
}

// Open implements Node.
func (n *Filter) Open(s *Scope, out Edge) Operator {
	f := &filter{unary{scope: s, out: out}, n}
	f.input = n.Input.Open(s, Edge{To: f})
	return f
}

func (f *filter) Fetch(req Request, yield func(value.Row) bool) {
	if !f.Whole.fetchAll(f.scope, req, yield) {
		f.input.Fetch(req, func(row value.Row) bool { return !f.scope.passes(f.Predicate, row) || yield(row) })
	}
}

func (f *filter) Push(_ int, changes []change.Change) {
	f.scope.push(f.out, transform(changes, func(row value.Row) value.Row { return f.scope.admit(f.Predicate, row) }))
}

func (f *filter) measure(m *footprint.Meter) { measureUnary(m, f, &f.unary) }

// admit returns row if it passes a predicate, and otherwise nil. Either may be nil.
func (s *Scope) admit(predicate expr.Func, row value.Row) value.Row {
	if row == nil || !s.passes(predicate, row) {
		return nil
	}
	return row
}
