package builtin

import (
	"math/big"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// A numeric splits into three integers, which a window can sum: its low nine digits, the rest, and 1 if it is NaN.
const (
	lowPart = iota
	highPart
	nanPart

	highPartUnit = 1_000_000_000
)

// mostPartDigits is what the two parts hold together.
const mostPartDigits = 27

func numericPartOverloads() []*Overload {
	return []*Overload{
		define("numeric part(numeric, int4, int4) int8", numericPart),
		define("numeric of parts(int8, int8, int8, int4) numeric", numericOfParts),
	}
}

func numericPart(_ *types.Type, args value.Row) (value.Value, error) {
	v, scale, part := args[0], int(args[1].Int()), args[2].Int()
	if isNaN := types.IsNumericNaN(v); isNaN || part == nanPart {
		return value.NewBool(isNaN && part == nanPart), nil
	}
	n, small := smallNumericAt(v, scale)
	parts := [...]int64{lowPart: n % highPartUnit, highPart: n / highPartUnit}
	if !small {
		_, leastScale, exponent := types.NumericShape(v)
		if !types.IsFiniteNumeric(v) || leastScale > scale || types.NumericSign(v) != 0 && exponent+scale > mostPartDigits {
			return value.Value{}, types.ErrNumericOverflow
		}
		scaled := decimalOf(v).truncatedQuotient(wholeDecimal(1), min(scale, types.MaxNumericScale)).n
		high, low := scaled.QuoRem(scaled, big.NewInt(highPartUnit), new(big.Int))
		parts[lowPart], parts[highPart] = low.Int64(), high.Int64()
	}
	if part == lowPart {
		return value.NewInt(parts[lowPart]), nil
	}
	return value.NewInt(parts[highPart]), nil
}

func numericOfParts(_ *types.Type, args value.Row) (value.Value, error) {
	low, high, scale := args[lowPart].Int(), args[highPart].Int(), int(args[3].Int())
	if args[nanPart].Int() != 0 {
		return types.NumericNaN, nil
	} else if scale < 0 || scale > types.MaxNumericScale {
		return value.Value{}, types.ErrNumericOverflow
	}
	upper, fits := multiplyInt64(high, highPartUnit)
	if n, ok := addInt64(upper, low); ok && fits {
		return types.NewNumeric(n, scale), nil
	}
	return types.NewBigNumeric(wholeDecimal(high).times(wholeDecimal(highPartUnit)).plus(wholeDecimal(low)).n, scale)
}
