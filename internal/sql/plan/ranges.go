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
	constant                    // from both sides
	oneSided
	twoSided
)

func (n *scan) narrowness(term value.Term) narrowness {
	low, high := n.bounds(term)
	switch closed, varies := len(low) > 0 && len(high) > 0, n.Varies(slices.Concat(low, high)...); {
	case closed && varies:
		return twoSided
	case closed:
		return constant
	case varies:
		return oneSided
	}
	return unbounded
}

// findRange chooses the column that the predicates bound best, or two that they bound from opposite sides.
func (n *scan) findRange() {
	var starts, ends value.Order // of an event that overlaps a period
	for _, c := range n.where {
		term := value.Term{Column: c.Column, Collation: c.Collation}
		own := n.narrowness(term)
		if c.Column < 0 || n.size == single || c.Op < source.Lt || c.Op > source.Ge {
			continue
		}
		if own > n.rangeNarrowness {
			n.rangeOrder, n.rangeNarrowness = value.Order{term}, own
		}
		if own == oneSided && c.Op >= source.Gt {
			ends = value.Order{term}
		} else if own == oneSided {
			starts = value.Order{term}
		}
	}
	if n.rangeNarrowness == oneSided && starts != nil && ends != nil {
		n.rangeOrder, n.rangeUntil = starts, ends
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
	if n.rangeUntil != nil {
		from, _ = n.bounds(n.rangeUntil[0])
	}
	return &op.Range{Order: n.rangeOrder, Until: n.rangeUntil, From: n.compileAll(nil, from), To: n.compileAll(nil, to)}
}
