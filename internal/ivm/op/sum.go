package op

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// sum adds with no rounding at all, so a value that leaves takes all of itself along.
// Only the result is rounded.
type sum struct {
	values             int64 // that are not NULL
	inexact            int64 // of those, the ones that are not integers
	positive, negative magnitude
	reals              value.RealSum
}

// magnitude is a 128-bit sum of absolute values.
type magnitude struct{ high, low uint64 }

func (m *magnitude) update(n uint64, sign int) {
	var carry uint64
	if sign > 0 {
		m.low, carry = bits.Add64(m.low, n, 0)
		m.high += carry
	} else {
		m.low, carry = bits.Sub64(m.low, n, 0)
		m.high -= carry
	}
}

func (m *magnitude) merge(other magnitude, sign int) {
	m.update(other.low, sign)
	m.high += uint64(sign) * other.high
}

func (m magnitude) float() *big.Float {
	f := new(big.Float).SetPrec(value.ExactBits).SetUint64(m.high)
	return f.SetMantExp(f, 64).Add(f, new(big.Float).SetUint64(m.low))
}

func (t *sum) update(s *Scope, a *Aggregate, row value.Row, sign int) {
	t.add(a.Args[0](&s.Env, row), sign)
}

func (t *sum) add(v value.Value, sign int) {
	v = v.Numeric()
	if v.IsNull() {
		return
	}
	t.values += int64(sign)
	if v.Kind() == value.Integer && v.Int() >= 0 {
		t.positive.update(uint64(v.Int()), sign)
		return
	} else if v.Kind() == value.Integer {
		t.negative.update(-uint64(v.Int()), sign)
		return
	}
	t.inexact += int64(sign)
	t.reals.Update(v.AsReal(), sign)
}

// merge adds all the values of another sum, or with a sign of -1 takes them out.
func (t *sum) merge(other *sum, sign int) {
	t.values += int64(sign) * other.values
	t.inexact += int64(sign) * other.inexact
	t.positive.merge(other.positive, sign)
	t.negative.merge(other.negative, sign)
	t.reals.Merge(&other.reals, sign)
}

// leavesResidue reports whether SQLite could fail to take some of the values out of its own sum again.
func (t *sum) leavesResidue() bool { return !t.fits() || t.reals.Infinite() }

// appendState appends bytes that are the same for two sums only if those are.
func (t *sum) appendState(dst []byte) []byte {
	for _, n := range [...]uint64{uint64(t.values), uint64(t.inexact), t.positive.high, t.positive.low, t.negative.high, t.negative.low} {
		dst = binary.AppendUvarint(dst, n)
	}
	return t.reals.AppendExact(dst)
}

func (t *sum) result(s *Scope, a *Aggregate) value.Value { return t.value(&s.Env, a.Function) }

func (t *sum) value(env *expr.Env, f Function) value.Value {
	switch {
	case t.values == 0 && f != Total:
		return value.Value{}
	case f == Avg:
		return value.NewReal(t.real() / float64(t.values))
	case f == Sum && !t.fits(): // whether it overflows depends on the order of the rows
		env.Fail(expr.ErrAmbiguous)
		return value.Value{}
	case f == Total || t.inexact > 0:
		return value.NewReal(t.real())
	}
	return value.NewInt(t.integer())
}

func (t *sum) measure(m *footprint.Meter) {
	footprint.Of(m, t)
	if footprint.Of(m, t.reals.Rest) {
		m.Add(uintptr(t.reals.Rest.MinPrec()/8 + 8))
	}
}

// fits reports whether the integers can be added in any order with no overflow.
func (t *sum) fits() bool {
	return t.positive.high == 0 && t.positive.low <= math.MaxInt64 && t.negative.high == 0 && t.negative.low <= -math.MinInt64
}

func (t *sum) integer() int64 { return int64(t.positive.low - t.negative.low) }

// real returns the sum, correctly rounded.
func (t *sum) real() float64 {
	if t.inexact == 0 && t.fits() {
		return float64(t.integer())
	}
	if t.inexact == t.values {
		return t.reals.Plus(nil)
	}
	total := t.positive.float()
	return t.reals.Plus(total.Sub(total, t.negative.float()))
}
