package source

import (
	"cmp"
	"hash/maphash"
	"reflect"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
)

// Interval is the rows whose keys in some order lie from one key to another, inclusively.
//
// With Until, each row is an interval too, from its key in Order until its key in that, and the two must overlap.
type Interval struct {
	Order, Until value.Order
	From, To     string
}

// interval is a node of an interval tree, which has the connections with one routing key.
// It is a treap, so adding or removing one costs O(log n), and so does finding each that holds a row.
type interval struct {
	*Connection
	from, to string
	// furthest is the greatest end in the subtree.
	furthest    string
	priority    uint64
	left, right *interval
}

var prioritySeed = maphash.MakeSeed()

func newInterval(c *Connection, within *Interval) *interval {
	return &interval{Connection: c, from: within.From, to: within.To, furthest: within.To, priority: maphash.Comparable(prioritySeed, c)}
}

// before orders the nodes by their intervals, and then by the addresses of their connections.
func (n *interval) before(other *interval) bool {
	address := func(n *interval) uintptr { return reflect.ValueOf(n.Connection).Pointer() }
	return cmp.Or(cmp.Compare(n.from, other.from), cmp.Compare(n.to, other.to), cmp.Compare(address(n), address(other))) < 0
}

// with returns n with other children.
func (n *interval) with(left, right *interval) *interval {
	n.left, n.right, n.furthest = left, right, n.to
	for _, child := range [...]*interval{left, right} {
		if child != nil {
			n.furthest = max(n.furthest, child.furthest)
		}
	}
	return n
}

func (n *interval) insert(added *interval) *interval {
	earlier, later := n.split(added)
	return earlier.join(added).join(later)
}

// split returns the nodes before at, and the others.
func (n *interval) split(at *interval) (earlier, later *interval) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(at):
		earlier, later = n.right.split(at)
		return n.with(n.left, earlier), later
	}
	earlier, later = n.left.split(at)
	return earlier, n.with(later, n.right)
}

// join returns the nodes of n, followed by those of later.
func (n *interval) join(later *interval) *interval {
	switch {
	case n == nil:
		return later
	case later == nil:
		return n
	case n.priority > later.priority:
		return n.with(n.left, n.right.join(later))
	}
	return later.with(n.join(later.left), later.right)
}

func (n *interval) remove(like *interval) *interval {
	switch {
	case n.Connection == like.Connection:
		return n.left.join(n.right)
	case n.before(like):
		return n.with(n.left, n.right.remove(like))
	}
	return n.with(n.left.remove(like), n.right)
}

// extent is the keys at which a row starts and ends.
type extent struct{ start, end []byte }

func (n *interval) overlaps(e extent) bool { return n.from <= string(e.end) && n.to >= string(e.start) }

// offer offers a change to the connections whose intervals overlap an extent, unless they overlap except, which may be nil.
func (n *interval) offer(e extent, except *extent, delta *Delta, position int) (offers int64) {
	for ; n != nil && n.furthest >= string(e.start); n = n.right {
		offers += n.left.offer(e, except, delta, position)
		if n.from > string(e.end) {
			break
		}
		if n.overlaps(e) && (except == nil || !n.overlaps(*except)) {
			n.Listener.Offer(delta, position)
			offers++
		}
	}
	return offers
}

func (n *interval) measure(m *footprint.Meter) {
	if footprint.Of(m, n) {
		n.left.measure(m)
		n.right.measure(m)
	}
}
