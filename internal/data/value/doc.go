package value

import (
	"unsafe"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
)

// Doc is JSON that is kept as a structure, so that a new version shares its
// unchanged parts with the old one. To SQL it is TEXT.
//
// A member is NULL, a number, TEXT (a JSON string), or TEXT with the JSON subtype (nested JSON).
type Doc struct {
	*Layout
	Length  uint32 // about that of its text; see Row.Length
	width   uint32
	members Ref
	List    List // of an ArrayList or an ObjectList
}

// Layout holds the form and the keys of a Doc. All the Docs that one expression makes share a Layout, which halves
// their size.
type Layout struct {
	Form Form
	Keys []string // of an Object, one for each member; may repeat
}

// Of returns an Object or an Array.
func (l *Layout) Of(members Row) *Doc {
	return &Doc{Layout: l, width: uint32(len(members)), members: members.Ref()}
}

// OfList returns an ArrayList or an ObjectList.
func (l *Layout) OfList(list List) *Doc { return &Doc{Layout: l, List: list} }

// NewOwnDoc is Of for a layout that is not shared, in one allocation.
func NewOwnDoc(form Form, keys []string, members Row) *Doc {
	block := &struct {
		doc    Doc
		layout Layout
	}{layout: Layout{form, keys}}
	block.doc = *block.layout.Of(members)
	return &block.doc
}

// Members returns those of an Object or an Array.
func (d *Doc) Members() Row { return d.members.Row(int(d.width)) }

// Form says which fields of a Doc are in use.
type Form uint8

// The forms of a Doc.
const (
	Object     Form = iota // made by json_object
	Array                  // made by json_array
	ArrayList              // made by json_group_array: each item's row is its member, or with Keys the members of that object
	ObjectList             // made by json_group_object: each item's row is a TEXT key, then its member
)

// List is an immutable sequence of rows, ordered by key: a result, or an aggregate's JSON.
type List = btree.Snapshot[Item]

// Item is one row of a List. Its key is the sort key followed by the row's identity.
type Item struct {
	start           Ref
	width, identity uint32
}

// NewItem returns the item of a row, whose identity starts at an offset in its key.
func NewItem(row Row, identity int) Item { return Item{row.Ref(), uint32(len(row)), uint32(identity)} }

// Row returns the item's row.
func (i Item) Row() Row { return i.start.Row(int(i.width)) }

// Identity returns where the identity starts in the key.
func (i Item) Identity() int { return int(i.identity) }

// Element returns the member of an ArrayList that an item's row stands for.
func (d *Doc) Element(row Row) Value {
	if d.Keys == nil {
		return row[0]
	}
	return NewDoc(NewOwnDoc(Object, d.Keys, row))
}

// NewDoc returns d as TEXT with the JSON subtype. d must not change afterwards.
func NewDoc(d *Doc) Value {
	return Value{ptr: unsafe.Pointer(d), bits: docFlag | jsonFlag}
}

// Length returns about how long the row is as text, in which whatever is shared is spelled out each time.
func (r Row) Length() int64 {
	const perValue = 4
	length := int64(len(r)) * perValue
	for _, v := range r {
		if d := v.Doc(); d != nil {
			length += int64(d.Length)
		} else if v.Kind() >= Text {
			length += int64(v.bits & lengthMask)
		}
	}
	return length
}

// NewJSON returns well-formed, minified JSON text as TEXT with the JSON subtype.
func NewJSON(text string) Value { return newBytes(text, jsonFlag) }

// Doc returns the structure behind v, or nil if it has none.
func (v Value) Doc() *Doc {
	if v.Kind() != Text || v.bits&docFlag == 0 {
		return nil
	}
	return (*Doc)(v.ptr)
}

// IsJSON reports whether v has the JSON subtype: a JSON function nests it and does not quote it.
func (v Value) IsJSON() bool { return v.Kind() == Text && v.bits&jsonFlag != 0 }

// Plain returns v without the JSON subtype. A Doc stays, so json() can restore the subtype for free.
func (v Value) Plain() Value {
	if v.Kind() == Text {
		v.bits &^= jsonFlag
	}
	return v
}

// Measure counts what v refers to.
func (v Value) Measure(m *footprint.Meter) {
	if d := v.Doc(); d != nil {
		if footprint.Of(m, d) {
			d.Members().Measure(m)
			MeasureList(m, d.List)
		}
	} else if v.Kind() >= Text {
		m.String(v.Bytes())
	}
}

// Measure counts the row, and the longer one of which it may be the start.
func (r Row) Measure(m *footprint.Meter) {
	if footprint.Slice(m, r) {
		for _, v := range r[:cap(r)] {
			v.Measure(m)
		}
	}
}

// MeasureList counts a list and its rows.
func MeasureList(m *footprint.Meter, l List) { l.Measure(m, func(item Item) { item.Row().Measure(m) }) }
