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
	earlier *[]positions
}

// positions is those from start up to, but not including, end.
type positions struct{ start, end int32 }

const positionsBytes = int64(unsafe.Sizeof(positions{}))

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
		o.earlier = new([]positions)
	}
	room := cap(*o.earlier)
	*o.earlier = append(*o.earlier, o.last)
	if grown := cap(*o.earlier) - room; grown > 0 {
		o.delta.budget.charge(int64(grown) * positionsBytes)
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
		for _, r := range *o.earlier {
			visitRange(r)
		}
	}
	if o.delta != nil {
		visitRange(o.last)
	}
}

// Clear empties o.
func (o *Offers) Clear() {
	if o.earlier != nil {
		o.delta.budget.charge(-int64(cap(*o.earlier)) * positionsBytes)
	}
	*o = Offers{}
}
