package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Project computes each output row from one input row. It has no state.
type Project struct {
	Input   Node
	Columns []expr.Func
}

type project struct {
	unary
	*Project
}

// Open implements Node.
func (n *Project) Open(s *Scope, out Edge) Operator {
	p := &project{unary{scope: s, out: out}, n}
	p.input = n.Input.Open(s, Edge{To: p})
	return p
}

func (p *project) Fetch(req Request, yield func(value.Row) bool) {
	p.input.Fetch(req, func(row value.Row) bool { return yield(p.scope.evaluate(p.Columns, row)) })
}

func (p *project) Push(_ int, changes []change.Change) {
	p.scope.push(p.out, transform(changes, func(row value.Row) value.Row {
		if p.scope.Err == nil {
			row = p.scope.evaluate(p.Columns, row)
			p.scope.charge(row.Size()) // the rows of a batch may be far larger than those that they came from
		}
		return row
	}))
}

func (p *project) measure(m *footprint.Meter) { measureUnary(m, p, &p.unary) }
