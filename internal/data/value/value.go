// Package value holds SQLite's values and the rules that go with them: storage
// classes, affinities, collations, three-valued logic and order-preserving keys.
package value

import (
	"math"
	"unsafe"
)

// Kind is a storage class.
type Kind uint8

// The storage classes, in the order that SQLite sorts them. Integers and reals interleave.
const (
	Null Kind = iota
	Integer
	Real
	Text
	Blob
)

// String returns the name that typeof() gives.
func (k Kind) String() string {
	return [...]string{"null", "integer", "real", "text", "blob"}[k]
}

// Value is one immutable SQLite value, packed into two machine words. The zero Value is NULL.
//
// For a number, the pointer refers to a tag that gives its kind, and the other word holds its bits. For anything else,
// the pointer refers to its bytes or to a Doc, and the other word holds a length and flags. BenchmarkLayout compares
// this with a plain struct, whose rows take 2.5 times the memory.
type Value struct {
	_    [0]func() // == would compare addresses; use Identical or Compare
	ptr  unsafe.Pointer
	bits uint64
}

const (
	blobFlag   = 1 << 63
	docFlag    = 1 << 62 // ptr is a *Doc
	jsonFlag   = 1 << 61 // SQLite's JSON subtype
	lengthMask = jsonFlag - 1
)

var integerTag, realTag, emptyTag byte

// NewInt returns an INTEGER.
func NewInt(i int64) Value {
	return Value{ptr: unsafe.Pointer(&integerTag), bits: uint64(i)}
}

// NewReal returns a REAL, or NULL for a NaN as SQLite does.
func NewReal(f float64) Value {
	if math.IsNaN(f) {
		return Value{}
	}
	return Value{ptr: unsafe.Pointer(&realTag), bits: math.Float64bits(f)}
}

// NewBool returns the INTEGER 1 or 0.
func NewBool(b bool) Value {
	if b {
		return NewInt(1)
	}
	return NewInt(0)
}

// NewText returns a TEXT. It may hold NULs and invalid UTF-8.
func NewText(s string) Value { return newBytes(s, 0) }

// NewBlob returns a BLOB of the bytes of s.
func NewBlob(s string) Value { return newBytes(s, blobFlag) }

func newBytes(s string, flags uint64) Value {
	if s == "" {
		return Value{ptr: unsafe.Pointer(&emptyTag), bits: flags}
	}
	return Value{ptr: unsafe.Pointer(unsafe.StringData(s)), bits: flags | uint64(len(s))}
}

// Kind returns the storage class.
func (v Value) Kind() Kind {
	switch {
	case v.ptr == unsafe.Pointer(&integerTag):
		return Integer
	case v.ptr == nil:
		return Null
	case v.ptr == unsafe.Pointer(&realTag):
		return Real
	case v.bits&blobFlag != 0:
		return Blob
	}
	return Text
}

func (v Value) isInteger() bool { return v.ptr == unsafe.Pointer(&integerTag) }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.ptr == nil }

// Int returns the content of an INTEGER.
func (v Value) Int() int64 { return int64(v.bits) }

// Real returns the content of a REAL.
func (v Value) Real() float64 { return math.Float64frombits(v.bits) }

// Bytes returns the content of a TEXT or a BLOB. A Doc is rendered on each call.
func (v Value) Bytes() string {
	if v.bits&docFlag != 0 {
		return string((*Doc)(v.ptr).appendText(nil))
	}
	return unsafe.String((*byte)(v.ptr), v.bits&lengthMask)
}

// Same reports, in constant time, whether a and b are one value. Equal text at
// two addresses is not the same, so false means only "may differ".
func Same(a, b Value) bool { return a.ptr == b.ptr && a.bits == b.bits }

// Unchanged reports whether b can stand for a: one storage class, one subtype and
// one content. It never looks inside a Doc, so false means only "may differ".
func Unchanged(a, b Value) bool {
	if Same(a, b) {
		return true
	}
	return a.bits == b.bits && a.Kind() >= Text && b.Kind() >= Text && a.bits&docFlag == 0 && a.Bytes() == b.Bytes()
}

// Identical reports whether a and b have one storage class and one content: 1 is not 1.0.
func Identical(a, b Value) bool {
	if Same(a, b) {
		return true
	}
	kind := a.Kind()
	return kind >= Text && kind == b.Kind() && a.Bytes() == b.Bytes()
}

// Row is a tuple of values. Once shared it is never written to.
type Row []Value

// Size returns the bytes that r holds, leaving out any Doc.
func (r Row) Size() int {
	size := len(r) * int(unsafe.Sizeof(Value{}))
	for _, v := range r {
		if v.Kind() >= Text {
			size += int(v.bits & lengthMask)
		}
	}
	return size
}

// Ref refers to a row in one word, where a slice takes three. It saves memory for code that stores many rows and knows
// their width.
type Ref struct{ first *Value }

// Ref returns a reference to r.
func (r Row) Ref() Ref { return Ref{unsafe.SliceData(r)} }

// Row returns the row, which has at least width values. That of the zero Ref is nil.
func (r Ref) Row(width int) Row {
	if r.first == nil {
		return nil
	}
	return unsafe.Slice(r.first, width)
}
