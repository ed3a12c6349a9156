// Package sqlite is a thin wrapper of modernc.org/sqlite/lib, and the only
// package that touches the library's memory.
//
// It leaves out the root package modernc.org/sqlite, which registers a
// database/sql driver under a name that a program may want for another.
package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// Config says how to open a connection. The zero value reads, writes and creates.
type Config struct {
	ReadOnly  bool
	MustExist bool
	// NoForeignKeys starts the connection with foreign keys off.
	NoForeignKeys bool
	// BusyTimeout is how long a statement waits for another connection's lock.
	BusyTimeout time.Duration
	// Memory, if set, is the database to open, and the path is ignored.
	Memory *Memory
	// KeepWAL refuses the pragmas that would take main out of WAL mode or lock
	// other connections out. It also ignores attempts to set wal_autocheckpoint,
	// which would replace the WAL hook, and keeps LIKE as the Library has it.
	KeepWAL bool
	// Library has the functions and collations to add. With none, there is REGEXP.
	Library *Library
	// Fed, if set, adds tables whose rows live in Go.
	Fed Fed
}

// Conn is one connection. Only Abort is safe to call concurrently with other
// methods of the connection or its statements.
type Conn struct {
	tls  *libc.TLS
	db   uintptr
	self uintptr // the argument of every callback
	out  uintptr // scratch for the out-parameters of one call
	main uintptr // the name of that database
	file uintptr // its sqlite3_file

	live     map[*Stmt]struct{}
	cache    cache
	stepping *Stmt // the statement inside sqlite3_step

	busyTimeout time.Duration
	busySince   time.Time
	watched     []context.Context
	stepsLeft   int64 // matters only if outOfSteps is set
	outOfSteps  error
	deadline    time.Time
	outOfTime   error
	onProgress  func()
	unwatch     func()
	aborted     atomic.Pointer[error]

	maxBytes   int64 // of what Rows returns, or 0
	largeBytes int64 // that it holds in large blocks, since maxBytes was set
	overgrown  bool  // an allocation was refused for being past maxBytes
	keepWAL    bool
	confined   bool
	refusal    string // why the authorizer last denied a statement
	seen       authorizerNotes
	uses       *Uses

	foreignKeys foreignKeys

	hooks Hooks
	event RowEvent

	library     *Library
	userData    []unsafe.Pointer // of its functions and collations
	placed      []uintptr        // for those of another driver
	valueError  error            // the last that a function gave
	miscompared error            // why the running statement's comparisons mean nothing

	tables []*goTable // kept alive for the library
	lent   *lentRows  // nil until the first Over
	fed    fedState
	clock  stoppedClock
}

const outSize = 8 * 8

// Open opens the database at path, which is a file name and never a URI.
// ":memory:" is a database that only this connection sees; see Memory for a shared one.
// Plans do not depend on the values of parameters.
func Open(path string, config Config) (*Conn, error) {
	if err := setUp(); err != nil {
		return nil, err
	}
	return newConn(path, config)
}

// adopting is held until a file is adopted, so that another of this package's connections is not taken for the program's.
var adopting sync.Mutex

