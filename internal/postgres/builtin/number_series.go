package builtin

import (
	"errors"
	"math/big"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	errZeroNumberStep   = errors.New("step size cannot equal zero")
	errLongNumberSeries = types.Unsupported("a series of more than a million numbers, or of more than 64 MB,")
)

func numberSeriesOverloads() (all []*Overload) {
	for _, signature := range []string{"generate_series(T, T) setof T", "generate_series(T, T, T) setof T"} {
		all = append(all,
			define(forKind(signature, types.Int4), integerSeries),
			define(forKind(signature, types.Int8), integerSeries),
			define(forKind(signature, types.Numeric), numericSeries),
		)
	}
	return all
}

func numberSeriesLength(start, stop, step decimal) (int, error) {
	span := stop.minus(start)
	if step.n.Sign() == 0 {
		return 0, errZeroNumberStep
	} else if span.n.Sign() == -step.n.Sign() {
		return 0, nil
	}
	steps := span.truncatedQuotient(step, 0).n
	if steps.Cmp(big.NewInt(maxResultParts)) >= 0 {
		return 0, errLongNumberSeries
	}
	return int(steps.Int64()) + 1, nil
}

func integerSeries(_ *types.Type, args value.Row) (value.Value, error) {
	start, step := args[0].Int(), int64(1)
	if len(args) > 2 {
		step = args[2].Int()
	}
	length, err := numberSeriesLength(wholeDecimal(start), wholeDecimal(args[1].Int()), wholeDecimal(step))
	if err != nil {
		return value.Value{}, err
	}
	series := make(value.Row, length)
	for i := range series {
		series[i] = value.NewInt(start + int64(i)*step)
	}
	return types.Of(types.Int8).NewArray(series), nil
}

func numericSeries(_ *types.Type, args value.Row) (value.Value, error) {
	if slices.ContainsFunc(args, func(v value.Value) bool { return !types.IsFiniteNumeric(v) }) {
		return value.Value{}, errors.New("the start, stop and step of a series cannot be NaN or infinity")
	}
	next, step := args[0], types.NewNumeric(1, 0)
	if len(args) > 2 {
		step = args[2]
	}
	length, err := numberSeriesLength(decimalOf(next), decimalOf(args[1]), decimalOf(step))
	if err != nil {
		return value.Value{}, err
	}
	series, size := make(value.Row, length), 0
	for i := range series {
		if i > 0 {
			if next, err = addNumerics(next, step); err != nil {
				return value.Value{}, err
			}
		}
		scale, _, exponent := types.NumericShape(next)
		if size += scale + max(exponent, 0); size > maxResultBytes {
			return value.Value{}, errLongNumberSeries
		}
		series[i] = next
	}
	return types.Of(types.Numeric).NewArray(series), nil
}
