package plan

import (
	"strings"

	"github.com/freshet/freshet/internal/ivm/op"
)

// arrange keeps its input's rows, with an index for each access that it is asked for.
type arrange struct{ base }

func (n *arrange) answers(access) quality { return seeking }

func (n *arrange) path(_ *pathPlanner, a access) *op.Path {
	return indexPath(n.positions(a.match), n.positions(a.order))
}

func (n *arrange) compile(_ *compiler, inputs []op.Node) op.Node {
	compiled := &op.Arrange{Input: inputs[0], Identity: n.identityOrder()}
	for _, asked := range n.asked {
		compiled.Paths = append(compiled.Paths, asked.path)
	}
	return compiled
}

func (n *arrange) describe() *Operator {
	o := &Operator{Name: "arrange", Reason: "its input cannot be fetched in this way", State: "every input row"}
	for _, asked := range n.asked {
		o.addDetail(strings.TrimSpace(n.FormatClause("by ", asked.match) + n.FormatClause(" in the order ", asked.order)))
	}
	return o
}
