package types

import (
	"fmt"

	"github.com/freshet/freshet/internal/data/value"
)

// family is what one group of kinds does with values that are not NULL. The methods of Type say what each is for.
type family interface {
	parse(t *Type, text string) (value.Value, error)
	format(t *Type, v value.Value) (string, error)
	appendJSON(dst []byte, t *Type, v value.Value) ([]byte, error)
	appendKey(dst []byte, t *Type, v value.Value) ([]byte, error)
	fit(t *Type, v value.Value) (value.Value, error)
}

func (t *Type) family() family {
	switch t.Kind {
	case Bool, Int2, Int4, Int8, Float4, Float8, Numeric:
		return numbers{}
	case Date, Time, Timestamp, Timestamptz, Interval:
		return times{}
	case JSON, JSONB, Array, Record:
		return containers{}
	}
	return texts{}
}

// Parse is the type's input function. It ignores the modifiers, which Fit applies. The result may share the text's memory.
func (t *Type) Parse(text string) (value.Value, error) { return t.family().parse(t, text) }

// Format is the type's output function, for a value that is not NULL.
func (t *Type) Format(v value.Value) (string, error) { return t.family().format(t, v) }

// AppendJSON appends the very text that to_json gives, and null for NULL.
func (t *Type) AppendJSON(dst []byte, v value.Value) ([]byte, error) {
	if v.IsNull() {
		return append(dst, "null"...), nil
	}
	return t.family().appendJSON(dst, t, v)
}

// AppendKey appends bytes that sort as a value which is not NULL does in Postgres, and that are the same for equal values.
// No key starts with another.
func (t *Type) AppendKey(dst []byte, v value.Value) ([]byte, error) {
	return t.family().appendKey(dst, t, v)
}

// Fit rounds, cuts or pads a value to the type's modifiers, as an explicit cast does.
func (t *Type) Fit(v value.Value) (value.Value, error) {
	if v.IsNull() || t.Scalar().Modifiers == nil {
		return v, nil
	}
	return t.family().fit(t, v)
}

// errSyntax is the error for a text that is no value of t.
func (t *Type) errSyntax() error { return fmt.Errorf("invalid input syntax for type %s", t) }

// appendStoredKey is appendKey for a value that SQLite sorts rightly under one of its own collations.
func appendStoredKey(dst []byte, v value.Value, c value.Collation) []byte {
	return value.Term{Collation: c}.AppendKey(dst, v)
}
