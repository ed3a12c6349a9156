package plan

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// partitions has a row for each partition of a window: its key, and its rows as one value.
type partitions struct {
	base
	sorting logical.Sorting
	// byIdentity means that the rows' identity has to settle the ties that are left.
	byIdentity bool
}

// newPartitions keeps only the columns that are in need, unless there is little to gain from a copy of each row.
func newPartitions(input node, need logical.Set, r *logical.SortedWindow) *partitions {
	const worthACopy = 4
	if narrow := newProject(input, need, nil, nil); len(narrow.columns)+worthACopy <= len(input.common().columns) {
		input = narrow
	}
	b := input.common()
	columns := layout{b.Add(logical.Column{Name: "partition"}), b.Add(logical.Column{Name: "its rows"})}
	n := &partitions{making(input, columns, identity{{{Column: columns[0]}}}), r.Sorting, r.Peers == nil || r.ByPeers()}
	n.size = max(n.size, sought)
	return n
}

func (n *partitions) compile(c *compiler, inputs []op.Node) op.Node {
	input, ties := n.input(0), n.sorting.Ties
	if n.byIdentity {
		ties = logical.Appended(n.sorting.Order, ties, input.identity.keys())[len(n.sorting.Order):]
	}
	order := op.ListOrder{Sort: input.positions(n.sorting.Order), Identity: input.positions(ties)}
	return &op.Partitions{Input: inputs[0], Keys: input.positions(n.sorting.Partition), Order: order, Rank: c.rank}
}

func (n *partitions) describe() *Operator {
	o := &Operator{Name: "partitions", Reason: "a changed row is put in its place in a tree of counts and sums", State: "every input row"}
	o.Detail = strings.TrimSpace(n.FormatClause("by ", n.sorting.Partition) + n.FormatClause(" in the order ", n.sorting.Order))
	return o
}

// sortedWindow has as its inputs the rows that are shown, unless that is all of them, the partitions, and any row that bounds it.
type sortedWindow struct {
	base
	rel *logical.SortedWindow
	// peers describes the rows in the partitions.
	peers *base

	byKey  *op.Path // set by planFetches
	target *scan    // set by planRouting; may be nil
}

func (s scope) lowerSortedWindow(r *logical.SortedWindow, reads logical.Set) node {
	s.anyTie = false
	input := s.lower(r.Input, reads)
	if r.Peers == nil {
		sorted := newPartitions(input, reads, r)
		n := &sortedWindow{base: over(sorted.inputs[0], r.Parts().Adds...), rel: r, peers: sorted.input(0)}
		n.inputs[0] = sorted
		if shareable(sorted) {
			n.inputs[0] = materialize(sorted)
		}
		if r.Bounds != nil {
			n.inputs = append(n.inputs, s.lower(r.Bounds, s.needing(logical.Set{}, r.Low, r.High)))
		}
		if r.High != nil && len(r.Partition) == 0 && (r.Bounds == nil || r.Low != nil) {
			n.size = min(n.size, bounded)
		}
		return n
	}
	need := logical.SetOf(logical.KeyColumns(r.PeerKeys())...)
	sorted := newPartitions(s.lower(r.Peers, need), need, r)
	n := &sortedWindow{base: over(slim(input, reads), r.Parts().Adds...), rel: r, peers: sorted.input(0)}
	n.inputs = append(n.inputs, sorted)
	return n
}

func (n *sortedWindow) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *sortedWindow) planFetches(p *pathPlanner) {
	if n.rel.Peers != nil {
		n.byKey = p.pathFor(&n.inputs[1], access{match: n.input(1).identity.keys()})
	}
}

// findTarget has shared partitions routed to the views whose rows they alter. The router cannot know a view's parameters.
func (n *sortedWindow) findTarget() {
	if n.rel.Peers == nil {
		return
	}
	needsView := func(e *expr.Expr) bool { return e != nil && e.Op != expr.Const }
	if shared, ok := n.inputs[1].(*scan); ok && !slices.ContainsFunc(n.exprs(), needsView) {
		n.target, shared.restricted = shared, true
	}
}

func (n *sortedWindow) compileCalls() op.WindowCalls {
	var calls []*op.WindowCall
	for _, c := range n.rel.Calls {
		args := append(n.peers.positions(c.Args), value.Term{Column: -1}, value.Term{Column: -1})
		calls = append(calls, &op.WindowCall{
			Function:  c.Function,
			Aggregate: c.Aggregate,
			Arg:       args[0].Column,
			Default:   args[1].Column,
			Collation: c.Collation,
			Frame:     c.Frame,
			Offsets:   [2]expr.Func{n.compileExpr(nil, c.Offsets[0]), n.compileExpr(nil, c.Offsets[1])},
			Number:    n.compileExpr(nil, c.Number),
		})
	}
	return op.NewWindowCalls(n.peers.positions(n.rel.Order), calls)
}

func (n *sortedWindow) compile(c *compiler, inputs []op.Node) op.Node {
	r, input := n.rel, n.input(0)
	if r.Peers == nil {
		compiled := &op.WindowScan{Input: inputs[0], Calls: n.compileCalls(), Bounded: r.Bounded, Rank: c.rank}
		var bounds layout
		if r.Bounds != nil {
			compiled.Bounds, bounds = inputs[1], n.input(1).columns
		}
		compiled.Low, compiled.High = n.compileExpr(bounds, r.Low), n.compileExpr(bounds, r.High)
		return compiled
	}
	compiled := &op.WindowJoin{
		Input:      inputs[0],
		Identity:   input.identityOrder(),
		Partitions: inputs[1],
		Path:       n.byKey,
		Keys:       input.positions(r.Probe.Partition),
		Order:      op.ListOrder{Sort: input.positions(r.Probe.Order), Identity: input.positions(r.Probe.Ties)},
		ByPeers:    r.ByPeers(),
		Calls:      n.compileCalls(),
		Rank:       c.rank,
	}
	if n.target != nil {
		compiled.Target = c.scans[n.target]
		compiled.Route = op.RouteByRanges(n.target.lookup.Table, compiled.Calls, compiled.ByPeers)
	}
	return compiled
}

func (n *sortedWindow) describe() *Operator {
	o := &Operator{Name: "window", Reason: "a change costs the rows whose values it alters"}
	for _, id := range n.rel.Parts().Adds {
		o.addDetail(n.Get(id).Name)
	}
	switch {
	case n.rel.Peers != nil:
		o.Reason, o.State = "only the rows that are shown are looked up in the partitions", "the rows that are shown"
	case n.rel.Bounds != nil:
		o.Reason = "only the rows within the bounds that its second input sets are computed"
	case n.rel.High != nil:
		o.Reason = "only the first rows of each partition are computed"
	}
	return o
}
