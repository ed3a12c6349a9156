package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// deferWindows has window functions computed only for the rows that are shown. A new first row changes every rank, and a page
// of ten should not pay for that. So a filter, a limit or a join that does not read a window's columns goes below it, and the
// window keeps all its rows as its Peers. A filter on a rank becomes a bound, so that it makes only the best of each partition.
func (w *rewriter) deferWindows(r logical.Rel) logical.Rel {
	return w.aggregateWholes(w.deferIn(r, false))
}

// deferIn is told whether the rows of r go to a limit.
func (w *rewriter) deferIn(r logical.Rel, paged bool) logical.Rel {
	switch r.(type) {
	case *logical.Limit:
		paged = true
	case *logical.Filter, *logical.Join, *logical.Compute:
	default:
		paged = false
	}
	return w.lift(logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.deferIn(input, paged) }), paged)
}

// lift puts the windows that are inputs of r above it, where they can and should go.
func (w *rewriter) lift(r logical.Rel, paged bool) logical.Rel {
	w.CheckTime()
	inputs := r.Parts().Inputs
	for i, input := range inputs {
		window, ok := input.(*logical.SortedWindow)
		if !ok {
			continue
		}
		pays := false
		switch r := r.(type) {
		case *logical.Filter:
			return w.liftOverFilter(window, r.Predicates)
		case *logical.Limit:
			return w.liftOverLimit(window, r)
		case *logical.Compute:
			pays = paged
		case *logical.Join:
			_, narrowing := logical.Unfiltered(r.Sides[1-i])
			pays = (paged || len(narrowing) > 0 || w.personal(r.Sides[1-i])) && !r.Padded(i) && !logical.InLoop(r)
		}
		if deferred := w.deferred(window); pays && deferred != nil && !w.readsWindow(window, r.Parts().Exprs...) {
			below := slices.Clone(inputs)
			below[i] = window.Input
			deferred.Input = w.lift(r.WithInputs(below...), paged)
			return deferred
		}
	}
	return r
}

func (w *rewriter) readsWindow(window *logical.SortedWindow, exprs ...*expr.Expr) bool {
	return w.Touches(logical.SetOf(window.Parts().Adds...), exprs...)
}

// deferred returns a copy of a window that has Peers, or nil if a row could not be found among those.
func (w *rewriter) deferred(window *logical.SortedWindow) *logical.SortedWindow {
	copied := *window
	if window.Peers != nil {
		return &copied
	}
	if !window.ByPeers() {
		identity, known := logical.Identity(window.Input)
		if !known {
			return nil
		}
		copied.Ties = logical.Appended(window.Order, window.Ties, identity)[len(window.Order):]
	}
	copied.Peers, copied.Probe = window.Input, copied.Sorting
	return &copied
}

func (w *rewriter) liftOverFilter(window *logical.SortedWindow, predicates []*expr.Expr) logical.Rel {
	own, others := partition(predicates, func(e *expr.Expr) bool { return w.readsWindow(window, e) })
	if bounded := w.bounded(window, own, logical.Set{}); bounded != nil {
		// A window that comes first need not make all its rows either.
		lower, stacked := window.Input.(*logical.SortedWindow)
		if stacked && w.deferred(lower) != nil && lower.Peers == nil && !w.readsWindow(lower, window.Parts().Reads()...) {
			bounded.Input = lower.Input
			deferred := w.deferred(lower)
			deferred.Input = w.liftOverFilter(bounded, nil)
			return logical.Filtered(deferred, predicates...)
		}
		return logical.Filtered(bounded, predicates...)
	}
	deferred := w.deferred(window)
	if deferred == nil || len(others) == 0 {
		return logical.Filtered(window, predicates...)
	}
	deferred.Input = w.deferIn(w.push(window.Input, others), false)
	return logical.Filtered(deferred, own...)
}

// bounded returns a copy of a window with the bounds that some predicates put on one of its ranks, or nil if there is no upper one.
// A bound may read the known columns.
func (w *rewriter) bounded(window *logical.SortedWindow, predicates []*expr.Expr, known logical.Set) *logical.SortedWindow {
	for i, call := range window.Calls {
		copied := *window
		copied.Bounded = i
		for _, e := range predicates {
			comparison, bound := w.boundOn(call.Column, e, known)
			if comparison == expr.Eq || comparison == expr.Lt || comparison == expr.Le {
				copied.High = bound
			}
			if comparison == expr.Eq || comparison == expr.Gt || comparison == expr.Ge {
				copied.Low = bound
			}
		}
		if call.Ranks() && copied.High != nil && window.Peers == nil {
			return &copied
		}
	}
	return nil
}

