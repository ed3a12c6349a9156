package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func arrayOverloads() []*Overload {
	return []*Overload{
		define("array element(anyarray, int4...) anyelement", arrayElement),
		define("array slice(anyarray, int4, int4) anyarray", arraySlice),
		define("trim_array(anyarray, int4) anyarray", trimArray),

		define("||(anyarray, anyarray) anyarray", arrayCat).lax(),
		define("array_cat(anyarray, anyarray) anyarray", arrayCat).lax(),
		define("||(anyarray, anyelement) anyarray", arrayAppend).lax(),
		define("array_append(anyarray, anyelement) anyarray", arrayAppend).lax(),
		define("||(anyelement, anyarray) anyarray", arrayPrepend).lax(),
		define("array_prepend(anyelement, anyarray) anyarray", arrayPrepend).lax(),

		define("cardinality(anyarray) int4", arrayCardinality),
		define("array_ndims(anyarray) int4", ofShape(func(s types.Shape) value.Value { return value.NewInt(int64(len(s))) })),
		define("array_dims(anyarray) text", ofShape(func(s types.Shape) value.Value { return value.NewText(s.String()) })),
		define("array_length(anyarray, int4) int4", ofDimension(func(d types.Dimension) int { return d.Length })),
		define("array_lower(anyarray, int4) int4", ofDimension(func(d types.Dimension) int { return d.Lower })),
		define("array_upper(anyarray, int4) int4", ofDimension(types.Dimension.Upper)),
		define("generate_subscripts(anyarray, int4) setof int4", generateSubscripts),
		define("generate_subscripts(anyarray, int4, bool) setof int4", generateSubscripts),

		define("array_to_string(anyarray, text) text", arrayToString),
		define("array_to_string(anyarray, text, text) text", arrayToString).lax(),
		define("array_to_json(anyarray) json", arrayToJSON),
	}
}

func arrayElement(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := t.ShapedElements(args[0])
	if err != nil || len(shape) != len(args)-1 {
		return value.Value{}, err
	}
	position := 0
	for i, d := range shape {
		offset := int(args[i+1].Int()) - d.Lower
		if offset < 0 || offset >= d.Length {
			return value.Value{}, nil
		}
		position = position*d.Length + offset
	}
	return values[position], nil
}

// arraySlice cuts the first dimension, and keeps the whole of any others. All those of a slice start at 1.
func arraySlice(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := t.ShapedElements(args[0])
	if err != nil || len(shape) == 0 {
		return t.NewArray(nil), err
	}
	outer := shape[0]
	start, end := max(int(args[1].Int())-outer.Lower, 0), min(int(args[2].Int())-outer.Lower+1, outer.Length)
	if start >= end {
		return t.NewArray(nil), nil
	}
	for i := range shape {
		shape[i].Lower = 1
	}
	shape[0].Length = end - start
	step := len(values) / outer.Length
	return t.NewShapedArray(values[start*step:end*step], shape), nil
}

func trimArray(t *types.Type, args value.Row) (value.Value, error) {
	outer, err := dimensionOf(args[0], 1)
	count := args[1].Int()
	if err != nil {
		return value.Value{}, err
	} else if count < 0 || count > int64(outer.Length) {
		return value.Value{}, errors.New("number of elements to trim must be between 0 and the length of the array")
	}
	return arraySlice(t, value.Row{args[0], value.NewInt(math.MinInt32), value.NewInt(int64(outer.Upper()) - count)})
}

// elementsOrNone takes NULL for an empty array.
func elementsOrNone(t *types.Type, array value.Value) (value.Row, types.Shape, error) {
	if array.IsNull() {
		return nil, nil, nil
	}
	return t.ShapedElements(array)
}

// grownArray returns an array whose first dimension has grown to hold some values.
func grownArray(t *types.Type, values value.Row, shape types.Shape) (value.Value, error) {
	const maxElements = 1 << 20
	shape[0].Length = 1
	shape[0].Length = len(values) / shape.Size()
	if shape[0].Upper() >= math.MaxInt32 {
		return value.Value{}, errors.New("array upper bound is too large")
	} else if len(values) > maxElements {
		return value.Value{}, fmt.Errorf("array size exceeds the maximum allowed (%d)", maxElements)
	}
	array := t.NewShapedArray(values, shape)
	if len(array.AsText()) > maxResultBytes {
		return value.Value{}, errContainerSize
	}
	return array, nil
}

