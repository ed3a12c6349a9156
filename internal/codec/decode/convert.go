package decode

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// converter stores c in dst, which is addressable and zero.
type converter func(dst reflect.Value, c cell) error

var converterCache sync.Map // from reflect.Type to converter

func converterOf(t reflect.Type) converter {
	known, ok := converterCache.Load(t)
	if !ok {
		known, _ = converterCache.LoadOrStore(t, newConverter(t))
	}
	return known.(converter)
}

// ValueDecoder returns a function that converts a value to t, as if for a field of that type.
func ValueDecoder(t reflect.Type) (func(value.Value) (reflect.Value, error), error) {
	convert := converterOf(t)
	return func(v value.Value) (reflect.Value, error) {
		dst := reflect.New(t).Elem()
		return dst, convert(dst, columnCell(wire.Column{}, v))
	}, checkType(t)
}

// lazyConverter is how a type refers to its parts, which may be the type itself.
func lazyConverter(t reflect.Type) func() converter {
	return sync.OnceValue(func() converter { return converterOf(t) })
}

func newConverter(t reflect.Type) converter {
	switch err := checkType(t); {
	case err != nil:
		return func(reflect.Value, cell) error { return err }
	case t == reflect.TypeFor[json.RawMessage]():
		return toRawMessage
	case isNullable(t):
		return nullableConverter(t)
	case implements(t, scannerType):
		return toScanner
	case t == timeType:
		return toTime
	case unmarshals(t):
		return unmarshalConverter(t, kindConverter(t))
	}
	return kindConverter(t)
}

// kindConverter ignores the methods of t.
func kindConverter(t reflect.Type) converter {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return toInt
	case zero.CanUint():
		return toUint
	case zero.CanFloat():
		return toFloat
	case isTime(t):
		return toTime
	}
	switch t.Kind() {
	case reflect.Bool:
		return toBool
	case reflect.String:
		return toString
	case reflect.Interface:
		return toAny
	case reflect.Pointer:
		return pointerConverter(t)
	case reflect.Struct:
		return structConverter(t)
	case reflect.Map:
		return mapConverter(t)
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return toBytes
		}
		return listConverter(t)
	}
	return func(_ reflect.Value, c cell) error { return mismatch(c, t) }
}

var timeType = reflect.TypeFor[time.Time]()

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && timeType.ConvertibleTo(t) }

// isScalar reports whether t takes one value, although it may be a struct, a map or a slice.
func isScalar(t reflect.Type) bool { return isTime(t) || implements(t, scannerType) }

// isNullable recognizes sql.Null and its older kin. Their own Scan knows neither times as text nor JSON.
func isNullable(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null") && t.Kind() == reflect.Struct && t.NumField() == 2
}

// checkType refuses a type that can hold no value. The fields of a nested struct are checked only when a key names them.
func checkType(t reflect.Type) error {
	var seen []reflect.Type
	for part := t; !isScalar(part) && !unmarshals(part); part = part.Elem() {
		if i := slices.Index(seen, part); i >= 0 {
			if slices.ContainsFunc(seen[i:], func(t reflect.Type) bool { return t.Kind() != reflect.Pointer }) {
				return nil
			}
			return fmt.Errorf("%s points only at itself", part)
		}
		seen = append(seen, part)
		switch part.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array:
		case reflect.Map:
			key := reflect.Zero(part.Key())
			if key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !implements(key.Type(), textType) {
				return fmt.Errorf("the keys of %s are not strings, integers or an encoding.TextUnmarshaler", part)
			}
		case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
			return fmt.Errorf("%s cannot hold a SQL value", part)
		case reflect.Interface:
			if part.NumMethod() > 0 {
				return fmt.Errorf("%s is an interface: use a concrete type, or any", part)
			}
			return nil
		default:
			return nil
		}
	}
	return nil
}
