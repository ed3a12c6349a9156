package sqlite

import (
	"sync"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A reader that finds the wal-index's header half written takes the write lock to read it again. A writer with no busy timeout
// then gets "database is locked", and to read just after each commit makes that likely. So a read-only connection is refused
// the lock, and tries again by itself, unless the header stays torn because its writer has died.

// readerMethods is a file's own, but for xShmLock.
type readerMethods struct {
	lib.Tsqlite3_io_methods
	shmLock uintptr
}

// readerMethodsOf maps the address of a file's own methods to that of its readerMethods.
var readerMethodsOf sync.Map

func (c *Conn) spareWriters() {
	file := at[lib.Tsqlite3_file](c.file)
	if !c.usesSystemFiles() {
		return
	}
	address, found := readerMethodsOf.Load(file.FpMethods)
	if !found {
		methods := readerMethods{Tsqlite3_io_methods: *at[lib.Tsqlite3_io_methods](file.FpMethods)}
		methods.shmLock, methods.FxShmLock = methods.FxShmLock, callback(readerShmLock)
		address, _ = readerMethodsOf.LoadOrStore(file.FpMethods, allocateStatic(c.tls, methods))
	}
	file.FpMethods, _ = address.(uintptr)
}

// usesSystemFiles reports whether main is a file, and its VFS is SQLite's own. Another may keep data of its own beside its methods.
func (c *Conn) usesSystemFiles() bool {
	name := viewString(at[lib.Tsqlite3_vfs](c.filePointer(lib.SQLITE_FCNTL_VFS_POINTER)).FzName)
	return at[lib.Tsqlite3_file](c.file).FpMethods != 0 && (name == "unix" || name == "win32")
}

func readerShmLock(tls *libc.TLS, file uintptr, offset, count, flags int32) int32 {
	const writeLock = 0
	methods := at[readerMethods](at[lib.Tsqlite3_file](file).FpMethods)
	if offset == writeLock && flags == lib.SQLITE_SHM_LOCK|lib.SQLITE_SHM_EXCLUSIVE {
		out := tls.Alloc(int(pointerSize))
		defer tls.Free(int(pointerSize))
		*at[uintptr](out) = 0
		function[func(*libc.TLS, uintptr, int32, int32, int32, uintptr) int32](methods.FxShmMap)(tls, file, 0, walIndexRegionSize, 0, out)
		if index := *at[indexHeader](out); index != 0 && index.becomesWhole() {
			return lib.SQLITE_BUSY
		}
	}
	return function[func(*libc.TLS, uintptr, int32, int32, int32) int32](methods.shmLock)(tls, file, offset, count, flags)
}

// becomesWhole waits a little for the two copies of the header to be valid and the same.
func (i indexHeader) becomesWhole() bool {
	const copySize, initialized, checksum = 48, 12, 40
	for tries := 0; tries < 5 && i.load(copySize+initialized) != 0; tries++ {
		var sum [2]uint32
		same := true
		for offset := uintptr(0); offset < copySize; offset += 8 {
			a, b := i.load(offset), i.load(offset+4)
			if same = same && a == i.load(copySize+offset) && b == i.load(copySize+offset+4); offset < checksum {
				sum[0] += a + sum[1]
				sum[1] += b + sum[0]
			} else if same && sum == [2]uint32{a, b} {
				return true
			}
		}
		time.Sleep(time.Duration(tries) * time.Millisecond / 2)
	}
	return false
}
