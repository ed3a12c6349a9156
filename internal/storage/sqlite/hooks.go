package sqlite

import (
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// Hooks follows what a connection does to main. The calls come from inside
// Step, so they must not run statements on that connection.
type Hooks interface {
	// Row precedes each change of a row. The event is valid only during the call.
	Row(*RowEvent)
	// Commit precedes a commit that holds main's write lock. No other connection can see it yet.
	Commit()
	// Rollback reports that the whole transaction was undone.
	Rollback()
	// Logged reports that a commit has left the WAL with this many frames. It comes
	// when a statement next ends without error outside a transaction.
	Logged(frames int)
	// Savepoint reports the start of a savepoint, or of a statement that may need
	// undoing, at a depth counted from 0. It needs Enlist.
	Savepoint(depth int)
	// RollbackTo reports a return to the Savepoint at depth, or with -1 to the
	// start of the transaction. It needs Enlist.
	RollbackTo(depth int)
}

// SetHooks installs hooks, and with that ends automatic checkpoints. Call it before
// preparing anything: a DELETE compiled without hooks may skip the row events.
func (c *Conn) SetHooks(hooks Hooks) error {
	c.hooks = hooks
	c.event.conn = c
	lib.Xsqlite3_preupdate_hook(c.tls, c.db, callback(onRow), c.self)
	lib.Xsqlite3_commit_hook(c.tls, c.db, callback(onCommit), c.self)
	lib.Xsqlite3_rollback_hook(c.tls, c.db, callback(onRollback), c.self)
	lib.Xsqlite3_wal_hook(c.tls, c.db, callback(onLogged), c.self)
	// sqlite_dbpage writes pages, of which no hook is told.
	if err := c.addModule("sqlite_dbpage", 0, 0); err != nil {
		return err
	}
	return c.addModule(sentinelName, sentinelModule(), c.self)
}

// FlushLogged delivers the Logged call of a statement that committed and then
// failed, as one does under OR FAIL.
func (c *Conn) FlushLogged() { c.execUnwatched("SELECT 0 WHERE 0") }

// execUnwatched runs a short statement even under a cancelled context, which Step would not.
func (c *Conn) execUnwatched(sql string) {
	if text, err := cString(c.tls, sql); err == nil {
		lib.Xsqlite3_exec(c.tls, c.db, text, 0, 0, 0)
		lib.Xsqlite3_free(c.tls, text)
	}
}

// RowEvent is a row that is about to be inserted, updated or deleted.
type RowEvent struct {
	conn               *Conn
	op                 int32
	table              uintptr
	oldRowid, newRowid int64
}

// Table returns the table's name, which must be cloned to outlive the event.
func (e *RowEvent) Table() string { return viewString(e.table) }

// HasOld reports whether the event is an update or a delete.
func (e *RowEvent) HasOld() bool { return e.op != lib.SQLITE_INSERT }

// HasNew reports whether the event is an insert or an update.
func (e *RowEvent) HasNew() bool { return e.op != lib.SQLITE_DELETE }

// Rowids returns the rowid before and after. They mean nothing if the table has none.
func (e *RowEvent) Rowids() (before, after int64) { return e.oldRowid, e.newRowid }

// Shape returns how many columns the table declares now, and whether it has a rowid.
func (e *RowEvent) Shape() (columns int, hasRowid bool) {
	return int(lib.Xsqlite3_preupdate_count(e.conn.tls, e.conn.db)), !e.tableIs(lib.TF_WithoutRowid)
}

// Reliable reports whether the event says what happens to the row. An incremental
// blob write looks like a delete. A virtual table flushes to its shadow tables
// while a savepoint opens, so their events cannot be placed before or after it.
func (e *RowEvent) Reliable() bool {
	return lib.Xsqlite3_preupdate_blobwrite(e.conn.tls, e.conn.db) < 0 && !e.Shadow()
}

// Shadow reports whether the table is a shadow table of a virtual table.
func (e *RowEvent) Shadow() bool { return e.tableIs(lib.TF_Shadow) }

// Blob returns a column of the new row, or else of the old one. It is empty unless that is a blob, and must be cloned to
// outlive the event.
func (e *RowEvent) Blob(column int) (blob string, ok bool) {
	c, read := e.conn, lib.Xsqlite3_preupdate_old
	if e.HasNew() {
		read = lib.Xsqlite3_preupdate_new
	}
	if read(c.tls, c.db, int32(column), c.out) != lib.SQLITE_OK {
		return "", false
	}
	if v := view(c.tls, *at[uintptr](c.out)); v.Kind() == value.Blob {
		return v.Bytes(), true
	}
	return "", true
}

// Old returns a column of the row as it was. It fails for a virtual column.
func (e *RowEvent) Old(column int) (v value.Value, ok bool) {
	c := e.conn
	if lib.Xsqlite3_preupdate_old(c.tls, c.db, int32(column), c.out) != lib.SQLITE_OK {
		return v, false
	}
	return own(view(c.tls, *at[uintptr](c.out))), true
}

// New returns a column of the row as it will be. If that is identical to old, it
// returns old and copies nothing. It fails for a virtual column.
func (e *RowEvent) New(column int, old value.Value) (v value.Value, ok bool) {
	c := e.conn
	if lib.Xsqlite3_preupdate_new(c.tls, c.db, int32(column), c.out) != lib.SQLITE_OK {
		return v, false
	}
	cell := *at[uintptr](c.out)
	// INSERT ... SELECT * can copy a record that predates ADD COLUMN. For the missing
	// field SQLite hands out a static NULL, where a query would see the default.
	if e.op == lib.SQLITE_INSERT && isPlaceholder(cell) {
		return v, false
	}
	if v = view(c.tls, cell); value.Identical(v, old) {
		return old, true
	}
	return own(v), true
}

func onRow(_ *libc.TLS, self, _ uintptr, op int32, database, table uintptr, oldRowid, newRowid int64) {
	if c := at[Conn](self); database == c.main {
		e := &c.event
		e.op, e.table, e.oldRowid, e.newRowid = op, table, oldRowid, newRowid
		c.hooks.Row(e)
	}
}

func onCommit(_ *libc.TLS, self uintptr) int32 {
	if c := at[Conn](self); c.miscompared != nil {
		return 1
	} else if c.Writing() {
		c.hooks.Commit()
	}
	return 0
}

func onRollback(_ *libc.TLS, self uintptr) { at[Conn](self).hooks.Rollback() }

func onLogged(_ *libc.TLS, self, _, database uintptr, frames int32) int32 {
	c := at[Conn](self)
	if database == c.main {
		c.hooks.Logged(int(frames))
	} else if frames >= lib.SQLITE_DEFAULT_WAL_AUTOCHECKPOINT {
		// An attached database keeps the checkpoints that this hook displaced.
		lib.Xsqlite3_wal_checkpoint(c.tls, c.db, database)
	}
	return lib.SQLITE_OK
}
