package sqlite

import (
	"fmt"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/value"
)

// rowSource is the content of a read-only table whose rows are held in Go.
type rowSource interface {
	// declaration returns a CREATE TABLE, whose name does not matter.
	declaration() string
	// choose fills in a sqlite3_index_info.
	choose(info uintptr)
	// read returns the rows for the plan that choose numbered, given the sqlite3_values it asked for.
	read(plan int, args []uintptr) ([]value.Row, error)
}

// goTable is a rowSource as an eponymous virtual table: it is in no schema, and
// only its own connection knows it. A stored table of the same name hides it.
type goTable struct {
	conn   *Conn
	name   string
	source rowSource
	// cursors keeps the open ones alive, since the library holds only their addresses.
	cursors map[*goCursor]struct{}
}

type goCursor struct {
	table *goTable
	rows  []value.Row
	index int
}

// tableHandle and cursorHandle are what the library holds.
type (
	tableHandle struct {
		base  lib.Tsqlite3_vtab
		table uintptr
	}
	cursorHandle struct {
		base   lib.Tsqlite3_vtab_cursor
		cursor uintptr
	}
)

var goModule = sync.OnceValue(func() uintptr {
	tls := libc.NewTLS()
	defer tls.Close()
	return allocateStatic(tls, lib.Tsqlite3_module{
		FiVersion:    1,
		FxConnect:    callback(goConnect),
		FxBestIndex:  callback(goBestIndex),
		FxDisconnect: callback(freeHandle),
		FxOpen:       callback(goOpen),
		FxClose:      callback(goClose),
		FxFilter:     callback(goFilter),
		FxNext:       callback(goNext),
		FxEof:        callback(goEOF),
		FxColumn:     callback(goColumn),
		FxRowid:      callback(goRowid),
	})
})

// addTable makes source readable under name for as long as the connection lasts.
func (c *Conn) addTable(name string, source rowSource) error {
	table := &goTable{conn: c, name: name, source: source, cursors: map[*goCursor]struct{}{}}
	if err := c.addModule(name, goModule(), uintptr(unsafe.Pointer(table))); err != nil {
		return err
	}
	c.tables = append(c.tables, table)
	return nil
}

func (c *Conn) addModule(name string, module, argument uintptr) error {
	text, err := c.copySQL(name)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_free(c.tls, text)
	return c.check(lib.Xsqlite3_create_module(c.tls, c.db, text, module, argument))
}

func declare(tls *libc.TLS, db uintptr, declaration string) int32 {
	text, err := cString(tls, declaration)
	if err != nil {
		return lib.SQLITE_NOMEM
	}
	defer lib.Xsqlite3_free(tls, text)
	return lib.Xsqlite3_declare_vtab(tls, db, text)
}

func freeHandle(tls *libc.TLS, handle uintptr) int32 {
	lib.Xsqlite3_free(tls, handle)
	return lib.SQLITE_OK
}

// report leaves the text of err in the slot where SQLite looks for a message.
func report(tls *libc.TLS, slot *uintptr, err error) int32 {
	message, failed := cString(tls, err.Error())
	if failed != nil {
		return lib.SQLITE_NOMEM
	}
	lib.Xsqlite3_free(tls, *slot)
	*slot = message
	return lib.SQLITE_ERROR
}

func goConnect(tls *libc.TLS, db, self uintptr, _ int32, argv, out, message uintptr) int32 {
	table := at[goTable](self)
	// A table called fts5 takes the place of that module, and must not answer for its tables.
	if name := viewString(*at[uintptr](argv + 2*pointerSize)); name != table.name {
		return report(tls, at[uintptr](message),
			fmt.Errorf("table %s hides the module that %s needs: give it another name", table.name, name))
	}
	// Declaring a primary key looks like a read of its columns.
	c := table.conn
	uses := table.conn.uses
	c.uses = nil
	defer func() { c.uses = uses }()
	if declare(tls, db, table.source.declaration()) != lib.SQLITE_OK {
		return report(tls, at[uintptr](message), fmt.Errorf("declare table %s: %s", table.name, viewString(lib.Xsqlite3_errmsg(tls, db))))
	}
	lib.Xsqlite3_vtab_config(tls, db, lib.SQLITE_VTAB_INNOCUOUS, 0)
	handle := allocate(tls, int(unsafe.Sizeof(tableHandle{})))
	if handle == 0 {
		return lib.SQLITE_NOMEM
	}
	at[tableHandle](handle).table = self
	*at[uintptr](out) = handle
	return lib.SQLITE_OK
}

func tableOf(handle uintptr) *goTable { return at[goTable](at[tableHandle](handle).table) }

func cursorOf(handle uintptr) *goCursor { return at[goCursor](at[cursorHandle](handle).cursor) }

func goBestIndex(_ *libc.TLS, handle, info uintptr) int32 {
	tableOf(handle).source.choose(info)
	return lib.SQLITE_OK
}

func goOpen(tls *libc.TLS, table, out uintptr) int32 {
	handle := allocate(tls, int(unsafe.Sizeof(cursorHandle{})))
	if handle == 0 {
		return lib.SQLITE_NOMEM
	}
	cursor := &goCursor{table: tableOf(table)}
	cursor.table.cursors[cursor] = struct{}{}
	at[cursorHandle](handle).cursor = uintptr(unsafe.Pointer(cursor))
	*at[uintptr](out) = handle
	return lib.SQLITE_OK
}

func goClose(tls *libc.TLS, handle uintptr) int32 {
	cursor := cursorOf(handle)
	delete(cursor.table.cursors, cursor)
	return freeHandle(tls, handle)
}

func goFilter(tls *libc.TLS, handle uintptr, plan int32, _ uintptr, argc int32, argv uintptr) int32 {
	cursor := cursorOf(handle)
	rows, err := cursor.table.source.read(int(plan), unsafe.Slice(at[uintptr](argv), argc))
	cursor.rows = rows
	cursor.index = 0
	if err != nil {
		return report(tls, &at[tableHandle](at[cursorHandle](handle).base.FpVtab).base.FzErrMsg, err)
	}
	return lib.SQLITE_OK
}

func goNext(_ *libc.TLS, handle uintptr) int32 {
	cursorOf(handle).index++
	return lib.SQLITE_OK
}

func goEOF(_ *libc.TLS, handle uintptr) int32 {
	cursor := cursorOf(handle)
	return libc.Bool32(cursor.index >= len(cursor.rows))
}

// goColumn leaves the result NULL past the end of a row.
func goColumn(tls *libc.TLS, handle, result uintptr, column int32) int32 {
	if cursor := cursorOf(handle); cursor.index < len(cursor.rows) {
		if row := cursor.rows[cursor.index]; int(column) < len(row) {
			setResult(tls, result, row[column])
		}
	}
	return lib.SQLITE_OK
}

func goRowid(_ *libc.TLS, handle, out uintptr) int32 {
	*at[int64](out) = int64(cursorOf(handle).index)
	return lib.SQLITE_OK
}
