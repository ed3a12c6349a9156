package builtin

import (
	"math/big"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Postgres gives a quotient or a root about leastSignificant digits, and at most greatestChosenScale after the point.
const (
	leastSignificant    = 16
	greatestChosenScale = 1000
)

// decimal is n / 10^scale: a finite numeric, or a step towards one, which has no limits. Its methods never change n.
type decimal struct {
	n     *big.Int
	scale int
}

func decimalOf(v value.Value) decimal {
	n, scale := types.BigNumeric(v)
	return decimal{n, scale}
}

func wholeDecimal(n int64) decimal { return decimal{big.NewInt(n), 0} }

func (d decimal) numeric() (value.Value, error) { return types.NewBigNumeric(d.n, d.scale) }

// at returns d × 10^scale, for a scale that is at least its own.
func (d decimal) at(scale int) *big.Int {
	if scale == d.scale {
		return d.n
	}
	power := types.PowerOfTen(scale - d.scale)
	return power.Mul(power, d.n)
}

// combine applies a method of big.Int to two decimals, at the greater of their scales.
func (d decimal) combine(op func(z, x, y *big.Int) *big.Int, other decimal) decimal {
	scale := max(d.scale, other.scale)
	return decimal{op(new(big.Int), d.at(scale), other.at(scale)), scale}
}

func (d decimal) plus(other decimal) decimal  { return d.combine((*big.Int).Add, other) }
func (d decimal) minus(other decimal) decimal { return d.combine((*big.Int).Sub, other) }

func (d decimal) times(other decimal) decimal {
	return decimal{new(big.Int).Mul(d.n, other.n), d.scale + other.scale}
}

// truncatedQuotient returns d / divisor, cut off at a scale.
func (d decimal) truncatedQuotient(divisor decimal, scale int) decimal {
	shifted := decimal{d.n, d.scale - scale}
	return decimal{shifted.combine((*big.Int).Quo, divisor).n, scale}
}

// dropDigit rounds the last digit off, with a half going away from zero.
func (d decimal) dropDigit() decimal {
	n := big.NewInt(int64(5 * d.n.Sign()))
	return decimal{n.Quo(n.Add(n, d.n), big.NewInt(10)), d.scale - 1}
}

func (d decimal) roundedQuotient(divisor decimal, scale int) decimal {
	return d.truncatedQuotient(divisor, scale+1).dropDigit()
}

// over is Postgres's division, which chooses the scale from a guess at the size of the quotient.
func (d decimal) over(divisor decimal) decimal {
	weight, first := d.leadingGroup()
	divisorWeight, divisorFirst := divisor.leadingGroup()
	weight -= divisorWeight
	if first <= divisorFirst {
		weight--
	}
	return d.roundedQuotient(divisor, min(max(leastSignificant-4*weight, d.scale, divisor.scale), greatestChosenScale))
}

// leadingGroup returns the first digit of d in base 10,000, in which Postgres holds it, and the power of that digit.
func (d decimal) leadingGroup() (weight, first int) {
	if d.n.Sign() == 0 {
		return 0, 0
	}
	digits := d.n.Append(nil, 10)
	if d.n.Sign() < 0 {
		digits = digits[1:]
	}
	power := len(digits) - d.scale - 1
	for _, c := range append(digits, "000"...)[:power&3+1] {
		first = first*10 + int(c-'0')
	}
	return power >> 2, first
}

// root returns the square root, rounded to a scale.
func (d decimal) root(scale int) decimal {
	square := d.truncatedQuotient(wholeDecimal(1), 2*(scale+1)).n
	return decimal{square.Sqrt(square), scale + 1}.dropDigit()
}
