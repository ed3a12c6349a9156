package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// probe plans how a row of one side of a condition finds its candidates in an input on the other: by the keys,
// and within the bounds that inequalities put on one column, if an index can seek to those.
func (p *pathPlanner) probe(c *logical.Condition, side int, from *base, input *node) (probe op.Probe) {
	to := (*input).common()
	if c.Alternatives != nil {
		for _, keys := range c.Alternatives {
			probe.Alternatives = append(probe.Alternatives, op.Alternative{
				Path:  p.pathFor(input, access{match: keys[1-side]}),
				Key:   from.positions(keys[side]),
				Match: to.positions(keys[1-side]),
			})
		}
		return probe
	}
	a := access{match: c.Keys[1-side]}
	for _, q := range c.Inequalities {
		column, bound := []logical.Key{q.Operands[1-side]}, from.positions(q.Operands[side:][:1])
		if a.order == nil && to.size > bounded && answers(*input, access{a.match, column}) == seeking {
			a.order = column
			probe.Range = to.positions(column)
		}
		switch {
		case !slices.Equal(a.order, column):
		case q.Lesser == side:
			probe.Low = bound
		default:
			probe.High = bound
		}
	}
	probe.Key = from.positions(c.Keys[side])
	probe.Path = p.pathFor(input, a)
	probe.Single = uniqueBy(*input, a.match)
	return probe
}

// uniqueBy reports whether at most one row of n has any given values in keys, none of which is NULL.
func uniqueBy(n node, keys []logical.Key) bool {
	table, isScan := n.(*scan)
	return logical.Covers(keys, n.common().identity.keys()...) || isScan && table.lookup.Unique(table.lookup.Terms(keys))
}
