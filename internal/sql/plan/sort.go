package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// sorter serves a take whose order no index gives, without keeping the rows.
type sorter struct {
	base
	order []logical.Key
}

// fromTables reports whether all of n's rows can be read again from tables. Otherwise many are held anyway, and may as well be in order.
func fromTables(n node) bool {
	if _, isScan := n.(*scan); isScan {
		return true
	}
	inputs := n.streamed()
	if _, isUnion := n.(*union); isUnion {
		inputs = n.common().inputs
	}
	held := func(input node) bool { return input.common().size > bounded && !fromTables(input) }
	return n.common().size > bounded && len(inputs) > 0 && !slices.ContainsFunc(inputs, held) && workingsIn(n) == nil
}

func (n *sorter) streamed() []node { return n.inputs }

func (n *sorter) answers(a access) quality {
	switch {
	case a.empty():
		return answers(n.inputs[0], a)
	case len(a.match) > 0 || !slices.Equal(a.order, n.order):
		return impossible
	}
	return scanning
}

func (n *sorter) path(*pathPlanner, access) *op.Path { return &op.Path{Unindexed: true} }

func (n *sorter) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Sort{Input: inputs[0], Order: n.positions(n.order)}
}

func (n *sorter) describe() *Operator {
	return &Operator{
		Name:   "sort",
		Detail: "by " + n.FormatKeys(n.order),
		Reason: "no index gives this order, so all the input is read at first, and again whenever the spare rows run out",
	}
}
