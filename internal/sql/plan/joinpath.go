package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A fetch from a join is a nested loop. It reads one side, the driver, and probes the other for each row.

func (n *join) answers(a access) quality {
	_, q := n.chooseDriver(a)
	return q
}

// chooseDriver asks each side at most once, or a chain of joins would take exponential time.
func (n *join) chooseDriver(a access) (driver int, q quality) {
	switch {
	case len(a.order) > 0:
		return n.orderedDriver(a)
	case len(a.match) == 0:
		driver = n.firstSide()
		return driver, answers(n.inputs[driver], a)
	}
	driver = n.sideOf(a.match[0])
	own, _ := n.split(a, driver)
	q = answers(n.inputs[driver], own)
	if other, _ := n.split(a, 1-driver); len(other.match) > 0 {
		if better := answers(n.inputs[1-driver], other); better > q {
			driver, q = 1-driver, better
		}
	}
	if q == impossible { // so the driver will be materialized, which keeps less than the join's own rows
		q = seeking
	}
	return driver, q
}

// firstSide returns the side that a fetch of all rows starts with.
func (n *join) firstSide() int {
	side := n.defaultDriver()
	if n.preserved == [2]bool{} && n.input(side).size > bounded && n.condition.Keyed() && workingsIn(n) == nil && n.farSmaller(1-side) {
		return 1 - side
	}
	return side
}

// defaultDriver returns the side that the schema alone suggests for that.
func (n *join) defaultDriver() int {
	if !n.preserved[0] && (n.preserved[1] || n.input(1).size < n.input(0).size) {
		return 1
	}
	return 0
}

func (n *join) orderedDriver(a access) (int, quality) {
	side := n.sideOf(a.order[0])
	sorted, other := n.input(side), n.input(1-side)

	// A single row can drive, if its partners can be fetched in the order.
	singleDriver := other.size == single && !n.preserved[side] && n.condition.Alternatives == nil
	if len(a.match) == 0 && singleDriver && sorted.columns.hasAll(a.order) {
		keys := n.condition.Keys[side]
		if q := answers(n.inputs[side], access{keys, a.order}); q != impossible || len(keys) == 0 {
			return 1 - side, q
		}
	}

	own, _ := n.split(a, side)
	rest := a.order[len(own.order):]
	driverRowsTie := sorted.size != single && !logical.Covers(own.order, sorted.identity.keys()...)
	switch {
	case len(a.match) > 0 && len(own.match) == 0:
		return side, impossible
	case len(a.match) == 0 && n.preserved[1-side]: // the rows with no driver would be out of place
		return side, impossible
	case len(rest) > 0 && (driverRowsTie || !other.columns.hasAll(rest)):
		return side, impossible
	case len(a.match) == 0 && n.fewMatch(side):
		if n.mergeFor(a.order, own.order, side) == nil {
			return side, impossible
		}
		return side, seeking
	}
	return side, answers(n.inputs[side], own)
}

func (n *join) sideOf(k logical.Key) int {
	if n.input(0).columns.has(k.Column) {
		return 0
	}
	return 1
}

// split returns the part of an access that one side can answer, and the positions in a.match of the keys that that has.
func (n *join) split(a access, side int) (own access, picked []int) {
	columns := n.input(side).columns
	for i, k := range a.match {
		if columns.has(k.Column) {
			own.match = append(own.match, k)
			picked = append(picked, i)
		}
	}
	if whole := n.throughIdentity(a.order, side); columns.hasAll(whole) {
		own.order = whole
		return own, picked
	}
	for len(own.order) < len(a.order) && columns.has(a.order[len(own.order)].Column) {
		own.order = a.order[:len(own.order)+1]
	}
	return own, picked
}

// throughIdentity restates the later terms of an order in one side's identity, where the join makes them equal to that.
// In ORDER BY rank, issue.id a search's own rowid will do.
func (n *join) throughIdentity(order []logical.Key, side int) []logical.Key {
	keys := n.condition.Keys
	if len(keys[side]) != 1 || n.preserved != [2]bool{} || !logical.Covers(keys[side], n.input(side).identity.keys()...) {
		return order
	}
	order = slices.Clone(order)
	for i := 1; i < len(order); i++ {
		if logical.Covers(keys[1-side], order[i]) {
			order[i].Column = keys[side][0].Column
		}
	}
	return order
}

func (n *join) path(p *pathPlanner, a access) *op.Path {
	driver, _ := n.chooseDriver(a)
	if len(a.match) == 0 && len(a.order) > 0 && driver == n.sideOf(a.order[0]) && n.fewMatch(driver) {
		own, _ := n.split(a, driver)
		return n.mergePath(p, n.mergeFor(a.order, own.order, driver), driver)
	}
	return n.drivenPath(p, a, driver)
}

func (n *join) drivenPath(p *pathPlanner, a access, driver int) *op.Path {
	own, picked := n.split(a, driver)
	asked, within := n.within(own, driver)
	via := p.pathFor(&n.inputs[driver], asked)
	path := &op.Path{
		Match:     n.positions(a.match),
		Order:     n.positions(a.order),
		Via:       []*op.Path{via},
		Unindexed: via != nil && via.Unindexed,
		JoinPath:  op.JoinPath{Driver: driver, Pick: picked, Lead: len(own.order), Within: within},
	}
	if len(a.order) == 0 {
		return path
	}
	partners, other := access{n.condition.Keys[1-driver], a.order[path.Lead:]}, &n.inputs[1-driver]
	path.Rest = n.input(1 - driver).positions(partners.order)
	// One row's partners are few enough to sort, unless that row is the only one.
	plainKeys := n.condition.Alternatives == nil && len(n.condition.Inequalities) == 0
	if path.Lead > 0 && (!plainKeys || len(partners.order) == 0 || answers(*other, partners) != seeking) {
		path.SortPartners = true
		return path
	}
	via = p.pathFor(other, partners)
	path.Via = append(path.Via, via)
	path.Unindexed = path.Unindexed || via.Unindexed
	return path
}
