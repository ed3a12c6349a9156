package sqlite

import (
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Kind tells apart the statements that a writer must treat specially.
type Kind uint8

// The kinds of statement.
const (
	Other  Kind = iota
	Change      // INSERT, UPDATE or DELETE
	Pragma
	Begin
	Commit
	Rollback
	Savepoint
	Release
	RollbackTo
	Files // ATTACH, DETACH or VACUUM, which can name other files
)

// Stmt is a prepared statement. It belongs to its connection's goroutine.
type Stmt struct {
	conn   *Conn
	handle uintptr

	length    int  // bytes of SQL that it was compiled from
	more      bool // another statement followed in that text
	kind      Kind
	readOnly  bool
	savepoint string
	renamesTo string // the new name in an ALTER TABLE
	params    []string
	columns   []string
	types     []string
	compiles  uint32 // SQLite's count of recompilations when columns was read

	setting setting
	drops   bool // it is a DROP
	// lenient is the flags with which it reads the stored schema again as it runs.
	lenient uint64
	// requotes is set for an ALTER TABLE that turns the schema's double-quoted strings into single-quoted ones.
	requotes bool

	started   bool
	finished  bool // the next Step starts again
	readClock bool
	steps     uint32
	width     int32    // of the current row, or 0
	fed       FedData  // the version that this run reads, once it is known
	buffers   []buffer // by parameter
	oversized bool     // some buffer is too large to keep

	entry      *cacheEntry // nil if the statement is not cached
	prev, next *Stmt       // neighbours in the cache, while idle
}

// Prepare compiles the first statement of sql and returns the text after it.
// stmt is nil if sql holds no statement.
func (c *Conn) Prepare(sql string) (stmt *Stmt, tail string, err error) {
	text, err := c.copySQL(sql)
	if err != nil {
		return nil, "", err
	}
	defer lib.Xsqlite3_free(c.tls, text)
	if stmt, err = c.compile(sql, text, 0); stmt == nil {
		return nil, "", err
	}
	return stmt, sql[stmt.length:], nil
}

func (c *Conn) copySQL(sql string) (uintptr, error) {
	if c.db == 0 {
		return 0, errClosed
	}
	if i := strings.IndexByte(sql, 0); i >= 0 {
		return 0, &Error{Extended: CodeError, Message: "the SQL contains a NUL byte: pass such text as a parameter", Offset: i}
	}
	return cString(c.tls, sql)
}

// compile prepares the first statement of sql, of which text is a copy.
func (c *Conn) compile(sql string, text uintptr, flags uint32) (*Stmt, error) {
	keyword := strings.ToUpper(firstWord(sql))
	// Whatever goes wrong, a transaction must be able to give up its locks.
	if err := c.registerFed(); err != nil && keyword != "ROLLBACK" {
		return nil, err
	}
	c.restoreForeignKeys()
	if keyword == "DROP" {
		defer c.withFlags(lib.SQLITE_ForeignKeys, false)()
	}
	c.seen, c.refusal = authorizerNotes{}, ""
	if err := c.check(lib.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, flags, c.out, c.out+pointerSize)); err != nil {
		return nil, err
	}
	if *c.busyMilliseconds() > 0 {
		c.installBusyHandler()
	}
	handle := *at[uintptr](c.out)
	if handle == 0 {
		return nil, nil
	}
	s := &Stmt{
		conn:      c,
		handle:    handle,
		length:    int(*at[uintptr](c.out + pointerSize) - text),
		savepoint: c.seen.savepoint,
		params:    c.paramNames(handle),
		drops:     keyword == "DROP",
	}
	s.more = !IsBlank(sql[s.length:])
	s.readOnly = c.seen.onlyReads || lib.Xsqlite3_stmt_readonly(c.tls, handle) != 0 && !c.seen.writes
	s.kind = s.classify(keyword)
	if s.kind == Pragma { // and not the EXPLAIN of one
		s.setting = c.seen.setting
	}
	c.live[s] = struct{}{}
	switch keyword {
	case "VACUUM":
		s.lenient = quotedStrings
	case "ALTER":
		s.renamesTo = newTableName(sql[:s.length])
		if err := s.readAlter(sql[:s.length]); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (c *Conn) paramNames(handle uintptr) []string {
	names := make([]string, lib.Xsqlite3_bind_parameter_count(c.tls, handle))
	for i := range names {
		names[i] = libc.GoString(lib.Xsqlite3_bind_parameter_name(c.tls, handle, int32(i+1)))
	}
	return names
}

func (s *Stmt) classify(keyword string) Kind {
	switch keyword {
	case "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH":
		if !s.readOnly {
			return Change
		}
	case "PRAGMA":
		return Pragma
	case "BEGIN":
		return Begin
	case "COMMIT", "END":
		return Commit
	case "ROLLBACK":
		if s.conn.seen.named {
			return RollbackTo
		}
		return Rollback
	case "SAVEPOINT":
		return Savepoint
	case "RELEASE":
		return Release
	case "ATTACH", "DETACH", "VACUUM":
		return Files
	}
	return Other
}

// Step advances to the next row and reports whether there is one.
// After the last row or an error, another Step starts again.
func (s *Stmt) Step() (bool, error) {
	c := s.conn
	if s.handle == 0 {
		return false, errClosed
	}
	if !s.started || s.finished {
		if err := s.start(); err != nil {
			return false, err
		}
	}
	if s.drops {
		defer c.withFlags(lib.SQLITE_ForeignKeys, false)()
	}
	if s.lenient != 0 {
		defer c.withFlags(s.lenient, true)()
	}
	outer := c.stepping
	c.stepping = s
	code := lib.Xsqlite3_step(c.tls, s.handle)
	c.stepping = outer
	if c.miscompared != nil {
		return false, s.abandonMiscompared()
	}
	if c.overgrown {
		c.overgrown = false
		s.Reset()
		return false, codeError(c.tls, CodeTooBig)
	}
	if s.toldTime() && c.clock.real == 0 {
		s.readClock = true
	}
	s.width = lib.Xsqlite3_data_count(c.tls, s.handle)
	switch code {
	case lib.SQLITE_ROW:
		return true, nil
	case lib.SQLITE_DONE:
		s.finished = true
		s.fed = nil
		return false, nil
	}
	err := c.failure(code)
	s.rewind() // a busy statement would stay active
	return false, err
}

// start readies the statement for its first step.
func (s *Stmt) start() error {
	c := s.conn
	if err := c.Interrupted(); err != nil {
		return err
	}
	if err := s.startFed(); err != nil {
		return err
	}
	c.restoreForeignKeys()
	if s.setting.name == "foreign_keys" && s.setting.literal != "" && c.InTransaction() {
		c.overrideForeignKeys(PragmaBool(s.setting.literal))
	}
	if s.requotes {
		if err := c.checkViews(); err != nil {
			return err
		}
	}
	s.started, s.finished = true, false
	return nil
}

// Run steps to the end, discards any rows, and resets the statement.
func (s *Stmt) Run() error {
	for {
		if ok, err := s.Step(); !ok {
			s.Reset()
			return err
		}
	}
}

// Reset returns the statement to its start. Its bindings stay.
func (s *Stmt) Reset() {
	s.rewind()
	s.readClock = false
}

func (s *Stmt) rewind() {
	if s.started {
		lib.Xsqlite3_reset(s.conn.tls, s.handle)
		s.started, s.fed = false, nil
	}
}

// Close destroys the statement. It is idempotent, and does nothing to a nil Stmt.
func (s *Stmt) Close() {
	if s == nil || s.handle == 0 {
		return
	}
	c := s.conn
	c.cache.forget(s)
	lib.Xsqlite3_finalize(c.tls, s.handle)
	s.freeBuffers()
	s.handle, s.started = 0, false
	delete(c.live, s)
}

// Kind returns the kind of the statement.
func (s *Stmt) Kind() Kind { return s.kind }

// SavepointName returns the name in a Savepoint, Release or RollbackTo.
func (s *Stmt) SavepointName() string { return s.savepoint }

// ReadOnly reports whether the statement leaves every database file alone.
// That is true of COMMIT, SAVEPOINT, ATTACH and a plain BEGIN too.
func (s *Stmt) ReadOnly() bool { return s.readOnly }

// IsExplain reports whether the statement starts with EXPLAIN.
func (s *Stmt) IsExplain() bool { return lib.Xsqlite3_stmt_isexplain(s.conn.tls, s.handle) != 0 }

// ReadClock reports whether some Step since the last reset asked for the current time, other than that of SetNow.
func (s *Stmt) ReadClock() bool { return s.readClock }

// Steps returns the VM steps that the statement has taken since Steps was last called.
func (s *Stmt) Steps() int {
	// SQLite's counter is left running, since it also paces the progress handler.
	last := s.steps
	s.steps = s.counter(lib.SQLITE_STMTSTATUS_VM_STEP)
	return int(s.steps - last)
}

func (s *Stmt) counter(which int32) uint32 {
	if s.handle == 0 {
		return 0
	}
	return uint32(lib.Xsqlite3_stmt_status(s.conn.tls, s.handle, which, 0))
}

// ParamNames returns each parameter's name with its sigil, or "" for a bare ?
// and for a number that is skipped. The caller must not modify it.
func (s *Stmt) ParamNames() []string { return s.params }

// ColumnCount returns the number of result columns.
func (s *Stmt) ColumnCount() int { return int(lib.Xsqlite3_column_count(s.conn.tls, s.handle)) }

// ColumnNames returns the names of the result columns, which the caller must not
// modify. After a schema change they are current only once Step has been called.
func (s *Stmt) ColumnNames() []string {
	s.describe()
	return s.columns
}

// ColumnTypes is like ColumnNames for the declared types, in upper case. An expression has "".
func (s *Stmt) ColumnTypes() []string {
	s.describe()
	return s.types
}

func (s *Stmt) describe() {
	compiles := s.counter(lib.SQLITE_STMTSTATUS_REPREPARE)
	if s.columns != nil && compiles == s.compiles {
		return
	}
	tls := s.conn.tls
	n := s.ColumnCount()
	s.compiles = compiles
	s.columns = make([]string, n)
	s.types = make([]string, n)
	for i := range n {
		s.columns[i] = libc.GoString(lib.Xsqlite3_column_name(tls, s.handle, int32(i)))
		s.types[i] = strings.ToUpper(libc.GoString(lib.Xsqlite3_column_decltype(tls, s.handle, int32(i))))
	}
}
