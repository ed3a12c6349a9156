package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Sort yields the rows of an input in a total order that no index gives. It has no state. A fetch reads the whole input,
// and holds only about as many rows as its caller expects. It answers the zero Request, and any Path as one for Order.
type Sort struct {
	Input Node
	Order value.Order
}

type sorter struct {
	unary
	*Sort
}

// Open implements Node.
func (n *Sort) Open(s *Scope, out Edge) Operator {
	o := &sorter{unary{scope: s, out: out}, n}
	o.input = n.Input.Open(s, Edge{To: o})
	return o
}

func (o *sorter) Fetch(req Request, yield func(value.Row) bool) {
	if req.Path == nil {
		o.input.Fetch(req, yield)
		return
	}
	o.scope.yieldBest(o.Order, req, yield, func(b *best) bool {
		o.scope.stream(o.input, func(row value.Row) bool {
			if b.wants(row) {
				b.add(slices.Clone(row))
			}
			return o.scope.Err == nil
		})
		return true
	})
}

func (o *sorter) Push(_ int, changes []change.Change) { o.scope.push(o.out, changes) }

func (o *sorter) measure(m *footprint.Meter) { measureUnary(m, o, &o.unary) }

// best collects the first few rows from some start on, in a total order.
type best struct {
	order value.Order
	start source.Start
	size  int
	// mayGiveUp means that nothing has been yielded yet.
	mayGiveUp bool

	rows []value.Row
	last value.Row // no row after it is wanted; nil until there are enough
}

// beyond reports whether enough rows come before row.
func (b *best) beyond(row value.Row) bool { return b.last != nil && b.order.Compare(row, b.last) >= 0 }

func (b *best) wants(row value.Row) bool { return !b.beyond(row) && b.start.Admits(b.order, row) }

// add takes a row that is wanted. It may have been added before.
func (b *best) add(row value.Row) {
	b.rows = append(b.rows, row)
	if len(b.rows) > b.size+b.size/8 {
		b.sort()
	}
}

func (b *best) sort() {
	slices.SortFunc(b.rows, b.order.Compare)
	b.rows = slices.CompactFunc(b.rows, func(x, y value.Row) bool { return b.order.Compare(x, y) == 0 })
	if len(b.rows) >= b.size {
		b.rows = b.rows[:b.size]
		b.last = b.rows[b.size-1]
	}
}

// yieldBest yields rows in order from the start of a request on. gather finds as many as the request expects, and then more
// each time, for as long as they are taken. It reports false if gather does, which that may do only the first time.
func (s *Scope) yieldBest(order value.Order, req Request, yield func(value.Row) bool, gather func(*best) bool) bool {
	const unexpected, most, growth = 16, 1 << 16, 4
	b := &best{order: order, start: req.Start, size: min(req.Expect, most), mayGiveUp: true}
	if b.size == 0 {
		b.size = unexpected
	}
	for gather(b) {
		if b.sort(); s.Err != nil || !yieldAll(b.rows, yield) || b.last == nil {
			return true
		}
		b = &best{order: order, start: source.Start{Values: order.Values(b.last), After: true}, size: growth * b.size}
	}
	return false
}
