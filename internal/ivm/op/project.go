package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Project computes each output row from one input row. It has no state.
type Project struct {
	Input   Node
	Columns []expr.Func
}

// rowMaker is a Node that makes one row of each input row.
type rowMaker interface {
	of(s *Scope, row value.Row) value.Row
	// taken returns the bytes that a row which it made may have taken.
	taken(made value.Row) int
}

type project struct {
	unary
	maker rowMaker
}

func openProject(maker rowMaker, input Node, s *Scope, out Edge) Operator {
	p := &project{unary{scope: s, out: out}, maker}
	p.input = input.Open(s, Edge{To: p})
	return p
}

// Open implements Node.
func (n *Project) Open(s *Scope, out Edge) Operator { return openProject(n, n.Input, s, out) }

func (n *Project) of(s *Scope, row value.Row) value.Row { return s.evaluate(n.Columns, row) }

func (*Project) taken(made value.Row) int { return made.Size() }

func (p *project) compute(row value.Row) value.Row { return p.maker.of(p.scope, row) }

func (p *project) Fetch(req Request, yield func(value.Row) bool) {
	p.input.Fetch(req, func(row value.Row) bool { return yield(p.compute(row)) })
}

func (p *project) Push(_ int, changes []change.Change) {
	p.out.push(p.scope.run, transform(changes, func(row value.Row) value.Row {
		if p.scope.Err == nil { // the rows of a batch may be far larger than those that they came from
			row = p.compute(row)
			p.scope.run.take(p.maker.taken(row))
		}
		return row
	}))
}
