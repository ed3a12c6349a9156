package sqlite

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// No hook reports ROLLBACK TO or the undoing of a failed statement, but SQLite
// tells both to the virtual tables that a transaction has written. The sentinel is
// an empty virtual table that exists to be told. It is in no schema. A stored table
// of the same name would hide it, so its name is among those that SQLite reserves.
const (
	sentinelName = "sqlite_freshet_sentinel"
	enlistSQL    = "DELETE FROM main." + sentinelName + " WHERE 0"
)

type sentinelTable struct {
	_    lib.Tsqlite3_vtab
	conn uintptr
}

var sentinelModule = sync.OnceValue(func() uintptr {
	tls := libc.NewTLS()
	defer tls.Close()
	return allocateStatic(tls, lib.Tsqlite3_module{
		FiVersion:    2,
		FxConnect:    callback(sentinelConnect),
		FxBestIndex:  callback(sentinelBestIndex),
		FxDisconnect: callback(freeHandle),
		FxOpen:       callback(sentinelOpen),
		FxClose:      callback(freeHandle),
		FxFilter:     callback(sentinelFilter),
		FxEof:        callback(sentinelEOF),
		FxUpdate:     callback(sentinelUpdate),
		FxBegin:      callback(sentinelBegin),
		FxSavepoint:  callback(sentinelSavepoint),
		FxRollbackTo: callback(sentinelRollbackTo),
	})
})

// Enlist turns on the Savepoint and RollbackTo hooks until the open transaction
// ends. It takes main's write lock. If savepoints are already open, Savepoint is
// called for the innermost only.
func (c *Conn) Enlist() error {
	s, err := c.Acquire(enlistSQL)
	if err != nil {
		return err
	}
	defer s.Release()
	changes := c.Changes()
	err = s.Run()
	c.setChanges(changes) // changes() must not see the sentinel
	return err
}

func sentinelConnect(tls *libc.TLS, db, self uintptr, _ int32, _, out, _ uintptr) int32 {
	if code := declare(tls, db, "CREATE TABLE x(unused)"); code != lib.SQLITE_OK {
		return code
	}
	table := allocate(tls, int(unsafe.Sizeof(sentinelTable{})))
	if table == 0 {
		return lib.SQLITE_NOMEM
	}
	at[sentinelTable](table).conn = self
	*at[uintptr](out) = table
	return lib.SQLITE_OK
}

func sentinelOpen(tls *libc.TLS, _, out uintptr) int32 {
	cursor := allocate(tls, int(unsafe.Sizeof(lib.Tsqlite3_vtab_cursor{})))
	if cursor == 0 {
		return lib.SQLITE_NOMEM
	}
	*at[uintptr](out) = cursor
	return lib.SQLITE_OK
}

func sentinelBestIndex(*libc.TLS, uintptr, uintptr) int32 { return lib.SQLITE_OK }

func sentinelFilter(*libc.TLS, uintptr, int32, uintptr, int32, uintptr) int32 { return lib.SQLITE_OK }

func sentinelEOF(*libc.TLS, uintptr) int32 { return 1 }

func sentinelUpdate(*libc.TLS, uintptr, int32, uintptr, uintptr) int32 { return lib.SQLITE_READONLY }

func sentinelBegin(*libc.TLS, uintptr) int32 { return lib.SQLITE_OK }

func sentinelSavepoint(_ *libc.TLS, table uintptr, depth int32) int32 {
	at[Conn](at[sentinelTable](table).conn).hooks.Savepoint(int(depth))
	return lib.SQLITE_OK
}

func sentinelRollbackTo(_ *libc.TLS, table uintptr, depth int32) int32 {
	at[Conn](at[sentinelTable](table).conn).hooks.RollbackTo(int(depth))
	return lib.SQLITE_OK
}
