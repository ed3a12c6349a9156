package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
)

// A scan is routed by at most one range: of a column that its predicates bound, or of the order of a page above it.

// bounds returns the values that the scan's predicates put below and above a column.
func (n *scan) bounds(term value.Term) (low, high []*expr.Expr) {
	for _, c := range n.where {
		if c.Op < source.Lt || c.Op > source.Ge || c.Column != term.Column || c.Collation != term.Collation {
			continue
		}
		bound := expr.NewConst(c.Args[0].Constant)
		if i := c.Args[0].Index; i >= 0 {
			bound = n.args[i]
		}
		if c.Op >= source.Gt {
			low = append(low, bound)
		} else {
			high = append(high, bound)
		}
	}
	return low, high
}

// narrowness is how well a range tells views apart.
type narrowness uint8

const (
	unbounded narrowness = iota // or bounded by one constant
	oneSided
	twoSided
)

func (n *scan) narrowness(term value.Term) narrowness {
	switch low, high := n.bounds(term); {
	case len(low) > 0 && len(high) > 0:
		return twoSided
	case n.Varies(slices.Concat(low, high)...):
		return oneSided
	}
	return unbounded
}

// findRange chooses the column that the predicates bound best.
func (n *scan) findRange() {
	best := unbounded
	for _, c := range n.where {
		term := value.Term{Column: c.Column, Collation: c.Collation}
		if own := n.narrowness(term); own > best && c.Column >= 0 && n.size > single {
			n.rangeOrder, best = value.Order{term}, own
		}
	}
}

func (n *scan) compileRange() *op.Range {
	if n.rangeOrder == nil {
		return nil
	}
	from, to := n.bounds(n.rangeOrder[0])
	if n.rangeOrder[0].Desc {
		from, to = to, from
	}
	return &op.Range{Order: n.rangeOrder, From: n.compileAll(nil, from), To: n.compileAll(nil, to)}
}
