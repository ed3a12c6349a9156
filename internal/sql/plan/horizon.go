package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// horizon is an op.Horizon before it is compiled.
type horizon struct {
	target  *scan
	filters dynamicFilters
	path    *op.Path
}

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
	if target == nil || target.size == single || target.lookup.Table.Virtual != nil {
		return
	}
	terms := 1
	for terms < len(n.order) && sortedScan(n.inputs[0], n.order[terms]) == target {
		terms++
	}
	h, order := &horizon{target: target}, target.positions(n.order[:terms])
	elsewhere := target.narrowness(order[0]) == unbounded && target.rangeOrder != nil && target.narrowness(target.rangeOrder[0]) == twoSided
	if elsewhere {
		return
	}
	n.takeOverFilters(h, access{order: n.order[:terms]})
	if h.filters == nil && target.narrowness(order[0]) == unbounded && n.Varies(target.routingKey.values...) {
		return
	}
	n.horizon, target.rangeOrder = h, order
	markRestricted(n.inputs[0], target)
}

// takeOverFilters gives a horizon the dynamic filters that its target's rows can feed, which would otherwise read them all.
func (n *take) takeOverFilters(h *horizon, sorted access) {
	var way []node
	for at := n.inputs[0]; at != node(h.target); at = towards(at, n.order[0]) {
		way = append(way, at)
	}
	fed := func(f dynamicFilter) bool { return slices.Contains(f.feeds, h.target) }
	picked := slices.ContainsFunc(way, func(at node) bool {
		filters, _ := filtersOf(at, nil)
		return slices.ContainsFunc(*filters, func(f dynamicFilter) bool { return f.target == h.target && f.selectivity > byConstant })
	})
	takesOver := !picked && answers(h.target, sorted) == seeking
	for _, at := range way {
		filters, pairs := filtersOf(at, towards(at, n.order[0]))
		*filters = slices.DeleteFunc(*filters, func(f dynamicFilter) bool { return fed(f) && (takesOver || f.selectivity < byParameter) })
		for i := range *filters {
			(*filters)[i].underPage = fed((*filters)[i])
		}
		for _, pair := range pairs {
			if takesOver && h.target.columns.hasAll(pair[0].keys) {
				h.filters = append(h.filters, pageFilters(joinSide{node: h.target, keys: pair[0].keys}, pair[1])...)
			}
		}
	}
	if h.filters != nil {
		h.path = new(pathPlanner).pathFor(new(node(h.target)), sorted)
	}
}

// pageFilters is filtersFrom for a side whose rows are few only up to a horizon.
func pageFilters(from, to joinSide) (all dynamicFilters) {
	for _, target := range streamedScans(to.node) {
		if f, ok := newFilter(from, to, target, byParameter); ok {
			f.underPage = true
			all = append(all, f)
			markRestricted(to.node, target)
		}
	}
	return all
}

func (h *horizon) compile(c *compiler) *op.Horizon {
	if h == nil {
		return nil
	}
	return &op.Horizon{Target: c.scans[h.target], Filters: h.filters.compile(c), Path: h.path}
}
