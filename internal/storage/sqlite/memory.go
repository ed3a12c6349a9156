package sqlite

import (
	"crypto/rand"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Memory is a database in memory that several connections can open through
// Config.Memory. Unlike SQLite's own, it supports WAL mode, so readers keep
// their snapshots and do not block the writer.
//
// Its journals and temporary tables are in memory too. Files named in ATTACH and
// VACUUM INTO are real.
type Memory struct {
	path string

	mu    sync.Mutex
	files map[string]*memoryFile // by the suffix after path
}

const memoryPrefix = "/freshet-memory/"

// memories holds each open *Memory by its path.
var memories sync.Map

// NewMemory returns an empty database, which the caller closes.
func NewMemory() *Memory {
	m := &Memory{path: memoryPrefix + rand.Text(), files: map[string]*memoryFile{}}
	memories.Store(m.path, m)
	return m
}

// Close frees the database as soon as the connections to it are closed too.
func (m *Memory) Close() {
	memories.Delete(m.path)
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.files)
}

// findMemory splits the name of a database or one of its journals. ours is false
// for a real file, and m is nil for a database that has been closed.
func findMemory(name uintptr) (m *Memory, suffix string, ours bool) {
	path := viewString(name)
	id, ours := strings.CutPrefix(path, memoryPrefix)
	if !ours {
		return nil, "", false
	}
	_, suffix, _ = strings.Cut(id, "-")
	if found, ok := memories.Load(strings.TrimSuffix(path, "-"+suffix)); ok {
		m = found.(*Memory)
	}
	return m, strings.Clone(suffix), true
}

func (m *Memory) file(suffix string, create bool) *memoryFile {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[suffix] == nil && create {
		m.files[suffix] = &memoryFile{}
	}
	return m.files[suffix]
}

// vfs is the default VFS with the methods that take a file name overridden.
type vfs struct {
	name    uintptr
	base    uintptr
	methods uintptr // of memory files
}

var (
	theVFS      vfs
	registerVFS sync.Once
)

func memoryVFS() *vfs {
	registerVFS.Do(func() {
		tls := libc.NewTLS()
		defer tls.Close()
		var name [16]byte
		copy(name[:], "freshet-memory")
		theVFS = vfs{
			name:    allocateStatic(tls, name),
			base:    lib.Xsqlite3_vfs_find(tls, 0),
			methods: allocateStatic(tls, memoryMethods()),
		}
		v := *at[lib.Tsqlite3_vfs](theVFS.base)
		v.FpNext = 0
		v.FzName = theVFS.name
		v.FszOsFile = max(v.FszOsFile, int32(unsafe.Sizeof(fileSlot{})))
		v.FxOpen = callback(vfsOpen)
		v.FxDelete = callback(vfsDelete)
		v.FxAccess = callback(vfsAccess)
		v.FxFullPathname = callback(vfsFullPathname)
		lib.Xsqlite3_vfs_register(tls, allocateStatic(tls, v), 0)
	})
	return &theVFS
}

func baseVFS() *lib.Tsqlite3_vfs { return at[lib.Tsqlite3_vfs](theVFS.base) }

func vfsOpen(tls *libc.TLS, _, name, slot uintptr, flags int32, outFlags uintptr) int32 {
	var file *memoryFile
	open := function[func(*libc.TLS, uintptr, uintptr, uintptr, int32, uintptr) int32](baseVFS().FxOpen)
	if name == 0 {
		// What a sort or a subquery spills has no bound, so it goes to a disk if there is one.
		if flags&(lib.SQLITE_OPEN_TEMP_JOURNAL|lib.SQLITE_OPEN_TRANSIENT_DB) != 0 &&
			open(tls, theVFS.base, name, slot, flags, outFlags) == lib.SQLITE_OK {
			return lib.SQLITE_OK
		}
		file = &memoryFile{}
	} else if m, suffix, ours := findMemory(name); ours {
		file = m.file(suffix, flags&lib.SQLITE_OPEN_CREATE != 0)
	} else {
		return open(tls, theVFS.base, name, slot, flags, outFlags)
	}
	if file == nil {
		*at[fileSlot](slot) = fileSlot{}
		return lib.SQLITE_CANTOPEN
	}
	*at[fileSlot](slot) = fileSlot{methods: theVFS.methods, handle: retain(&fileHandle{file: file})}
	if outFlags != 0 {
		*at[int32](outFlags) = flags
	}
	return lib.SQLITE_OK
}

func vfsDelete(tls *libc.TLS, _, name uintptr, syncDir int32) int32 {
	m, suffix, ours := findMemory(name)
	if !ours {
		return function[func(*libc.TLS, uintptr, uintptr, int32) int32](baseVFS().FxDelete)(tls, theVFS.base, name, syncDir)
	}
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.files, suffix)
	}
	return lib.SQLITE_OK
}

func vfsAccess(tls *libc.TLS, _, name uintptr, flags int32, out uintptr) int32 {
	m, suffix, ours := findMemory(name)
	if !ours {
		return function[func(*libc.TLS, uintptr, uintptr, int32, uintptr) int32](baseVFS().FxAccess)(tls, theVFS.base, name, flags, out)
	}
	*at[int32](out) = libc.Bool32(m.file(suffix, false) != nil)
	return lib.SQLITE_OK
}

func vfsFullPathname(tls *libc.TLS, _, name uintptr, size int32, out uintptr) int32 {
	path := viewString(name)
	if !strings.HasPrefix(path, memoryPrefix) {
		fullPathname := function[func(*libc.TLS, uintptr, uintptr, int32, uintptr) int32](baseVFS().FxFullPathname)
		return fullPathname(tls, theVFS.base, name, size, out)
	}
	if len(path) >= int(size) {
		return lib.SQLITE_CANTOPEN
	}
	putString(out, path)
	return lib.SQLITE_OK
}