func arrayCat(t *types.Type, args value.Row) (value.Value, error) {
	left, leftShape, leftErr := elementsOrNone(t, args[0])
	right, rightShape, rightErr := elementsOrNone(t, args[1])
	switch err := errors.Join(leftErr, rightErr); {
	case err != nil:
		return value.Value{}, err
	case args[0].IsNull(), len(left) == 0 && !args[1].IsNull():
		return args[1].Plain(), nil
	case len(right) == 0:
		return args[0].Plain(), nil
	}
	// The one with fewer dimensions, if there is one, becomes a single item of the other.
	shape, inner := leftShape, rightShape
	if len(rightShape) > len(leftShape) {
		shape, inner = rightShape, leftShape
	} else if len(rightShape) == len(leftShape) {
		inner = rightShape[1:]
	}
	if !slices.Equal(shape[1:], inner) {
		return value.Value{}, errors.New("cannot concatenate incompatible arrays")
	}
	return grownArray(t, append(left, right...), shape)
}

// growableElements returns those of an array that can take one more.
func growableElements(t *types.Type, array value.Value) (value.Row, types.Shape, error) {
	values, shape, err := elementsOrNone(t, array)
	if len(shape) > 1 {
		return nil, nil, errors.New("argument must be empty or one-dimensional array")
	} else if len(shape) == 0 {
		shape = types.Shape{{Lower: 1}}
	}
	return values, shape, err
}

func arrayAppend(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := growableElements(t, args[0])
	if err != nil {
		return value.Value{}, err
	}
	return grownArray(t, append(values, args[1]), shape)
}

func arrayPrepend(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := growableElements(t, args[1])
	if err != nil {
		return value.Value{}, err
	} else if shape[0].Lower == math.MinInt32 {
		return value.Value{}, errors.New("integer out of range")
	}
	return grownArray(t, slices.Insert(values, 0, args[0]), shape)
}

func arrayCardinality(_ *types.Type, args value.Row) (value.Value, error) {
	shape, err := types.ShapeOf(args[0])
	return value.NewInt(int64(shape.Size())), err
}

// ofShape returns a Func that is NULL for an empty array.
func ofShape(describe func(types.Shape) value.Value) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		shape, err := types.ShapeOf(args[0])
		if len(shape) == 0 {
			return value.Value{}, err
		}
		return describe(shape), nil
	}
}

// dimensionOf counts from 1. A dimension that the array lacks has no Length.
func dimensionOf(array value.Value, number int64) (types.Dimension, error) {
	shape, err := types.ShapeOf(array)
	if number < 1 || number > int64(len(shape)) {
		return types.Dimension{}, err
	}
	return shape[number-1], nil
}

func ofDimension(measure func(types.Dimension) int) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		d, err := dimensionOf(args[0], args[1].Int())
		if d.Length == 0 {
			return value.Value{}, err
		}
		return value.NewInt(int64(measure(d))), nil
	}
}

func generateSubscripts(_ *types.Type, args value.Row) (value.Value, error) {
	d, err := dimensionOf(args[0], args[1].Int())
	subscripts := make(value.Row, d.Length)
	for i := range subscripts {
		subscripts[i] = value.NewInt(int64(d.Lower + i))
	}
	if len(args) > 2 && args[2].True() {
		slices.Reverse(subscripts)
	}
	return types.Of(types.Int4).NewArray(subscripts), err
}

func arrayToString(t *types.Type, args value.Row) (value.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return value.Value{}, nil
	}
	values, err := t.Elements(args[0])
	if err != nil {
		return value.Value{}, err
	}
	var joined strings.Builder
	separator := ""
	for _, v := range values {
		var text string
		switch {
		case !v.IsNull():
			if text, err = t.Format(v); err != nil {
				return value.Value{}, err
			}
		case len(args) > 2 && !args[2].IsNull():
			text = args[2].AsText()
		default:
			continue
		}
		if joined.Len()+len(separator)+len(text) > maxResultBytes {
			return value.Value{}, errContainerSize
		}
		joined.WriteString(separator)
		joined.WriteString(text)
		separator = args[1].AsText()
	}
	return value.NewText(joined.String()), nil
}

func arrayToJSON(t *types.Type, args value.Row) (value.Value, error) {
	text, err := types.ArrayOf(t).AppendJSON(nil, args[0])
	return value.NewText(string(text)), err
}
