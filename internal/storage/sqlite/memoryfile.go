package sqlite

import (
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// chunkSize lets a file grow without being copied.
const chunkSize = 64 << 10

// memoryFile is the content and the locks of one file of a Memory.
type memoryFile struct {
	mu     sync.RWMutex
	chunks []*[chunkSize]byte // zero beyond size
	size   int64

	locks     sync.Mutex // guards the rest
	readers   int
	writer    *fileHandle // holds RESERVED or more
	exclusive bool
	index     walIndex
}

// walIndex is the shared memory of a WAL database. SQLite addresses it directly,
// so it is in the library's memory.
type walIndex struct {
	regions []uintptr
	users   int
	holders [lib.SQLITE_SHM_NLOCK]int // sharers of each lock, or -1 if it is held exclusively
}

// fileHandle is one connection's use of a memoryFile.
type fileHandle struct {
	file   *memoryFile
	level  int32
	mapped bool
	held   [lib.SQLITE_SHM_NLOCK]bool
}

// fileSlot is the sqlite3_file of a fileHandle.
type fileSlot struct {
	methods uintptr
	handle  uintptr
}

func handleAt(slot uintptr) *fileHandle { return at[fileHandle](at[fileSlot](slot).handle) }

func memoryMethods() lib.Tsqlite3_io_methods {
	return lib.Tsqlite3_io_methods{
		FiVersion:               2,
		FxClose:                 callback(fileClose),
		FxRead:                  callback(fileRead),
		FxWrite:                 callback(fileWrite),
		FxTruncate:              callback(fileTruncate),
		FxSync:                  callback(fileSync),
		FxFileSize:              callback(fileSize),
		FxLock:                  callback(fileLock),
		FxUnlock:                callback(fileUnlock),
		FxCheckReservedLock:     callback(fileCheckReserved),
		FxFileControl:           callback(fileControl),
		FxSectorSize:            callback(fileSectorSize),
		FxDeviceCharacteristics: callback(fileCharacteristics),
		FxShmMap:                callback(shmMap),
		FxShmLock:               callback(shmLock),
		FxShmBarrier:            callback(shmBarrier),
		FxShmUnmap:              callback(shmUnmap),
	}
}

func (f *memoryFile) length() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.size
}

func (f *memoryFile) resize(size int64) {
	count := int((size + chunkSize - 1) / chunkSize)
	for len(f.chunks) < count {
		f.chunks = append(f.chunks, new([chunkSize]byte))
	}
	if size < f.size {
		clear(f.chunks[count:])
		f.chunks = f.chunks[:count]
		if used := size % chunkSize; used > 0 {
			clear(f.chunks[count-1][used:])
		}
	}
	f.size = size
}

func fileClose(tls *libc.TLS, slot uintptr) int32 {
	shmUnmap(tls, slot, 0)
	fileUnlock(tls, slot, lib.SQLITE_LOCK_NONE)
	unretain(handleAt(slot))
	return lib.SQLITE_OK
}

func fileRead(_ *libc.TLS, slot, out uintptr, n int32, offset int64) int32 {
	f := handleAt(slot).file
	f.mu.RLock()
	defer f.mu.RUnlock()
	buf := bytesAt(out, int(n))
	for pos := offset; len(buf) > 0 && pos < f.size; {
		copied := copy(buf, f.chunks[pos/chunkSize][pos%chunkSize:])
		buf, pos = buf[copied:], pos+int64(copied)
	}
	if offset+int64(n) > f.size {
		clear(buf)
		return lib.SQLITE_IOERR_SHORT_READ
	}
	return lib.SQLITE_OK
}

func fileWrite(_ *libc.TLS, slot, data uintptr, n int32, offset int64) int32 {
	f := handleAt(slot).file
	f.mu.Lock()
	defer f.mu.Unlock()
	if end := offset + int64(n); end > f.size {
		f.resize(end)
	}
	for buf := bytesAt(data, int(n)); len(buf) > 0; {
		copied := copy(f.chunks[offset/chunkSize][offset%chunkSize:], buf)
		buf, offset = buf[copied:], offset+int64(copied)
	}
	return lib.SQLITE_OK
}

func fileTruncate(_ *libc.TLS, slot uintptr, size int64) int32 {
	f := handleAt(slot).file
	f.mu.Lock()
	defer f.mu.Unlock()
	f.resize(size)
	return lib.SQLITE_OK
}

func fileSize(_ *libc.TLS, slot, out uintptr) int32 {
	*at[int64](out) = handleAt(slot).file.length()
	return lib.SQLITE_OK
}

func fileSync(*libc.TLS, uintptr, int32) int32 { return lib.SQLITE_OK }

