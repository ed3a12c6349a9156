package builtin

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	integerKinds = []types.Kind{types.Int2, types.Int4, types.Int8}
	floatKinds   = []types.Kind{types.Float4, types.Float8}

	errZeroDivisor  = errors.New("division by zero")
	errNegativeRoot = errors.New("cannot take square root of a negative number")
)

func numberOverloads() []*Overload {
	return slices.Concat(integerOverloads(), floatOverloads(), numericOverloads(), powerOverloads(), numberCasts(),
		bucketOverloads(), numberSeriesOverloads(), numberAggregates(), numericPartOverloads(), refusedNumberOverloads())
}

// refusedNumberOverloads are mostly those whose last digit depends on the server's C library, or on the order of the rows.
func refusedNumberOverloads() (all []*Overload) {
	refuse := func(names, signature string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, define(name+signature, nil))
		}
	}
	refuse("exp ln log log10 cbrt ||/ sinh cosh tanh asinh acosh atanh", "(float8) float8")
	refuse("sin cos tan cot asin acos atan sind cosd tand cotd asind acosd atand", "(float8) float8")
	refuse("atan2 atan2d", "(float8, float8) float8")
	refuse("exp ln log log10", "(numeric) numeric")
	refuse("log", "(numeric, numeric) numeric")
	for _, k := range floatKinds {
		refuse("var_pop var_samp variance stddev_pop stddev_samp stddev", forKind("(T) float8", k))
	}
	return all
}

// forKind fills in each T of a signature.
func forKind(signature string, k types.Kind) string {
	return strings.ReplaceAll(signature, "T", string(k))
}

func sameNumber(_ *types.Type, args value.Row) (value.Value, error) { return args[0], nil }
