package patch

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// array is a result's rows, or a nested array. Its elements are in list or else in members.
type array struct {
	columns []wire.Column // nil if nested
	doc     *value.Doc    // if nested
	list    value.List
	members value.Row
}

func docArray(d *value.Doc) array { return array{doc: d, list: d.List, members: d.Members()} }

func (a array) isList() bool { return len(a.members) == 0 }

func (a array) len() int { return a.list.Len() + len(a.members) }

func (a array) element(row value.Row) element {
	if a.doc != nil && a.doc.Keys != nil {
		row = value.Row{a.doc.Element(row)}
	}
	return element{a.columns, row}
}

// alike reports whether equal rows of a and b stand for equal elements.
func (a array) alike(b array) bool {
	return slices.Equal(a.columns, b.columns) && (a.doc == nil || b.doc == nil || slices.Equal(a.doc.Keys, b.doc.Keys))
}

// rows returns the row of each element.
func (a array) rows() []value.Row {
	rows := make([]value.Row, 0, a.len())
	for i := range a.members {
		rows = append(rows, a.members[i:i+1])
	}
	for item := range a.list.Values() {
		rows = append(rows, item.Row())
	}
	return rows
}

// element is a row of a result. With no columns it is a member of a nested array, as a row of one cell.
type element struct {
	columns []wire.Column
	row     value.Row
}

func (e element) width() int { return max(len(e.columns), 1) }

func (e element) cell(i int) datum {
	if e.columns == nil {
		return memberDatum(e.row[0])
	}
	return cellDatum(e.row[i], e.columns[i])
}

func (e element) appendJSON(dst []byte) []byte {
	if e.columns == nil {
		return e.cell(0).appendJSON(dst)
	}
	return wire.AppendRow(dst, e.columns, e.row)
}

func equalElements(a, b element) bool {
	for i := range a.width() {
		if !equal(a.cell(i), b.cell(i)) {
			return false
		}
	}
	return true
}

// unchangedItem never looks inside a Doc, so false means only "may differ".
func unchangedItem(a, b value.Item) bool { return slices.EqualFunc(a.Row(), b.Row(), value.Unchanged) }

func equalArrays(a, b array) bool {
	switch {
	case a.len() != b.len():
		return false
	case a.isList() && b.isList() && a.alike(b):
		return equalLists(a, b)
	}
	return slices.EqualFunc(a.rows(), b.rows(), func(x, y value.Row) bool { return equalElements(a.element(x), b.element(y)) })
}

// equalLists compares two lists of one length by position, whatever their keys
// mean. It skips each run of items that they share at the same ranks. A shared
// run that has shifted must be read, because it may be a run of equal rows.
func equalLists(a, b array) bool {
	x, y := a.list.Cursor(), b.list.Cursor()
	at := 0 // the lists are equal before this rank, which is where the cursors are
	for edit := range btree.Diff(a.list, b.list, unchangedItem) {
		if edit.OldRank == edit.NewRank && (at == 0 || at < edit.OldRank) {
			at = edit.OldRank
			x.SeekRank(at)
			y.SeekRank(at)
		}
		for edit.InOld && at <= edit.OldRank || edit.InNew && at <= edit.NewRank {
			if !equalElements(a.element(x.Value().Row()), b.element(y.Value().Row())) {
				return false
			}
			at++
			x.Next()
			y.Next()
		}
	}
	return true
}
