package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// arraySearches are the overloads that compare elements.
func arraySearches() []*Overload {
	return []*Overload{
		define("@>(anyarray, anyarray) bool", arrayContains),
		define("<@(anyarray, anyarray) bool", func(t *types.Type, args value.Row) (value.Value, error) {
			return arrayContains(t, value.Row{args[1], args[0]})
		}),
		define("&&(anyarray, anyarray) bool", arraysOverlap),
		define("array_position(anyarray, anyelement) int4", arrayPosition).lax(),
		define("array_position(anyarray, anyelement, int4) int4", arrayPosition).lax(),
		define("array_positions(anyarray, anyelement) int4[]", arrayPositions).lax(),
		define("array_remove(anyarray, anyelement) anyarray", arrayRemove).lax(),
		define("array_replace(anyarray, anyelement, anyelement) anyarray", arrayReplace).lax(),
	}
}

// checkEquality fails for a type whose values cannot be compared, even where none need to be.
func checkEquality(t *types.Type) error {
	switch {
	case t.Kind == types.Array:
		return checkEquality(t.Element)
	case t.Kind == types.JSON:
		return fmt.Errorf("could not identify an equality operator for type %s", t)
	case t.Kind == types.Record, t.Kind == types.Opaque:
		return types.Unsupported("comparing values of type %s", t)
	case t.Collation.Nondeterministic:
		return types.Unsupported("comparing strings under the collation %s", t.Collation.Unknown)
	}
	return nil
}

// elementKey returns a text that only equal values share. Strings need no sort key for that.
func elementKey(t *types.Type, v value.Value) (string, error) {
	switch t.Kind {
	case types.Text, types.Varchar, types.UUID, types.Enum:
		return v.AsText(), nil
	case types.Bpchar:
		return strings.TrimRight(v.AsText(), " "), nil
	case types.JSONB:
		return types.Collations[t.Collate()](v.AsText()), nil
	}
	key, err := t.AppendKey(nil, v)
	return string(key), err
}

// countShared returns how many elements of one array are in another, and how many are not. NULL is in none.
func countShared(t *types.Type, array, other value.Value) (present, missing int, err error) {
	values, valuesErr := t.Elements(array)
	others, othersErr := t.Elements(other)
	if err := errors.Join(checkEquality(t), valuesErr, othersErr); err != nil {
		return 0, 0, err
	}
	keys := map[string]bool{}
	for _, v := range slices.DeleteFunc(others, value.Value.IsNull) {
		key, err := elementKey(t, v)
		if err != nil {
			return 0, 0, err
		}
		keys[key] = true
	}
	for _, v := range values {
		if v.IsNull() {
			continue
		}
		key, err := elementKey(t, v)
		if err != nil {
			return 0, 0, err
		} else if keys[key] {
			present++
		}
	}
	return present, len(values) - present, nil
}

func arrayContains(t *types.Type, args value.Row) (value.Value, error) {
	_, missing, err := countShared(t, args[1], args[0])
	return value.NewBool(missing == 0), err
}

func arraysOverlap(t *types.Type, args value.Row) (value.Value, error) {
	present, _, err := countShared(t, args[0], args[1])
	return value.NewBool(present > 0), err
}

// matchingOffsets returns where the values are that are not distinct from one.
func matchingOffsets(t *types.Type, values value.Row, wanted value.Value) (offsets []int, err error) {
	if len(values) == 0 {
		return nil, nil
	} else if err := checkEquality(t); err != nil {
		return nil, err
	}
	var wantedKey string
	if !wanted.IsNull() {
		if wantedKey, err = elementKey(t, wanted); err != nil {
			return nil, err
		}
	}
	for i, v := range values {
		matches := v.IsNull() && wanted.IsNull()
		if !v.IsNull() && !wanted.IsNull() {
			key, err := elementKey(t, v)
			if err != nil {
				return nil, err
			}
			matches = key == wantedKey
		}
		if matches {
			offsets = append(offsets, i)
		}
	}
	return offsets, nil
}

// matchingSubscripts is matchingOffsets for an array. It gives nil, and not just none, where Postgres does not even search.
func matchingSubscripts(t *types.Type, array, wanted value.Value) (value.Row, error) {
	values, shape, err := elementsOrNone(t, array)
	if len(shape) > 1 {
		return nil, errors.New("searching for elements in multidimensional arrays is not supported")
	} else if len(shape) == 0 || wanted.IsNull() && !slices.ContainsFunc(values, value.Value.IsNull) {
		return nil, err
	}
	offsets, err := matchingOffsets(t, values, wanted)
	subscripts := make(value.Row, len(offsets))
	for i, offset := range offsets {
		subscripts[i] = value.NewInt(int64(shape[0].Lower + offset))
	}
	return subscripts, err
}

func arrayPosition(t *types.Type, args value.Row) (value.Value, error) {
	subscripts, err := matchingSubscripts(t, args[0], args[1])
	if err != nil || subscripts == nil {
		return value.Value{}, err
	} else if len(args) > 2 && args[2].IsNull() {
		return value.Value{}, errors.New("initial position must not be null")
	}
	for _, subscript := range subscripts {
		if len(args) == 2 || subscript.Int() >= args[2].Int() {
			return subscript, nil
		}
	}
	return value.Value{}, nil
}

func arrayPositions(t *types.Type, args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return value.Value{}, nil
	}
	subscripts, err := matchingSubscripts(t, args[0], args[1])
	return types.Of(types.Int4).NewArray(subscripts), err
}

func arrayRemove(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := elementsOrNone(t, args[0])
	if len(shape) == 0 {
		return args[0].Plain(), err
	} else if len(shape) > 1 {
		return value.Value{}, errors.New("removing elements from multidimensional arrays is not supported")
	}
	offsets, err := matchingOffsets(t, values, args[1])
	kept := values[:0]
	for i, v := range values {
		if len(offsets) > 0 && offsets[0] == i {
			offsets = offsets[1:]
		} else {
			kept = append(kept, v)
		}
	}
	shape[0].Length = len(kept)
	return t.NewShapedArray(kept, shape), err
}

func arrayReplace(t *types.Type, args value.Row) (value.Value, error) {
	values, shape, err := elementsOrNone(t, args[0])
	if len(shape) == 0 {
		return args[0].Plain(), err
	}
	offsets, err := matchingOffsets(t, values, args[1])
	if len(offsets)*len(t.NewArray(args[2:]).AsText()) > maxResultBytes {
		return value.Value{}, errContainerSize
	}
	for _, offset := range offsets {
		values[offset] = args[2]
	}
	return t.NewShapedArray(values, shape), err
}