func fileControl(*libc.TLS, uintptr, int32, uintptr) int32 { return lib.SQLITE_NOTFOUND }

func fileSectorSize(*libc.TLS, uintptr) int32 { return 512 }

func fileCharacteristics(*libc.TLS, uintptr) int32 {
	return lib.SQLITE_IOCAP_SAFE_APPEND | lib.SQLITE_IOCAP_SEQUENTIAL |
		lib.SQLITE_IOCAP_POWERSAFE_OVERWRITE | lib.SQLITE_IOCAP_SUBPAGE_READ
}

func fileLock(_ *libc.TLS, slot uintptr, level int32) int32 {
	h := handleAt(slot)
	f := h.file
	f.locks.Lock()
	defer f.locks.Unlock()
	switch {
	case level <= h.level:
		return lib.SQLITE_OK
	case level == lib.SQLITE_LOCK_SHARED:
		if f.exclusive {
			return lib.SQLITE_BUSY
		}
		f.readers++
	case f.writer != nil && f.writer != h, level > lib.SQLITE_LOCK_RESERVED && f.readers > 1:
		return lib.SQLITE_BUSY
	default:
		f.writer = h
		f.exclusive = level > lib.SQLITE_LOCK_RESERVED
	}
	h.level = level
	return lib.SQLITE_OK
}

func fileUnlock(_ *libc.TLS, slot uintptr, level int32) int32 {
	h := handleAt(slot)
	f := h.file
	f.locks.Lock()
	defer f.locks.Unlock()
	if level >= h.level {
		return lib.SQLITE_OK
	}
	if f.writer == h {
		f.writer, f.exclusive = nil, false
	}
	if level == lib.SQLITE_LOCK_NONE {
		f.readers--
	}
	h.level = level
	return lib.SQLITE_OK
}

func fileCheckReserved(_ *libc.TLS, slot, out uintptr) int32 {
	f := handleAt(slot).file
	f.locks.Lock()
	defer f.locks.Unlock()
	*at[int32](out) = libc.Bool32(f.writer != nil)
	return lib.SQLITE_OK
}

func shmMap(tls *libc.TLS, slot uintptr, region, size, extend int32, out uintptr) int32 {
	h := handleAt(slot)
	h.file.locks.Lock()
	defer h.file.locks.Unlock()
	index := &h.file.index
	if !h.mapped {
		h.mapped = true
		index.users++
	}
	*at[uintptr](out) = 0
	for len(index.regions) <= int(region) {
		if extend == 0 {
			return lib.SQLITE_OK
		}
		p := allocate(tls, int(size))
		if p == 0 {
			return lib.SQLITE_NOMEM
		}
		index.regions = append(index.regions, p)
	}
	*at[uintptr](out) = index.regions[region]
	return lib.SQLITE_OK
}

func shmLock(_ *libc.TLS, slot uintptr, first, n, flags int32) int32 {
	h := handleAt(slot)
	h.file.locks.Lock()
	defer h.file.locks.Unlock()
	holders := &h.file.index.holders
	switch {
	case flags&lib.SQLITE_SHM_UNLOCK != 0:
		h.release(first, n)
	case flags&lib.SQLITE_SHM_SHARED != 0: // n is 1
		if holders[first] < 0 {
			return lib.SQLITE_BUSY
		}
		if !h.held[first] {
			h.held[first] = true
			holders[first]++
		}
	default:
		for i := first; i < first+n; i++ {
			if holders[i] != 0 {
				return lib.SQLITE_BUSY
			}
		}
		for i := first; i < first+n; i++ {
			h.held[i] = true
			holders[i] = -1
		}
	}
	return lib.SQLITE_OK
}

func (h *fileHandle) release(first, n int32) {
	holders := &h.file.index.holders
	for i := first; i < first+n; i++ {
		if h.held[i] {
			h.held[i] = false
			holders[i] = max(holders[i]-1, 0)
		}
	}
}

// shmBarrier orders this connection's accesses to the wal-index against the others'.
func shmBarrier(_ *libc.TLS, slot uintptr) {
	f := handleAt(slot).file
	f.locks.Lock()
	defer f.locks.Unlock()
}

func shmUnmap(tls *libc.TLS, slot uintptr, _ int32) int32 {
	h := handleAt(slot)
	h.file.locks.Lock()
	defer h.file.locks.Unlock()
	if !h.mapped {
		return lib.SQLITE_OK
	}
	h.mapped = false
	h.release(0, lib.SQLITE_SHM_NLOCK)
	index := &h.file.index
	index.users--
	if index.users == 0 {
		for _, p := range index.regions {
			lib.Xsqlite3_free(tls, p)
		}
		index.regions = nil
	}
	return lib.SQLITE_OK
}
