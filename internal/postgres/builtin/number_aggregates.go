package builtin

import (
	"math"
	"math/big"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func numberAggregates() []*Overload {
	sum := func() schema.Accumulator { return new(exactSum) }
	// Postgres's average also sums squares, and fails if those overflow.
	floatMean := func() schema.Accumulator { return &floatAverage{floatSum{kind: types.Float8, huge: 1e140}} }
	all := []*Overload{
		defineAggregate("sum(int8) numeric", sum),
		defineAggregate("sum(numeric) numeric", sum),
		defineAggregate("sum(float4) float4", func() schema.Accumulator { return &floatSum{kind: types.Float4, huge: 1e37} }),
		defineAggregate("sum(float8) float8", func() schema.Accumulator { return &floatSum{kind: types.Float8, huge: 1e307} }),
		defineAggregate("avg(float4) float8", floatMean),
		defineAggregate("avg(float8) float8", floatMean),
	}
	for _, k := range append(slices.Clone(integerKinds), types.Numeric) {
		spread := func(name string, form spreadForm) *Overload {
			return defineAggregate(forKind(name+"(T) numeric", k), func() schema.Accumulator { return &exactSpread{spreadForm: form} })
		}
		all = append(all,
			defineAggregate(forKind("avg(T) numeric", k), func() schema.Accumulator { return new(exactAverage) }),
			spread("var_pop", spreadForm{}),
			spread("var_samp", spreadForm{sample: true}),
			spread("variance", spreadForm{sample: true}),
			spread("stddev_pop", spreadForm{root: true}),
			spread("stddev_samp", spreadForm{sample: true, root: true}),
			spread("stddev", spreadForm{sample: true, root: true}),
		)
	}
	return all
}

// exactSum adds integers or numerics. It keeps a sum for each scale, since the result has the greatest that is still present.
// A column has just one as a rule, and a row then costs an addition of int64s.
type exactSum struct {
	scales []scaleSum // in ascending order
	rows   int64
	// A NaN counts as one infinity of each sign.
	infinities, minusInfinities int64
}

// scaleSum is (small + spilled) / 10^scale.
type scaleSum struct {
	scale       int
	rows, small int64
	spilled     *big.Int
}

func (s *exactSum) Add(args value.Row) error    { return s.update(args[0], 1) }
func (s *exactSum) Remove(args value.Row) error { return s.update(args[0], -1) }

func (s *exactSum) update(v value.Value, sign int64) error {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == value.Integer:
		s.addSmall(v.Int(), 0, sign)
	case types.IsNumericNaN(v):
		s.infinities += sign
		s.minusInfinities += sign
	case signIfInfinite(v) > 0:
		s.infinities += sign
	case signIfInfinite(v) < 0:
		s.minusInfinities += sign
	default:
		if n, scale, ok := types.SmallNumeric(v); ok {
			s.addSmall(n, scale, sign)
		} else {
			s.addBig(decimalOf(v), sign)
		}
	}
	s.rows += sign
	return nil
}

func (s *exactSum) addSmall(n int64, scale int, sign int64) {
	i := s.find(scale)
	total, ok := addInt64(s.scales[i].small, sign*n)
	if !ok || n == math.MinInt64 {
		s.addBig(decimal{big.NewInt(n), scale}, sign)
		return
	}
	s.scales[i].small = total
	s.count(i, sign)
}

func (s *exactSum) addBig(d decimal, sign int64) {
	i := s.find(d.scale)
	sum := &s.scales[i]
	term := big.NewInt(sign)
	sum.small, sum.spilled = 0, term.Add(term.Mul(term, d.n), sum.total().n)
	s.count(i, sign)
}

// find returns the position of a scale's sum, which it starts if there is none.
func (s *exactSum) find(scale int) int {
	i, found := slices.BinarySearchFunc(s.scales, scale, func(sum scaleSum, scale int) int { return sum.scale - scale })
	if !found {
		s.scales = slices.Insert(s.scales, i, scaleSum{scale: scale})
	}
	return i
}

func (s *exactSum) count(i int, sign int64) {
	sum := &s.scales[i]
	sum.rows += sign
	if sum.rows == 0 && sum.total().n.Sign() == 0 {
		s.scales = slices.Delete(s.scales, i, i+1)
	}
}

func (s *scaleSum) total() decimal {
	n := big.NewInt(s.small)
	if s.spilled != nil {
		n.Add(n, s.spilled)
	}
	return decimal{n, s.scale}
}

