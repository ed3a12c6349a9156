package plan

import (
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// guard has the query's rows as its first input, and then the rows that would break each of the plan's assumptions.
type guard struct{ forwarding }

// guarded returns input itself if the plan assumes nothing.
func (s scope) guarded(input node) node {
	if len(s.Assumed) == 0 {
		return input
	}
	n := &guard{forwarding{over(input)}}
	for _, column := range s.Assumed {
		n.inputs = append(n.inputs, s.lower(s.TextIn(column), logical.Set{}))
	}
	return n
}

func (n *guard) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Guard{Input: inputs[0], Forbidden: inputs[1:]}
}

func (n *guard) describe() *Operator {
	return &Operator{Name: "guard", Reason: "a column with no type is looked up as a number, so text in it has the query planned again"}
}
