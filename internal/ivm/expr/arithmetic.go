package expr

import (
	"errors"
	"math"

	"github.com/freshet/freshet/internal/data/value"
)

var errOverflow = errors.New("integer overflow")

// arithmetic tries ints when both operands read as integers, and otherwise, or if that has no
// answer, reals. reals gets the operands as they were, and returns NaN for NULL.
func arithmetic(args []Func, ints func(a, b int64) (int64, bool), reals func(a, b value.Value) float64) Func {
	return strict2(args, func(a, b value.Value) value.Value {
		if m, n := a.AsNumber(), b.AsNumber(); m.Kind() == value.Integer && n.Kind() == value.Integer {
			if result, ok := ints(m.Int(), n.Int()); ok {
				return value.NewInt(result)
			}
		}
		return value.NewReal(reals(a, b))
	})
}

func addInts(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) }

func subtractInts(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }

func multiplyInts(a, b int64) (int64, bool) {
	if b == 0 {
		return 0, true
	}
	back, ok := divideInts(a*b, b)
	return a * b, ok && back == a
}

func divideInts(a, b int64) (int64, bool) {
	if b == 0 || b == -1 && a == math.MinInt64 {
		return 0, false
	}
	return a / b, true
}

func divideReals(a, b value.Value) float64 {
	if divisor := b.AsReal(); divisor != 0 {
		return a.AsReal() / divisor
	}
	return math.NaN()
}

func remainderInts(a, b int64) (int64, bool) {
	if b == 0 {
		return 0, false
	}
	return a % b, true
}

// remainderReals truncates its operands: only the result is a REAL.
func remainderReals(a, b value.Value) float64 {
	if result, ok := remainderInts(a.AsInt(), b.AsInt()); ok {
		return float64(result)
	}
	return math.NaN()
}

func bitwise(args []Func, f func(a, b int64) int64) Func {
	return strict2(args, func(a, b value.Value) value.Value { return value.NewInt(f(a.AsInt(), b.AsInt())) })
}

// shift moves a to the left, or to the right if n is negative.
func shift(a, n int64) int64 {
	if n < 0 {
		return a >> -max(n, -64)
	}
	return a << n
}

func abs(args []Func) Func {
	x := args[0]
	return func(env *Env, row value.Row) value.Value {
		v := x(env, row)
		switch {
		case v.IsNull():
			return null
		case v.Kind() != value.Integer:
			f := v.AsReal()
			if f < 0 { // not math.Abs: -0.0 keeps its sign
				f = -f
			}
			return value.NewReal(f)
		case v.Int() == math.MinInt64:
			return fail(env, errOverflow)
		}
		return value.NewInt(max(v.Int(), -v.Int()))
	}
}

func sign(v value.Value) value.Value {
	v = v.Numeric()
	if v.Kind() >= value.Text {
		return null
	}
	return value.NewInt(int64(value.Compare(v, value.NewInt(0), value.Binary)))
}

func round(v, places value.Value) value.Value {
	return value.NewReal(value.Round(v.AsReal(), places.AsInt()))
}
