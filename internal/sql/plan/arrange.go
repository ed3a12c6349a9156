package plan

import (
	"strings"

	"github.com/freshet/freshet/internal/ivm/op"
)

// indexed is the base of a node that keeps its rows in a source.Set, and so answers any access.
type indexed struct{ base }

func (n *indexed) answers(access) quality { return seeking }

func (n *indexed) path(_ *pathPlanner, a access) *op.Path {
	return indexPath(n.positions(a.match), n.positions(a.order))
}

func (b *base) askedPaths() (paths []*op.Path) {
	for _, asked := range b.asked {
		paths = append(paths, asked.path)
	}
	return paths
}

// arrange keeps its input's rows, with an index for each access that it is asked for.
type arrange struct{ indexed }

func (n *arrange) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Arrange{Input: inputs[0], Identity: n.identityOrder(), Paths: n.askedPaths()}
}

func (n *arrange) describe() *Operator {
	o := &Operator{Name: "arrange", Reason: "its input cannot be fetched in this way", State: "every input row"}
	for _, asked := range n.asked {
		o.addDetail(strings.TrimSpace(n.FormatClause("by ", asked.match) + n.FormatClause(" in the order ", asked.order)))
	}
	return o
}
