package shape

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"github.com/freshet/freshet/internal/data/value"
)

// Descending is a marker: a struct that has it as its first field sorts in reverse when it is used as a key.
type Descending struct{}

type keyFunc func(dst []byte, v reflect.Value) []byte

var keys sync.Map

// Key returns what appends the key of a value. Keys compare, as bytes, in the order of their values, and none is the start of
// another. K is made of booleans, numbers, strings, times, and structs and arrays of those. Key panics for any other.
func Key[K any]() func(dst []byte, k K) []byte {
	// These spare the commonest types the reflection.
	if f, ok := any(appendInt[int]).(func([]byte, K) []byte); ok {
		return f
	} else if f, ok := any(appendInt[int64]).(func([]byte, K) []byte); ok {
		return f
	} else if f, ok := any(appendString).(func([]byte, K) []byte); ok {
		return f
	}
	f := cached(&keys, reflect.TypeFor[K](), compileKey)
	return func(dst []byte, k K) []byte { return f(dst, reflect.ValueOf(&k).Elem()) }
}

// ID returns 16 characters of base64url that stand for a key, or for several that are joined end to end.
func ID(key string) string {
	sum := sha256.Sum256([]byte(key))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

func appendInt[I int | int64](dst []byte, i I) []byte {
	return value.Term{}.AppendKey(dst, value.NewInt(int64(i)))
}

func appendString(dst []byte, s string) []byte { return value.Term{}.AppendKey(dst, value.NewText(s)) }

// exposed returns an addressable value as though no unexported field had led to it.
func exposed(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
}

var timeType = reflect.TypeFor[time.Time]()

func compileKey(t reflect.Type) keyFunc {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return func(dst []byte, v reflect.Value) []byte { return value.Term{}.AppendKey(dst, value.NewBool(v.Bool())) }
	case zero.CanInt():
		return func(dst []byte, v reflect.Value) []byte { return appendInt(dst, v.Int()) }
	case t.Kind() == reflect.Uint8:
		return func(dst []byte, v reflect.Value) []byte { return append(dst, byte(v.Uint())) }
	case zero.CanUint():
		return func(dst []byte, v reflect.Value) []byte {
			return appendInt(appendInt(dst, int64(v.Uint()>>63)), int64(v.Uint()<<1>>1))
		}
	case zero.CanFloat():
		return func(dst []byte, v reflect.Value) []byte { return value.Term{}.AppendKey(dst, value.NewReal(v.Float())) }
	case t.Kind() == reflect.String:
		return func(dst []byte, v reflect.Value) []byte { return appendString(dst, v.String()) }
	case t.ConvertibleTo(timeType):
		return func(dst []byte, v reflect.Value) []byte {
			at := exposed(v).Convert(timeType).Interface().(time.Time)
			return appendInt(appendInt(dst, at.Unix()), at.Nanosecond())
		}
	case t.Kind() == reflect.Array:
		element := compileKey(t.Elem())
		return func(dst []byte, v reflect.Value) []byte {
			for i := range v.Len() {
				dst = element(dst, v.Index(i))
			}
			return dst
		}
	case t.Kind() == reflect.Struct:
		return compileStructKey(t)
	}
	panic(fmt.Sprintf("flow: %s has no order, so it cannot be in a key: "+
		"use booleans, numbers, strings, times, and structs and arrays of those", t))
}

func compileStructKey(t reflect.Type) keyFunc {
	var fields []keyFunc
	for f := range t.Fields() {
		fields = append(fields, compileKey(f.Type))
	}
	reversed := len(fields) > 0 && t.Field(0).Type == reflect.TypeFor[Descending]()
	return func(dst []byte, v reflect.Value) []byte {
		start := len(dst)
		for i, field := range fields {
			dst = field(dst, v.Field(i))
		}
		for i := start; reversed && i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		return dst
	}
}
