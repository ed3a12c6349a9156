package types

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

// Dimension is the range of one subscript of an array.
type Dimension struct{ Lower, Length int }

// Upper returns the last subscript.
func (d Dimension) Upper() int { return d.Lower + d.Length - 1 }

// Shape has the dimensions of an array, outermost first. An empty array has none.
type Shape []Dimension

// Size returns the number of elements.
func (s Shape) Size() int {
	size := min(len(s), 1)
	for _, d := range s {
		size *= d.Length
	}
	return size
}

func (s Shape) appendBounds(dst []byte) []byte {
	for _, d := range s {
		dst = strconv.AppendInt(append(dst, '['), int64(d.Lower), 10)
		dst = append(strconv.AppendInt(append(dst, ':'), int64(d.Upper()), 10), ']')
	}
	return dst
}

// String returns what array_dims does.
func (s Shape) String() string { return string(s.appendBounds(nil)) }

var errStoredArray = errors.New("an array is not in its stored form")

// WrapsElements reports whether ToElement changes a value of t.
func (t *Type) WrapsElements() bool { return t.Kind.IsFloat() || t.Kind == Bytea }

// ToElement returns a value as an array holds it, which is NULL, an INTEGER or a TEXT with no subtype, so that JSON keeps it exactly.
// The array has the very text that json_group_array would make of those.
func (t *Type) ToElement(v value.Value) value.Value {
	switch {
	case v.IsNull():
		return v
	case t.Kind == Bytea:
		return value.NewText(hex.EncodeToString([]byte(v.AsText())))
	case t.Kind.IsFloat() && v.Kind() != value.Text:
		return value.NewText(strconv.FormatFloat(v.AsReal(), 'g', -1, 64))
	case v.Kind() == value.Integer:
		return v
	}
	return value.NewText(v.AsText())
}

// FromElement undoes ToElement.
func (t *Type) FromElement(v value.Value) (value.Value, error) {
	if v.IsNull() || !t.WrapsElements() {
		return v, nil
	} else if t.Kind == Bytea {
		bytes, err := hex.DecodeString(v.AsText())
		if err != nil {
			return value.Value{}, errStoredArray
		}
		return value.NewBlob(string(bytes)), nil
	}
	f, err := strconv.ParseFloat(v.AsText(), 64)
	if err != nil {
		return value.Value{}, errStoredArray
	} else if math.IsNaN(f) {
		return v, nil
	}
	return value.NewReal(f), nil
}