// boundOn returns e as a comparison of a column of integers with constants and known columns, or else no comparison.
func (w *rewriter) boundOn(column expr.ColumnID, e *expr.Expr, known logical.Set) (comparison expr.Op, bound *expr.Expr) {
	if mirrored, compares := logical.Mirrored[e.Op]; compares && e.Affinity != value.TextAffinity {
		for side, comparison := range [...]expr.Op{e.Op, mirrored} {
			if expr.Equal(e.Args[side], expr.NewColumn(column)) && w.Within(known, e.Args[1-side]) && !w.HasSubquery(e) {
				return comparison, w.Convert(e.Args[1-side], e.Affinity)
			}
		}
	}
	return expr.Const, nil
}

func (w *rewriter) liftOverLimit(window *logical.SortedWindow, limit *logical.Limit) logical.Rel {
	deferred := w.deferred(window)
	if deferred == nil {
		return limit
	}
	below := *limit
	below.Input, below.Order = window.Input, w.withoutRanks(deferred, limit.Order)
	if w.readsWindow(window, logical.KeyExprs(below.Order)...) {
		return limit
	}
	if window.Peers == nil && w.needsOnlyPage(deferred, below.Order) {
		deferred.Peers = firstRows(limit, window.Input, deferred.Keys())
	}
	deferred.Input = w.lift(&below, true)
	return deferred
}

// withoutRanks restates an order by the window's own in place of a rank, since that sorts the rows of a partition alike.
func (w *rewriter) withoutRanks(window *logical.SortedWindow, order []logical.Key) (restated []logical.Key) {
	for i, k := range order {
		at := slices.IndexFunc(window.Calls, func(c *logical.SortedCall) bool { return c.Column == k.Column && c.Ranks() })
		if at < 0 || !logical.Covers(order[:i], window.Partition...) {
			restated = append(restated, k)
			continue
		}
		keys := slices.Clone(window.Order)
		if window.Calls[at].Function == op.RowNumber {
			keys = append(keys, window.Ties...)
		}
		for _, own := range keys {
			own.Desc = own.Desc != k.Desc
			restated = append(restated, own)
		}
	}
	if identity, known := logical.Identity(window.Input); known && !slices.Equal(order, restated) { // ties fall as they did
		restated = logical.Appended(restated, logical.TieBreak(order, identity))
	}
	return restated
}

// needsOnlyPage reports whether the first rows in an order have all that their window functions read.
func (w *rewriter) needsOnlyPage(window *logical.SortedWindow, order []logical.Key) bool {
	identity, known := logical.Identity(window.Input)
	order = logical.Appended(order, logical.TieBreak(order, identity))
	sorted := window.Keys()
	if len(window.Partition) > 0 || len(order) < len(sorted) || !w.sameKeys(order[:len(sorted)], sorted) {
		return false
	}
	hasPeers := !known || !logical.Covers(window.Order, identity...)
	return !slices.ContainsFunc(window.Calls, func(c *logical.SortedCall) bool {
		looksBack := c.Function >= op.FirstValue && (c.Frame.End == op.Preceding || c.Frame.End == op.CurrentRow)
		return !c.Ranks() && (!looksBack || c.Frame.ByValue && hasPeers)
	})
}

// aggregateWholes makes a scalar subquery of each deferred aggregate over all rows, as in count(*) OVER (). That keeps none of them.
func (w *rewriter) aggregateWholes(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.aggregateWholes)
	window, ok := r.(*logical.SortedWindow)
	needsRows := func(c *logical.SortedCall) bool { return !c.Whole() }
	if !ok || window.Peers == nil || len(window.Partition)+len(w.Outer) > 0 || slices.ContainsFunc(window.Calls, needsRows) {
		return r
	}
	compute := &logical.Compute{Input: window.Input}
	for _, c := range window.Calls {
		name := w.Get(c.Column).Name
		call := &logical.Call{Column: w.Add(logical.Column{Name: name}), Collation: c.Collation}
		for spelling, aggregate := range frameAggregates {
			if aggregate == c.Aggregate {
				call.Name = spelling
			}
		}
		for _, arg := range c.Args {
			call.Args = append(call.Args, w.Expr(arg.Column))
		}
		group := &logical.Group{Input: window.Peers, Aggregates: []*logical.Call{call}}
		subquery := w.Add(logical.Column{Name: name, Subquery: &logical.Subquery{Input: group, Value: expr.NewColumn(call.Column)}})
		compute.Columns, compute.Exprs = append(compute.Columns, c.Column), append(compute.Exprs, expr.NewColumn(subquery))
	}
	return compute
}
