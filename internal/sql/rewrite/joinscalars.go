package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// joinScalars turns each uncorrelated scalar subquery in a filter into a join with one row, as in
// WHERE score > (SELECT avg(score) FROM issue). When the value changes, the join fetches the rows concerned,
// where a subquery's column would have to be kept for them all.
func (w *rewriter) joinScalars(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.joinScalars)
	filter, ok := r.(*logical.Filter)
	if !ok {
		return r
	}
	input, predicates := filter.Input, slices.Clone(filter.Predicates)
	for i, e := range filter.Predicates {
		leading := append(leadingBounds([]*expr.Expr{e}), e)[0]             // which for the page after a row is a plain comparison
		if _, direct := w.operandOf(leading); !direct && w.hasCrossing(e) { // see markCrossings
			continue
		}
		for _, id := range w.Subqueries(e) {
			subquery := expr.NewColumn(id)
			if w.Get(id).Subquery.Value == nil || !w.Within(logical.Set{}, subquery) {
				continue
			}
			joined := w.Add(logical.Column{Name: w.Get(id).Name})
			row := &logical.Compute{Input: logical.Unit(), Columns: []expr.ColumnID{joined}, Exprs: []*expr.Expr{subquery}}
			input = &logical.Join{Sides: [2]logical.Rel{input, row}}
			predicates[i] = replaceColumn(predicates[i:i+1], id, joined)[0]
		}
	}
	return logical.Filtered(input, predicates...)
}