func newConn(path string, config Config) (*Conn, error) {
	c := &Conn{
		library:     cmp.Or(config.Library, standardLibrary),
		tls:         libc.NewTLS(),
		live:        map[*Stmt]struct{}{},
		busyTimeout: config.BusyTimeout,
		fed:         fedState{source: config.Fed},
	}
	c.self = retain(c)
	c.unwatch = c.popWatch
	c.cache.init()
	if err := c.open(path, config); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) open(path string, config Config) error {
	var vfs uintptr
	switch {
	case config.Memory != nil:
		path = config.Memory.path
		vfs = memoryVFS().name
	case path == "" || strings.Contains(path, "\x00"):
		return &Error{Extended: CodeCantOpen, Message: fmt.Sprintf("%q is not a file name", path), Offset: -1}
	case strings.HasPrefix(path, "file:"):
		path = "./" + path // the program may have turned URIs on for the whole process
	}
	flags := int32(lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_PRIVATECACHE | lib.SQLITE_OPEN_EXRESCODE)
	switch {
	case config.ReadOnly:
		flags |= lib.SQLITE_OPEN_READONLY
	case config.MustExist:
		flags |= lib.SQLITE_OPEN_READWRITE
	default:
		flags |= lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE
	}

	c.out = allocate(c.tls, outSize)
	if c.out == 0 {
		return errNoMemory
	}
	name, err := cString(c.tls, path)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_free(c.tls, name)
	adopting.Lock()
	code := lib.Xsqlite3_open_v2(c.tls, name, c.out, flags, vfs)
	if c.db = *at[uintptr](c.out); code == lib.SQLITE_OK {
		c.main, c.file = lib.Xsqlite3_db_name(c.tls, c.db, 0), c.filePointer(lib.SQLITE_FCNTL_FILE_POINTER)
		c.adoptFile()
	}
	adopting.Unlock()
	if err := c.check(code); err != nil {
		if cause := c.systemError(); cause != nil {
			return fmt.Errorf("%w: %w", err, cause)
		}
		return err
	}

	if config.ReadOnly {
		c.spareWriters()
	}
	c.setOption(lib.SQLITE_DBCONFIG_ENABLE_FKEY, !config.NoForeignKeys)
	c.setOption(lib.SQLITE_DBCONFIG_ENABLE_QPSG, true)
	c.AllowDoubleQuotedStrings(false)
	c.installAuthorizer()
	c.installBusyHandler()
	lib.Xsqlite3_progress_handler(c.tls, c.db, progressInterval, callback(onProgress), c.self)
	err = c.install(c.library)
	c.keepWAL = config.KeepWAL
	return err
}

// Close closes the connection and its statements, and rolls back any open transaction.
// It is idempotent.
func (c *Conn) Close() error {
	heap.bounded.Delete(c.tls)
	if c.tls == nil {
		return nil
	}
	for s := range c.live {
		s.Close()
	}
	c.SetNow(time.Time{})
	var err error
	if code := lib.Xsqlite3_close_v2(c.tls, c.db); code != lib.SQLITE_OK {
		err = codeError(c.tls, code)
	}
	for _, p := range append(c.placed, c.out, c.clock.vfs) {
		lib.Xsqlite3_free(c.tls, p)
	}
	c.tls.Close()
	c.tls, c.db, c.out = nil, 0, 0
	unretain(c)
	return err
}

// Exec runs each statement of script and discards any rows.
func (c *Conn) Exec(script string) error {
	statements := c.Script(script)
	defer statements.Close()
	for {
		s, err := statements.Next()
		if s == nil {
			return err
		}
		err = s.Run()
		s.Release()
		if err != nil {
			return err
		}
	}
}

// Rows runs one statement and returns all its rows.
func (c *Conn) Rows(sql string, args ...value.Value) ([]value.Row, error) {
	s, err := c.Acquire(sql)
	if err != nil {
		return nil, err
	}
	defer s.Release()
	if err := s.BindAll(args); err != nil {
		return nil, err
	}
	var rows []value.Row
	for bytes := int64(0); ; {
		ok, err := s.Step()
		if err != nil {
			return nil, err
		}
		if !ok {
			return rows, nil
		}
		rows = append(rows, s.Row())
		bytes += int64(rows[len(rows)-1].Size())
		if c.maxBytes > 0 && bytes > c.maxBytes {
			return nil, codeError(c.tls, CodeTooBig)
		}
	}
}

