package source

import (
	"unsafe"

	"github.com/freshet/freshet/internal/data/change"
)

// Offers is the changes that the router has offered to one scan. It keeps their positions in the Delta as ranges,
// so a scan that is offered all of a large write holds two numbers. The zero Offers is empty.
type Offers struct {
	delta   *Delta
	last    positions
	earlier *scattered
}

// positions is those from start up to, but not including, end.
type positions struct{ start, end int32 }

func (p positions) len() int { return int(p.end - p.start) }

const positionsBytes = int64(unsafe.Sizeof(positions{}))

// scattered is the ranges of an Offers before its last.
type scattered struct {
	ranges  []positions
	changes int     // in all of them
	budget  *Budget // to which they are charged
}

// Delta returns the delta that the changes belong to, or nil if there are none.
func (o *Offers) Delta() *Delta { return o.delta }

// Add takes the change at a position, which is no earlier than the last. It reports whether the change is
// new to o and alters one of columns.
func (o *Offers) Add(d *Delta, position int, columns change.Columns) bool {
	at := int32(position)
	if o.delta == d && at < o.last.end { // it came by two connections
		return false
	}
	matters := d.Changes[position].Affects(columns)
	switch {
	case o.delta == d && at == o.last.end: // taken either way, so that it does not split the range
		o.last.end++
	case !matters:
	case o.delta == nil:
		*o = Offers{delta: d, last: positions{at, at + 1}}
	case o.delta == d:
		o.startRange(at)
	default:
		panic("a scan was offered changes of two steps")
	}
	return matters
}

func (o *Offers) startRange(at int32) {
	if o.earlier == nil {
		o.earlier = &scattered{budget: o.delta.budget}
	}
	s := o.earlier
	room := cap(s.ranges)
	s.ranges = append(s.ranges, o.last)
	s.changes += o.last.len()
	if grown := cap(s.ranges) - room; grown > 0 {
		s.budget.charge(int64(grown) * positionsBytes)
	}
	o.last = positions{at, at + 1}
}

// Each visits the changes in order. Among them may be some that alter none of the scan's columns.
func (o *Offers) Each(visit func(change.Change)) {
	visitRange := func(r positions) {
		for _, c := range o.delta.Changes[r.start:r.end] {
			visit(c)
		}
	}
	if o.earlier != nil {
		for _, r := range o.earlier.ranges {
			visitRange(r)
		}
	}
	if o.delta != nil {
		visitRange(o.last)
	}
}

// Narrow moves the changes to a delta of their own if they are a small part of the table's. It is for a scan that cannot
// seek past other scans' changes in the shared undo, such as one that is routed by an IN list. No more may be offered.
//
// With always, it does so for any part. That is for a scan which must not undo the changes that it was not offered.
func (o *Offers) Narrow(always bool) {
	// With a larger part, the rows that a fetch passes over are within a constant factor of those that were offered.
	const smallPart = 4
	count := o.last.len()
	if o.earlier != nil {
		count += o.earlier.changes
	}
	if count == len(o.delta.Changes) || !always && count*smallPart >= len(o.delta.Changes) {
		return
	}
	own := NewDelta(o.delta.identity, make([]change.Change, 0, count))
	own.budget, own.private = o.delta.budget, true
	o.Each(func(c change.Change) { own.Changes = append(own.Changes, c) })
	o.Clear()
	*o = Offers{delta: own, last: positions{0, int32(count)}}
}

// Clear empties o.
func (o *Offers) Clear() {
	if s := o.earlier; s != nil {
		s.budget.charge(-int64(cap(s.ranges)) * positionsBytes)
	}
	if o.delta != nil && o.delta.private {
		o.delta.release()
	}
	*o = Offers{}
}