// appendElement adds a value of t to a stored array that has been opened.
func (t *Type) appendElement(dst []byte, v value.Value) []byte {
	if len(dst) > len("[") {
		dst = append(dst, ',')
	}
	switch v = t.ToElement(v); v.Kind() {
	case value.Null:
		return append(dst, "null"...)
	case value.Integer:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
	return value.AppendQuoted(dst, v.AsText())
}

// closeArray ends what appendElement has built.
func closeArray(dst []byte, shape Shape) value.Value {
	dst = append(dst, ']')
	if shape.Size() > 0 && (len(shape) > 1 || shape[0].Lower != 1) {
		dst = append(shape.appendBounds(append(dst, "/*"...)), "*/"...)
	}
	return value.NewText(string(dst))
}

// NewArray returns the array, of one dimension, of some values of t.
func (t *Type) NewArray(values value.Row) value.Value { return t.NewShapedArray(values, nil) }

// NewShapedArray is NewArray for a shape of the values' Size. The last subscript varies fastest.
func (t *Type) NewShapedArray(values value.Row, shape Shape) value.Value {
	dst := append(make([]byte, 0, 64), '[')
	for _, v := range values {
		dst = t.appendElement(dst, v)
	}
	return closeArray(dst, shape)
}

// cutArray returns the JSON of a stored array, and the bounds that follow it if any do.
func cutArray(array value.Value) (items pgjson.Node, bounds string) {
	text, hasBounds := strings.CutSuffix(array.AsText(), "*/")
	if !hasBounds {
		return pgjson.Node(text), ""
	}
	start := strings.LastIndex(text, "/*")
	if start < 0 {
		return "", ""
	}
	return pgjson.Node(text[:start]), text[start+len("/*"):]
}

// ShapeOf returns the shape of an array.
func ShapeOf(array value.Value) (Shape, error) {
	items, bounds := cutArray(array)
	return shapeOf(bounds, items.Len())
}

func shapeOf(bounds string, size int) (Shape, error) {
	if bounds == "" && size > 0 {
		return Shape{{Lower: 1, Length: size}}, nil
	}
	shape, _, err := cutBounds(bounds)
	if err != nil || shape.Size() != size {
		return nil, errStoredArray
	}
	return shape, nil
}

// Elements returns all the values in an array of t, whatever its shape.
func (t *Type) Elements(array value.Value) (value.Row, error) {
	items, _ := cutArray(array)
	if items.Kind() != pgjson.Array {
		return nil, errStoredArray
	}
	values := make(value.Row, 0, min(len(items)/2, 8))
	for _, item := range items.Children() {
		v, err := t.readElement(item)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

// ShapedElements is Elements and ShapeOf.
func (t *Type) ShapedElements(array value.Value) (value.Row, Shape, error) {
	values, err := t.Elements(array)
	if err != nil {
		return nil, nil, err
	}
	_, bounds := cutArray(array)
	shape, err := shapeOf(bounds, len(values))
	return values, shape, err
}

func (t *Type) readElement(item pgjson.Node) (value.Value, error) {
	switch item.Kind() {
	case pgjson.Null:
		return value.Value{}, nil
	case pgjson.String:
		return t.FromElement(value.NewText(item.Unquote()))
	}
	i, err := strconv.ParseInt(string(item), 10, 64)
	if err != nil {
		return value.Value{}, errStoredArray
	}
	return t.FromElement(value.NewInt(i))
}

// nesting is how the text of an array is written: in JSON, or as its literal.
type nesting struct {
	opener, separator, closer byte
	element                   func(dst []byte, v value.Value) ([]byte, error)
	source                    int // the length of the stored array
	start                     int // where in dst the text starts
}

func (n *nesting) append(dst []byte, values value.Row, shape Shape) (_ []byte, err error) {
	dst = append(dst, n.opener)
	for i, step := 0, max(shape[min(len(shape), 1):].Size(), 1); i < len(values); i += step {
		if i > 0 {
			dst = append(dst, n.separator)
		}
		if len(shape) > 1 {
			dst, err = n.append(dst, values[i:i+step], shape[1:])
		} else if dst, err = n.element(dst, values[i]); err == nil {
			err = checkExpansion(len(dst)-n.start, n.source)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, n.closer), nil
}

func (t *Type) appendArrayJSON(dst []byte, array value.Value) ([]byte, error) {
	values, shape, err := t.Element.ShapedElements(array)
	if err != nil {
		return nil, err
	}
	n := nesting{opener: '[', separator: ',', closer: ']', element: t.Element.AppendJSON, source: len(array.AsText()), start: len(dst)}
	return n.append(dst, values, shape)
}

// appendArrayKey orders arrays by their elements, with NULLs last, and only then by their shapes.
func (t *Type) appendArrayKey(dst []byte, array value.Value) ([]byte, error) {
	const end, present, null = 0, 1, 2
	values, shape, err := t.Element.ShapedElements(array)
	if err != nil {
		return nil, err
	}
	for _, v := range values {
		if v.IsNull() {
			dst = append(dst, null)
		} else if dst, err = t.Element.AppendKey(append(dst, present), v); err != nil {
			return nil, err
		}
	}
	dst = append(dst, end, byte(len(shape)))
	for _, d := range shape {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Length))
	}
	for _, d := range shape {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Lower)^1<<31)
	}
	return dst, nil
}

func (t *Type) fitArray(array value.Value) (value.Value, error) {
	values, shape, err := t.Element.ShapedElements(array)
	if err != nil {
		return value.Value{}, err
	}
	dst := []byte{'['}
	for _, v := range values {
		if v, err = t.Element.Fit(v); err != nil {
			return value.Value{}, err
		}
		dst = t.Element.appendElement(dst, v)
		if err := checkExpansion(len(dst), len(array.AsText())); err != nil {
			return value.Value{}, err
		}
	}
	return closeArray(dst, shape), nil
}
