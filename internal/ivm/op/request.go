package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Request asks an operator for rows. The zero Request asks for all of them, in any order.
// It carries values and no column positions, so it means the same at every level of a plan.
type Request struct {
	Path *Path
	// Key holds the values that the path's columns must equal. NULL matches nothing.
	Key value.Row
	// Keys holds distinct alternatives in place of Key, if the path is Multi.
	Keys []value.Row
	// Start skips the rows that come before some values in the path's order.
	Start source.Start
	// Expect is how many rows the caller is likely to take, or 0.
	Expect int
}

// Path is an access path: one kind of request, planned in advance, with some columns to match and an order.
// Its column positions are those of the operator that it was made for.
type Path struct {
	Match value.Order
	Order value.Order
	// Via holds the paths by which the operator fetches from its own inputs.
	Via []*Path

	// Unindexed tells the caller that each fetch may read far more than it yields.
	Unindexed bool
	// Sorts tells an Exists that its input reads all its rows for any fetch by Via[0].
	Sorts bool
	// Multi tells the caller that Request.Keys is understood.
	Multi bool

	// Reverse means that a scan or an arrangement yields Order backwards, so that one tree serves both directions.
	Reverse bool

	ScanPath
	JoinPath
}

// Request returns the kind of request that the path makes of a table or an arrangement.
func (p *Path) Request() *source.Request {
	return &source.Request{Constraint: source.Constraint{Columns: p.Match}, Order: p.Order}
}

// ofSet returns the request as a source.Set takes it.
func (req *Request) ofSet() source.Request {
	r := source.Request{Start: req.Start}
	path := req.Path
	if path == nil {
		return r
	}
	r.Order, r.Reverse = path.Order, path.Reverse
	if req.Keys != nil {
		r.Multi = source.MultiConstraint{Columns: path.Match, Values: req.Keys}
	} else {
		r.Constraint = source.Constraint{Columns: path.Match, Values: req.Key}
	}
	return r
}

// yieldAll reports whether yield wants more after rows.
func yieldAll(rows []value.Row, yield func(value.Row) bool) bool {
	for _, row := range rows {
		if !yield(row) {
			return false
		}
	}
	return true
}

// yieldSorted sorts rows, and is then yieldAll for those from start on.
func yieldSorted(rows []value.Row, order value.Order, start source.Start, yield func(value.Row) bool) bool {
	slices.SortFunc(rows, order.Compare)
	for _, row := range rows {
		if start.Admits(order, row) && !yield(row) {
			return false
		}
	}
	return true
}
