package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
)

// SortedWindow adds the columns of window functions that are computed from sorted partitions, with no help from SQLite.
type SortedWindow struct {
	Input Rel
	// Peers, if set, is the rows that the partitions are made of, and Input only those that are shown.
	Peers Rel
	Sorting
	// Probe, if there are Peers, is the same in the columns of Input.
	Probe Sorting
	Calls []*SortedCall
	// Low and High, either of which may be nil, bound the values of the call at Bounded. Rows beyond them may be left out.
	Low, High *expr.Expr
	Bounded   int
	// Bounds, if set, has at most one row, which Low and High read. Its columns go no further. There are then no Peers.
	Bounds Rel
}

// Sorting is how rows are put in partitions.
type Sorting struct {
	Partition, Order []Key
	// Ties settles the ties of Order, and the rows' identity any that are left.
	Ties []Key
}

// Keys returns them all.
func (s Sorting) Keys() []Key { return slices.Concat(s.Partition, s.Order, s.Ties) }

// SortedCall is an op.WindowCall before it is compiled.
type SortedCall struct {
	Column    expr.ColumnID
	Function  op.WindowFunction
	Aggregate op.Function
	// Args has the columns of the argument and of the default, as far as it has those.
	Args      []Key
	Collation value.Collation
	Frame     op.Frame
	Offsets   [2]*expr.Expr
	Number    *expr.Expr
}

// Constants returns its offsets and its number, any of which may be nil.
func (c *SortedCall) Constants() []*expr.Expr { return append(c.Offsets[:], c.Number) }

// Whole reports whether it aggregates the whole partition.
func (c *SortedCall) Whole() bool {
	return c.Function == op.Aggregated && c.Frame.Start == op.Unbounded && c.Frame.End == op.Unbounded
}

// Ranks reports whether it is row_number, rank or dense_rank.
func (c *SortedCall) Ranks() bool { return c.Function <= op.DenseRank }

// ByPeers reports whether its value depends on no more of a row than its place among the values of the order.
func (c *SortedCall) ByPeers() bool {
	switch c.Function {
	case op.Rank, op.DenseRank, op.PercentRank, op.CumeDist:
		return true
	case op.Aggregated, op.PeerGroups:
		return c.Whole() || c.Frame.ByValue && !c.Frame.Start.HasOffset() && !c.Frame.End.HasOffset()
	}
	return false
}

// ByPeers reports whether all the calls are.
func (r *SortedWindow) ByPeers() bool {
	return !slices.ContainsFunc(r.Calls, func(c *SortedCall) bool { return !c.ByPeers() })
}

// PeerKeys returns the columns that the rows in the partitions must have.
func (r *SortedWindow) PeerKeys() []Key {
	keys := r.Keys()
	for _, c := range r.Calls {
		keys = append(keys, c.Args...)
	}
	return keys
}

// Parts implements Rel. Its Keys are those of Input.
func (r *SortedWindow) Parts() Parts {
	parts := Parts{Inputs: []Rel{r.Input}, Exprs: []*expr.Expr{r.Low, r.High}, Keys: r.PeerKeys(), KeepsRows: true}
	for _, c := range r.Calls {
		parts.Exprs, parts.Adds = append(parts.Exprs, c.Constants()...), append(parts.Adds, c.Column)
	}
	if r.Peers != nil {
		parts.Inputs, parts.Keys, parts.SideKeys = append(parts.Inputs, r.Peers), r.Probe.Keys(), r.PeerKeys()
	}
	if r.Bounds != nil {
		parts.Inputs = append(parts.Inputs, r.Bounds)
	}
	return parts
}

// WithInputs implements Rel.
func (r *SortedWindow) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Input = inputs[0]
	if r.Bounds != nil {
		copied.Bounds = inputs[1]
	} else if r.Peers != nil {
		copied.Peers = inputs[1]
	}
	return &copied
}

// Describe implements Rel.
func (r *SortedWindow) Describe(c *Columns) string {
	text := "sorted window " + c.FormatAll(ColumnExprs(r.Parts().Adds)) + c.FormatClause(" PARTITION BY ", r.Partition) +
		c.FormatClause(" ORDER BY ", slices.Concat(r.Order, r.Ties))
	if r.Low != nil {
		text += " FROM " + c.Format(r.Low)
	}
	if r.High != nil {
		text += " UP TO " + c.Format(r.High)
	}
	return text
}

// Identity returns columns that tell the rows of r apart, in the order of FROM, and that are the same in every plan of it.
// It reports false if it knows of none.
func Identity(r Rel) (keys []Key, ok bool) {
	switch r := r.(type) {
	case *Scan:
		return r.Identity(), true
	case *Virtual:
		return []Key{{Column: r.Rowid}}, true
	case *Values:
		return nil, len(r.Rows) == 1
	case *Group:
		return r.Keys, true
	case *Unnest:
		keys, ok = Identity(r.Input)
		return append(slices.Clip(keys), Key{Column: r.Ordinal}), ok
	case *Join:
		left, leftOK := Identity(r.Sides[0])
		right, rightOK := Identity(r.Sides[1])
		return slices.Concat(left, right), leftOK && rightOK && r.Preserved != [2]bool{true, true}
	case *Filter, *Compute, *Limit, *Window, *SortedWindow:
		return Identity(r.Parts().Inputs[0])
	}
	return nil, false
}
