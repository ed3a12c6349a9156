package rewrite

import "github.com/freshet/freshet/internal/sql/logical"

// dropLimits removes a limit whose input has at most one row anyway. A scalar subquery has an
// implicit LIMIT 1, which is needless if it looks up a unique key or is an aggregate.
func (w *rewriter) dropLimits(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.dropLimits)
	if limit, ok := r.(*logical.Limit); ok && limit.Given == nil && limit.KeepsFirst() && w.MaxRows(limit.Input) == logical.AtMostOne {
		return limit.Input
	}
	return r
}
