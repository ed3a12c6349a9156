package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
)

// parents is the rows of an Extend for which a subquery has one value. Until the Extend
// settles, they may show an earlier one. Most have one row, which then needs no tree.
type parents struct {
	value value.Value
	one   value.Ref
	more  *btree.Tree[value.Ref] // by identity
}

func (p *parents) empty() bool { return p.one == value.Ref{} && p.more == nil }

// isOne reports whether the row with the identity of row is in p.one.
func (p *parents) isOne(identity value.Order, row value.Row) bool {
	return p.one != value.Ref{} && identity.Compare(p.one.Row(len(row)), row) == 0
}

// put adds row, or replaces the one with its identity.
func (p *parents) put(identity value.Order, row value.Row) {
	if p.empty() || p.isOne(identity, row) {
		p.one = row.Ref()
		return
	}
	if p.more == nil {
		p.more = new(btree.Tree[value.Ref])
	}
	var buf [64]byte
	p.more.Set(btree.Borrow(identity.AppendKey(buf[:0], row)), row.Ref())
}

// get returns the row that is held for an input row.
func (p *parents) get(identity value.Order, row value.Row, width int) value.Row {
	if p.more == nil || p.isOne(identity, row) {
		return p.one.Row(width)
	}
	var buf [64]byte
	held, _ := p.more.Get(btree.Borrow(identity.AppendKey(buf[:0], row)))
	return held.Row(width)
}

// remove is get, and lets go of the row.
func (p *parents) remove(identity value.Order, row value.Row, width int) value.Row {
	held := p.one
	if p.more == nil || p.isOne(identity, row) {
		p.one = value.Ref{}
		return held.Row(width)
	}
	var buf [64]byte
	if held, _ = p.more.Delete(btree.Borrow(identity.AppendKey(buf[:0], row))); p.more.Len() == 0 {
		p.more = nil
	}
	return held.Row(width)
}

// each visits the rows, which visit may replace.
func (p *parents) each(width int, visit func(value.Row)) {
	if row := p.one.Row(width); row != nil {
		visit(row)
	}
	if p.more != nil {
		for held := range p.more.Values() {
			visit(held.Row(width))
		}
	}
}

func (p *parents) measureRows(m *footprint.Meter, width int) {
	p.one.Row(width).Measure(m)
	if footprint.Of(m, p.more) {
		p.more.Measure(m, func(held value.Ref) { held.Row(width).Measure(m) })
	}
}

// popped removes the last item of a list, which is nil if there is none. An emptied list keeps little room.
func popped[T any](list *[]*T) *T {
	last := len(*list) - 1
	if last < 0 {
		return nil
	}
	item := (*list)[last]
	if *list = (*list)[:last]; last == 0 {
		*list = emptied(*list)
	}
	return item
}
