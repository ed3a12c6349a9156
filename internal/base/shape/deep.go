package shape

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Unwrap lets a container be compared by its content and not by its internal structure. Given a pointer to such a
// container, it returns the content as a slice. Given any other pointer, it returns nil.
type Unwrap func(pointer any) any

// Differ returns the path to a difference between a and b, and whether there is one. It is deep. An empty slice equals a nil one.
// Unless it is exact, so does an empty map, and times that have one instant and one offset are equal whatever their zones.
func Differ[T any](a, b T, unwrap Unwrap, exact bool) (path string, differ bool) {
	c := comparison{unwrap: unwrap, exact: exact, seen: map[visit]bool{}}
	return c.differ(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}

// Equal is [Same], but deep. It tells a nil slice from an empty one, and zero from minus zero.
func Equal[T any](a, b *T) bool {
	if Same[T]()(a, b) {
		return true
	}
	c := comparison{unwrap: func(any) any { return nil }, exact: true, strict: true, seen: map[visit]bool{}}
	_, differ := c.differ(reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem())
	return !differ
}

type comparison struct {
	unwrap        Unwrap
	exact, strict bool
	seen          map[visit]bool
}

// visit is a pair of pointers or maps, through which a cycle may lead.
type visit struct {
	a, b unsafe.Pointer
	of   reflect.Type
}

// again reports whether a and b are being compared already, or were found equal.
func (c comparison) again(a, b reflect.Value) bool {
	v := visit{a.UnsafePointer(), b.UnsafePointer(), a.Type()}
	seen := c.seen[v]
	c.seen[v] = true
	return seen
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return exposed(v)
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (c comparison) differ(a, b reflect.Value) (string, bool) {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return "", a.IsValid() || b.IsValid()
	}
	if kind := a.Kind(); (kind == reflect.Pointer || kind == reflect.Map) && c.again(a, b) {
		return "", false
	}
	a, b = addressable(a), addressable(b)
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return c.differ(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.differInStruct(a, b)
	case reflect.Slice, reflect.Array:
		for i := range min(a.Len(), b.Len()) {
			if path, differ := c.differ(a.Index(i), b.Index(i)); differ {
				return "[]" + path, true
			}
		}
		return "", a.Len() != b.Len() || c.strict && a.Kind() == reflect.Slice && a.IsNil() != b.IsNil()
	case reflect.Float32, reflect.Float64:
		return "", !a.Equal(b) || c.strict && math.Signbit(a.Float()) != math.Signbit(b.Float())
	case reflect.Map:
		for entries := a.MapRange(); entries.Next(); {
			if path, differ := c.differ(entries.Value(), b.MapIndex(entries.Key())); differ {
				return "[]" + path, true
			}
		}
		return "", a.Len() != b.Len() || c.exact && a.IsNil() != b.IsNil()
	case reflect.Func:
		return "", !a.IsNil() || !b.IsNil()
	}
	return "", !a.Equal(b)
}

func (c comparison) differInStruct(a, b reflect.Value) (string, bool) {
	if content := c.unwrap(a.Addr().Interface()); content != nil {
		return c.differ(reflect.ValueOf(content), reflect.ValueOf(c.unwrap(b.Addr().Interface())))
	} else if x, ok := a.Interface().(time.Time); ok {
		return "", !c.sameTime(x, b.Interface().(time.Time))
	}
	for i := range a.NumField() {
		if path, differ := c.differ(a.Field(i), b.Field(i)); differ {
			return "." + a.Type().Field(i).Name + path, true
		}
	}
	return "", false
}

// sameTime tells zones apart by their names and by when they next change, since Local may well be UTC.
func (c comparison) sameTime(a, b time.Time) bool {
	nameA, offsetA := a.Zone()
	nameB, offsetB := b.Zone()
	_, endA := a.ZoneBounds()
	_, endB := b.ZoneBounds()
	return a.Equal(b) && offsetA == offsetB && (!c.exact || nameA == nameB && endA.Equal(endB))
}

// Describe returns a text that changes when the fields of T, or their types, do. It leaves out the unexported ones of a
// type that encodes itself.
func Describe[T any](unwrap Unwrap) string {
	var b strings.Builder
	unwrap.describe(&b, reflect.TypeFor[T](), map[reflect.Type]int{})
	return b.String()
}

func (u Unwrap) describe(b *strings.Builder, t reflect.Type, seen map[reflect.Type]int) {
	if n, again := seen[t]; again {
		fmt.Fprintf(b, "#%d", n)
		return
	}
	seen[t] = len(seen)
	b.WriteString(t.Kind().String() + "(")
	switch t.Kind() {
	case reflect.Map:
		u.describe(b, t.Key(), seen)
		fallthrough
	case reflect.Pointer, reflect.Slice:
		u.describe(b, t.Elem(), seen)
	case reflect.Array:
		fmt.Fprintf(b, "%d ", t.Len())
		u.describe(b, t.Elem(), seen)
	case reflect.Struct:
		if content := u(reflect.New(t).Interface()); content != nil {
			u.describe(b, reflect.TypeOf(content), seen)
			break
		}
		pointer := reflect.PointerTo(t)
		opaque := pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
		for f := range t.Fields() {
			if f.IsExported() || f.Anonymous || !opaque {
				fmt.Fprintf(b, "%s %q ", f.Name, f.Tag.Get("json"))
				u.describe(b, f.Type, seen)
			}
		}
	}
	b.WriteString(")")
}
