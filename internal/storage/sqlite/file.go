package sqlite

import (
	"encoding/binary"
	"errors"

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

// Header reads main's header from the file and takes no lock. An empty database reads as zeros.
func (c *Conn) Header() (header Header, err error) {
	if err = c.ReadFile(header[:], 0); errors.Is(err, errShortRead) {
		err = nil
	}
	return header, err
}

// filePointer returns the address of main's file, its WAL or its VFS.
func (c *Conn) filePointer(which int32) uintptr {
	*at[uintptr](c.out) = 0
	lib.Xsqlite3_file_control(c.tls, c.db, 0, which, c.out)
	return *at[uintptr](c.out)
}
