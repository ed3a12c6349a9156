package builtin

import (
	"errors"
	"math"
	"math/big"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	errZeroToNegative = errors.New("zero raised to a negative power is undefined")
	errComplexPower   = errors.New("a negative number raised to a non-integer power yields a complex result")
	errPowerExponent  = types.Unsupported("a power whose exponent is fractional or very large")
	errPowerRounding  = types.Unsupported("a power whose last digit depends on the server")
)

func powerOverloads() (all []*Overload) {
	for _, name := range []string{"^", "power", "pow"} {
		all = append(all, define(name+"(float8, float8) float8", floatPower), define(name+"(numeric, numeric) numeric", numericPower))
	}
	return all
}

func floatPower(_ *types.Type, args value.Row) (value.Value, error) {
	const greatestExponent = 1 << 16
	x, y := types.Float(args[0]), types.Float(args[1])
	switch {
	case x == 0 && y < 0:
		return value.Value{}, errZeroToNegative
	case x < 0 && math.Floor(y) < y:
		return value.Value{}, errComplexPower
	case x == 0, y == 0, math.Abs(x) == 1, math.IsNaN(x), math.IsNaN(y), math.IsInf(x, 0), math.IsInf(y, 0):
		return types.NewFloat(math.Pow(x, y)), nil
	case y != math.Floor(y) || math.Abs(y) > greatestExponent:
		return value.Value{}, errPowerExponent
	}
	// The server's pow is off by up to 0.54 of the last place, and by less where the result's logarithm is small.
	// So its answer is known only if all numbers that near to the true one round alike.
	const lastPlace = 0x1p-52
	exact := wholePower(x, int(y))
	fraction := new(big.Float)
	exponent := exact.MantExp(fraction)
	slack := big.NewFloat(lastPlace / 2 * (0.012 + 0.04*min(math.Abs(float64(exponent))/1024, 1)))
	slack.SetMantExp(slack, exponent)
	low, _ := new(big.Float).Sub(exact, slack).Float64()
	high, _ := new(big.Float).Add(exact, slack).Float64()
	if low != high {
		return value.Value{}, errPowerRounding
	}
	return floatInRange(types.Float8, low, floatLimits{})
}

// wholePower returns x^n to far more bits than a float has.
func wholePower(x float64, n int) *big.Float {
	const precision = 128
	result, square := big.NewFloat(1).SetPrec(precision), big.NewFloat(x).SetPrec(precision)
	if n < 0 {
		square.Quo(result, square)
	}
	for n = max(n, -n); n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	return result
}

func numericPower(_ *types.Type, args value.Row) (value.Value, error) {
	const greatestBits = 1 << 18 // of the exact power
	x, y := args[0], args[1]
	_, fractionDigits, _ := types.NumericShape(y)
	one := types.NewNumeric(1, 0)
	switch {
	case !bothFinite(x, y) && (types.NumericSign(y) == 0 || value.Compare(x, one, value.RTrim) == 0):
		return one, nil
	case types.IsNumericNaN(x), types.IsNumericNaN(y):
		return types.NumericNaN, nil
	case types.NumericSign(x) == 0 && types.NumericSign(y) < 0:
		return value.Value{}, errZeroToNegative
	case types.NumericSign(x) < 0 && fractionDigits > 0:
		return value.Value{}, errComplexPower
	case !bothFinite(x, y):
		return value.Value{}, types.Unsupported("a power of numerics that are not finite")
	}
	base, exponent := decimalOf(x), decimalOf(y)
	n := exponent.truncatedQuotient(wholeDecimal(1), 0).n
	count := new(big.Int).Abs(n)
	if fractionDigits > 0 || count.Cmp(big.NewInt(int64(greatestBits/(1+base.n.BitLen()+4*base.scale)))) > 0 {
		return value.Value{}, errPowerExponent
	}
	scale, agreed := numericPowerScale(base, n.Int64(), exponent.scale)
	if !agreed {
		return value.Value{}, types.Unsupported("a power of numerics whose scale depends on the version of Postgres")
	}
	dividend, divisor := decimal{new(big.Int).Exp(base.n, count, nil), base.scale * int(count.Int64())}, wholeDecimal(1)
	if n.Sign() < 0 {
		dividend, divisor = divisor, dividend
	}
	// Postgres rounds at each step, with some digits to spare. That shows only if the power is nearly halfway between two answers.
	dropped := dividend.truncatedQuotient(divisor, scale+5).n
	if last := dropped.Mod(dropped.Abs(dropped), big.NewInt(100_000)).Int64(); last == 49_999 || last == 50_000 {
		return value.Value{}, errPowerRounding
	}
	return dividend.roundedQuotient(divisor, scale).numeric()
}

// numericPowerScale returns the scale of base^n. Postgres 15 gives it 16 places, and later versions 16 significant digits.
func numericPowerScale(base decimal, n int64, exponentScale int) (scale int, agreed bool) {
	magnitude := 0.0
	if base.n.Sign() != 0 {
		fraction := new(big.Float)
		exponent := new(big.Float).SetInt(base.n).MantExp(fraction)
		f, _ := fraction.Float64()
		magnitude = float64(n) * (math.Log10(math.Abs(f)) + float64(exponent)*math.Log10(2) - float64(base.scale))
	}
	scale = min(max(leastSignificant, base.scale), greatestChosenScale)
	for _, guess := range []float64{magnitude - 1e-6, magnitude + 1e-6} {
		if min(max(leastSignificant-int(guess), base.scale, exponentScale), greatestChosenScale) != scale {
			return 0, false
		}
	}
	return scale, true
}
