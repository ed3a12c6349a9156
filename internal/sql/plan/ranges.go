package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/logical"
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

// findTarget has the take route the scan that it sorts by, unless that is better routed as it is.
func (n *take) findTarget() {
	if len(n.order) == 0 || n.ordered == nil {
		return
	}
	target := sortedScan(n.inputs[0], n.order[0])
	if target == nil || target.size == single || target.lookup.Table.Virtual != nil {
		return
	}
	terms := 1
	for terms < len(n.order) && sortedScan(n.inputs[0], n.order[terms]) == target {
		terms++
	}
	order := target.positions(n.order[:terms])
	elsewhere := target.rangeOrder != nil && target.narrowness(target.rangeOrder[0]) == twoSided
	if target.narrowness(order[0]) == unbounded && (elsewhere || n.Varies(target.routingKey.values...)) {
		return
	}
	n.target, target.rangeOrder = target, order
	markRestricted(n.inputs[0], target)
}

// sortedScan returns the scan whose column is a key of every row of n, if no operator on the way keeps rows.
func sortedScan(n node, k logical.Key) *scan {
	if !n.common().columns.has(k.Column) {
		return nil
	}
	switch n := n.(type) {
	case *scan:
		return n
	case *join:
		if side := n.sideOf(k); !n.preserved[1-side] {
			return sortedScan(n.inputs[side], k)
		}
	case *project, *filter, *exists, *sorter, *sortTies, *dedupe, *crossing, *unnest, *evaluate:
		return sortedScan(n.common().inputs[0], k)
	}
	return nil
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
