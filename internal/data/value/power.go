package value

import (
	"math"
	"math/big"
	"math/bits"
)

// SQLite converts between binary and decimal by Russ Cox's unrounded scaling, with
// powers of ten of only 96 bits. That is not always the correctly rounded answer
// that strconv gives, so this file works to the same precision.

const (
	minPower  = -348
	maxPower  = 347
	powerStep = 27 // 10^26 is the last power below this that 64 bits hold exactly
)

// power is the leading 96 bits of a power of ten.
type power struct {
	hi uint64
	lo uint32
}

var powers = makePowers()

// makePowers derives each power from a rounded multiple of powerStep and an exact remainder.
func makePowers() *[maxPower - minPower + 1]power {
	var table [maxPower - minPower + 1]power
	for base := minPower/powerStep*powerStep - powerStep; base <= maxPower; base += powerStep {
		coarse, five := nearestPower(base), uint64(1)
		for p := base; p < base+powerStep; p++ {
			if minPower <= p && p <= maxPower {
				table[p-minPower] = coarse.times(five)
			}
			five *= 5
		}
	}
	table[-1-minPower] = power{0xcccccccccccccccc, 0xcccccccc} // a tenth is truncated instead
	return &table
}

func nearestPower(p int) power {
	exact := new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(p, -p))), nil))
	f := new(big.Float).SetPrec(96)
	if p < 0 {
		f.Quo(big.NewFloat(1), exact)
	} else {
		f.Set(exact)
	}
	n, _ := f.SetMantExp(f, 96-f.MantExp(nil)).Int(nil)
	lo := new(big.Int).And(n, big.NewInt(math.MaxUint32))
	return power{n.Rsh(n, 32).Uint64(), uint32(lo.Uint64())}
}

// times returns the leading bits of p × n.
func (p power) times(n uint64) power {
	if n == 1 {
		return p
	}
	n <<= bits.LeadingZeros64(n)
	hi, mid := bits.Mul64(p.hi, n)
	tail, _ := bits.Mul64(uint64(p.lo)<<32, n)
	mid, carry := bits.Add64(mid, tail, 0)
	hi += carry
	lo := uint32(mid >> 32)
	switch {
	case hi>>63 != 0:
		return power{hi, lo}
	case p == power{hi: 1 << 63}: // one, so the product is exact
		return power{hi: n}
	}
	return power{hi<<1 | mid>>63, lo<<1 | 1}
}

// log2Of10 returns ⌊log₂ 10^p⌋.
func log2Of10(p int) int { return p * 108853 >> 15 }

// log10Of2 returns ⌊log₁₀ 2^p⌋.
func log10Of2(p int) int { return p * 78913 >> 18 }

// fromDecimal returns digits × 10^exp.
func fromDecimal(digits uint64, exp int) float64 {
	switch {
	case digits == 0 || exp < minPower:
		return 0
	case exp > maxPower:
		return math.Inf(1)
	}
	// The result is a mantissa of up to 53 bits, divided by 2^scale.
	const subnormalScale = 1074
	scale, drop := 53-bits.Len64(digits)-log2Of10(exp), 8
	if scale > subnormalScale {
		drop += scale - subnormalScale
		scale = subnormalScale
	}
	if drop >= 64 {
		return 0
	}

	// Multiply by an upper bound, and take off the excess only if it could matter.
	p, x := powers[exp-minPower], digits<<bits.LeadingZeros64(digits)
	if p.lo != 0 {
		p = power{p.hi + 1, ^p.lo}
	}
	hi, lo := bits.Mul64(x, p.hi)
	inexact := true
	if hi&(1<<drop-1) == 0 {
		excess, _ := bits.Mul64(x, uint64(p.lo)<<32)
		have, owed := uint32(lo>>32), uint32(excess>>32)
		inexact = have-owed > 1
		if have < owed {
			hi--
		}
	}

	// Two bits follow the mantissa: a half, and whether anything lies below that.
	unrounded := hi >> drop
	if inexact {
		unrounded |= 1
	}
	if unrounded >= 1<<55-2 {
		unrounded = unrounded>>1 | unrounded&1
		scale--
	}
	mantissa := (unrounded + 1 + unrounded>>2&1) >> 2
	return math.Ldexp(float64(mantissa), -scale)
}

// toDecimal returns the first 18 or 19 digits of a positive, finite f, which is about digits × 10^exp.
func toDecimal(f float64) (digits uint64, exp int) {
	fraction, e := math.Frexp(f)
	p := 17 - log10Of2(e-1)
	hi, _ := bits.Mul64(uint64(fraction*(1<<53))<<11, powers[p-minPower].hi)
	halves := hi >> (62 - e - log2Of10(p))
	return halves>>1 + halves&1, -p
}
