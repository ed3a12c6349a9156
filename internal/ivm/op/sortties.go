package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// SortTies is an incremental sort. Its input can yield rows in the first terms of an order, and it sorts each set
// of rows that tie in those by the rest. It has no state. A fetch reads at least one whole set of ties.
//
// It answers the zero Request, and a Path for its Order whose Via has the input's.
type SortTies struct {
	Input Node
	Order value.Order
	// Presorted is how many terms of Order the input's path gives.
	Presorted int
}

type sortTies struct {
	unary
	*SortTies
}

// Open implements Node.
func (n *SortTies) Open(s *Scope, out Edge) Operator {
	t := &sortTies{unary{scope: s, out: out}, n}
	t.input = n.Input.Open(s, Edge{To: t})
	return t
}

func (t *sortTies) Fetch(req Request, yield func(value.Row) bool) {
	if req.Path == nil {
		t.input.Fetch(req, yield)
		return
	}
	presorted, start := t.Order[:t.Presorted], req.Start
	req.Path = req.Path.Via[0]
	if len(start.Values) > len(presorted) { // it falls among some ties, which are read from their first
		req.Start = source.Start{Values: start.Values[:len(presorted)]}
	}

	var ties []value.Row
	collect, more := t.scope.collect(&ties), true
	t.input.Fetch(req, func(row value.Row) bool {
		if len(ties) > 0 && presorted.Compare(ties[0], row) != 0 {
			more = yieldSorted(ties, t.Order, start, yield)
			ties = ties[:0]
			collect = t.scope.collect(&ties)
		}
		return more && collect(row)
	})
	if more {
		yieldSorted(ties, t.Order, start, yield)
	}
}

func (t *sortTies) Push(_ int, changes []change.Change) { t.scope.push(t.out, changes) }

func (t *sortTies) measure(m *footprint.Meter) { measureUnary(m, t, &t.unary) }
