package dialect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

// The functions that translations need besides Postgres's own. The indexes of replicas have some of these names in them.
const (
	castByTypes    = "cast"
	dayAbove       = "day above"
	dayBelow       = "day below"
	dayExactly     = "day exactly"
	fieldOf        = "field"
	fit            = "fit"
	fromBits       = "float of bits"
	greatest       = "greatest"
	hasElement     = "has element"
	inRange        = "in range"
	joinStrings    = "join strings"
	least          = "least"
	ofElement      = "of element"
	onlyRow        = "only row"
	percentile     = "percentile"
	printValue     = "print"
	requireASCII   = "require ascii"
	requireName    = "require name"
	requireOffset  = "require offset"
	rowCount       = "row count"
	scalarText     = "scalar text"
	sortKey        = "sort key"
	toElement      = "to element"
	toJSON         = "to json"
	toJSONString   = "to string"
	unlessEmpty    = "unless empty"
	withKey        = "with key"
	withoutKey     = "without key"
	withoutRepeats = "without repeats"
	zip            = "zip"
)

var null value.Value

var support = map[string]function{
	castByTypes: strict(typed(castValue)),
	dayAbove:    strict(roundToDay(calendar.Day - 1)),
	dayBelow:    strict(roundToDay(0)),
	dayExactly:  strict(exactDay),
	fieldOf:     strict(typed(fieldValue)),
	fit:         strict(typed(func(t *types.Type, args value.Row) (value.Value, error) { return t.Fit(args[0]) })),
	fromBits: func(args value.Row) (value.Value, error) {
		return value.NewReal(math.Float64frombits(uint64(args[0].Int()))), nil
	},
	greatest:       typed(extremeValue(1)),
	least:          typed(extremeValue(-1)),
	percentile:     strict(typed(percentileOf)),
	hasElement:     typed(findElement),
	inRange:        strict(checkRange),
	joinStrings:    joinList,
	ofElement:      strict(typed(func(t *types.Type, args value.Row) (value.Value, error) { return t.FromElement(args[0]) })),
	toElement:      strict(typed(func(t *types.Type, args value.Row) (value.Value, error) { return t.ToElement(args[0]), nil })),
	printValue:     strict(typed(textOf)),
	requireASCII:   strict(checkASCII),
	requireName:    checkName,
	requireOffset:  checkOffset,
	rowCount:       checkRowCount,
	scalarText:     strict(textOfScalar),
	sortKey:        strict(typed(keyOf)),
	toJSON:         strict(typed(jsonOf)),
	toJSONString:   strict(typed(jsonString)),
	unlessEmpty:    strict(dropEmpty),
	withKey:        strict(typed(prependKey)),
	withoutKey:     strict(dropKey),
	withoutRepeats: strict(dropRepeats),
	zip:            zipArrays,
}

func castValue(to *types.Type, args value.Row) (value.Value, error) {
	from, err := types.Described(args[1].Bytes())
	if err != nil {
		return null, err
	}
	return caster(from, to)(args[0])
}

// arrayCaster returns the function that casts each element of an array, or nil if those have no cast.
func arrayCaster(from, to *types.Type) func(value.Value) (value.Value, error) {
	cast := caster(from, to)
	if cast == nil {
		return nil
	}
	return func(array value.Value) (value.Value, error) {
		elements, err := from.Elements(array)
		for i := 0; i < len(elements) && err == nil; i++ {
			if !elements[i].IsNull() {
				elements[i], err = cast(elements[i])
			}
		}
		if err != nil {
			return null, err
		}
		text, shape := array.Bytes(), ""
		if strings.HasSuffix(text, "*/") {
			shape = text[strings.LastIndex(text, "/*"):]
		}
		return value.NewText(to.NewArray(elements).Bytes() + shape), nil
	}
}

// roundToDay returns the function that gives the date of a timestamp to which so many microseconds are added.
func roundToDay(added int64) function {
	return func(args value.Row) (value.Value, error) {
		switch instant := args[0].Int(); instant {
		case math.MinInt64:
			return value.NewInt(math.MinInt32), nil
		case math.MaxInt64:
			return value.NewInt(math.MaxInt32), nil
		default:
			instant += added
			if instant < 0 {
				instant -= calendar.Day - 1
			}
			return value.NewInt(instant / calendar.Day), nil
		}
	}
}

// exactDay returns the date of a timestamp at midnight, and for any other a number that is no date.
func exactDay(args value.Row) (value.Value, error) {
	if instant := args[0].Int(); instant%calendar.Day != 0 && instant != math.MinInt64 && instant != math.MaxInt64 {
		return value.NewInt(math.MinInt64), nil
	}
	return roundToDay(0)(args)
}

func fieldValue(t *types.Type, args value.Row) (value.Value, error) {
	fields, err := t.FieldValues(args[0])
	if err != nil {
		return null, err
	}
	return fields[args[1].Int()], nil
}

// extremeValue returns greatest for 1 and least for -1. Those pass over NULLs, and give the first of equal values.
func extremeValue(sign int) func(*types.Type, value.Row) (value.Value, error) {
	return func(t *types.Type, args value.Row) (best value.Value, _ error) {
		var bestKey []byte
		for _, v := range args {
			if v.IsNull() {
				continue
			}
			key, err := t.AppendKey(nil, v)
			if err != nil {
				return null, err
			} else if best.IsNull() || bytes.Compare(key, bestKey) == sign {
				best, bestKey = v, key
			}
		}
		return best, nil
	}
}

