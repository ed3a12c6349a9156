package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// merge is how a join with few rows on one side yields rows in the order of the other. See op/merge.go.
type merge struct {
	// lead is a total order of the sorted side, with which the whole order starts.
	lead, total []logical.Key
	// runs means that an index has the rows of each key in that order, and walks that one has them all so.
	runs, walks bool
}

// fewMatch reports whether few of one side's rows are likely to have a match.
func (n *join) fewMatch(side int) bool {
	other := n.input(1 - side)
	return n.condition.Keyed() && !n.preserved[side] && other.size <= ranged && n.input(side).size > max(other.size, sought)
}

// mergeFor is given an order, and those of its terms that the sorted side has. It returns nil unless one of the two ways seeks.
func (n *join) mergeFor(order, own []logical.Key, side int) *merge {
	sorted, c := n.input(side), &n.condition
	m := &merge{lead: logical.Appended(own, logical.TieBreak(own, sorted.identity.keys()))}
	m.total = logical.Appended(m.lead, order, n.identity.keys())
	if len(order) > len(own) && len(m.lead) > len(own) || !n.columns.hasAll(m.total) || !slices.Equal(own, order[:len(own)]) ||
		!n.input(1-side).columns.hasAll(m.total[len(m.lead):]) || len(m.lead) == 0 {
		return nil
	}
	toMany := !uniqueBy(n.inputs[side], c.Keys[side])
	plainKeys := c.Alternatives == nil && len(c.Inequalities) == 0
	m.runs = toMany && plainKeys && answers(n.inputs[side], access{c.Keys[side], m.lead}) >= sortingTies
	m.walks = answers(n.inputs[side], access{order: m.lead}) >= walking
	if !m.runs && !m.walks {
		return nil
	}
	return m
}

func (n *join) mergePath(p *pathPlanner, m *merge, side int) *op.Path {
	path := &op.Path{
		Order:     n.positions(m.total),
		Via:       []*op.Path{nil},
		Unindexed: true,
		JoinPath:  op.JoinPath{Driver: 1 - side, Lead: len(m.lead), SortPartners: !m.runs, Merge: true},
	}
	if m.runs {
		path.Via = append(path.Via, p.pathFor(&n.inputs[side], access{n.condition.Keys[side], m.lead}))
	}
	if m.walks {
		path.Walk = n.drivenPath(p, access{order: m.total}, side)
	}
	return path
}

// merges reports whether an index has the parents of each branch's keys in the order of an access, and there may be many for one key.
func (n *exists) merges(a access, branches []flippedBranch) bool {
	identity := n.identity.keys()
	unordered := func(b flippedBranch) bool { return answers(n.inputs[0], access{b.match, a.order}) < sortingTies }
	toMany := func(b flippedBranch) bool { return !uniqueBy(n.inputs[0], b.match) }
	return len(a.match) == 0 && len(a.order) > 0 && logical.Covers(a.order, identity...) &&
		slices.ContainsFunc(branches, toMany) && !slices.ContainsFunc(branches, unordered)
}
