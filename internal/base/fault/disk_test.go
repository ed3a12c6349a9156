package fault_test

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/base/fault"
)

// The calls that SQLite makes of the operating system, as further points.
const (
	diskOpen  fault.Point = "open"
	diskRead  fault.Point = "disk read"
	diskWrite fault.Point = "disk write"
	diskSync  fault.Point = "sync"
	diskSize  fault.Point = "size"
	readLock  fault.Point = "read lock"
	writeLock fault.Point = "write lock"
)

// disk is SQLite's default VFS in these tests. It asks fail before each call, and passes the call on if that gives 0.
var disk struct {
	real     *lib.Tsqlite3_vfs
	realName string
	methods  sync.Map // a copy for each table of the real VFS's
	fail     atomic.Pointer[func(fault.Point) int32]
	open     atomic.Int64
}

type wrapped struct {
	lib.Tsqlite3_io_methods
	real lib.Tsqlite3_io_methods
}

func at[T any](p uintptr) *T       { return *(**T)(unsafe.Pointer(&p)) }
func pointerTo[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// like returns the function at p, which has the type of f.
func like[F any](_ F, p uintptr) F { return *(*F)(unsafe.Pointer(&p)) }

func static[T any](tls *libc.TLS, v T) uintptr {
	p := lib.Xsqlite3_malloc64(tls, uint64(unsafe.Sizeof(v)))
	*at[T](p) = v
	return p
}

func init() {
	tls := libc.NewTLS()
	defer tls.Close()
	disk.real = at[lib.Tsqlite3_vfs](lib.Xsqlite3_vfs_find(tls, 0))
	disk.realName = libc.GoString(disk.real.FzName)
	v := *disk.real
	v.FpNext, v.FzName, v.FxOpen = 0, static(tls, [...]byte{'b', 'a', 'd', 0}), pointerTo(xOpen)
	v.FxSleep = pointerTo(xSleep)
	lib.Xsqlite3_vfs_register(tls, static(tls, v), 1)
}

func failure(p fault.Point) int32 {
	if fail := disk.fail.Load(); fail != nil {
		return (*fail)(p)
	}
	return 0
}

func methodsOf(file uintptr) *lib.Tsqlite3_io_methods {
	return &at[wrapped](at[lib.Tsqlite3_file](file).FpMethods).real
}

func xOpen(tls *libc.TLS, _, name, file uintptr, flags int32, out uintptr) int32 {
	methods := &at[lib.Tsqlite3_file](file).FpMethods
	if failure(diskOpen) != 0 {
		*methods = 0
		return lib.SQLITE_CANTOPEN
	} else if code := like(xOpen, disk.real.FxOpen)(tls, uintptr(unsafe.Pointer(disk.real)), name, file, flags, out); *methods == 0 {
		return code
	}
	table, known := disk.methods.Load(*methods)
	if !known {
		w := wrapped{*at[lib.Tsqlite3_io_methods](*methods), *at[lib.Tsqlite3_io_methods](*methods)}
		w.FxClose, w.FxRead, w.FxWrite, w.FxSync = pointerTo(xClose), pointerTo(xRead), pointerTo(xWrite), pointerTo(xSync)
		w.FxFileSize, w.FxLock, w.FxShmLock = pointerTo(xFileSize), pointerTo(xLock), pointerTo(xShmLock)
		table, _ = disk.methods.LoadOrStore(*methods, static(tls, w))
	}
	*methods = table.(uintptr)
	disk.open.Add(1)
	return lib.SQLITE_OK
}

// xSleep shortens SQLite's longer pauses. When it cannot lock the WAL for recovery, it tries a hundred times,
// with pauses that would add up to ten seconds.
func xSleep(tls *libc.TLS, _ uintptr, microseconds int32) int32 {
	const longest = 10_000
	return like(xSleep, disk.real.FxSleep)(tls, uintptr(unsafe.Pointer(disk.real)), min(microseconds, longest))
}

func xClose(tls *libc.TLS, file uintptr) int32 {
	disk.open.Add(-1)
	return like(xClose, methodsOf(file).FxClose)(tls, file)
}

func xRead(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	if code := failure(diskRead); code != 0 {
		return code
	}
	return like(xRead, methodsOf(file).FxRead)(tls, file, buffer, size, offset)
}

// xWrite gets half way before it fails.
func xWrite(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	code := failure(diskWrite)
	if code != 0 {
		size /= 2
	}
	return max(code, like(xWrite, methodsOf(file).FxWrite)(tls, file, buffer, size, offset))
}

func xSync(*libc.TLS, uintptr, int32) int32 { return failure(diskSync) } // a real one would only take time

func xFileSize(tls *libc.TLS, file, out uintptr) int32 {
	if code := failure(diskSize); code != 0 {
		return code
	}
	return like(xFileSize, methodsOf(file).FxFileSize)(tls, file, out)
}

func xLock(tls *libc.TLS, file uintptr, level int32) int32 {
	if code := failure(readLock); code != 0 {
		return code
	}
	return like(xLock, methodsOf(file).FxLock)(tls, file, level)
}

func xShmLock(tls *libc.TLS, file uintptr, offset, count, flags int32) int32 {
	if flags&lib.SQLITE_SHM_LOCK != 0 {
		if code := failure(map[bool]fault.Point{true: writeLock, false: readLock}[offset == 0]); code != 0 {
			return code
		}
	}
	return like(xShmLock, methodsOf(file).FxShmLock)(tls, file, offset, count, flags)
}
