package rewrite

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// share marks the subplans that keep rows and are the same in every view, so that those rows are kept once.
// In a leaderboard of the totals of all players, filtered by a parameter, the totals are shared.
//
// It runs once, on the whole tree, after the other rewrites.
func (w *rewriter) share(r logical.Rel) logical.Rel {
	return w.shareIn(r, !w.Varies(logical.Exprs(r)...))
}

// shareIn is told whether r is opened only once anyway, and not for each set of parameters or outer values.
func (w *rewriter) shareIn(r logical.Rel, once bool) logical.Rel {
	w.CheckTime()
	if _, already := r.(*logical.Shared); already {
		return r
	}
	if !once && w.worthSharing(r) && !logical.InLoop(r) {
		if !w.Varies(logical.Exprs(r)...) {
			return &logical.Shared{Input: w.shareIn(r, true)}
		}
		if filter, ok := r.(*logical.Filter); ok && !w.Varies(logical.Exprs(filter.Input)...) {
			varying, fixed := partition(filter.Predicates, func(e *expr.Expr) bool { return w.Varies(e) })
			return logical.Filtered(w.shareIn(logical.Filtered(filter.Input, fixed...), false), varying...)
		}
	}
	if apply, ok := r.(*logical.Apply); ok {
		if logical.ReadsNoTable(apply.Subquery) {
			return apply.WithInputs(w.shareIn(apply.Input, once), apply.Subquery)
		}
		inner := &rewriter{Scope: w.Subquery(apply.Outer), effort: w.effort}
		return apply.WithInputs(w.shareIn(apply.Input, once), inner.shareIn(apply.Subquery, once && len(apply.Outer) == 0))
	}
	return logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.shareIn(input, once) })
}

// worthSharing reports whether r keeps rows, or only drops or extends rows that are kept.
func (w *rewriter) worthSharing(r logical.Rel) bool {
	switch r := r.(type) {
	case *logical.Filter, *logical.Exists:
		return w.worthSharing(r.Parts().Inputs[0])
	case *logical.GroupJoin, *logical.Apply: // which keep their input's rows
		input := r.Parts().Inputs[0]
		return w.MaxRows(input) == logical.Unlimited && !logical.ReadsNoTable(r.Parts().Inputs[1]) || w.worthSharing(input)
	}
	return r.Parts().KeepsRows
}
