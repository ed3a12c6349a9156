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

// SchemaVersion returns main's schema_version as the open transaction has left it.
// It runs no statement, so a hook may call it. The connection must be reading or writing main.
func (c *Conn) SchemaVersion() uint32 {
	page := at[lib.TMemPage](c.shared().FpPage1).FaData
	return binary.BigEndian.Uint32(bytesAt(page+headerSchemaVersion, 4))
}