// findElement is x = ANY (array).
func findElement(t *types.Type, args value.Row) (value.Value, error) {
	if args[1].IsNull() {
		return null, nil
	}
	elements, err := t.Elements(args[1])
	if err != nil || len(elements) > 0 && args[0].IsNull() {
		return null, err
	}
	result := value.NewBool(false)
	for _, element := range elements {
		if element.IsNull() {
			result = null
			continue
		}
		x, errX := t.AppendKey(nil, args[0])
		y, errY := t.AppendKey(nil, element)
		if err := errors.Join(errX, errY); err != nil || bytes.Equal(x, y) {
			return value.NewBool(true), err
		}
	}
	return result, nil
}

var errOutOfRange = map[int64]error{
	16: errors.New("smallint out of range"), 32: errors.New("integer out of range"), 64: errors.New("bigint out of range"),
}

// checkRange fails unless a result fits in so many bits. SQLite gives a REAL for one that overflows its own integers.
func checkRange(args value.Row) (value.Value, error) {
	v, bits := args[0], args[1].Int()
	if sign := v.Int() >> (bits - 1); v.Kind() != value.Integer || sign != 0 && sign != -1 {
		return null, errOutOfRange[bits]
	}
	return v, nil
}

// joinList joins the strings in a JSON array, and gives NULL if there are none.
func joinList(args value.Row) (value.Value, error) {
	elements, err := textType.Elements(args[0])
	var parts []string
	for _, element := range elements {
		if !element.IsNull() {
			parts = append(parts, element.Bytes())
		}
	}
	if err != nil || parts == nil {
		return null, err
	}
	return value.NewText(strings.Join(parts, args[1].AsText())), nil
}

func checkName(args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return null, errors.New("null value not allowed for object key")
	}
	return args[0], nil
}

func checkOffset(args value.Row) (value.Value, error) {
	if args[0].IsNull() || args[0].Int() < 0 {
		return null, types.Unsupported("an offset in a window that is NULL or negative")
	}
	return args[0], nil
}

// checkRowCount returns a LIMIT or an OFFSET, or its second argument for NULL.
func checkRowCount(args value.Row) (value.Value, error) {
	if args[0].IsNull() {
		return args[1], nil
	} else if args[0].Int() < 0 {
		return null, errors.New("LIMIT and OFFSET must not be negative")
	}
	return args[0], nil
}

// textOfScalar returns what ->> would of some JSON, unless that would show how an array or an object is spaced.
func textOfScalar(args value.Row) (value.Value, error) {
	switch text := args[0].Bytes(); text[0] {
	case '[', '{':
		return null, types.Unsupported("the text of json that the query builds (cast it to jsonb first)")
	case 'n':
		return null, nil
	case '"':
		return value.NewText(wire.ParseString(text)), nil
	}
	return args[0], nil
}

func textOf(t *types.Type, args value.Row) (value.Value, error) {
	text, err := t.Format(args[0])
	return value.NewText(text), err
}

func keyOf(t *types.Type, args value.Row) (value.Value, error) {
	key, err := t.AppendKey(nil, args[0])
	return value.NewBlob(string(key)), err
}

// prependKey returns a text's key, then the text, and then the key's length. So min and max can find a value by its key.
func prependKey(t *types.Type, args value.Row) (value.Value, error) {
	key, err := t.AppendKey(nil, args[0])
	return value.NewBlob(string(binary.BigEndian.AppendUint32(append(key, args[0].Bytes()...), uint32(len(key))))), err
}

func dropKey(args value.Row) (value.Value, error) {
	keyed := args[0].Bytes()
	end := len(keyed) - 4
	return value.NewText(keyed[binary.BigEndian.Uint32([]byte(keyed[end:])):end]), nil
}

func jsonOf(t *types.Type, args value.Row) (value.Value, error) {
	var buffer [64]byte
	text, err := t.AppendJSON(buffer[:0], args[0])
	return value.NewText(string(text)), err
}

// jsonString returns what to_json gives for a scalar, without any quotes.
func jsonString(t *types.Type, args value.Row) (value.Value, error) {
	text, err := jsonOf(t, args)
	if err != nil || text.Bytes()[0] != '"' {
		return text, err
	}
	return value.NewText(wire.ParseString(text.Bytes())), nil
}

// dropEmpty hands on a Doc as it is, so that it is still patched in place.
func dropEmpty(args value.Row) (value.Value, error) {
	if doc := args[0].Doc(); doc != nil && doc.List.Len() == 0 || doc == nil && len(args[0].Bytes()) == len("[]") {
		return null, nil
	}
	return args[0], nil
}

// dropRepeats takes a sorted JSON array of pairs, and returns an array of the second member of each pair whose first one is new.
func dropRepeats(args value.Row) (value.Value, error) {
	var kept []string
	previous := ""
	for _, pair := range gjson.Parse(args[0].Bytes()).Array() {
		members := pair.Array()
		if members[0].Raw != previous {
			kept, previous = append(kept, members[1].Raw), members[0].Raw
		}
	}
	return value.NewText("[" + strings.Join(kept, ",") + "]"), nil
}

// zipArrays returns a JSON array with a row for each position in some arrays, of which the shorter ones are padded with NULLs.
func zipArrays(args value.Row) (value.Value, error) {
	arrays, length := make([][]gjson.Result, len(args)), 0
	for i, array := range args {
		if !array.IsNull() {
			arrays[i] = gjson.Parse(array.Bytes()).Array()
			length = max(length, len(arrays[i]))
		}
	}
	rows := make([]string, length)
	for i := range rows {
		cells := slices.Repeat([]string{"null"}, len(arrays))
		for j, array := range arrays {
			if i < len(array) {
				cells[j] = array[i].Raw
			}
		}
		rows[i] = "[" + strings.Join(cells, ",") + "]"
	}
	return value.NewText("[" + strings.Join(rows, ",") + "]"), nil
}
