package builtin

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Postgres also has operators for integers of two widths. They answer as those of the wider do.
func integerOverloads() (all []*Overload) {
	for _, k := range integerKinds {
		binary := func(name string, op func(a, b int64) (int64, bool)) *Overload {
			return define(forKind(name+"(T, T) T", k), func(_ *types.Type, args value.Row) (value.Value, error) {
				n, ok := op(args[0].Int(), args[1].Int())
				return integerInRange(k, n, ok)
			})
		}
		unary := func(name string, op func(a int64) (int64, bool)) *Overload {
			return define(forKind(name+"(T) T", k), func(_ *types.Type, args value.Row) (value.Value, error) {
				n, ok := op(args[0].Int())
				return integerInRange(k, n, ok)
			})
		}
		all = append(all,
			binary("+", addInt64),
			binary("-", subtractInt64),
			binary("*", multiplyInt64),
			withIntegerDivisor(binary("/", divideInt64)),
			withIntegerDivisor(binary("%", remainderInt64)),
			withIntegerDivisor(binary("mod", remainderInt64)),
			binary("&", func(a, b int64) (int64, bool) { return a & b, true }),
			binary("|", func(a, b int64) (int64, bool) { return a | b, true }),
			binary("#", func(a, b int64) (int64, bool) { return a ^ b, true }),
			unary("~", func(a int64) (int64, bool) { return ^a, true }),
			unary("-", func(a int64) (int64, bool) { return subtractInt64(0, a) }),
			unary("@", absInt64),
			unary("abs", absInt64),
			define(forKind("+(T) T", k), sameNumber),
			bitShift("<<", k, func(a, count int64) int64 { return a << count }),
			bitShift(">>", k, func(a, count int64) int64 { return a >> count }),
		)
		if k != types.Int2 {
			all = append(all, binary("gcd", gcdInt64), binary("lcm", lcmInt64))
		}
	}
	return all
}

// integerInRange returns n as a value of a kind. ok is false if n has already overflowed.
func integerInRange(k types.Kind, n int64, ok bool) (value.Value, error) {
	if !ok || wrapInteger(k, n) != n {
		return value.Value{}, fmt.Errorf("%s out of range", types.Of(k))
	}
	return value.NewInt(n), nil
}

func wrapInteger(k types.Kind, n int64) int64 {
	spare := 64 - k.Bits()
	return n << spare >> spare
}

func withIntegerDivisor(o *Overload) *Overload {
	divide := o.Call
	o.Call = func(t *types.Type, args value.Row) (value.Value, error) {
		if args[1].Int() == 0 {
			return value.Value{}, errZeroDivisor
		}
		return divide(t, args)
	}
	return o
}

// bitShift never overflows. Postgres leaves the count to the processor, and both x86 and ARM take its low 5 or 6 bits.
func bitShift(name string, k types.Kind, shift func(a, count int64) int64) *Overload {
	mask := int64(max(k.Bits(), 32) - 1)
	return define(forKind(name+"(T, int4) T", k), func(_ *types.Type, args value.Row) (value.Value, error) {
		return value.NewInt(wrapInteger(k, shift(args[0].Int(), args[1].Int()&mask))), nil
	})
}

// These report false on overflow.

func addInt64(a, b int64) (int64, bool)       { return a + b, (a+b > a) == (b > 0) }
func subtractInt64(a, b int64) (int64, bool)  { return a - b, (a-b < a) == (b > 0) }
func divideInt64(a, b int64) (int64, bool)    { return a / b, a != math.MinInt64 || b != -1 }
func remainderInt64(a, b int64) (int64, bool) { return a % b, true }
func absInt64(a int64) (int64, bool)          { return max(a, -a), a != math.MinInt64 }

func multiplyInt64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return int64(low), signedHigh == int64(low)>>63
}

func gcdInt64(a, b int64) (int64, bool) {
	for b != 0 {
		a, b = b, a%b
	}
	return absInt64(a)
}

func lcmInt64(a, b int64) (int64, bool) {
	if a == 0 || b == 0 {
		return 0, true
	}
	divisor, ok := gcdInt64(a, b)
	product, fits := multiplyInt64(a/divisor, b)
	return max(product, -product), ok && fits && product != math.MinInt64
}