// SetMaxBytes makes any one value that is larger fail with CodeTooBig, and likewise all that Rows returns. With 0 there
// is only SQLite's own limit.
func (c *Conn) SetMaxBytes(n int64) {
	c.overgrown, c.largeBytes = false, 0
	if n == 0 {
		heap.bounded.Delete(c.tls)
	} else {
		heap.bounded.Store(c.tls, c)
	}
	c.maxBytes = n
	if n == 0 || n > lib.SQLITE_MAX_LENGTH {
		n = lib.SQLITE_MAX_LENGTH
	}
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, int32(n))
}

// Eval returns the first value of a SELECT, or NULL if it has no row. The result
// keeps its JSON subtype, but arguments lose theirs. If the statement reads the
// clock, Eval fails with ErrClock.
func (c *Conn) Eval(sql string, args value.Row) (value.Value, error) {
	s, err := c.Acquire(sql)
	if err != nil {
		return value.Value{}, err
	}
	defer s.Release()
	if err := s.BindAll(args); err != nil {
		return value.Value{}, err
	}
	ok, err := s.Step()
	switch {
	case s.ReadClock():
		return value.Value{}, ErrClock
	case !ok:
		return value.Value{}, err
	}
	v := s.Column(0)
	if c.overgrown { // as a zeroblob was spelled out
		c.overgrown = false
		return value.Value{}, codeError(c.tls, CodeTooBig)
	}
	if v.Kind() == value.Text && s.ColumnIsJSON(0) {
		v = value.NewJSON(v.Bytes())
	}
	return v, nil
}

// Collation returns the name of the default collation of a column of a table in main.
func (c *Conn) Collation(table, column string) (string, error) {
	if c.db == 0 {
		return "", errClosed
	}
	names, err := cString(c.tls, table+"\x00"+column)
	if err != nil {
		return "", err
	}
	defer lib.Xsqlite3_free(c.tls, names)
	code := lib.Xsqlite3_table_column_metadata(c.tls, c.db, c.main, names, names+uintptr(len(table)+1), 0, c.out, 0, 0, 0)
	if err := c.check(code); err != nil {
		return "", err
	}
	return libc.GoString(*at[uintptr](c.out)), nil
}

// InTransaction reports whether BEGIN or SAVEPOINT has opened a transaction.
func (c *Conn) InTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// Locked reports whether the connection holds a snapshot or a write lock of any database.
func (c *Conn) Locked() bool { return lib.Xsqlite3_txn_state(c.tls, c.db, 0) != lib.SQLITE_TXN_NONE }

// Writing reports whether the connection holds the write lock of main.
func (c *Conn) Writing() bool {
	return lib.Xsqlite3_txn_state(c.tls, c.db, c.main) == lib.SQLITE_TXN_WRITE
}

// ReadOnly reports whether main cannot be written. SQLite falls back to that
// when the file's permissions demand it.
func (c *Conn) ReadOnly() bool { return lib.Xsqlite3_db_readonly(c.tls, c.db, c.main) == 1 }

// Changes returns the rows that the last INSERT, UPDATE or DELETE changed directly.
func (c *Conn) Changes() int64 { return lib.Xsqlite3_changes64(c.tls, c.db) }

// LastInsertRowid returns the rowid of the last row inserted.
func (c *Conn) LastInsertRowid() int64 { return lib.Xsqlite3_last_insert_rowid(c.tls, c.db) }

// KeepCounters returns what puts Changes and LastInsertRowid back as they are now, after a write that SQL is not to see.
func (c *Conn) KeepCounters() (restore func()) {
	changes, rowid := c.Changes(), c.LastInsertRowid()
	return func() {
		c.setChanges(changes)
		lib.Xsqlite3_set_last_insert_rowid(c.tls, c.db, rowid)
	}
}

// Forget drops the pages and the schema that the connection has cached. It reports false if they are in use.
func (c *Conn) Forget() bool {
	if c.Locked() || c.InTransaction() {
		return false
	}
	lib.Xsqlite3_db_release_memory(c.tls, c.db)
	return c.Exec("PRAGMA writable_schema = RESET") == nil
}
