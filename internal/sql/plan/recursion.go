package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type recursion struct {
	indexed
	rel     *logical.Recursion
	ordered bool
}

func (s scope) lowerRecursion(r *logical.Recursion, need logical.Set) node {
	inner := s
	inner.anyTie, inner.stopsEarly = false, false
	derivations := inner.lowerUnion(r.Input.(*logical.Union))

	// A derivation is told by its parent's position and a branch key that leaves that out, or positions would double at each level.
	parent := derivations.columns[len(r.Columns)]
	derivations.identity = append(identity{{{Column: parent}}}, derivations.identity...)
	for _, arm := range derivations.inputs {
		p := arm.(*project)
		p.identity = derivations.identity
		own := p.values[len(r.Columns)]
		p.branch.order = slices.DeleteFunc(p.branch.order, func(k logical.Key) bool { return expr.Equal(expr.NewColumn(k.Column), own) })
	}

	n := &recursion{indexed{base{scope: s, inputs: []node{derivations}}}, r, true}
	anchor := derivations.input(0)
	n.rows = rows{columns: r.Parts().Adds, identity: identity{{{Column: r.Position}}}, neverAllNull: true, personal: anchor.personal}
	n.size = max(anchor.size, sought)
	if r.Distinct != nil {
		n.identity, n.neverAllNull = identity{r.Distinct}, false
		hasSpellings := slices.ContainsFunc(r.Distinct, func(k logical.Key) bool { return k.Collation != value.Binary })
		n.ordered = need.Has(r.Position) || r.MayRepeat || hasSpellings
	}
	return n
}

// loopPaths returns the paths of a node whose input reads its rows, after those of the readers.
func loopPaths(n *base) (paths []*op.Path) {
	for _, input := range n.inputs {
		for _, w := range workingsIn(input) {
			paths = append(paths, w.askedPaths()...)
		}
	}
	return append(paths, n.askedPaths()...)
}

// workingsIn returns those in n that read the rows of a node above it.
func workingsIn(n node) (all []*working) {
	switch n := n.(type) {
	case *working:
		return []*working{n}
	case *recursion, *piece:
		return nil
	}
	for _, input := range n.common().inputs {
		all = append(all, workingsIn(input)...)
	}
	return all
}

func (n *recursion) compile(c *compiler, inputs []op.Node) op.Node {
	r := n.rel
	c.plan.Recursive = true
	compiled := &op.Recursion{
		Input:     inputs[0],
		Width:     len(r.Columns),
		Ordered:   n.ordered,
		MayRepeat: r.MayRepeat,
		Control:   r.Control,
		Endless:   op.EndlessError{Name: r.Name, MayStop: n.stopsEarly, Lengthens: r.Lengthens},
		Paths:     loopPaths(&n.base),
		Rank:      c.rank,
	}
	if r.Distinct != nil {
		compiled.Distinct = n.positions(r.Distinct)
	}
	return compiled
}

func (n *recursion) describe() *Operator {
	o := &Operator{Name: "recursion", Detail: n.rel.Name, State: "its rows", Reason: "a change costs the rows that enter, leave or move"}
	if n.rel.Distinct != nil {
		o.State = "its rows, and each way in which they are reached"
	}
	return o
}

// working is the rows of a recursion as one of its arms reads them.
type working struct {
	indexed
	name string
}

// lowerWorking takes the rows to be few and personal, so that they drive the arm's joins and filter its scans.
func (s scope) lowerWorking(r *logical.Working) node {
	n := &working{indexed{base{scope: s}}, r.Name}
	n.rows = rows{columns: r.Parts().Adds, identity: identity{{{Column: r.Position}}}, neverAllNull: true, size: bounded, personal: true}
	return n
}

func (n *working) compile(*compiler, []op.Node) op.Node { return op.Working{} }

func (n *working) describe() *Operator {
	return &Operator{Name: "working", Detail: n.name, Reason: "each row that enters or leaves it comes round here"}
}
