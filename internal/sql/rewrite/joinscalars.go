package rewrite

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// joinScalars turns each uncorrelated scalar subquery in a filter into a join with one row, as in
// WHERE score > (SELECT avg(score) FROM issue). When the value changes, the join fetches the rows concerned,
// where a subquery's column would have to be kept for them all.
func (w *rewriter) joinScalars(r logical.Rel) logical.Rel {
	if join, ok := r.(*logical.Join); ok && slices.ContainsFunc(join.On, w.comparesWithScalar) {
		r = w.pushIntoJoin(join, nil) // which makes a filter of it, if it reads one side
	}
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

func (w *rewriter) comparesWithScalar(e *expr.Expr) bool {
	_, direct := w.operandOf(e)
	return direct
}

// sinkScalars moves a join with one row down to the table that it bounds, if that is looked up by a key and an index has each
// key's rows in the order of the bound. In user JOIN event ON … WHERE at > datetime('now', '-7 days'), a user's older events
// are then never read.
func (w *rewriter) sinkScalars(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.sinkScalars)
	join, ok := r.(*logical.Join)
	if !ok || !join.Inner() || w.MaxRows(join.Sides[1]) != logical.AtMostOne || logical.InLoop(join) {
		return r
	}
	if c := &join.Condition; c.Keyed() || len(c.Inequalities) == 0 || w.HasSubquery(c.Residual...) {
		return r
	}
	return cmp.Or(w.sinkScalar(join, join.Sides[0], nil), r)
}

// sinkScalar returns r with scalar joined to one of its tables, or nil. lookups has the keys by which the joins above find r.
func (w *rewriter) sinkScalar(scalar *logical.Join, r logical.Rel, lookups [][]logical.Key) logical.Rel {
	if join, ok := r.(*logical.Join); ok {
		for side, columns := range sideColumns(join) {
			if join.Padded(side) || !w.Within(columns.Union(logical.Produces(scalar.Sides[1])), expr.NewAnd(scalar.Condition.Residual...)) {
				continue
			}
			sides := join.Sides
			sides[side] = w.sinkScalar(scalar, sides[side], append(slices.Clip(lookups), join.Condition.Keys[side]))
			if sides[side] != nil {
				return join.WithInputs(sides[:]...)
			}
		}
		return nil
	}
	input, predicates := logical.Unfiltered(r)
	table, ok := input.(*logical.Scan)
	order := scalar.Condition.Inequalities[0].Operands[:1]
	if !ok || w.tableOf(order) != table {
		return nil
	}
	lookup := w.Lookup(table, predicates)
	narrows := func(keys []logical.Key) bool {
		return len(keys) > 0 && w.tableOf(keys) == table && !lookup.Unique(lookup.Terms(keys)) && lookup.Seeks(lookup.Access(keys, order))
	}
	// The rows that the bound passes over are then found in the whole table, which takes an index too.
	if !slices.ContainsFunc(lookups, narrows) || !lookup.Seeks(lookup.Access(nil, order)) {
		return nil
	}
	return scalar.WithInputs(r, scalar.Sides[1])
}
