package types

import (
	"errors"
	"fmt"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types/pgjson"
)

// containers is the family of json, jsonb, arrays and records.
type containers struct{}

func (containers) parse(t *Type, text string) (value.Value, error) {
	switch t.Kind {
	case Array:
		return t.parseArray(text)
	case Record:
		return t.parseRecord(text)
	case JSONB:
		return value.NewText(text), pgjson.CheckJSONB(text)
	}
	return value.NewText(text), pgjson.CheckJSON(text)
}

func (containers) format(t *Type, v value.Value) (string, error) {
	switch t.Kind {
	case Array:
		return t.formatArray(v)
	case JSONB:
		text, err := pgjson.Root(v.AsText()).AppendCanonical(nil)
		return string(text), err
	}
	return v.AsText(), nil
}

func (containers) appendJSON(dst []byte, t *Type, v value.Value) ([]byte, error) {
	switch t.Kind {
	case Array:
		return t.appendArrayJSON(dst, v)
	case Record:
		return t.appendRecordJSON(dst, v)
	case JSONB:
		return pgjson.Root(v.AsText()).AppendCanonical(dst)
	}
	return append(dst, v.AsText()...), nil
}

func (containers) appendKey(dst []byte, t *Type, v value.Value) ([]byte, error) {
	switch t.Scalar().Kind {
	case JSON:
		return nil, fmt.Errorf("could not identify a comparison function for type %s", t.Scalar())
	case Record:
		return nil, Unsupported("comparing values of the composite type %s", t.Scalar())
	}
	if t.Kind == Array {
		return t.appendArrayKey(dst, v)
	}
	return t.appendJSONBKey(dst, v)
}

func (containers) fit(t *Type, v value.Value) (value.Value, error) {
	if t.Kind == Array {
		return t.fitArray(v)
	}
	return v, nil
}

var errExpansion = errors.New("the elements of an array or a record are too long")

// checkExpansion stops a result that is both large and out of all proportion to its source, as padding or an exponent can make it.
// Size alone is no reason, since a row of Postgres must always be copied.
func checkExpansion(result, source int) error {
	if result > 64<<20 && result/16 > source {
		return errExpansion
	}
	return nil
}

// literalSpace is the white space of the literals of arrays and records.
const literalSpace = " \t\n\r\v\f"
