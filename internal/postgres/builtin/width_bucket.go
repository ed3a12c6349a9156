package builtin

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var errBucketEdge = types.Unsupported("width_bucket of a value whose bucket depends on the version of Postgres")

func bucketOverloads() []*Overload {
	return []*Overload{
		define("width_bucket(float8, float8, float8, int4) int4", widthBucket(types.Float8, floatBucket)),
		define("width_bucket(numeric, numeric, numeric, int4) int4", widthBucket(types.Numeric, numericBucket)),
	}
}

// widthBucket leaves to within only the values that lie between the bounds. It returns how many buckets come before.
func widthBucket(k types.Kind, within func(v, from, to value.Value, count int64) (int64, error)) Func {
	isNaN, isFinite := types.IsNumericNaN, types.IsFiniteNumeric
	if k.IsFloat() {
		isNaN = func(v value.Value) bool { return math.IsNaN(types.Float(v)) }
		isFinite = func(v value.Value) bool { return !math.IsInf(types.Float(v), 0) }
	}
	compare := func(a, b value.Value) int { return cmp.Compare(value.Compare(a, b, value.RTrim), 0) }
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		v, from, to, count := args[0], args[1], args[2], args[3].Int()
		direction := compare(to, from)
		switch {
		case count <= 0:
			return value.Value{}, errors.New("count must be greater than zero")
		case slices.ContainsFunc(args[:3], isNaN):
			return value.Value{}, errors.New("operand, lower bound, and upper bound cannot be NaN")
		case !isFinite(from) || !isFinite(to):
			return value.Value{}, errors.New("lower and upper bounds must be finite")
		case direction == 0:
			return value.Value{}, errors.New("lower bound cannot equal upper bound")
		case compare(from, v) == direction:
			return value.NewInt(0), nil
		case compare(to, v) != direction:
			return integerInRange(types.Int4, count+1, true)
		}
		before, err := within(v, from, to, count)
		return value.NewInt(before + 1), err
	}
}

// floatBucket is wary because Postgres 15 multiplies first, and later versions divide first.
func floatBucket(v, from, to value.Value, count int64) (int64, error) {
	offset, width, n := types.Float(v)-types.Float(from), types.Float(to)-types.Float(from), float64(count)
	before := min(math.Floor(n*(offset/width)), n-1)
	if math.IsInf(width, 0) || before+1 != math.Floor(n*offset/width+1) {
		return 0, errBucketEdge
	}
	return int64(before), nil
}

// numericBucket is wary because Postgres 15 rounds the quotient before it drops the fraction.
func numericBucket(v, from, to value.Value, count int64) (int64, error) {
	start := decimalOf(from)
	offset, width := decimalOf(v).minus(start).times(wholeDecimal(count)), decimalOf(to).minus(start)
	before := offset.truncatedQuotient(width, 0).n.Int64()
	if before != offset.over(width).truncatedQuotient(wholeDecimal(1), 0).n.Int64() {
		return 0, errBucketEdge
	}
	return before, nil
}
