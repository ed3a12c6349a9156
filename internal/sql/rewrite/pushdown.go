package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// pushPredicates moves each predicate as far down as it can go. One that reaches a table lets an index
// find its rows, and lets the router skip the view for changes to other rows.
func (w *rewriter) pushPredicates(r logical.Rel) logical.Rel {
	switch r := logical.MapInputs(r, w.pushPredicates).(type) {
	case *logical.Filter:
		return w.push(r.Input, r.Predicates)
	case *logical.Join:
		return w.pushIntoJoin(r, nil)
	default:
		return r
	}
}

// push returns the rows of r that pass some predicates. Those that r has already must be as far down as they go.
// The new ones are tested after those, which may guard them from failing.
func (w *rewriter) push(r logical.Rel, predicates []*expr.Expr) logical.Rel {
	if len(predicates) == 0 {
		return r
	}
	var below, above []*expr.Expr
	switch r := r.(type) {
	case *logical.Filter:
		return w.push(r.Input, withNew(r.Predicates, predicates))
	case *logical.Join:
		return w.pushIntoJoin(r, predicates)
	case *logical.Union:
		return w.pushIntoUnion(r, predicates)
	case *logical.Compute, *logical.Unnest:
		own := logical.SetOf(r.Parts().Adds...)
		above, below = partition(predicates, func(e *expr.Expr) bool { return w.Touches(own, e) })
	case *logical.Dedupe:
		below = predicates
	case *logical.Group:
		below, above = w.splitByKeys(r.Keys, predicates)
	case *logical.Window:
		below, above = w.splitByKeys(r.Overs[0].Partition, predicates) // there is one until windows are merged
	case *logical.SortedWindow:
		if r.Peers != nil { // whose keys may be other columns
			return logical.Filtered(r, predicates...)
		}
		below, above = w.splitByKeys(r.Partition, predicates)
	default:
		return logical.Filtered(r, predicates...)
	}
	return logical.Filtered(logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.push(input, below) }), above...)
}

// pushIntoJoin also pushes the join's own predicates.
func (w *rewriter) pushIntoJoin(r *logical.Join, where []*expr.Expr) logical.Rel {
	pushed := *r
	for side, columns := range sideColumns(r) {
		own := func(e *expr.Expr) bool { return w.Within(columns, e) }
		var fromOn, fromWhere []*expr.Expr
		if !r.Preserved[side] { // a preserved row stays even if it fails ON
			fromOn, pushed.On = partition(pushed.On, own)
		}
		if !r.Padded(side) { // WHERE has to see the padding
			fromWhere, where = partition(where, own)
		}
		pushed.Sides[side] = w.push(r.Sides[side], append(fromOn, fromWhere...))
	}
	if r.Inner() {
		pushed.On, where = withNew(pushed.On, where), nil
	}
	return logical.Filtered(&pushed, where...)
}

// pushIntoUnion leaves above it the predicates with a subquery, which would be run for each arm.
func (w *rewriter) pushIntoUnion(r *logical.Union, predicates []*expr.Expr) logical.Rel {
	above, below := partition(predicates, func(e *expr.Expr) bool { return w.HasSubquery(e) })
	return logical.Filtered(r.MapArms(func(_ int, arm logical.Arm) logical.Arm {
		var own []*expr.Expr
		for _, e := range below {
			own = append(own, expr.Conjuncts(substitute(e, r.Columns, arm.Exprs))...)
		}
		arm.Input = w.push(arm.Input, own)
		return arm
	}), above...)
}

// splitByKeys finds the predicates that keep or drop all the rows with the same keys together.
func (w *rewriter) splitByKeys(keys []logical.Key, predicates []*expr.Expr) (below, above []*expr.Expr) {
	var uniform logical.Set
	for _, k := range keys {
		if w.EqualMeansIdentical(k) {
			uniform = uniform.With(k.Column)
		}
	}
	return partition(predicates, func(e *expr.Expr) bool { return len(keys) > 0 && w.Within(uniform, e) })
}

// withNew returns known, followed by those of more that it lacks.
func withNew(known, more []*expr.Expr) []*expr.Expr {
	all := slices.Clone(known)
	for _, e := range more {
		if !slices.ContainsFunc(known, func(other *expr.Expr) bool { return expr.Equal(e, other) }) {
			all = append(all, e)
		}
	}
	return all
}
