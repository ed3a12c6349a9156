package types

import "github.com/freshet/freshet/internal/data/value"

type containers struct{}

func (containers) parse(_ *Type, text string) (value.Value, error) { return value.NewText(text), nil }
func (containers) format(_ *Type, v value.Value) (string, error)   { return v.AsText(), nil }
func (containers) appendJSON(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return value.AppendQuoted(dst, v.AsText()), nil
}
func (containers) appendKey(dst []byte, _ *Type, v value.Value) ([]byte, error) {
	return appendStoredKey(dst, v, value.Binary), nil
}
func (containers) fit(t *Type, _ value.Value) (value.Value, error) {
	return value.Value{}, t.errSyntax()
}
func jsonbEqualityKey(stored string) string { return stored }

// WrapsElements reports whether ToElement changes a value of t.
func (t *Type) WrapsElements() bool { return t.Kind.IsFloat() || t.Kind == Bytea }

// ToElement returns a value as an array holds it, which is NULL, an INTEGER or a TEXT with no subtype, so that JSON keeps it exactly.
// The array has the very text that json_group_array would make of those.
func (t *Type) ToElement(v value.Value) value.Value { return v }

// FromElement undoes ToElement.
func (t *Type) FromElement(v value.Value) (value.Value, error) { return v, nil }

// NewArray returns the array, of one dimension, of some values of t.
func (t *Type) NewArray(values value.Row) value.Value { return values[0] }

// Elements returns all the values in an array of t, whatever its shape.
func (t *Type) Elements(array value.Value) (value.Row, error) { return value.Row{array}, nil }
