package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// sortTies serves a take whose input has an index for the ORDER BY, but not for the ties. In
// FROM user JOIN issue ORDER BY issue.created, those go by user first, and no index of issue can know that.
type sortTies struct {
	base
	total []logical.Key
	// fetchBy is the order in which it reads its input. The first presorted terms are those of total.
	fetchBy   []logical.Key
	presorted int
}

// newSortTies returns nil unless input can yield rows in at least order, with which total starts.
// Sorting more than ties could read most of a table for each refill, where an arrangement reads it once.
func newSortTies(input node, order, total []logical.Key) *sortTies {
	for presorted := len(total) - 1; presorted > 0 && !logical.Covers(order, total[presorted]); presorted-- {
		prefix := total[:presorted]
		q := answers(input, access{order: prefix})
		if q == impossible {
			continue
		}
		n := &sortTies{over(input), total, prefix, presorted}
		// A table can be read a page at a time only in a total order of its own rows.
		for _, part := range n.identity {
			longer := slices.Concat(prefix, logical.TieBreak(prefix, part))
			if !logical.Covers(prefix, part[0]) && answers(input, access{order: longer}) >= q {
				n.fetchBy = longer
				break
			}
		}
		return n
	}
	return nil
}

func (n *sortTies) streamed() []node { return n.inputs }

func (n *sortTies) answers(a access) quality {
	if len(a.match) > 0 || len(a.order) > 0 && !slices.Equal(a.order, n.total) {
		return impossible
	}
	return answers(n.inputs[0], access{order: n.fetchBy})
}

func (n *sortTies) path(p *pathPlanner, _ access) *op.Path {
	via := p.pathFor(&n.inputs[0], access{order: n.fetchBy})
	return &op.Path{Via: []*op.Path{via}, Unindexed: via.Unindexed}
}

func (n *sortTies) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.SortTies{Input: inputs[0], Order: n.positions(n.total), Presorted: n.presorted}
}

func (n *sortTies) describe() *Operator {
	return &Operator{
		Name:   "sort ties",
		Detail: "in " + n.FormatKeys(n.total[:n.presorted]) + " by " + n.FormatKeys(n.total[n.presorted:]),
		Reason: "ties follow the order of FROM, so a refill reads all the rows that tie with its first and its last",
	}
}
