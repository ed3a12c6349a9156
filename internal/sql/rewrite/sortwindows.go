package rewrite

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// sortWindows makes a SortedWindow of the calls that have a delta rule, one for each order. The others stay for SQLite to rerun.
func (w *rewriter) sortWindows(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.sortWindows)
	window, ok := r.(*logical.Window)
	if !ok {
		return r
	}
	over := window.Overs[0] // there is one until windows are merged
	left := logical.Over{Partition: over.Partition}
	var sorted []*logical.SortedWindow
	// Any order serves an aggregate of the whole partition, so those go last. With no partition, one may need no rows at all.
	orderedFirst := func(a, b *logical.Call) int { return min(len(b.Order), 1) - min(len(a.Order), 1) }
	calls := slices.SortedStableFunc(slices.Values(over.Calls), orderedFirst)
	for _, call := range calls {
		own := w.sortedCall(call)
		if own == nil {
			left.Calls = append(left.Calls, call)
			continue
		}
		order := call.Order
		if own.Whole() {
			order = nil
		}
		i := slices.IndexFunc(sorted, func(s *logical.SortedWindow) bool {
			return w.sameKeys(s.Order, order) || own.Whole() && len(over.Partition) > 0
		})
		if i < 0 {
			i = len(sorted)
			sorted = append(sorted, &logical.SortedWindow{Sorting: logical.Sorting{Partition: over.Partition, Order: order}})
		}
		sorted[i].Calls = append(sorted[i].Calls, own)
	}

	r = window.Input
	for _, s := range sorted {
		if s.Input, r = r, s; !s.ByPeers() {
			s.Ties = window.Order
		}
	}
	if len(left.Calls) > 0 {
		r = &logical.Window{Input: r, Overs: []logical.Over{left}, Order: window.Order, Grouped: window.Grouped}
	}
	return r
}

// sameKeys reports whether two lists of keys sort alike, though each may have its own lazy columns.
func (w *rewriter) sameKeys(a, b []logical.Key) bool {
	return slices.EqualFunc(a, b, func(x, y logical.Key) bool {
		same := expr.Equal(w.Expr(x.Column), w.Expr(y.Column))
		x.Column = y.Column
		return same && x == y
	})
}

var windowFunctions = map[string]op.WindowFunction{
	"row_number": op.RowNumber, "rank": op.Rank, "dense_rank": op.DenseRank, "percent_rank": op.PercentRank, "cume_dist": op.CumeDist,
	"ntile": op.Ntile, "lag": op.FirstValue, "lead": op.FirstValue,
	"first_value": op.FirstValue, "last_value": op.LastValue, "nth_value": op.NthValue,
}

var frameAggregates = map[string]op.Function{
	"count": op.Count, "sum": op.Sum, "total": op.Total, "avg": op.Avg, "min": op.Min, "max": op.Max,
}

// sortedCall returns nil for a call that has no rule.
func (w *rewriter) sortedCall(call *logical.Call) *logical.SortedCall {
	function, known := windowFunctions[call.Name]
	c := &logical.SortedCall{Column: call.Column, Function: function}
	if !known {
		c = w.frameAggregate(call)
	}
	args := append(slices.Clone(call.Args), nil, nil)
	switch {
	case c == nil:
		return nil
	case c.Function == op.Ntile:
		c.Number = args[0]
	case c.Function < op.FirstValue:
	case call.Name == "lag" || call.Name == "lead":
		bound, offset := map[string]op.Bound{"lag": op.Preceding, "lead": op.Following}[call.Name], cmp.Or(args[1], logical.One)
		c.Frame, c.Offsets, c.Args = op.Frame{Start: bound, End: bound}, [2]*expr.Expr{offset, offset}, w.argumentKeys(args[0], args[2])
	case call.Sliding == nil || c.Function == op.NthValue && call.Sliding.Start != op.Unbounded:
		return nil
	default:
		setFrame(c, call)
		if known {
			c.Args, c.Number = w.argumentKeys(args[0]), args[1]
		}
	}
	if slices.ContainsFunc(c.Constants(), func(e *expr.Expr) bool { return e != nil && !w.Constant(e) }) {
		return nil
	}
	return c
}

// frameAggregate returns an aggregate with no frame yet, or nil if it has no rule.
func (w *rewriter) frameAggregate(call *logical.Call) *logical.SortedCall {
	aggregate, known := frameAggregates[call.Name]
	if !known {
		return nil
	}
	var arg *expr.Expr
	if len(call.Args) > 0 {
		arg = call.Args[0]
	}
	if call.Filter != nil {
		arg = &expr.Expr{Op: expr.Case, Args: []*expr.Expr{call.Filter, cmp.Or(arg, logical.One)}}
	}
	return &logical.SortedCall{
		Column: call.Column, Function: op.Aggregated, Aggregate: aggregate, Args: w.argumentKeys(arg), Collation: call.Collation,
	}
}

func setFrame(c *logical.SortedCall, call *logical.Call) {
	c.Frame = *call.Sliding
	if c.Frame.Start.HasOffset() {
		c.Offsets[0] = call.Bounds[0]
	}
	if c.Frame.End.HasOffset() {
		c.Offsets[1] = call.Bounds[len(call.Bounds)-1]
	}
	if c.Frame.ByValue && len(call.Order) == 0 { // all rows are peers
		c.Frame = op.Frame{}
	}
}

// argumentKeys returns a column for each of args that is not nil.
func (w *rewriter) argumentKeys(args ...*expr.Expr) (keys []logical.Key) {
	for _, arg := range args {
		if arg != nil {
			keys = append(keys, logical.Key{Column: w.Define(w.Plain(arg))})
		}
	}
	return keys
}
