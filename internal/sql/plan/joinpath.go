package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// driver returns the side that a fetch reads first.
func (j *joiner) driver(a access) int {
	sideOf := func(k logical.Key) int {
		if j.sides[0].columns.has(k.Column) {
			return 0
		}
		return 1
	}
	switch {
	case len(a.order) > 0 && len(a.match) == 0 && j.steers(1-sideOf(a.order[0]), a):
		return 1 - sideOf(a.order[0])
	case len(a.order) > 0:
		return sideOf(a.order[0])
	case len(a.match) > 0:
		side := sideOf(a.match[0])
		if own, _ := j.split(a, 1-side); len(own.match) > 0 && j.sides[1-side].answers(own) > j.answersFrom(a, side) {
			return 1 - side
		}
		return side
	case j.preserved[0]:
		return 0
	case j.preserved[1] || j.sides[1].size < j.sides[0].size:
		return 1
	}
	return 0
}

// steers reports whether a side is a single row, whose partners can be fetched in an order.
func (j *joiner) steers(side int, a access) bool {
	other, probe := j.sides[1-side], access{match: j.keys[1-side], order: a.order, partial: a.partial}
	return j.sides[side].size == single && !j.preserved[1-side] && j.either == nil && probe.within(other.columns) && other.answers(probe) != impossible
}

func (j *joiner) answersFrom(a access, side int) quality {
	own, _ := j.split(a, side)
	return j.sides[side].answers(own)
}

// split returns the part of an access that one side can answer, and which of the matched columns that has.
func (j *joiner) split(a access, side int) (own access, picked []int) {
	columns := j.sides[side].columns
	for i, k := range a.match {
		if columns.has(k.Column) {
			own.match, picked = append(own.match, k), append(picked, i)
		}
	}
	for len(own.order) < len(a.order) && columns.has(a.order[len(own.order)].Column) {
		own.order = a.order[:len(own.order)+1]
	}
	own.partial = a.partial
	return own, picked
}

// identity puts the driver's part first, so that its rows can be read in order.
func (j *joiner) identity(order []logical.Key) (identity []logical.Key) {
	if !j.columns.holds(order) {
		order = nil
	}
	if len(order) == 0 && j.unordered != nil {
		return j.unordered
	}
	first := j.driver(access{order: order})
	for _, side := range [...]int{first, 1 - first} {
		// A single row needs no identity, except to tell it from the padding of a full join.
		if own, _ := j.split(access{order: order}, side); j.sides[side].size != single || j.preserved == [2]bool{true, true} {
			identity = append(identity, j.sides[side].identity(own.order)...)
		}
	}
	if identity = slices.Clip(identity); len(order) == 0 {
		j.unordered = identity
	}
	return identity
}

// judgment is the quality of an access, as it was when some number of streams had been replaced.
type judgment struct {
	access
	quality  quality
	replaced int
}

// quality remembers its last few answers. A join may ask each side twice, which would double the cost at each link of a chain.
func (j *joiner) quality(a access) quality {
	const remembered = 8
	for _, known := range j.judged {
		if known.replaced == j.replaced && known.equal(a) {
			return known.quality
		}
	}
	q := j.judge(a)
	j.judged = slices.Insert(j.judged[:min(len(j.judged), remembered-1)], 0, judgment{a, q, j.replaced})
	return q
}

func (j *joiner) judge(a access) quality {
	side := j.driver(a)
	driver, other := j.sides[side], j.sides[1-side]
	own, _ := j.split(a, side)
	if len(a.order) == 0 {
		if q := driver.answers(own); q != impossible {
			return q
		}
		return seeking // the driver will be arranged
	}
	rest := a.order[len(own.order):]
	switch {
	case len(own.order) == 0:
		return other.answers(access{match: j.keys[1-side], order: rest, partial: a.partial})
	case len(a.match) > 0 && len(own.match) == 0,
		len(a.match) == 0 && j.preserved[1-side], // rows with no driver would be out of place
		len(rest) > 0 && (driver.size != single && !covers(own.order, driver.identity(nil)...) || !other.columns.holds(rest)):
		return impossible
	case len(a.match) == 0 && j.keyed() && !j.preserved[side] && other.size <= ranged && driver.size > max(other.size, narrow):
		// Few of the driver's rows have a match, so it is better to hold the few results in order.
		return impossible
	}
	return driver.answers(own)
}

func (j *joiner) path(a access) *op.Path {
	side := j.driver(a)
	own, picked := j.split(a, side)
	path := &op.Path{Match: j.columns.order(a.match), Order: j.columns.order(a.order), Pick: picked, Driver: side, Lead: len(own.order)}
	path.Via = []*op.Path{j.pathFor(j.sides[side], own)}
	path.Unindexed = path.Via[0] != nil && path.Via[0].Unindexed
	if len(a.order) == 0 {
		return path
	}
	other, probe := j.sides[1-side], access{match: j.keys[1-side], order: a.order[path.Lead:], partial: a.partial}
	path.Next = other.columns.order(probe.order)
	// One row's matches are few enough to sort, unless that row is all there is to drive.
	via := &op.Path{Sort: true, Order: path.Next}
	if path.Lead == 0 || j.either == nil && len(j.inequalities) == 0 && len(probe.order) > 0 && other.answers(probe) == seeking {
		via = j.pathFor(other, probe)
		path.Unindexed = path.Unindexed || via.Unindexed
	}
	path.Via = append(path.Via, via)
	return path
}
