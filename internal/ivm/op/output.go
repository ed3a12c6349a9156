package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Output is the root of a plan. It keeps the result as a tree, so sorting costs O(log n) for a change.
type Output struct {
	Input Node
	// Columns is nil if the result's columns are the first Width of the input's.
	Columns []expr.Func
	Width   int
	Order   ListOrder
}

// ListOrder gives the keys of a value.List: the ORDER BY, and then the identity, which settles ties.
type ListOrder struct {
	Sort, Identity value.Order
}

// appendKey also returns the offset in the key at which the identity starts.
func (o ListOrder) appendKey(dst []byte, row value.Row) (key []byte, identity int) {
	dst = o.Sort.AppendKey(dst, row)
	return o.Identity.AppendKey(dst, row), len(dst)
}

func (o ListOrder) sameKey(a, b value.Row) bool {
	return o.Sort.Compare(a, b) == 0 && o.Identity.Compare(a, b) == 0
}

type output struct {
	unary
	*Output
	rows   btree.Tree[value.Item]
	length int64 // of the rows as they are sent, which may be far more than they take in memory
}

func (n *Output) open(s *Scope) Operator {
	o := &output{unary: unary{scope: s}, Output: n}
	o.input = n.Input.Open(s, Edge{To: o})
	var rows btree.Builder[value.Item]
	o.input.Fetch(Request{}, func(row value.Row) bool {
		var buf [64]byte
		key, identity := n.Order.appendKey(buf[:0], row)
		row = o.resultRow(row)
		rows.Add(btree.Borrow(key), value.NewItem(row, identity))
		s.keepResult(row, len(key))
		o.length += row.Length()
		if o.length > s.MaxBytes {
			s.Fail(ErrResultTooLarge)
		}
		return s.Err == nil
	})
	o.rows = rows.Tree()
	return o
}

func (o *output) Fetch(req Request, yield func(value.Row) bool) { o.input.Fetch(req, yield) }

func (o *output) resultRow(input value.Row) value.Row {
	if o.Columns == nil {
		return input[:o.Width]
	}
	return o.scope.evaluate(o.Columns, input)
}

func (o *output) Push(_ int, changes []change.Change) {
	var buf [64]byte
	for i, c := range changes {
		if c.Old != nil && (c.New == nil || !o.Order.sameKey(c.Old, c.New)) {
			key, _ := o.Order.appendKey(buf[:0], c.Old)
			old, _ := o.rows.Delete(btree.Borrow(key))
			o.length -= old.Row().Length()
			changes[i].Old = nil
		}
	}
	for _, c := range changes {
		if c.New != nil && o.scope.Err == nil {
			o.set(c.New, c.Old != nil)
		}
	}
	if o.length > o.scope.MaxBytes {
		o.scope.Fail(ErrStateTooLarge) // and not ErrResultTooLarge, since it may shrink again in this step
	}
}

// set stores the result row for row. If one is present already, it stays unless it differs.
func (o *output) set(row value.Row, present bool) {
	var buf [64]byte
	key, identity := o.Order.appendKey(buf[:0], row)
	row = o.resultRow(row)
	if present {
		if old, _ := o.rows.Get(btree.Borrow(key)); slices.EqualFunc(old.Row(), row, value.Unchanged) {
			return
		}
	}
	old, _ := o.rows.Set(btree.Borrow(key), value.NewItem(row, identity))
	o.length += row.Length() - old.Row().Length()
	o.scope.keep(row, len(key))
}

func (o *output) measure(m *footprint.Meter) {
	measureUnary(m, o, &o.unary)
	o.rows.Measure(m, func(item value.Item) { item.Row().Measure(m) })
}
