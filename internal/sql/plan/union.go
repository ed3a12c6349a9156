package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// union has a project for each arm, which gives its rows the union's layout.
type union struct{ base }

// branch describes the branch key of one arm: its number, and a total order of its rows.
type branch struct {
	number int
	order  []logical.Key
}

func (s scope) lowerUnion(r *logical.Union) *union {
	n := &union{base{scope: s}}
	n.rows = rows{
		columns:      append(slices.Clone(r.Columns), r.BranchKey),
		identity:     identity{{{Column: r.BranchKey}}},
		neverAllNull: true,
		size:         bounded,
	}
	for i, arm := range r.Arms {
		input := s.lower(arm.Input, s.needing(logical.Set{}, slices.Concat(arm.Exprs, logical.KeyExprs(arm.Order))...))
		p := &project{base: over(input), values: arm.Exprs, branch: &branch{i, input.common().totalOrder(arm.Order)}}
		p.columns, p.identity = n.columns, n.identity
		n.inputs = append(n.inputs, p)
		n.size = max(n.size, p.size)
	}
	return n
}

func (b *branch) compile(input *base) expr.Func {
	nested := make([]bool, len(b.order))
	for i, k := range b.order {
		nested[i] = input.Get(k.Column).IsBranchKey
	}
	return op.BranchKey(b.number, input.positions(b.order), nested)
}

func (n *union) answers(a access) quality {
	if len(a.order) > 0 {
		return impossible
	}
	worst := seeking
	for _, arm := range n.inputs {
		worst = min(worst, answers(arm, a))
	}
	return worst
}

func (n *union) path(p *pathPlanner, a access) *op.Path {
	path := new(op.Path)
	for i := range n.inputs {
		via := p.pathFor(&n.inputs[i], a)
		path.Via = append(path.Via, via)
		path.Unindexed = path.Unindexed || via.Unindexed
	}
	return path
}

func (n *union) compile(_ *compiler, inputs []op.Node) op.Node { return &op.Union{Inputs: inputs} }

func (n *union) describe() *Operator {
	return &Operator{Name: "union all", Reason: "each arm's changes pass through"}
}
