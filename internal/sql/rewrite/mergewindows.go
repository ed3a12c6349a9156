package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/sql/logical"
)

// mergeWindows makes one operator of neighbouring windows, so that the rows are kept once however many ways they are partitioned.
func (w *rewriter) mergeWindows(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.mergeWindows)
	upper, ok := r.(*logical.Window)
	if !ok {
		return r
	}
	lower, ok := upper.Input.(*logical.Window)
	if !ok || !slices.Equal(upper.Order, lower.Order) {
		return r
	}
	readsLower := w.Touches(logical.SetOf(lower.Parts().Adds...), upper.Parts().Reads()...)
	onlyLowerIsShareable := w.Varies(logical.Exprs(upper)...) && !w.Varies(logical.Exprs(lower)...)
	if readsLower || onlyLowerIsShareable {
		return r
	}
	return &logical.Window{Input: lower.Input, Overs: slices.Concat(lower.Overs, upper.Overs), Order: lower.Order, Grouped: lower.Grouped}
}