func (s *exactSum) finite() bool { return s.infinities == 0 && s.minusInfinities == 0 }

// total returns the sum of the finite rows.
func (s *exactSum) total() decimal {
	total := wholeDecimal(0)
	for _, sum := range s.scales {
		total = total.plus(sum.total())
	}
	return total
}

func (s *exactSum) Result() (value.Value, error) {
	switch {
	case s.rows == 0:
		return value.Value{}, nil
	case !s.finite():
		return infinityOfSign(int(min(s.infinities, 1) - min(s.minusInfinities, 1))), nil
	case len(s.scales) == 1 && s.scales[0].spilled == nil:
		return types.NewNumeric(s.scales[0].small, s.scales[0].scale), nil
	}
	return s.total().numeric()
}

type exactAverage struct{ exactSum }

func (a *exactAverage) Result() (value.Value, error) {
	if a.rows == 0 || !a.finite() {
		return a.exactSum.Result()
	}
	return a.total().over(wholeDecimal(a.rows)).numeric()
}

type spreadForm struct{ sample, root bool }

// exactSpread is a variance or a standard deviation, from the sums of the rows and of their squares.
type exactSpread struct {
	spreadForm
	values, squares exactSum
}

func (s *exactSpread) Add(args value.Row) error    { return s.update(args[0], 1) }
func (s *exactSpread) Remove(args value.Row) error { return s.update(args[0], -1) }

func (s *exactSpread) update(v value.Value, sign int64) error {
	n, scale, small := v.Int(), 0, v.Kind() == value.Integer
	if v.Kind() == value.Text {
		n, scale, small = types.SmallNumeric(v)
	}
	square, fits := multiplyInt64(n, n)
	switch {
	case small && fits:
		s.squares.addSmall(square, 2*scale, sign)
	case small:
		d := decimal{big.NewInt(n), scale}
		s.squares.addBig(d.times(d), sign)
	case types.IsFiniteNumeric(v):
		d := decimalOf(v)
		s.squares.addBig(d.times(d), sign)
	}
	return s.values.update(v, sign)
}

func (s *exactSpread) Result() (value.Value, error) {
	rows, freedom := s.values.rows, s.values.rows
	if s.sample {
		freedom--
	}
	if freedom <= 0 {
		return value.Value{}, nil
	} else if !s.values.finite() {
		return types.NumericNaN, nil
	}
	sum := s.values.total()
	deviations := s.squares.total().times(wholeDecimal(rows)).minus(sum.times(sum))
	if deviations.n.Sign() <= 0 {
		return types.NewNumeric(0, 0), nil
	}
	variance := deviations.over(wholeDecimal(rows).times(wholeDecimal(freedom)))
	if s.root {
		return variance.root(variance.scale).numeric()
	}
	return variance.numeric()
}

// floatSum gives the exact sum, rounded at the end. Postgres rounds after each row, so its last digits depend on their order.
type floatSum struct {
	kind types.Kind
	// huge is the size from which that order may also decide whether it overflows.
	huge float64
	sum  value.RealSum

	rows, hugeRows, minusZeros int
}

func (s *floatSum) Add(args value.Row) error    { return s.update(args[0], 1) }
func (s *floatSum) Remove(args value.Row) error { return s.update(args[0], -1) }

func (s *floatSum) update(v value.Value, sign int) error {
	if v.IsNull() {
		return nil
	}
	f := types.Float(v)
	if f == 0 && math.Signbit(f) {
		s.minusZeros += sign
	} else if math.Abs(f) >= s.huge && !math.IsInf(f, 0) {
		s.hugeRows += sign
	}
	s.rows += sign
	s.sum.Update(f, sign)
	return nil
}

func (s *floatSum) Result() (value.Value, error) {
	switch s.rows {
	case 0:
		return value.Value{}, nil
	case s.minusZeros:
		return value.NewReal(math.Copysign(0, -1)), nil
	}
	return s.over(1)
}

func (s *floatSum) over(divisor int) (value.Value, error) {
	if s.hugeRows > 0 && s.rows > 1 {
		return value.Value{}, types.Unsupported("a sum or an average of floats so large that it may overflow")
	}
	return floatInRange(s.kind, s.sum.Plus(nil)/float64(divisor), floatLimits{infinity: s.sum.Infinite(), zero: true})
}

type floatAverage struct{ floatSum }

func (a *floatAverage) Result() (value.Value, error) {
	if a.rows == 0 {
		return value.Value{}, nil
	}
	return a.over(a.rows)
}
