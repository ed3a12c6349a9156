package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// pruneColumns drops the computed columns, aggregates, window calls and union columns that nothing reads, as a view
// often has. It also tells each group which of its input's columns are read above it.
func (w *rewriter) pruneColumns(r logical.Rel) logical.Rel { return w.prune(r, logical.Set{}) }

// prune keeps the columns of r that are in need.
func (w *rewriter) prune(r logical.Rel, need logical.Set) logical.Rel {
	switch own := r.(type) {
	case *logical.Compute:
		kept := &logical.Compute{Input: own.Input, Columns: pick(own.Columns, own.Columns, need), Exprs: pick(own.Exprs, own.Columns, need)}
		if len(kept.Columns) == 0 {
			return w.prune(own.Input, need)
		}
		r = kept
	case *logical.Window:
		kept := pruneWindow(own, need)
		if len(kept.Overs) == 0 {
			return w.prune(own.Input, need)
		}
		r = kept
	case *logical.SortedWindow:
		return w.pruneSortedWindow(own, need)
	case *logical.Union:
		kept := own.MapArms(func(_ int, arm logical.Arm) logical.Arm {
			arm.Exprs = pick(arm.Exprs, own.Columns, need)
			return arm
		})
		kept.Columns = pick(own.Columns, own.Columns, need)
		r, need = kept, logical.Set{}
	case *logical.Group:
		r, need = w.pruneGroup(own, need), logical.Set{}
	}
	need = need.Union(w.Needs(r.Parts().Reads()...))
	return logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.prune(input, need) })
}

// pick returns the items whose columns, which are at the same positions, are in need.
func pick[T any](items []T, columns []expr.ColumnID, need logical.Set) (picked []T) {
	for i, id := range columns {
		if need.Has(id) {
			picked = append(picked, items[i])
		}
	}
	return picked
}

func neededCalls(calls []*logical.Call, need logical.Set) []*logical.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(call *logical.Call) bool { return !need.Has(call.Column) })
}

func pruneWindow(r *logical.Window, need logical.Set) *logical.Window {
	kept := *r
	kept.Overs = nil
	for _, over := range r.Overs {
		if calls := neededCalls(over.Calls, need); len(calls) > 0 {
			kept.Overs = append(kept.Overs, logical.Over{Partition: over.Partition, Calls: calls})
		}
	}
	return &kept
}

func (w *rewriter) pruneSortedWindow(r *logical.SortedWindow, need logical.Set) logical.Rel {
	if !slices.ContainsFunc(r.Parts().Adds, need.Has) {
		return w.prune(r.Input, need)
	}
	kept, parts := *r, r.Parts()
	kept.Input = w.prune(r.Input, need.Union(w.Needs(logical.KeyExprs(parts.Keys)...)))
	if r.Peers != nil {
		kept.Peers = w.prune(r.Peers, w.Needs(logical.KeyExprs(parts.SideKeys)...))
	}
	return &kept
}

func (w *rewriter) pruneGroup(r *logical.Group, need logical.Set) *logical.Group {
	kept := *r
	kept.Aggregates = neededCalls(r.Aggregates, need)
	kept.Carry, kept.Variation = nil, logical.Identical
	for id := range logical.Produces(r.Input).All() {
		if need.Has(id) {
			kept.Carry = append(kept.Carry, id)
			kept.Variation = max(kept.Variation, w.variation(r.Keys, id))
		}
	}
	if kept.Variation == logical.Identical || kept.Variation == logical.OnlyInType && !r.ChoosesKeys {
		kept.ChooseBy = nil
	}
	return &kept
}

// variation says how rows that agree in keys can differ in a column.
func (w *rewriter) variation(keys []logical.Key, id expr.ColumnID) logical.Variation {
	key := logical.Key{Column: id}
	switch {
	case w.Get(id).Scan.KeyedBy(keys):
		return logical.Identical
	case !logical.Covers(keys, key):
		return logical.InValue
	case w.EqualMeansIdentical(key) || w.Get(id).NeverReal:
		return logical.Identical
	}
	return logical.OnlyInType
}
