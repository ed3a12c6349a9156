package builtin

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func numberCasts() []*Overload {
	all := []*Overload{
		define("::(bool) int4", sameNumber),
		define("::(int4) bool", func(_ *types.Type, args value.Row) (value.Value, error) {
			return value.NewBool(args[0].Int() != 0), nil
		}),
	}
	kinds := slices.Concat(integerKinds, floatKinds, []types.Kind{types.Numeric})
	for _, from := range kinds {
		for _, to := range kinds {
			if from != to {
				all = append(all, define(fmt.Sprintf("::(%s) %s", from, to), numberCast(from, to)))
			}
		}
	}
	return all
}

func numberCast(from, to types.Kind) Func {
	convert := castToNumeric
	if to.IsInteger() {
		convert = castToInteger
	} else if to.IsFloat() {
		convert = castToFloat
	}
	return func(_ *types.Type, args value.Row) (value.Value, error) { return convert(args[0], from, to) }
}

// castToInteger takes a float's half to the even integer, and a numeric's away from zero.
func castToInteger(v value.Value, from, to types.Kind) (value.Value, error) {
	switch {
	case from.IsInteger():
		return integerInRange(to, v.Int(), true)
	case from.IsFloat():
		f := math.RoundToEven(types.Float(v))
		return integerInRange(to, int64(f), -0x1p63 <= f && f < 0x1p63)
	case types.IsNumericNaN(v):
		return value.Value{}, fmt.Errorf("cannot convert NaN to %s", types.Of(to))
	case !types.IsFiniteNumeric(v):
		return value.Value{}, fmt.Errorf("cannot convert infinity to %s", types.Of(to))
	}
	whole, err := types.RoundNumeric(v, 0, types.HalfAwayFromZero)
	if err != nil {
		return integerInRange(to, 0, false)
	}
	n, _ := types.BigNumeric(whole)
	return integerInRange(to, n.Int64(), n.IsInt64())
}

func castToFloat(v value.Value, from, to types.Kind) (value.Value, error) {
	switch {
	case from.IsInteger() && to == types.Float4:
		return value.NewReal(float64(float32(v.Int()))), nil
	case from.IsInteger():
		return value.NewReal(float64(v.Int())), nil
	case from.IsFloat():
		f := types.Float(v)
		return floatInRange(to, f, floatLimits{infinity: math.IsInf(f, 0), zero: f == 0})
	}
	text, err := types.Of(from).Format(v)
	if err != nil {
		return value.Value{}, err
	}
	return types.Of(to).Parse(text)
}

// castToNumeric keeps only those digits of a float that any decimal would have kept in it.
func castToNumeric(v value.Value, from, to types.Kind) (value.Value, error) {
	if from.IsInteger() {
		return types.NewNumeric(v.Int(), 0), nil
	}
	digits := 15
	if from == types.Float4 {
		digits = 6
	}
	v, err := types.Of(to).Parse(strconv.FormatFloat(types.Float(v), 'e', digits-1, 64))
	if err != nil {
		return value.Value{}, err
	}
	return trimScale(v)
}
