package decode

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

var (
	scannerType = reflect.TypeFor[sql.Scanner]()
	jsonType    = reflect.TypeFor[json.Unmarshaler]()
	textType    = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func implements(t, methods reflect.Type) bool { return reflect.PointerTo(t).Implements(methods) }

func unmarshals(t reflect.Type) bool { return implements(t, jsonType) || implements(t, textType) }

func toScanner(dst reflect.Value, c cell) error {
	scanner := dst.Addr().Interface().(sql.Scanner)
	err := scanner.Scan(gotype.ToAny(c.Value))
	if err != nil && c.Kind() == value.Text {
		// A driver knows a time by its column's declared type, which a cell lacks.
		if t, ok := gotype.ParseTime(c.Bytes()); ok {
			dst.SetZero()
			if scanner.Scan(t) == nil {
				return nil
			}
		}
	}
	return err
}

// spellings returns c as JSON. Text can be read as the JSON that it holds or as a string, and then there are two.
func (c cell) spellings() (likely, other string) {
	own := c.json
	if own == "" {
		own = string(wire.AppendValue(nil, c.Value, false))
	}
	if c.Kind() < value.Text || c.isNested() {
		return own, ""
	}
	if inner := c.opened(); inner.isNested() {
		return inner.json, own
	} else if inner, ok := parse(c.Bytes()); ok && c.json == "" {
		return inner.json, own
	}
	return own, ""
}

func toRawMessage(dst reflect.Value, c cell) error {
	if !c.IsNull() {
		likely, _ := c.spellings()
		dst.SetBytes([]byte(likely))
	}
	return nil
}

func toJSONUnmarshaler(dst reflect.Value, c cell) error {
	unmarshaler := dst.Addr().Interface().(json.Unmarshaler)
	likely, other := c.spellings()
	err := unmarshaler.UnmarshalJSON([]byte(likely))
	if err != nil && other != "" {
		dst.SetZero()
		if unmarshaler.UnmarshalJSON([]byte(other)) == nil {
			return nil
		}
	}
	return err
}

func toTextUnmarshaler(dst reflect.Value, c cell) error {
	return dst.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(c.text()))
}

// unmarshalConverter uses the methods of t, and leaves to plain what they are not meant for.
func unmarshalConverter(t reflect.Type, plain converter) converter {
	hasJSON, hasText := implements(t, jsonType), implements(t, textType)
	zero := reflect.Zero(t)
	numeric := zero.CanInt() || zero.CanUint() || zero.CanFloat()
	nilable := t.Kind() == reflect.Slice || t.Kind() == reflect.Map
	bytes := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]()
	return func(dst reflect.Value, c cell) error {
		switch {
		case c.IsNull() && nilable:
			return nil
		// An enum that has names, or an address, is often stored as what it is underneath.
		case hasText && (numeric && c.isNumber() || bytes && c.Kind() == value.Blob):
			return plain(dst, c)
		case hasJSON && (!hasText || c.Kind() < value.Text || c.opened().isNested()):
			return toJSONUnmarshaler(dst, c)
		case c.IsNull() || c.isNested():
			return plain(dst, c)
		}
		return toTextUnmarshaler(dst, c)
	}
}
