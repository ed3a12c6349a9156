package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
)

// mostInSlice is about where moving a slice's tail costs as much as making a key for a tree.
const mostInSlice = 256

// ranked keeps the rows of a take in a total order. Most limits are small, and then it is a slice, which needs no keys.
type ranked struct {
	few   []value.Ref
	width int
	many  *btree.Tree[value.Row]
}

func (r *ranked) len() int {
	if r.many != nil {
		return r.many.Len()
	}
	return len(r.few)
}

func (r *ranked) at(rank int) value.Row {
	if r.many == nil {
		return r.few[rank].Row(r.width)
	}
	return r.many.At(rank)
}

// rank returns how many rows come before row, and whether the next one is in its place.
func (r *ranked) rank(order value.Order, row value.Row) (int, bool) {
	if r.many != nil {
		var buf [64]byte
		key := string(order.AppendKey(buf[:0], row))
		_, found := r.many.Get(key)
		return r.many.Rank(key), found
	}
	low, high := 0, len(r.few)
	for low < high {
		mid := int(uint(low+high) >> 1)
		if c := order.Compare(r.few[mid].Row(r.width), row); c == 0 {
			return mid, true
		} else if c < 0 {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, false
}

// set adds row, or replaces the one in its place. most is how many rows are likely to be kept.
func (r *ranked) set(order value.Order, row value.Row, most int) {
	if r.many == nil {
		if i, found := r.rank(order, row); found {
			r.few[i] = row.Ref()
			return
		} else if r.makeRoom(order, row, most) {
			r.few = slices.Insert(r.few, i, row.Ref())
			return
		}
	}
	r.many.Set(order.Key(row), row)
}

// append is set for a row that comes after all the others.
func (r *ranked) append(order value.Order, row value.Row, most int) {
	if r.many == nil && r.makeRoom(order, row, most) {
		r.few = append(r.few, row.Ref())
	} else {
		r.many.Set(order.Key(row), row)
	}
}

// makeRoom makes room in the slice for row, or else moves the rows to a tree and reports false.
func (r *ranked) makeRoom(order value.Order, row value.Row, most int) bool {
	switch n := len(r.few); {
	case n < cap(r.few):
	case n < mostInSlice:
		room := 4*n + 4
		if n < most {
			room = min(room, most)
		}
		r.few = append(make([]value.Ref, 0, room), r.few...)
		r.width = len(row)
	default:
		r.many = new(btree.Tree[value.Row])
		for _, ref := range r.few {
			r.many.Set(order.Key(ref.Row(r.width)), ref.Row(r.width))
		}
		r.few = nil
	}
	return r.many == nil
}

func (r *ranked) delete(order value.Order, row value.Row) {
	if r.many != nil {
		var buf [64]byte
		r.many.Delete(btree.Borrow(order.AppendKey(buf[:0], row)))
	} else if i, found := r.rank(order, row); found {
		r.few = slices.Delete(r.few, i, i+1)
	}
}

// truncate keeps the first n rows.
func (r *ranked) truncate(n int) {
	if r.many == nil {
		r.few = slices.Delete(r.few, n, len(r.few))
		return
	}
	for r.many.Len() > n {
		r.many.Delete(r.many.KeyAt(r.many.Len() - 1))
	}
}

// span is the ranks from one up to, but not including, another.
type span struct{ from, to int }

func (r *ranked) each(s span, visit func(value.Row) bool) {
	if r.many == nil {
		for s.from < s.to && visit(r.at(s.from)) {
			s.from++
		}
		return
	}
	cursor := r.many.Cursor()
	defer cursor.Close()
	for cursor.SeekRank(s.from); s.from < s.to && visit(cursor.Value()); s.from++ {
		cursor.Next()
	}
}

func (r *ranked) measure(m *footprint.Meter) {
	footprint.Slice(m, r.few)
	for _, ref := range r.few {
		ref.Row(r.width).Measure(m)
	}
	if footprint.Of(m, r.many) {
		r.many.Measure(m, func(row value.Row) { row.Measure(m) })
	}
}
