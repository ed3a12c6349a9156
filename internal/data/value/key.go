package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

// Term is one column of an Order. NULL is the least value unless NullsHigh is set.
type Term struct {
	Column    int
	Collation Collation
	Desc      bool
	NullsHigh bool // ASC NULLS LAST, or DESC NULLS FIRST
}

// Order sorts rows. An order that ends in a row's identity is total.
type Order []Term

// AppendKey appends a key for row. Keys compare bytewise as their rows do under
// the order, and no key is a proper prefix of another.
func (o Order) AppendKey(dst []byte, row Row) []byte {
	for _, t := range o {
		dst = t.AppendKey(dst, row[t.Column])
	}
	return dst
}

// Key returns the key of row.
func (o Order) Key(row Row) string {
	var buf [64]byte
	return string(o.AppendKey(buf[:0], row))
}

// Compare orders two rows as their keys would.
func (o Order) Compare(a, b Row) int {
	for _, t := range o {
		x, y := a[t.Column], b[t.Column]
		if x.isInteger() && y.isInteger() {
			if x.bits == y.bits {
				continue
			} else if x.Int() < y.Int() != t.Desc {
				return -1
			}
			return 1
		}
		if c := t.Compare(x, y); c != 0 {
			return c
		}
	}
	return 0
}

// The first byte of a key. Neither 0x00 nor 0xff occurs, inverted or not,
// so a prefix followed by AfterAll is above every key that it starts.
const (
	tagNullLow  = 0x01
	tagRealLow  = 0x02 // below every int64
	tagWideLow  = 0x03 // an integer too wide for the compact form
	tagZero     = 0x10 // the compact form: this, plus or minus its length
	tagWideHigh = 0x20
	tagRealHigh = 0x21
	tagText     = 0x30
	tagBlob     = 0x31
	tagNullHigh = 0x40
)

// AfterAll sorts after the first byte of every key.
const AfterAll = 0xff

// AppendKey appends the key of v under this term. Values that Compare as equal get one key.
func (t Term) AppendKey(dst []byte, v Value) []byte {
	start := len(dst)
	switch v.Kind() {
	case Null:
		if t.NullsHigh {
			dst = append(dst, tagNullHigh)
		} else {
			dst = append(dst, tagNullLow)
		}
	case Integer:
		dst = appendWhole(dst, v.Int(), 0)
	case Real:
		dst = appendReal(dst, v.Real())
	case Text:
		dst = appendString(append(dst, tagText), v.Bytes(), t.Collation)
	case Blob:
		dst = appendString(append(dst, tagBlob), v.Bytes(), Binary)
	}
	t.direct(dst[start:])
	return dst
}

// AppendNestedKey is AppendKey for NULL, or for a BLOB that is itself a key. That needs no escapes, which would multiply at each level.
func (t Term) AppendNestedKey(dst []byte, v Value) []byte {
	if v.IsNull() {
		return t.AppendKey(dst, v)
	}
	start := len(dst)
	dst = append(append(dst, tagBlob), v.Bytes()...)
	t.direct(dst[start:])
	return dst
}

func (t Term) direct(key []byte) {
	if t.Desc {
		for i := range key {
			key[i] = ^key[i]
		}
	}
}

// AppendExactKey appends a key that two values share only if they are Identical and agree in subtype.
func AppendExactKey(dst []byte, v Value) []byte {
	kind := v.Kind()
	switch {
	case kind == Real:
		return binary.BigEndian.AppendUint64(append(dst, tagRealHigh), v.bits)
	case v.IsJSON():
		dst = append(dst, tagNullHigh)
	}
	return Term{}.AppendKey(dst, v)
}

// appendWhole writes 2i + fraction in as few bytes as it takes. Reals with a
// fraction are far too small for the wide form, which has no room for that bit.
func appendWhole(dst []byte, i, fraction int64) []byte {
	switch {
	case i < -(1 << 62):
		return binary.BigEndian.AppendUint64(append(dst, tagWideLow), uint64(i))
	case i >= 1<<62:
		return binary.BigEndian.AppendUint64(append(dst, tagWideHigh), uint64(i))
	}
	n := i<<1 | fraction
	size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
	tag := tagZero + size
	if n < 0 {
		tag = tagZero - 1 - size
	}
	end := len(dst) + 1 + size
	return binary.BigEndian.AppendUint64(append(dst, byte(tag)), uint64(n)<<(64-8*size))[:end]
}

func appendReal(dst []byte, f float64) []byte {
	switch floor := math.Floor(f); {
	case f < -(1 << 63):
		dst = append(dst, tagRealLow)
	case f >= 1<<63:
		dst = append(dst, tagRealHigh)
	case floor == f:
		return appendWhole(dst, int64(f), 0)
	default:
		dst = appendWhole(dst, int64(floor), 1)
	}
	ordered := math.Float64bits(f)
	if f < 0 {
		ordered = ^ordered
	}
	return binary.BigEndian.AppendUint64(dst, ordered)
}

// appendString writes a NUL as 00 ff and ends with 00 01.
func appendString(dst []byte, s string, c Collation) []byte {
	if c.Keyed() {
		s = c.keyOf(s)
	} else if c == RTrim {
		s = strings.TrimRight(s, " ")
	}
	for {
		head, rest, found := strings.Cut(s, "\x00")
		start := len(dst)
		dst = append(dst, head...)
		if c == NoCase {
			for i := start; i < len(dst); i++ {
				dst[i] = lower(dst[i])
			}
		}
		if !found {
			return append(dst, 0x00, 0x01)
		}
		dst = append(dst, 0x00, 0xff)
		if c == NoCase {
			return binary.BigEndian.AppendUint32(dst, uint32(len(rest)))
		}
		s = rest
	}
}
