package sqlite

import (
	"errors"
	"strings"
	"syscall"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Primary result codes that callers act on.
const (
	CodeError      = lib.SQLITE_ERROR
	CodeAbort      = lib.SQLITE_ABORT
	CodeBusy       = lib.SQLITE_BUSY
	CodeReadOnly   = lib.SQLITE_READONLY
	CodeCorrupt    = lib.SQLITE_CORRUPT
	CodeCantOpen   = lib.SQLITE_CANTOPEN
	CodeTooBig     = lib.SQLITE_TOOBIG
	CodeConstraint = lib.SQLITE_CONSTRAINT
)

var (
	// ErrClock reports an expression that asked for the current time.
	ErrClock = errors.New("the expression reads the current time")
	// ErrLocked matches an Error that SQLITE_BUSY caused.
	ErrLocked = errors.New("database is locked")
	// ErrNotDatabase matches an Error that SQLITE_NOTADB caused.
	ErrNotDatabase = errors.New("file is not a database")

	errNoMemory = &Error{Extended: lib.SQLITE_NOMEM, Message: "out of memory", Offset: -1}
	errClosed   = &Error{Extended: lib.SQLITE_MISUSE, Message: "the connection or statement is closed", Offset: -1}
)

// Error is a failure that SQLite reported.
type Error struct {
	// Extended is the extended result code. gorm.io/driver/sqlite looks for it in the error's JSON.
	Extended int `json:"ExtendedCode"`
	Message  string
	// Hint, if there is one, gives the cause or the remedy that SQLite's message lacks.
	Hint string
	// Offset is the byte offset of the culprit in the SQL given, or -1.
	Offset int

	cause error // the schema.ValueError that a function failed with, if one did
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + ": " + e.Hint
}

// Code returns the extended result code. Programs reach it through an interface, as with modernc.org/sqlite.
func (e *Error) Code() int { return e.Extended }

// Is matches ErrLocked and ErrNotDatabase.
func (e *Error) Is(target error) bool {
	switch e.Extended & 0xff {
	case lib.SQLITE_BUSY:
		return target == ErrLocked
	case lib.SQLITE_NOTADB:
		return target == ErrNotDatabase
	}
	return false
}

// coded is an Error, or what AsProgramExpects has made of one.
type coded interface {
	error
	Code() int
}

// PrimaryCode returns the primary result code of the Error in err, or 0 if it has none.
func PrimaryCode(err error) int {
	if e, ok := errors.AsType[coded](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

// IsBusy reports whether err means that another connection holds a lock.
func IsBusy(err error) bool { return PrimaryCode(err) == CodeBusy }

// IsTrouble reports whether err is a fault of the machine or of the file, and not of any SQL.
func IsTrouble(err error) bool {
	switch PrimaryCode(err) {
	case lib.SQLITE_IOERR, lib.SQLITE_FULL, lib.SQLITE_NOMEM, lib.SQLITE_CANTOPEN, lib.SQLITE_CORRUPT,
		lib.SQLITE_NOTADB, lib.SQLITE_PROTOCOL, lib.SQLITE_BUSY:
		return true
	case lib.SQLITE_READONLY:
		e, _ := errors.AsType[coded](err)
		return whyUnreadable(e.Code()) != ""
	}
	return false
}

func (c *Conn) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return c.failure(code)
}

// failure describes the call that has just returned code.
func (c *Conn) failure(code int32) error {
	switch code & 0xff {
	case lib.SQLITE_INTERRUPT, lib.SQLITE_BUSY:
		if err := c.Interrupted(); err != nil {
			return err
		}
	case lib.SQLITE_AUTH:
		if c.refusal != "" {
			return &Error{Extended: int(code), Message: c.refusal, Offset: -1}
		}
	}
	e := &Error{
		Extended: int(code),
		Message:  c.explainFed(libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))),
		Offset:   int(lib.Xsqlite3_error_offset(c.tls, c.db)),
	}
	if c.valueError != nil && c.valueError.Error() == e.Message {
		e.cause = c.valueError
	}
	e.Hint, c.valueError = hint(e), nil
	return e
}

func hint(e *Error) string {
	switch lower := strings.ToLower(e.Message); {
	case strings.HasSuffix(lower, "no such module: fts3"), strings.HasSuffix(lower, "no such module: fts4"):
		return "this SQLite has only FTS5, so move the table to that, or leave it to a driver that has the module"
	case strings.HasPrefix(lower, "no such collation sequence: "), strings.HasPrefix(lower, "unknown function: "):
		return "a Go program can add it in Options"
	}
	return whyUnreadable(e.Extended)
}

// systemError returns the operating system's reason for the last failure to open a file, or nil.
func (c *Conn) systemError() error {
	if errno := lib.Xsqlite3_system_errno(c.tls, c.db); errno != 0 {
		return syscall.Errno(errno)
	}
	return nil
}

func codeError(tls *libc.TLS, code int32) error {
	return &Error{Extended: int(code), Message: libc.GoString(lib.Xsqlite3_errstr(tls, code)), Offset: -1}
}

// IsHotJournal reports whether err means that a read-only connection has met an unfinished transaction.
func IsHotJournal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Extended == lib.SQLITE_READONLY_ROLLBACK
}

// WALNeeds says which permissions a reader lacks.
const WALNeeds = "even to read a file in WAL mode, SQLite must be able to read its -wal and -shm files, or to create them in its directory"

// whyUnreadable explains the failures to read that SQLite reports as an attempt to write. It is empty for any other
// code.
func whyUnreadable(code int) string {
	switch code {
	case lib.SQLITE_READONLY_ROLLBACK:
		return "a writer crashed and left a -journal file, which a reader cannot roll back; " +
			"open the database once for writing, and do not delete the journal"
	case lib.SQLITE_READONLY_DIRECTORY, lib.SQLITE_READONLY_CANTINIT, lib.SQLITE_READONLY_RECOVERY:
		return WALNeeds
	}
	return ""
}
