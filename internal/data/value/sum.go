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
	// Finite is nil until one has been added.
	Finite            *big.Float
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
		if s.Finite == nil {
			s.Finite = new(big.Float).SetPrec(ExactBits)
		}
		s.Finite.Add(s.Finite, big.NewFloat(f*float64(sign)))
	}
}

// Merge adds all the terms of another sum, or with a sign of -1 takes them out.
func (s *RealSum) Merge(other *RealSum, sign int) {
	s.plusInf, s.minusInf = s.plusInf+int64(sign)*other.plusInf, s.minusInf+int64(sign)*other.minusInf
	if other.Finite == nil {
		return
	}
	if s.Finite == nil {
		s.Finite = new(big.Float).SetPrec(ExactBits)
	}
	if sign > 0 {
		s.Finite.Add(s.Finite, other.Finite)
	} else {
		s.Finite.Sub(s.Finite, other.Finite)
	}
}

// Infinite reports whether some term is.
func (s *RealSum) Infinite() bool { return s.plusInf > 0 || s.minusInf > 0 }

// AppendExact appends bytes that are the same for two sums only if those are equal.
func (s *RealSum) AppendExact(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, s.plusInf), s.minusInf)
	if s.Finite != nil && s.Finite.Sign() != 0 {
		dst = s.Finite.Append(dst, 'p', 0)
	}
	return append(dst, ';')
}

// Plus returns the sum and rest, correctly rounded. It changes rest, which has ExactBits of precision or is a new zero.
func (s *RealSum) Plus(rest *big.Float) float64 {
	switch {
	case s.plusInf > 0 && s.minusInf > 0:
		return math.NaN()
	case s.plusInf > 0:
		return math.Inf(1)
	case s.minusInf > 0:
		return math.Inf(-1)
	case s.Finite != nil:
		rest.Add(rest, s.Finite)
	}
	f, _ := rest.Float64()
	return f
}
