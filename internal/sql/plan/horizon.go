package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// sortedScan returns the scan whose column is a key of every row of n, if no operator on the way keeps rows.
func sortedScan(n node, k logical.Key) *scan {
	for n != nil {
		if table, ok := n.(*scan); ok && table.columns.has(k.Column) {
			return table
		}
		n = towards(n, k)
	}
	return nil
}

// towards returns the next node on the way to the sortedScan, or nil.
func towards(n node, k logical.Key) node {
	if !n.common().columns.has(k.Column) {
		return nil
	}
	switch n := n.(type) {
	case *join:
		if side := n.sideOf(k); !n.preserved[1-side] {
			return n.inputs[side]
		}
	case *project, *filter, *exists, *sorter, *sortTies, *dedupe, *crossing, *unnest, *evaluate:
		return n.common().inputs[0]
	}
	return nil
}

// filtersOf returns the dynamic filters of a node, and the pairs of its inputs between which one could be, from a given input.
func filtersOf(n, from node) (filters *dynamicFilters, pairs [][2]joinSide) {
	switch n := n.(type) {
	case *join:
		if side := slices.Index(n.inputs, from); side >= 0 && !n.preserved[1-side] {
			pairs = append(pairs, [2]joinSide{n.side(side), n.side(1 - side)})
		}
		return &n.filters, pairs
	case *exists:
		for i := range n.rel.Children {
			parents, child := n.sides(i)
			pairs = append(pairs, [2]joinSide{parents, child})
		}
		return &n.filters, pairs
	}
	return new(dynamicFilters), nil
}

// findHorizon has the take route the scan that it sorts by, unless that is better routed as it is.
func (n *take) findHorizon() {
	if len(n.order) == 0 || n.ordered == nil {
		return
	}
	target := sortedScan(n.inputs[0], n.order[0])
	if target == nil || target.size == single || target.lookup.Table.Virtual != nil || target.standsForKey {
		return
	}
	terms := 1
	for terms < len(n.order) && sortedScan(n.inputs[0], n.order[terms]) == target {
		terms++
	}
	order := target.positions(n.order[:terms])
	if target.narrowness(order[0]) < oneSided && target.rangeNarrowness == twoSided || target.rangeUntil != nil {
		return
	}
	if !n.pageFilters(target, n.order[:terms]) && target.narrowness(order[0]) < oneSided && n.Varies(target.routingKey.values...) {
		return
	}
	n.target, target.rangeOrder = target, order
	markRestricted(n.inputs[0], target)
}

// pageFilters replaces the dynamic filters that the sorted rows feed, which would read them all, by ones that stop at
// the horizon. It reports whether there are any.
func (n *take) pageFilters(target *scan, order []logical.Key) (found bool) {
	picksTarget := func(f dynamicFilter) bool { return f.target == target && f.selectivity > byConstant }
	replaces := workingsIn(n) == nil
	for at := n.inputs[0]; at != node(target); at = towards(at, order[0]) {
		from := towards(at, order[0])
		filters, pairs := filtersOf(at, from)
		// From the operator that picks the target's rows on down, there are many more up to the horizon than the page has.
		replaces = replaces && !slices.ContainsFunc(*filters, picksTarget)
		path := sortedPath(from, order)
		*filters = slices.DeleteFunc(*filters, func(f dynamicFilter) bool {
			return slices.Contains(f.feeds, target) && (path != nil || f.selectivity < byParameter)
		})
		for i, f := range *filters {
			(*filters)[i].list = f.list && !slices.Contains(f.feeds, target)
		}
		for i := 0; i < len(pairs) && replaces && path != nil; i++ {
			for _, joined := range streamedScans(pairs[i][1].node) {
				if f, ok := newFilter(pairs[i][0], pairs[i][1], joined, byParameter); ok {
					f.list, f.paged = false, &op.Paged{Order: from.common().positions(order), Path: path}
					*filters, found = append(*filters, f), true
					markRestricted(pairs[i][1].node, joined)
				}
			}
		}
	}
	return found
}

// sortedPath returns a path of n that seeks to rows in an order that starts with the given one, or nil if it was asked for none.
func sortedPath(n node, order []logical.Key) *op.Path {
	for _, asked := range n.common().asked {
		starts := len(asked.match) == 0 && len(asked.order) >= len(order) && slices.Equal(asked.order[:len(order)], order)
		if starts && answers(n, asked.access) >= walking {
			return asked.path
		}
	}
	return nil
}
