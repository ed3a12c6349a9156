package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// planRouting lets each join, exists and group join tell the scans below it which keys can matter.
func planRouting(root node) {
	walk(root, func(n node) {
		switch n := n.(type) {
		case *join:
			n.filters = n.findFilters().chosen(n.inputs)
		case *exists:
			n.filters = n.findFilters().chosen(n.inputs)
		case *groupJoin:
			n.findTarget()
		case *sortedWindow:
			n.findTarget()
		case *take:
			n.findHorizon()
		}
	})
}

// streamedScans returns the scans that feed n through operators which keep no rows.
func streamedScans(n node) (scans []*scan) {
	if s, ok := n.(*scan); ok {
		return []*scan{s}
	}
	for _, input := range n.streamed() {
		scans = append(scans, streamedScans(input)...)
	}
	return scans
}

// markRestricted marks the nodes from n down to a scan, and reports whether that is among its streamedScans.
func markRestricted(n node, target *scan) bool {
	found := n == node(target) || slices.ContainsFunc(n.streamed(), func(input node) bool { return markRestricted(input, target) })
	if found {
		n.common().restricted = true
	}
	return found
}

// selectivity is how sure it is that a node has few rows, and that they differ from view to view.
type selectivity uint8

const (
	unselective selectivity = iota
	byConstant
	byParameterUnindexed
	byParameter
	oneRow
)

func (b *base) selectivity() selectivity {
	switch {
	case b.size == single:
		return oneRow
	case b.size == bounded || b.size == sought && b.personal:
		return byParameter
	case b.personal && len(b.Outer) == 0:
		return byParameterUnindexed
	case b.size == sought:
		return byConstant
	}
	return unselective
}

// maxKeys is how many keys a view reads and keeps for one dynamic filter. A constant earns fewer than
// a parameter, since it more often picks out much of a table, and its query has fewer views.
func (s selectivity) maxKeys() int {
	if s == byConstant {
		return 64
	}
	return 1024
}

// dynamicFilter is an op.DynamicFilter before it is compiled.
type dynamicFilter struct {
	target      *scan
	port        int
	sources     []op.KeySource
	fixed       []routingKey
	feeds       []*scan
	selectivity selectivity
	// list means that the sources are lists of keys, such as a user's memberships, and not rows that a join has found by those.
	list  bool
	paged *op.Paged
}

// mostKeys is op.DynamicFilter's.
func (f dynamicFilter) mostKeys() int {
	if f.selectivity < byParameter || !f.list {
		return f.selectivity.maxKeys()
	}
	return 1 << 15
}

type dynamicFilters []dynamicFilter

// joinSide is one input of a join or an exists, and its keys in a condition.
type joinSide struct {
	node node
	port int
	keys []logical.Key
}

// filterFrom returns the filter that the rows of one side put on a scan of another.
func filterFrom(from, to joinSide, target *scan) (f dynamicFilter, ok bool) {
	return newFilter(from, to, target, from.node.common().selectivity())
}

func newFilter(from, to joinSide, target *scan, selectivity selectivity) (f dynamicFilter, ok bool) {
	route, picked := target.routeBy(to.keys)
	if len(picked) == 0 || selectivity == unselective || target.lookup.Unique(nil) {
		return f, false
	}
	source := op.KeySource{Port: from.port, Route: route}
	for _, i := range picked {
		source.Key = append(source.Key, from.node.common().positions(from.keys[i:i+1])...)
	}
	return dynamicFilter{
		target: target, port: to.port, sources: []op.KeySource{source}, feeds: streamedScans(from.node),
		selectivity: selectivity, list: !fansOut(from.node),
	}, true
}

// filtersFrom is filterFrom for each scan of the other side.
func filtersFrom(from, to joinSide) (all dynamicFilters) {
	for _, target := range streamedScans(to.node) {
		if f, ok := filterFrom(from, to, target); ok {
			all = append(all, f)
		}
	}
	return all
}

func (n *join) side(i int) joinSide { return joinSide{n.inputs[i], i, n.condition.Keys[i]} }

func (n *join) findFilters() (all dynamicFilters) {
	for from := range n.inputs {
		if to := 1 - from; !n.preserved[to] {
			all = append(all, filtersFrom(n.side(from), n.side(to))...)
		}
	}
	return all
}

// sides returns the parents and child i.
func (n *exists) sides(i int) (parents, child joinSide) {
	keys := n.condition(i).Keys
	return joinSide{n.inputs[0], op.ParentPort, keys[0]}, joinSide{n.inputs[1+i], i, keys[1]}
}

// findFilters filters the parents by their children, unless it keeps them all, and each child by the parents.
func (n *exists) findFilters() (all dynamicFilters) {
	if n.rel.Test != nil {
		for _, target := range streamedScans(n.inputs[0]) {
			if f, ok := n.parentFilter(n.test, target); ok && len(f.sources) > 0 {
				all = append(all, f)
			}
		}
	}
	for i := range n.rel.Children {
		all = append(all, filtersFrom(n.sides(i))...)
	}
	return all
}

// parentFilter returns keys of which every row of target that passes a test has one.
func (n *exists) parentFilter(t *test, target *scan) (best dynamicFilter, found bool) {
	best = dynamicFilter{target: target, port: op.ParentPort, selectivity: oneRow, list: true}
	switch t.op {
	case op.TestChild:
		parents, child := n.sides(t.child)
		return filterFrom(child, parents, target)
	case op.TestPlain:
		best.fixed = target.keysOfBranches(t.plain)
		return best, best.fixed != nil
	case op.TestAnd: // any one operand will do, and one with sources is better
		for _, arg := range t.args {
			f, ok := n.parentFilter(arg, target)
			if ok && (!found || len(f.sources) > 0 && (len(best.sources) == 0 || f.selectivity > best.selectivity)) {
				best, found = f, true
			}
		}
	case op.TestOr:
		for _, arg := range t.args {
			f, ok := n.parentFilter(arg, target)
			if !ok {
				return best, false
			}
			best.sources = append(best.sources, f.sources...)
			best.fixed = append(best.fixed, f.fixed...)
			best.feeds = append(best.feeds, f.feeds...)
			best.selectivity, best.list = min(best.selectivity, f.selectivity), best.list && f.list
		}
		return best, true
	}
	return best, found
}

// chosen puts the most selective first, since an operator that starts one filter cannot start its opposite.
func (all dynamicFilters) chosen(inputs []node) dynamicFilters {
	slices.SortStableFunc(all, func(a, b dynamicFilter) int { return cmp.Compare(b.selectivity, a.selectivity) })
	for _, f := range all {
		for _, input := range inputs {
			markRestricted(input, f.target)
		}
	}
	return all
}

func (all dynamicFilters) compile(c *compiler) (compiled []*op.DynamicFilter) {
	for _, f := range all {
		own := &op.DynamicFilter{
			Target:   c.scans[f.target],
			Port:     f.port,
			Sources:  f.sources,
			Fixed:    f.target.compileRoutingKeys(f.fixed),
			Limit:    f.selectivity.maxKeys(),
			Paged:    f.paged,
			MostKeys: f.mostKeys(),
			Rank:     c.rank,
		}
		for _, feed := range f.feeds {
			own.Feeds = append(own.Feeds, c.scans[feed])
		}
		compiled = append(compiled, own)
	}
	return compiled
}

// describe returns the state that the filters keep.
func (all dynamicFilters) describe() string {
	if len(all) == 0 {
		return ""
	}
	table := all[0].target.lookup.Table.Name
	return fmt.Sprintf("up to %d keys, so that other rows of %s never reach it", all[0].mostKeys(), table)
}
