package decode

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
)

// isAbsent reports whether c is NULL, or for a type that reads JSON out of text, the text null.
func isAbsent(c cell, readsJSON bool) bool { return c.IsNull() || readsJSON && c.opened().IsNull() }

func readsJSON(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return false
		}
	default:
		return false
	}
	return !isScalar(t) && !implements(t, textType)
}

func pointerConverter(t reflect.Type) converter {
	convert, nested := lazyConverter(t.Elem()), readsJSON(t.Elem())
	return func(dst reflect.Value, c cell) error {
		if isAbsent(c, nested) {
			return nil
		}
		return convert()(allocate(dst), c)
	}
}

func nullableConverter(t reflect.Type) converter {
	convert, nested := lazyConverter(t.Field(0).Type), readsJSON(t.Field(0).Type)
	return func(dst reflect.Value, c cell) error {
		if isAbsent(c, nested) {
			return nil
		}
		dst.Field(1).SetBool(true)
		return convert()(dst.Field(0), c)
	}
}

func structConverter(t reflect.Type) converter {
	fields := fieldsOf(t)
	return func(dst reflect.Value, c cell) error {
		c = c.opened()
		if !c.isObject() {
			return notJSON(c, t, "object")
		}
		for name, member := range c.members() {
			found := fields.find(name)
			if len(found) == 0 {
				continue
			} else if len(found) > 1 {
				return under("."+name, ambiguous(found))
			}
			place := found[0].in(dst)
			place.SetZero() // of a repeated name, the last wins
			if err := found[0].convert()(place, member); err != nil {
				return under("."+name, err)
			}
		}
		return nil
	}
}

func mapConverter(t reflect.Type) converter {
	convertKey, convert := lazyConverter(t.Key()), lazyConverter(t.Elem())
	return func(dst reflect.Value, c cell) error {
		c = c.opened()
		if c.IsNull() {
			return nil
		} else if !c.isObject() {
			return notJSON(c, t, "object")
		}
		dst.Set(reflect.MakeMap(t))
		key, elem := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for name, member := range c.members() {
			key.SetZero()
			elem.SetZero()
			err := convertKey()(key, cell{Value: value.NewText(name)})
			if err == nil {
				err = convert()(elem, member)
			}
			if err != nil {
				return under("."+name, err)
			}
			dst.SetMapIndex(key, elem)
		}
		return nil
	}
}

// listConverter serves slices, and arrays, whose length must be that of the JSON.
func listConverter(t reflect.Type) converter {
	convert, grows := lazyConverter(t.Elem()), t.Kind() == reflect.Slice
	return func(dst reflect.Value, c cell) error {
		c = c.opened()
		if c.IsNull() && grows {
			return nil
		} else if !c.isArray() {
			return notJSON(c, t, "array")
		}
		var members []cell
		for _, member := range c.members() {
			members = append(members, member)
		}
		n := len(members)
		if grows {
			// With no spare capacity, appending to one version's slice cannot touch another's.
			dst.Set(reflect.MakeSlice(t, n, n))
		} else if n != t.Len() {
			return fmt.Errorf("%w: its length is %d", mismatch(c, t), n)
		}
		for i, member := range members {
			if err := convert()(dst.Index(i), member); err != nil {
				return under("["+strconv.Itoa(i)+"]", err)
			}
		}
		return nil
	}
}

func notJSON(c cell, t reflect.Type, shape string) error {
	if c.IsNull() {
		return mismatch(c, t)
	}
	return fmt.Errorf("%w, which takes a JSON %s", mismatch(c, t), shape)
}
