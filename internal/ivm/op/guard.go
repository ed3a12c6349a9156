package op

import (
	"fmt"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Guard is the rows of Input, for as long as none of Forbidden has a row. It has no state.
type Guard struct {
	Input     Node
	Forbidden []Node
}

// ErrOutdated ends a dataflow whose plan assumed something of the data that is no longer so.
var ErrOutdated = fmt.Errorf("the plan no longer fits the data: %w", expr.ErrAmbiguous)

type guard struct {
	scope *Scope
	Operator
	forbidden []Operator
}

// Open implements Node. The input pushes straight to the guard's receiver.
func (n *Guard) Open(s *Scope, out Edge) Operator {
	g := &guard{scope: s}
	for i, forbidden := range n.Forbidden {
		g.forbidden = append(g.forbidden, forbidden.Open(s, Edge{To: g}))
		g.forbidden[i].Fetch(Request{}, func(value.Row) bool {
			s.Fail(ErrOutdated)
			return false
		})
	}
	g.Operator = n.Input.Open(s, out)
	return g
}

func (g *guard) Push(int, []change.Change) { g.scope.Fail(ErrOutdated) }

func (g *guard) Close() {
	g.Operator.Close()
	for _, forbidden := range g.forbidden {
		forbidden.Close()
	}
}

func (g *guard) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	g.Operator.measure(m)
	measureAll(m, g.forbidden)
}
