package value

import (
	"math"
	"strconv"
)

// Truth returns v as a condition. NULL is not known, and any other value is true unless it reads as zero.
func (v Value) Truth() (isTrue, known bool) { return v.True(), !v.IsNull() }

// True reports whether WHERE would accept v.
func (v Value) True() bool {
	if v.Kind() == Integer {
		return v.bits != 0
	}
	return v.AsReal() != 0
}

// AsInt returns v as CAST to INTEGER reads it, and 0 for NULL.
func (v Value) AsInt() int64 {
	switch v.Kind() {
	case Null:
		return 0
	case Integer:
		return v.Int()
	case Real:
		return clampToInt(v.Real())
	}
	return scanInt(v.numeral()).value
}

// AsReal returns v as CAST to REAL reads it, and 0 for NULL.
func (v Value) AsReal() float64 {
	switch v.Kind() {
	case Null:
		return 0
	case Integer:
		return float64(v.Int())
	case Real:
		return v.Real()
	}
	return scanReal(v.numeral()).value
}

// AsText returns v as CAST to TEXT reads it, and "" for NULL.
func (v Value) AsText() string {
	switch v.Kind() {
	case Null:
		return ""
	case Integer:
		return strconv.FormatInt(v.Int(), 10)
	case Real:
		var buf [32]byte
		return string(appendRealText(buf[:0], v.Real(), "Inf"))
	}
	return v.Bytes()
}

// numeral returns the bytes in which to look for a number. A Doc never starts with one.
func (v Value) numeral() string {
	if v.bits&docFlag != 0 {
		return ""
	}
	return v.Bytes()
}

// Numeric turns TEXT that is a well-formed number into that number, and leaves
// all else alone. It is how sum() and numeric comparisons see a value.
func (v Value) Numeric() Value {
	if v.Kind() != Text {
		return v
	}
	text := v.numeral()
	r := scanReal(text)
	if !r.complete {
		return v
	}
	if r.integral {
		if isSmallInt(r.value) {
			return NewInt(int64(r.value))
		}
		if i := scanInt(text); i.complete && !i.overflow {
			return NewInt(i.value)
		}
	}
	return NewReal(r.value)
}

// AsNumber returns v as arithmetic sees it: TEXT and BLOBs become the number that they start with, or 0.
func (v Value) AsNumber() Value {
	if v.Kind() < Text {
		return v
	}
	text := v.numeral()
	r := scanReal(text)
	if r.integral {
		// The two scans disagree on completeness only at a NUL, which makes the number a REAL.
		if i := scanInt(text); !i.overflow && (i.complete || !r.complete) {
			return NewInt(i.value)
		}
	}
	return NewReal(r.value)
}

// Cast is CAST(v AS a). It keeps the JSON subtype of TEXT that stays TEXT.
func Cast(v Value, a Affinity) Value {
	kind := v.Kind()
	switch {
	case kind == Null || a == NoAffinity:
		return v
	case a == IntegerAffinity:
		return NewInt(v.AsInt())
	case a == RealAffinity:
		return NewReal(v.AsReal())
	case a == BlobAffinity:
		return NewBlob(v.AsText())
	case a == TextAffinity && kind != Text:
		return NewText(v.AsText())
	case a == NumericAffinity && kind >= Text:
		return castNumeric(v.numeral())
	}
	return v
}

func castNumeric(text string) Value {
	r := scanReal(text)
	if r.integral {
		if i := scanInt(text); !i.overflow {
			return NewInt(i.value)
		}
	}
	if isSmallInt(r.value) {
		return NewInt(int64(r.value))
	}
	return NewReal(r.value)
}

// isSmallInt reports whether f is whole, and small enough for SQLite to trust that it was not rounded.
func isSmallInt(f float64) bool { return -(1<<51) <= f && f < 1<<51 && f == math.Trunc(f) }

func clampToInt(f float64) int64 {
	switch {
	case f <= -(1 << 63):
		return math.MinInt64
	case f >= 1<<63:
		return math.MaxInt64
	}
	return int64(f)
}
