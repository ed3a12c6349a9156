package typeset

import "math"

// Range is the numbers from Min to Max, with both.
type Range struct{ Min, Max float64 }

// maxSafe is the last integer that a float64, and so JavaScript's number, tells from the next.
const maxSafe = 1<<53 - 1

// The widest ranges.
var (
	AllIntegers  = Range{math.MinInt64, -math.MinInt64}
	SafeIntegers = Range{-maxSafe, maxSafe}
	AllReals     = Range{math.Inf(-1), math.Inf(1)}
)

// whole returns bounds on the 64-bit integers in r. One that may have been rounded is moved out to where that cannot matter.
func (r Range) whole() Range {
	low, high := min(math.Floor(r.Min), maxSafe), max(math.Ceil(r.Max), -maxSafe)
	if low < -maxSafe {
		low = AllIntegers.Min
	}
	if high > maxSafe {
		high = AllIntegers.Max
	}
	return Range{low, high}
}

// Hull returns the least range that covers two.
func (r Range) Hull(other Range) Range { return Range{min(r.Min, other.Min), max(r.Max, other.Max)} }

// Clamp returns r with each end moved into another range.
func (r Range) Clamp(to Range) Range {
	return Range{min(max(r.Min, to.Min), to.Max), max(min(r.Max, to.Max), to.Min)}
}

// Within reports whether another range covers r.
func (r Range) Within(other Range) bool { return other.Min <= r.Min && r.Max <= other.Max }

// Has reports whether x is in r.
func (r Range) Has(x float64) bool { return r.Min <= x && x <= r.Max }

// Magnitude returns the greatest absolute value.
func (r Range) Magnitude() float64 { return max(-r.Min, r.Max) }

// IsFinite reports whether r has neither infinity.
func (r Range) IsFinite() bool { return !math.IsInf(r.Magnitude(), 0) }

// Negated returns the range of -x.
func (r Range) Negated() Range { return Range{-r.Max, -r.Min} }

// Plus returns the range of a sum.
func (r Range) Plus(other Range) Range { return orAll(Range{r.Min + other.Min, r.Max + other.Max}) }

// Times returns the range of a product.
func (r Range) Times(other Range) Range {
	a, b, c, d := r.Min*other.Min, r.Min*other.Max, r.Max*other.Min, r.Max*other.Max
	return orAll(Range{min(a, b, c, d), max(a, b, c, d)})
}

// Over returns the range of a quotient.
func (r Range) Over(other Range) Range {
	if other.Has(0) {
		return AllReals
	}
	a, b, c, d := r.Min/other.Min, r.Min/other.Max, r.Max/other.Min, r.Max/other.Max
	return orAll(Range{min(a, b, c, d), max(a, b, c, d)})
}

func orAll(r Range) Range {
	if math.IsNaN(r.Min) || math.IsNaN(r.Max) {
		return AllReals
	}
	return r
}

// Bounds returns a range that covers all the numbers of s, which must have some.
func (s Set) Bounds() Range {
	switch {
	case !s.Has(Real):
		return s.Integers
	case !s.Has(Integer):
		return s.Reals
	}
	return s.Integers.Hull(s.Reals)
}
