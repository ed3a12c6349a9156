package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
)

// family is the rows of an Extend for which a subquery has one value. Until the Extend is
// flushed, they may show an earlier one. Most families have one row, which then needs no tree.
type family struct {
	value value.Value
	one   value.Ref
	more  *btree.Tree[value.Ref] // by identity
}

func (f *family) empty() bool { return f.one == value.Ref{} && f.more == nil }

// isOne reports whether the row with the identity of row is in f.one.
func (f *family) isOne(identity value.Order, row value.Row) bool {
	return f.one != value.Ref{} && identity.Compare(f.one.Row(len(row)), row) == 0
}

// put adds row, or replaces the one with its identity.
func (f *family) put(identity value.Order, row value.Row) {
	if f.empty() || f.isOne(identity, row) {
		f.one = row.Ref()
		return
	}
	if f.more == nil {
		f.more = new(btree.Tree[value.Ref])
	}
	var buf [64]byte
	f.more.Set(btree.Borrow(identity.AppendKey(buf[:0], row)), row.Ref())
}

// get returns the row that is kept for an input row.
func (f *family) get(identity value.Order, row value.Row, width int) value.Row {
	if f.more == nil || f.isOne(identity, row) {
		return f.one.Row(width)
	}
	var buf [64]byte
	kept, _ := f.more.Get(btree.Borrow(identity.AppendKey(buf[:0], row)))
	return kept.Row(width)
}

// remove is get, and takes the row out.
func (f *family) remove(identity value.Order, row value.Row, width int) value.Row {
	if f.more == nil || f.isOne(identity, row) {
		kept := f.one
		f.one = value.Ref{}
		return kept.Row(width)
	}
	var buf [64]byte
	kept, _ := f.more.Delete(btree.Borrow(identity.AppendKey(buf[:0], row)))
	if f.more.Len() == 0 {
		f.more = nil
	}
	return kept.Row(width)
}

// each visits the rows, which visit may replace.
func (f *family) each(width int, visit func(value.Row)) {
	if row := f.one.Row(width); row != nil {
		visit(row)
	}
	if f.more != nil {
		for kept := range f.more.Values() {
			visit(kept.Row(width))
		}
	}
}

func (f *family) measureRows(m *footprint.Meter, width int) {
	f.one.Row(width).Measure(m)
	if footprint.Of(m, f.more) {
		f.more.Measure(m, func(kept value.Ref) { kept.Row(width).Measure(m) })
	}
}
