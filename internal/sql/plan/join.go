package plan

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type join struct {
	base
	name      string
	preserved [2]bool
	condition logical.Condition
	// thresholdSide is the side that has a threshold, or -1.
	thresholdSide int
	// keep lists the positions of each side that go into the output. pair is the layout that the residual sees.
	keep [2][]int
	pair layout

	// These are set by planFetches.
	probes [2]op.Probe
	band   op.Probe // for the threshold
	all    *op.Path

	filters dynamicFilters // set by planRouting
}

// lowerJoin is given what is needed above the join, and that with what the join reads.
func (s scope) lowerJoin(r *logical.Join, need, reads logical.Set) node {
	return s.newJoin(r, []node{s.lower(r.Sides[0], reads), s.lower(r.Sides[1], reads)}, need, reads)
}

func (s scope) newJoin(r *logical.Join, inputs []node, need, reads logical.Set) *join {
	n := &join{base: base{scope: s, inputs: inputs}, name: r.Name(), preserved: r.Preserved, condition: r.Condition}
	for side := 0; side < len(inputs) && n.full(); side++ {
		inputs[side] = withPresence(inputs[side], reads)
	}
	n.findThreshold(need, reads)
	n.identity, n.neverAllNull = n.joinedIdentity(), n.full()
	n.size = n.joinedSize()
	n.personal = n.picksRows(0) || n.picksRows(1)
	n.chooseColumns(need)
	return n
}

func (n *join) full() bool { return n.preserved == [2]bool{true, true} }

// withPresence adds a constant to the identity of a side of a full join, if that could be all NULL like the side's padding.
func withPresence(input node, need logical.Set) node {
	if input.common().neverAllNull {
		return input
	}
	present := input.common().Add(logical.Column{Name: "present"})
	n := newProject(input, need, []expr.ColumnID{present}, []*expr.Expr{logical.One})
	n.identity = append(slices.Clip(n.identity), []logical.Key{{Column: present}})
	return n
}

// joinedIdentity has the parts of both sides, less those that could never tell two rows apart or settle a tie.
func (n *join) joinedIdentity() identity {
	sides := [2]identity{n.input(0).identity, n.input(1).identity}
	for side := range sides {
		// Its one row is in every output row. Or else the other side's row, which comes first, decides whether it is.
		if n.input(side).size == single && (!n.preserved[1-side] || side == 1 && !n.full()) {
			sides[side] = nil
		}
	}
	for side, own := range sides {
		if n.anyTie && side == n.defaultDriver() { // its order may be the only one that the join can fetch in
			continue
		}
		// The other side's row decides this one's, as an issue decides its author.
		lookedUp := !n.preserved[side] && uniqueBy(n.inputs[side], n.condition.Keys[side])
		later := func(part []logical.Key) bool { return fromPosition(part) > fromPosition(own[0]) }
		if len(own) > 0 && lookedUp && !slices.ContainsFunc(sides[1-side], later) {
			if table, ok := n.inputs[side].(*scan); ok {
				table.standsForKey = !logical.Covers(n.condition.Keys[side], own.keys()...)
			}
			sides[side] = nil
			break
		}
	}
	parts := slices.Concat(sides[0], sides[1])
	slices.SortStableFunc(parts, func(a, b []logical.Key) int { return cmp.Compare(fromPosition(a), fromPosition(b)) })
	return parts
}

func (n *join) joinedSize() size {
	largest := max(n.input(0).size, n.input(1).size)
	switch {
	case n.full():
		return max(largest, sought)
	case len(n.identity) == 0:
		return single
	case !n.condition.Keyed():
		return largest
	}
	return max(n.input(n.defaultDriver()).size, sought)
}

// picksRows reports whether a side is personal, is in every row, and limits the other.
func (n *join) picksRows(side int) bool {
	return n.input(side).personal && !n.preserved[1-side] && (n.condition.Keyed() || n.input(1-side).size <= bounded)
}

// chooseColumns lays out the output: what is needed above, what the residual reads, and the identity.
func (n *join) chooseColumns(need logical.Set) {
	need = need.With(logical.KeyColumns(n.identity.keys())...)
	kept := n.needing(need, n.condition.Residual...)
	for side := range n.inputs {
		for position, id := range n.input(side).columns {
			if !kept.Has(id) {
				continue
			}
			n.keep[side] = append(n.keep[side], position)
			n.pair = append(n.pair, id)
			// Padding would make a lazy column NULL, so that is computed again above.
			if !need.Has(id) || n.preserved[1-side] && (n.Get(id).Lazy() || n.IsOuter(id)) {
				id = unread
			}
			n.columns = append(n.columns, id)
		}
	}
}

func (n *join) exprs() []*expr.Expr { return n.condition.Residual }
func (n *join) streamed() []node    { return n.inputs }

func (n *join) planFetches(p *pathPlanner) {
	for side := range n.inputs {
		n.probes[side] = p.probe(&n.condition, side, n.input(side), &n.inputs[1-side])
	}
	n.planBand(p)
	n.all = n.path(p, access{})
}

func (n *join) compile(c *compiler, inputs []op.Node) op.Node {
	compiled := &op.Join{Residual: n.compileTest(n.pair, n.condition.Residual...), All: n.all, Filters: n.filters.compile(c)}
	compiled.Whole = selectAll(n)
	for side, input := range inputs {
		reads := slices.Clone(n.keep[side])
		for _, term := range n.probes[side].Reads() {
			reads = append(reads, term.Column)
		}
		compiled.Sides[side] = op.JoinSide{
			Input:     input,
			Identity:  n.input(side).identityOrder(),
			Probe:     n.probes[side],
			Keep:      n.keep[side],
			Reads:     change.ColumnsOf(reads...),
			Preserved: n.preserved[side],
			Threshold: n.compileThreshold(side, reads),
		}
	}
	return compiled
}

func (n *join) describe() *Operator {
	o := &Operator{Name: n.name, Detail: n.condition.Clause(n.Columns), State: n.filters.describe()}
	switch {
	case n.condition.Keyed() || n.thresholdSide >= 0:
		o.Reason = "a changed row looks up its matches"
	case min(n.input(0).size, n.input(1).size) == single:
		o.Reason = "when its single row changes, the whole other side is tested"
	default:
		o.Reason = "no equality ties its sides, so a changed row may be tested against the whole other side"
	}
	return o
}
