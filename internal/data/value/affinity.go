package value

import (
	"math"
	"strings"
)

// Affinity is the storage class that a column, or a comparison, prefers.
type Affinity uint8

// The affinities. NoAffinity belongs to expressions, and BlobAffinity to columns
// with no preference. Neither converts, but a comparison tells them apart.
const (
	NoAffinity Affinity = iota
	BlobAffinity
	TextAffinity
	NumericAffinity
	IntegerAffinity
	RealAffinity
)

// IsNumeric reports whether a turns well-formed text into a number.
func (a Affinity) IsNumeric() bool { return a >= NumericAffinity }

// String returns the affinity's name, which except for NONE is also a type that has it.
func (a Affinity) String() string {
	return [...]string{"NONE", "BLOB", "TEXT", "NUMERIC", "INTEGER", "REAL"}[a]
}

// AffinityOf returns the affinity of a column with this declared type.
func AffinityOf(declaredType string) Affinity {
	name := Fold(declaredType)
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("int"):
		return IntegerAffinity
	case has("char") || has("clob") || has("text"):
		return TextAffinity
	case has("blob") || name == "":
		return BlobAffinity
	case has("real") || has("floa") || has("doub"): //nolint:misspell // the start of DOUBLE
		return RealAffinity
	}
	return NumericAffinity
}

// Store returns what a column of this affinity gives back after v is written to it.
func (a Affinity) Store(v Value) Value {
	v = a.Convert(v).Plain()
	if !a.IsNumeric() {
		return v
	}
	// Even a REAL column stores whole numbers as integers, so -0.0 comes back as 0.0.
	if f := v.Real(); v.Kind() == Real && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		v = NewInt(int64(f))
	}
	if a == RealAffinity && v.Kind() == Integer {
		return NewReal(float64(v.Int()))
	}
	return v
}

// Convert returns v as a comparison under this affinity sees it.
func (a Affinity) Convert(v Value) Value {
	switch kind := v.Kind(); {
	case kind == Text && a.IsNumeric():
		return v.Numeric()
	case (kind == Integer || kind == Real) && a == TextAffinity:
		return NewText(v.AsText())
	}
	return v
}

// Keeps reports, quickly, that Store would leave v as it is. False means only that it might not.
func (a Affinity) Keeps(v Value) bool {
	return a == IntegerAffinity && v.Kind() == Integer || a == TextAffinity && v.Kind() == Text && !v.IsJSON()
}

// ComparisonAffinity returns the affinity under which operands of affinities a and b
// are compared: NoAffinity, TextAffinity or NumericAffinity.
func ComparisonAffinity(a, b Affinity) Affinity {
	switch {
	case a.IsNumeric() || b.IsNumeric():
		return NumericAffinity
	case min(a, b) == NoAffinity && max(a, b) == TextAffinity:
		return TextAffinity
	}
	return NoAffinity
}
