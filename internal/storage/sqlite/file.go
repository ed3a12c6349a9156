package sqlite

import (
	"encoding/binary"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Offsets and sizes that the format of a database file fixes.
const (
	headerReadVersion   = 19 // 2 in WAL mode
	headerChangeCounter = 24
	headerSchemaVersion = 40
	headerSize          = 100
)

// Header is the start of a database file.
type Header [headerSize]byte

// WAL reports whether the file is in WAL mode.
func (h *Header) WAL() bool { return h[headerReadVersion] == 2 }

// Changes grows with each commit, except in WAL mode.
func (h *Header) Changes() uint32 { return binary.BigEndian.Uint32(h[headerChangeCounter:]) }

// Header reads main's header from the file and takes no lock. It goes through
// SQLite's descriptor, because closing another would drop the process's POSIX locks.
func (c *Conn) Header() (Header, error) {
	file, methods, err := c.file()
	if err != nil {
		return Header{}, err
	}
	buffer := c.tls.Alloc(headerSize)
	defer c.tls.Free(headerSize)
	read := function[func(*libc.TLS, uintptr, uintptr, int32, int64) int32](methods.FxRead)
	// An empty database reads as zeros.
	if code := read(c.tls, file, buffer, headerSize, 0); code != lib.SQLITE_OK && code != lib.SQLITE_IOERR_SHORT_READ {
		return Header{}, codeError(c.tls, code)
	}
	return Header(bytesAt(buffer, headerSize)), nil
}

func (c *Conn) file() (uintptr, *lib.Tsqlite3_io_methods, error) {
	if c.db == 0 {
		return 0, nil, errClosed
	}
	if code := lib.Xsqlite3_file_control(c.tls, c.db, 0, lib.SQLITE_FCNTL_FILE_POINTER, c.out); code != lib.SQLITE_OK {
		return 0, nil, codeError(c.tls, code)
	}
	file := *at[uintptr](c.out)
	methods := at[lib.Tsqlite3_file](file).FpMethods
	if methods == 0 {
		return 0, nil, &Error{Extended: CodeError, Message: "the database has no file", Offset: -1}
	}
	return file, at[lib.Tsqlite3_io_methods](methods), nil
}

// SchemaVersion returns main's schema_version as the open transaction has left it.
// It runs no statement, so a hook may call it. The connection must be Writing.
func (c *Conn) SchemaVersion() uint32 {
	shared := at[lib.TBtShared](at[lib.TBtree](c.main().FpBt).FpBt)
	page := at[lib.TMemPage](shared.FpPage1).FaData
	return binary.BigEndian.Uint32(bytesAt(page+headerSchemaVersion, 4))
}
