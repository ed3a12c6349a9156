package builtin

import (
	"errors"
	"fmt"
	"math"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	errFloatOverflow  = errors.New("value out of range: overflow")
	errFloatUnderflow = errors.New("value out of range: underflow")
)

// floatOperator computes in float8 and rounds to a kind. For + - * and / that is the same as to compute in float4.
type floatOperator func(k types.Kind, a, b float64) (value.Value, error)

func floatOverloads() (all []*Overload) {
	for _, left := range floatKinds {
		for _, right := range floatKinds {
			result := types.Float8
			if left == right {
				result = left
			}
			binary := func(name string, op floatOperator) *Overload {
				signature := fmt.Sprintf("%s(%s, %s) %s", name, left, right, result)
				return define(signature, func(_ *types.Type, args value.Row) (value.Value, error) {
					return op(result, types.Float(args[0]), types.Float(args[1]))
				})
			}
			all = append(all, binary("+", addFloats), binary("-", subtractFloats), binary("*", multiplyFloats), binary("/", divideFloats))
		}
		all = append(all,
			define(forKind("+(T) T", left), sameNumber),
			define(forKind("-(T) T", left), onFloat(func(f float64) float64 { return -f })),
			define(forKind("@(T) T", left), onFloat(math.Abs)),
			define(forKind("abs(T) T", left), onFloat(math.Abs)),
		)
	}
	const radiansInDegree = math.Pi / 180
	return append(all,
		define("ceil(float8) float8", onFloat(math.Ceil)),
		define("ceiling(float8) float8", onFloat(math.Ceil)),
		define("floor(float8) float8", onFloat(math.Floor)),
		define("round(float8) float8", onFloat(math.RoundToEven)),
		define("trunc(float8) float8", onFloat(math.Trunc)),
		define("sign(float8) float8", onFloat(floatSign)),
		define("sqrt(float8) float8", floatRoot),
		define("|/(float8) float8", floatRoot),
		define("pi() float8", func(*types.Type, value.Row) (value.Value, error) { return value.NewReal(math.Pi), nil }),
		define("degrees(float8) float8", func(_ *types.Type, args value.Row) (value.Value, error) {
			return divideFloats(types.Float8, types.Float(args[0]), radiansInDegree)
		}),
		define("radians(float8) float8", func(_ *types.Type, args value.Row) (value.Value, error) {
			return multiplyFloats(types.Float8, types.Float(args[0]), radiansInDegree)
		}),
	)
}

func onFloat(f func(float64) float64) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return types.NewFloat(f(types.Float(args[0]))), nil
	}
}

// floatLimits says which results are true ones. Any other infinity has overflowed, and any other zero has underflowed.
type floatLimits struct{ infinity, zero bool }

func floatInRange(k types.Kind, f float64, allowed floatLimits) (value.Value, error) {
	if k == types.Float4 {
		f = float64(float32(f))
	}
	if math.IsInf(f, 0) && !allowed.infinity {
		return value.Value{}, errFloatOverflow
	} else if f == 0 && !allowed.zero {
		return value.Value{}, errFloatUnderflow
	}
	return types.NewFloat(f), nil
}

func addFloats(k types.Kind, a, b float64) (value.Value, error) {
	return floatInRange(k, a+b, floatLimits{infinity: math.IsInf(a, 0) || math.IsInf(b, 0), zero: true})
}

func subtractFloats(k types.Kind, a, b float64) (value.Value, error) { return addFloats(k, a, -b) }

func multiplyFloats(k types.Kind, a, b float64) (value.Value, error) {
	return floatInRange(k, a*b, floatLimits{infinity: math.IsInf(a, 0) || math.IsInf(b, 0), zero: a == 0 || b == 0})
}

func divideFloats(k types.Kind, a, b float64) (value.Value, error) {
	if b == 0 && !math.IsNaN(a) {
		return value.Value{}, errZeroDivisor
	}
	return floatInRange(k, a/b, floatLimits{infinity: math.IsInf(a, 0), zero: a == 0 || math.IsInf(b, 0)})
}

func floatSign(f float64) float64 {
	if f == 0 || math.IsNaN(f) {
		return 0
	}
	return math.Copysign(1, f)
}

func floatRoot(_ *types.Type, args value.Row) (value.Value, error) {
	f := types.Float(args[0])
	if f < 0 {
		return value.Value{}, errNegativeRoot
	}
	return types.NewFloat(math.Sqrt(f)), nil
}
