// Package shape works out, once for each Go type, how to compare its values and how to make keys of them.
package shape

import (
	"reflect"
	"sync"
	"unsafe"
)

// cached returns what compile gives for a type, and calls it about once.
func cached[F any](cache *sync.Map, t reflect.Type, compile func(reflect.Type) F) F {
	f, known := cache.Load(t)
	if !known {
		f, _ = cache.LoadOrStore(t, compile(t))
	}
	return f.(F)
}

type sameFunc func(a, b unsafe.Pointer) bool

var sames sync.Map

// Same returns a test that is true only if a value has not changed, provided that nothing is modified in place. It is never
// deep: it compares numbers and strings by value, structs and arrays by their parts, and all else by address.
func Same[T any]() func(a, b *T) bool {
	same := cached(&sames, reflect.TypeFor[T](), compileSame)
	return func(a, b *T) bool {
		// Most values that are compared are copies of one another.
		x, y := unsafe.Pointer(a), unsafe.Pointer(b)
		return sameBits(x, y, unsafe.Sizeof(*a)) || same(x, y)
	}
}

func sameBits(a, b unsafe.Pointer, size uintptr) bool {
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

func compileSame(t reflect.Type) sameFunc {
	switch t.Kind() {
	case reflect.String:
		return func(a, b unsafe.Pointer) bool { return *(*string)(a) == *(*string)(b) }
	case reflect.Struct:
		type field struct {
			offset uintptr
			same   sameFunc
		}
		var fields []field
		for f := range t.Fields() {
			if f.Type.Size() > 0 {
				fields = append(fields, field{f.Offset, compileSame(f.Type)})
			}
		}
		return func(a, b unsafe.Pointer) bool {
			for _, f := range fields {
				if !f.same(unsafe.Add(a, f.offset), unsafe.Add(b, f.offset)) {
					return false
				}
			}
			return true
		}
	case reflect.Array:
		same := compileSame(t.Elem())
		n, size := uintptr(t.Len()), t.Elem().Size()
		return func(a, b unsafe.Pointer) bool {
			for i := range n {
				if !same(unsafe.Add(a, i*size), unsafe.Add(b, i*size)) {
					return false
				}
			}
			return true
		}
	}
	// The bits of a number, or the words of a pointer, a slice, a map, a function or an interface.
	size := t.Size()
	return func(a, b unsafe.Pointer) bool { return sameBits(a, b, size) }
}
