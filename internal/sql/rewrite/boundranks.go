package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// boundRanks narrows a window that would compute every rank for a condition which passes few: a bound on the rank under an OR,
// or one that another row sets. The condition stays above the window, which may therefore make some rows too many.
func (w *rewriter) boundRanks(r logical.Rel) logical.Rel {
	w.CheckTime()
	if join, ok := r.(*logical.Join); ok && join.Inner() {
		inputs, predicates := flattenJoins(join)
		r = w.boundBySingles(r, inputs, predicates)
	}
	r = logical.MapInputs(r, w.boundRanks)
	if filter, ok := r.(*logical.Filter); ok {
		for _, e := range filter.Predicates {
			if narrowed := w.bestOrOthers(filter.Input, e); narrowed != nil {
				return filter.WithInputs(narrowed)
			}
		}
	}
	return r
}

// everyRank returns r if it is a window that computes all its rows, or else nil.
func everyRank(r logical.Rel) *logical.SortedWindow {
	if window, ok := r.(*logical.SortedWindow); ok && window.Peers == nil && window.High == nil && !logical.InLoop(r) {
		return window
	}
	return nil
}

// boundBySingles bounds each window among the inputs of some inner joins by the inputs that have a single row,
// as in n BETWEEN me.n - 2 AND me.n + 2. r is a part of those joins.
func (w *rewriter) boundBySingles(r logical.Rel, inputs []logical.Rel, predicates []*expr.Expr) logical.Rel {
	join, joins := r.(*logical.Join)
	if _, filters := r.(*logical.Filter); filters || joins && join.Inner() {
		return logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.boundBySingles(input, inputs, predicates) })
	}
	window := everyRank(r)
	// A bound that moves would visit every partition.
	if window == nil || len(window.Partition) > 0 || w.MaxRows(window) != logical.Unlimited {
		return r
	}
	var known logical.Set
	singles := slices.DeleteFunc(slices.Clone(inputs), func(input logical.Rel) bool { return w.MaxRows(input) != logical.AtMostOne })
	for _, single := range singles {
		known = known.Union(logical.Produces(single))
	}
	bounded := w.bounded(window, predicates, known)
	if bounded == nil {
		return r
	}
	for _, single := range singles {
		switch {
		case !w.Touches(logical.Produces(single), bounded.Low, bounded.High):
		case bounded.Bounds == nil:
			bounded.Bounds = single
		default:
			bounded.Bounds = &logical.Join{Sides: [2]logical.Rel{bounded.Bounds, single}}
		}
	}
	return bounded
}

// bestOrOthers is for a predicate such as rank <= 10 OR id = ?. It returns r as a window that shows only the rows which are among
// the best or pass another branch, or nil if it cannot. A second, bounded window finds the best.
func (w *rewriter) bestOrOthers(r logical.Rel, e *expr.Expr) logical.Rel {
	window := everyRank(r)
	if window == nil {
		return nil
	}
	ranked, others := partition(logical.Disjuncts(e), func(branch *expr.Expr) bool { return w.readsWindow(window, branch) })
	identity, known := logical.Identity(window.Input)
	if len(ranked) != 1 || len(others) == 0 || !known || len(identity) == 0 || w.HasSubquery(others...) {
		return nil
	}
	best := w.bounded(window, expr.Conjuncts(ranked[0]), logical.Set{})
	if best == nil {
		return nil
	}
	var keys []logical.Key
	for _, k := range identity {
		if w.Get(k.Column).Lazy() || w.IsOuter(k.Column) {
			return nil
		}
		if !w.neverNull(window.Input, k.Column) { // such a row would not find itself among the best
			others = append(others, &expr.Expr{Op: expr.IsNull, Args: []*expr.Expr{expr.NewColumn(k.Column)}})
		}
		keys = append(keys, logical.Key{Column: k.Column, Collation: k.Collation})
	}
	child := logical.Child{Column: w.Add(logical.Column{Name: "among the best"}), Input: best}
	child.Condition.Keys = [2][]logical.Key{keys, keys}
	test := &expr.Expr{Op: expr.Or, Args: append(others, expr.NewColumn(child.Column))}
	deferred := w.deferred(window)
	deferred.Input = &logical.Exists{Input: window.Input, Children: []logical.Child{child}, Test: test}
	return deferred
}
