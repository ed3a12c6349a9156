package builtin

import (
	"errors"
	"math"
	"math/big"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func numericOverloads() []*Overload {
	binary := func(name string, op func(a, b value.Value) (value.Value, error)) *Overload {
		return define(name+"(numeric, numeric) numeric", func(_ *types.Type, args value.Row) (value.Value, error) {
			if types.IsNumericNaN(args[0]) || types.IsNumericNaN(args[1]) {
				return types.NumericNaN, nil
			}
			return op(args[0], args[1])
		})
	}
	unary := func(name string, op func(v value.Value) (value.Value, error)) *Overload {
		return define(name+"(numeric) numeric", func(_ *types.Type, args value.Row) (value.Value, error) {
			if types.IsNumericNaN(args[0]) {
				return types.NumericNaN, nil
			}
			return op(args[0])
		})
	}
	return []*Overload{
		binary("+", addNumerics),
		binary("-", subtractNumerics),
		binary("*", multiplyNumerics),
		binary("/", numericDivision(decimal.over)),
		binary("div", numericDivision(func(a, b decimal) decimal { return a.truncatedQuotient(b, 0) })),
		binary("%", numericRemainder),
		binary("mod", numericRemainder),
		binary("gcd", onFiniteNumerics(func(z, x, y *big.Int) *big.Int { return z.GCD(nil, nil, x, y) })),
		binary("lcm", onFiniteNumerics(leastCommonMultiple)),
		define("+(numeric) numeric", sameNumber),
		unary("-", negateNumeric),
		unary("@", absNumeric),
		unary("abs", absNumeric),
		unary("sign", func(v value.Value) (value.Value, error) { return types.NewNumeric(int64(types.NumericSign(v)), 0), nil }),
		unary("sqrt", numericRoot),
		unary("trim_scale", trimScale),
		define("ceil(numeric) numeric", numericRounding(types.Ceiling)),
		define("ceiling(numeric) numeric", numericRounding(types.Ceiling)),
		define("floor(numeric) numeric", numericRounding(types.Floor)),
		define("round(numeric) numeric", numericRounding(types.HalfAwayFromZero)),
		define("round(numeric, int4) numeric", numericRounding(types.HalfAwayFromZero)),
		define("trunc(numeric) numeric", numericRounding(types.TowardZero)),
		define("trunc(numeric, int4) numeric", numericRounding(types.TowardZero)),
		define("scale(numeric) int4", onNumericScales(func(scale, _ int) int { return scale })),
		define("min_scale(numeric) int4", onNumericScales(func(_, least int) int { return least })),
		define("factorial(int8) numeric", factorial),
	}
}

func bothFinite(a, b value.Value) bool { return types.IsFiniteNumeric(a) && types.IsFiniteNumeric(b) }

// infinityOfSign returns an infinity, or for 0 the NaN that is ∞ - ∞ and ∞ × 0.
func infinityOfSign(sign int) value.Value {
	switch {
	case sign < 0:
		return types.NumericMinusInfinity
	case sign > 0:
		return types.NumericInfinity
	}
	return types.NumericNaN
}

// signIfInfinite is 0 for a finite numeric.
func signIfInfinite(v value.Value) int {
	if types.IsFiniteNumeric(v) {
		return 0
	}
	return types.NumericSign(v)
}

// smallNumericAt returns v × 10^scale, if that is an int64 and the scale is at least that of v.
func smallNumericAt(v value.Value, scale int) (int64, bool) {
	n, own, ok := types.SmallNumeric(v)
	if !ok || scale < own || scale > own+18 {
		return 0, false
	}
	return multiplyInt64(n, int64(math.Pow10(scale-own)))
}

// combineSmallNumerics is decimal.combine for most numbers, with no big.Int.
func combineSmallNumerics(a value.Value, op func(a, b int64) (int64, bool), b value.Value) (value.Value, bool) {
	scaleA, _, _ := types.NumericShape(a)
	scaleB, _, _ := types.NumericShape(b)
	scale := max(scaleA, scaleB)
	x, smallA := smallNumericAt(a, scale)
	y, smallB := smallNumericAt(b, scale)
	if n, ok := op(x, y); ok && smallA && smallB {
		return types.NewNumeric(n, scale), true
	}
	return value.Value{}, false
}

func addNumerics(a, b value.Value) (value.Value, error) {
	if !bothFinite(a, b) {
		return infinityOfSign(signIfInfinite(a) + signIfInfinite(b)), nil
	} else if sum, ok := combineSmallNumerics(a, addInt64, b); ok {
		return sum, nil
	}
	return decimalOf(a).plus(decimalOf(b)).numeric()
}

func subtractNumerics(a, b value.Value) (value.Value, error) {
	if !bothFinite(a, b) {
		return infinityOfSign(signIfInfinite(a) - signIfInfinite(b)), nil
	} else if difference, ok := combineSmallNumerics(a, subtractInt64, b); ok {
		return difference, nil
	}
	return decimalOf(a).minus(decimalOf(b)).numeric()
}

func multiplyNumerics(a, b value.Value) (value.Value, error) {
	if !bothFinite(a, b) {
		return infinityOfSign(types.NumericSign(a) * types.NumericSign(b)), nil
	}
	x, scaleA, smallA := types.SmallNumeric(a)
	y, scaleB, smallB := types.SmallNumeric(b)
	if n, ok := multiplyInt64(x, y); ok && smallA && smallB && scaleA+scaleB <= types.MaxNumericScale {
		return types.NewNumeric(n, scaleA+scaleB), nil
	}
	product := decimalOf(a).times(decimalOf(b))
	if product.scale > types.MaxNumericScale {
		product = product.roundedQuotient(wholeDecimal(1), types.MaxNumericScale)
	}
	return product.numeric()
}

func numericDivision(divide func(a, b decimal) decimal) func(a, b value.Value) (value.Value, error) {
	return func(a, b value.Value) (value.Value, error) {
		switch {
		case types.NumericSign(b) == 0:
			return value.Value{}, errZeroDivisor
		case bothFinite(a, b):
			return divide(decimalOf(a), decimalOf(b)).numeric()
		case types.IsFiniteNumeric(a):
			return types.NewNumeric(0, 0), nil
		case types.IsFiniteNumeric(b):
			return infinityOfSign(types.NumericSign(a) * types.NumericSign(b)), nil
		}
		return types.NumericNaN, nil
	}
}

func numericRemainder(a, b value.Value) (value.Value, error) {
	switch {
	case types.NumericSign(b) == 0:
		return value.Value{}, errZeroDivisor
	case !types.IsFiniteNumeric(a):
		return types.NumericNaN, nil
	case !types.IsFiniteNumeric(b):
		return a, nil
	}
	return decimalOf(a).combine((*big.Int).Rem, decimalOf(b)).numeric()
}

func onFiniteNumerics(op func(z, x, y *big.Int) *big.Int) func(a, b value.Value) (value.Value, error) {
	return func(a, b value.Value) (value.Value, error) {
		if !bothFinite(a, b) {
			return types.NumericNaN, nil
		}
		return decimalOf(a).combine(op, decimalOf(b)).numeric()
	}
}

func leastCommonMultiple(z, x, y *big.Int) *big.Int {
	if z.GCD(nil, nil, x, y).Sign() == 0 {
		return z
	}
	return z.Abs(z.Mul(z.Quo(x, z), y))
}

func negateNumeric(v value.Value) (value.Value, error) {
	return subtractNumerics(types.NewNumeric(0, 0), v)
}

func absNumeric(v value.Value) (value.Value, error) {
	if types.NumericSign(v) < 0 {
		return negateNumeric(v)
	}
	return v, nil
}

func numericRoot(v value.Value) (value.Value, error) {
	if types.NumericSign(v) < 0 {
		return value.Value{}, errNegativeRoot
	} else if !types.IsFiniteNumeric(v) {
		return v, nil
	}
	d := decimalOf(v)
	weight, _ := d.leadingGroup()
	return d.root(min(max(leastSignificant-2*weight-1, d.scale), greatestChosenScale)).numeric()
}

func trimScale(v value.Value) (value.Value, error) {
	_, least, _ := types.NumericShape(v)
	return types.RoundNumeric(v, least, types.TowardZero)
}

// numericRounding takes a scale as its second argument, if there is one.
func numericRounding(how types.Rounding) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		scale := 0
		if len(args) > 1 {
			scale = int(max(-types.MaxNumericDigits-1, min(args[1].Int(), types.MaxNumericScale)))
		}
		return types.RoundNumeric(args[0], scale, how)
	}
}

func onNumericScales(choose func(scale, least int) int) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		if !types.IsFiniteNumeric(args[0]) {
			return value.Value{}, nil
		}
		scale, least, _ := types.NumericShape(args[0])
		return value.NewInt(int64(choose(scale, least))), nil
	}
}

func factorial(_ *types.Type, args value.Row) (value.Value, error) {
	const greatest = 32177 // whose factorial a numeric holds
	n := args[0].Int()
	if n < 0 {
		return value.Value{}, errors.New("factorial of a negative number is undefined")
	} else if n > greatest {
		return value.Value{}, types.ErrNumericOverflow
	}
	return types.NewBigNumeric(new(big.Int).MulRange(1, n), 0)
}
