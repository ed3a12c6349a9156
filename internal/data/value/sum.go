package value

import (
	"encoding/binary"
	"math"
	"math/big"
)

// ExactBits holds any sum of up to 2^64 doubles with no rounding.
const ExactBits = 1024 + 1074 + 64

// RealSum is a sum of doubles that is never rounded, so removing a term restores exactly the sum without it. The zero
// RealSum is 0.
type RealSum struct {
	// The finite terms add up to high, low and Rest together. Rest is nil until the other two have lacked the bits.
	high, low         float64
	Rest              *big.Float
	plusInf, minusInf int64
}

// Update adds f, or with a sign of -1 takes it out.
func (s *RealSum) Update(f float64, sign int) {
	switch {
	case math.IsNaN(f):
		s.plusInf, s.minusInf = s.plusInf+int64(sign), s.minusInf+int64(sign)
	case math.IsInf(f, 1):
		s.plusInf += int64(sign)
	case math.IsInf(f, -1):
		s.minusInf += int64(sign)
	default:
		s.add(f * float64(sign))
	}
}

func (s *RealSum) add(f float64) {
	const safe = 0x1p1000 // so that no step can overflow
	if math.Abs(f) < safe && math.Abs(s.high) < safe {
		s.high, f = twoSum(s.high, f)
		s.low, f = twoSum(s.low, f)
	}
	if f != 0 {
		s.addToRest(big.NewFloat(f))
	}
}

// twoSum returns a + b as it is rounded, and exactly what that lost (Knuth).
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	partOfB := sum - a
	return sum, (a - (sum - partOfB)) + (b - partOfB)
}

func (s *RealSum) addToRest(f *big.Float) {
	if s.Rest == nil {
		s.Rest = new(big.Float).SetPrec(ExactBits)
	}
	s.Rest.Add(s.Rest, f)
}

// addTo adds the finite terms to a number that has ExactBits of precision.
func (s *RealSum) addTo(total *big.Float) *big.Float {
	total.Add(total, big.NewFloat(s.high)).Add(total, big.NewFloat(s.low))
	if s.Rest != nil {
		total.Add(total, s.Rest)
	}
	return total
}

// Merge adds all the terms of another sum, or with a sign of -1 takes them out.
func (s *RealSum) Merge(other *RealSum, sign int) {
	s.plusInf, s.minusInf = s.plusInf+int64(sign)*other.plusInf, s.minusInf+int64(sign)*other.minusInf
	s.add(other.high * float64(sign))
	s.add(other.low * float64(sign))
	if other.Rest != nil && sign > 0 {
		s.addToRest(other.Rest)
	} else if other.Rest != nil {
		s.addToRest(new(big.Float).Neg(other.Rest))
	}
}

// Infinite reports whether some term is.
func (s *RealSum) Infinite() bool { return s.plusInf > 0 || s.minusInf > 0 }

// AppendExact appends bytes that are the same for two sums only if those are equal.
func (s *RealSum) AppendExact(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, s.plusInf), s.minusInf)
	if s.high == 0 && s.low == 0 && s.Rest == nil {
		return append(dst, ';')
	}
	if total := s.addTo(new(big.Float).SetPrec(ExactBits)); total.Sign() != 0 {
		dst = total.Append(dst, 'p', 0)
	}
	return append(dst, ';')
}

// Plus returns the sum and rest, correctly rounded. It changes rest, which may be nil.
func (s *RealSum) Plus(rest *big.Float) float64 {
	switch {
	case s.plusInf > 0 && s.minusInf > 0:
		return math.NaN()
	case s.plusInf > 0:
		return math.Inf(1)
	case s.minusInf > 0:
		return math.Inf(-1)
	case rest == nil && s.Rest == nil:
		return s.high + s.low
	case rest == nil:
		rest = new(big.Float)
	}
	f, _ := s.addTo(rest.SetPrec(ExactBits)).Float64()
	return f
}
