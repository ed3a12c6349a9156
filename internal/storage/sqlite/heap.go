package sqlite

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// This file bounds SQLite's memory by making allocations fail, which is the only way to stop it in three cases. First,
// it flattens views and CTEs by copying them, which can take exponential memory, and calls no progress handler
// meanwhile. Second, its JSON aggregates compare their text with SQLITE_LIMIT_LENGTH only once that is whole. Third,
// that limit is for each value of a row, and not for their sum.

// ErrTooComplex is the error of SQL that needs too much memory to compile.
var ErrTooComplex = errors.New("the query needs too much memory to compile: " +
	"make a view or CTE whose columns are each used several times MATERIALIZED")

// A compilation may hold this much, and some for each byte of its text.
const compileBytes, compileBytesPerByte = 256 << 20, 128

// compilation is touched only by its connection's goroutine.
type compilation struct {
	conn   *Conn
	room   int64
	calls  int
	reason error // why it was stopped
}

var heap struct {
	installed bool
	metered   atomic.Int32 // how many compilations there are
	byTLS     sync.Map
	bounded   sync.Map // the connections that have a maxBytes, by their TLS

	malloc  func(*libc.TLS, int32) uintptr
	realloc func(*libc.TLS, uintptr, int32) uintptr
	free    func(*libc.TLS, uintptr)
	size    func(*libc.TLS, uintptr) int32
}

// meterHeap wraps the library's allocator. It does nothing if the process has already used the library.
func meterHeap(tls *libc.TLS) {
	const size = int(unsafe.Sizeof(lib.Tsqlite3_mem_methods{})) + 8
	args := tls.Alloc(size)
	defer tls.Free(size)
	methods := args + 8
	if lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_GETMALLOC, libc.VaList(args, methods)) != lib.SQLITE_OK {
		return
	}
	m := at[lib.Tsqlite3_mem_methods](methods)
	heap.malloc = function[func(*libc.TLS, int32) uintptr](m.FxMalloc)
	heap.free = function[func(*libc.TLS, uintptr)](m.FxFree)
	heap.size = function[func(*libc.TLS, uintptr) int32](m.FxSize)
	heap.realloc = function[func(*libc.TLS, uintptr, int32) uintptr](m.FxRealloc)
	m.FxMalloc, m.FxRealloc, m.FxFree = callback(onMalloc), callback(onRealloc), callback(onFree)
	heap.installed = lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_MALLOC, libc.VaList(args, methods)) == lib.SQLITE_OK
}

func compilationOf(tls *libc.TLS) (k *compilation) {
	if heap.metered.Load() > 0 {
		found, _ := heap.byTLS.Load(tls)
		k, _ = found.(*compilation)
	}
	return k
}

func onMalloc(tls *libc.TLS, bytes int32) uintptr {
	const callsPerCheck = 4096
	if k := compilationOf(tls); k != nil {
		k.room -= int64(bytes)
		k.calls++
		if k.reason == nil && k.room < 0 {
			k.reason = ErrTooComplex
		} else if k.reason == nil && k.calls%callsPerCheck == 0 {
			k.reason = k.conn.Interrupted()
		}
		if k.reason != nil {
			return 0
		}
	}
	if bytes >= largeBlock && !allowLarge(tls, int64(bytes)) {
		return 0
	}
	return heap.malloc(tls, bytes)
}

// largeBlock is the size from which a block counts against a connection's maxBytes. A row of smaller ones is bounded by
// its 2,000 columns.
const largeBlock = 64 << 10

// allowLarge accounts for more bytes in large blocks, or fewer. A buffer that doubles may be twice as large as its
// text.
func allowLarge(tls *libc.TLS, more int64) bool {
	const forSorting = 32 << 20
	found, bounded := heap.bounded.Load(tls)
	if !bounded {
		return true
	}
	c := found.(*Conn)
	if more > 0 && c.largeBytes+more > 2*c.maxBytes+forSorting {
		c.overgrown = true
		return false
	}
	c.largeBytes = max(c.largeBytes+more, 0)
	return true
}

func ifLarge(bytes int32) int64 {
	if bytes < largeBlock {
		return 0
	}
	return int64(bytes)
}

func onRealloc(tls *libc.TLS, p uintptr, bytes int32) uintptr {
	if more := ifLarge(bytes) - ifLarge(heap.size(tls, p)); more != 0 && !allowLarge(tls, more) {
		return 0
	}
	return heap.realloc(tls, p, bytes)
}

func onFree(tls *libc.TLS, p uintptr) {
	bytes := heap.size(tls, p)
	if k := compilationOf(tls); k != nil {
		k.room += int64(bytes)
	}
	if bytes >= largeBlock {
		allowLarge(tls, -int64(bytes))
	}
	heap.free(tls, p)
}

// prepareMetered is Prepare, which can be interrupted and has a bound on its memory.
func (c *Conn) prepareMetered(sql string) (*Stmt, string, error) {
	k := &compilation{conn: c, room: compileBytes + compileBytesPerByte*int64(len(sql))}
	heap.byTLS.Store(c.tls, k)
	heap.metered.Add(1)
	defer heap.byTLS.Delete(c.tls)
	defer heap.metered.Add(-1)
	stmt, tail, err := c.Prepare(sql)
	if err != nil && k.reason != nil {
		err = k.reason
	}
	return stmt, tail, err
}
