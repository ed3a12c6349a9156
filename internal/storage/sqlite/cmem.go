package sqlite

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// The library keeps its memory outside the Go heap and addresses it by uintptr.
// Go bytes are always copied in, never lent: a goroutine's stack can move.

const pointerSize = unsafe.Sizeof(uintptr(0))

// at views the library's memory at p as a T.
func at[T any](p uintptr) *T { return *(**T)(unsafe.Pointer(&p)) }

func bytesAt(p uintptr, n int) []byte { return unsafe.Slice(at[byte](p), n) }

// viewString returns the C string at p without copying it.
func viewString(p uintptr) string {
	if p == 0 {
		return ""
	}
	n := uintptr(0)
	for *at[byte](p + n) != 0 {
		n++
	}
	return unsafe.String(at[byte](p), n)
}

// allocate returns n zeroed bytes, or 0 if there is no memory.
func allocate(tls *libc.TLS, n int) uintptr {
	p := lib.Xsqlite3_malloc64(tls, uint64(n))
	if p != 0 {
		clear(bytesAt(p, n))
	}
	return p
}

// allocateStatic returns a copy of v that lasts as long as the process.
func allocateStatic[T any](tls *libc.TLS, v T) uintptr {
	p := allocate(tls, int(unsafe.Sizeof(v)))
	if p == 0 {
		panic(errNoMemory)
	}
	*at[T](p) = v
	return p
}

// cString returns a terminated copy of s, which the caller frees.
func cString(tls *libc.TLS, s string) (uintptr, error) {
	p := lib.Xsqlite3_malloc64(tls, uint64(len(s)+1))
	if p == 0 {
		return 0, errNoMemory
	}
	putString(p, s)
	return p, nil
}

func putString(p uintptr, s string) {
	buf := bytesAt(p, len(s)+1)
	buf[copy(buf, s)] = 0
}

// callback returns the function pointer of f, which must be a top-level function.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// function is the inverse of callback.
func function[F any](p uintptr) F { return *(*F)(unsafe.Pointer(&p)) }

// retained keeps alive the Go objects whose addresses the library holds as
// callback arguments. Storing them here also puts them on the heap, which does not move.
var retained sync.Map

func retain[T any](p *T) uintptr {
	retained.Store(p, nil)
	return uintptr(unsafe.Pointer(p))
}

func unretain[T any](p *T) { retained.Delete(p) }
