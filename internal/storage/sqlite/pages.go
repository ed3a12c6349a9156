package sqlite

import (
	"encoding/binary"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/storage/pages"
)

// A Conn is the pages.Files of main. It reads through SQLite's descriptors, because closing another would drop the process's
// POSIX locks, and it takes no lock itself.

// ReadFile implements pages.Files.
func (c *Conn) ReadFile(into []byte, offset int64) error {
	return c.read(c.file, into, offset)
}

// ReadWAL implements pages.Files. The connection must have read main in WAL mode.
func (c *Conn) ReadWAL(into []byte, offset int64) error {
	return c.read(c.filePointer(lib.SQLITE_FCNTL_JOURNAL_POINTER), into, offset)
}

// Checkpoints implements pages.Files. The connection must have a WALPosition.
func (c *Conn) Checkpoints() (salt [8]byte, attempted uint32) {
	_, index := c.wal()
	// In this order, since a restart changes the salt before it clears the count.
	attempted = index.load(walIndexAttempted)
	return saltOf(index.load(walIndexSalt), index.load(walIndexSalt+4)), attempted
}

// WALPosition returns where the open transaction reads, or else where the last one ended. It reports false unless main is in
// WAL mode, with the wal-index that all processes share.
func (c *Conn) WALPosition() (pages.Position, bool) {
	header, index := c.wal()
	if index == 0 {
		return pages.Position{}, false
	}
	count, size, usable := c.geometry()
	return pages.Position{
		Salt: saltOf(header.FaSalt[0], header.FaSalt[1]), Frames: header.FmxFrame, Checksum: header.FaFrameCksum,
		Commits: header.FiChange, BigEndian: header.FbigEndCksum != 0,
		Pages: count, PageSize: size, Usable: usable,
	}, true
}

func saltOf(first, second uint32) (salt [8]byte) {
	binary.NativeEndian.PutUint32(salt[:], first)
	binary.NativeEndian.PutUint32(salt[4:], second)
	return salt
}

// read fills a buffer from an sqlite3_file. What lies past the end reads as zeros, with an error.
func (c *Conn) read(file uintptr, into []byte, offset int64) error {
	buffer := c.tls.Alloc(len(into))
	defer c.tls.Free(len(into))
	methods := at[lib.Tsqlite3_io_methods](at[lib.Tsqlite3_file](file).FpMethods)
	code := function[func(*libc.TLS, uintptr, uintptr, int32, int64) int32](methods.FxRead)(c.tls, file, buffer, int32(len(into)), offset)
	copy(into, bytesAt(buffer, len(into)))
	switch code {
	case lib.SQLITE_OK:
		return nil
	case lib.SQLITE_IOERR_SHORT_READ:
		return errShortRead
	}
	return codeError(c.tls, code)
}

var errShortRead = &Error{Extended: lib.SQLITE_IOERR_SHORT_READ, Message: "the file is too short", Offset: -1}
