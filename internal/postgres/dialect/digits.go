package dialect

import (
	"strconv"

	"github.com/freshet/freshet/internal/postgres/types"
)

// The engine keeps a window's sums in its trees only for integers. So a numeric whose digits are known to be few is summed as two.

// digits bounds those of a number on each side of its point. The zero value means that there is no bound.
type digits struct {
	whole, scale int
	known        bool
}

func digitsOf(e *expr) digits {
	const digitsPerBit = 0.302
	switch typ := e.typ; {
	case e.constant && e.value.IsNull():
		return digits{known: true}
	case typ.Kind.IsInteger():
		return digits{int(float64(bitsOf(e))*digitsPerBit) + 1, 0, true}
	case typ.Kind != types.Numeric:
		return digits{}
	case e.constant && types.IsFiniteNumeric(e.value):
		scale, _, exponent := types.NumericShape(e.value)
		return digits{max(exponent, 0), scale, true}
	case len(typ.Modifiers) == 2:
		return digits{max(typ.Modifiers[0]-typ.Modifiers[1], 0), max(typ.Modifiers[1], 0), true}
	}
	return e.digits
}

// widest returns the bound of whichever of some expressions is chosen.
func widest(list ...*expr) digits {
	all := digits{known: true}
	for _, e := range list {
		own := digitsOf(e)
		all = digits{max(all.whole, own.whole), max(all.scale, own.scale), all.known && own.known}
	}
	return all
}

// digitsAfter returns the bound of the result of an operator.
func digitsAfter(symbol string, args []*expr) digits {
	switch x, y := digitsOf(args[0]), digitsOf(last(args)); symbol {
	case "+", "-":
		sum := widest(args...)
		sum.whole += len(args) - 1
		return sum
	case "*":
		return digits{x.whole + y.whole, x.scale + y.scale, x.known && y.known}
	}
	return digits{}
}

// summed returns the bound of a sum. It is not strict: the parts have room for a thousand times more, past which they fail.
func (d digits) summed() digits {
	const rowDigits = 6
	d.whole += rowDigits
	return d
}

func (d digits) fitParts() bool {
	const most = 24
	return d.known && d.whole+d.scale <= most
}

// sumOfParts returns a window's sum of an integer or a numeric, which has the greatest scale among its rows.
func (t *translator) sumOfParts(x *expr, a aggregation) *expr {
	apply := func(name string, args ...*expr) *expr { return t.apply(t.resolve(name, args, a.at, false), a.at) }
	number := func(n int) *expr { return &expr{sql: strconv.Itoa(n), typ: int4Type} }
	scale := digitsOf(x).scale
	x = t.coerce(x, exactType)
	var sums []*expr
	for part := range 3 {
		sums = append(sums, derived(a.call("sum", apply("numeric part", x, number(scale), number(part)).sql), int8Type, x))
	}
	sum := apply("numeric of parts", append(sums, number(scale))...)
	if scale == 0 || x.typ.Modifiers != nil {
		return sum
	}
	// NaN has no scale.
	return apply("round", sum, derived("coalesce("+a.call("max", apply("scale", x).sql)+", 0)", int4Type, x))
}
