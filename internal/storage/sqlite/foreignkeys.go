package sqlite

import (
	lib "modernc.org/sqlite/lib"
)

// Foreign keys differ from SQLite's own in two ways, so that a migration which rebuilds a table keeps the rows that
// refer to it. DROP runs with them off, where SQLite would first delete the table's rows and cascade. And
// PRAGMA foreign_keys, which SQLite ignores inside a transaction, holds there until the transaction ends.

// foreignKeys is the connection's own setting, for as long as a transaction has another.
type foreignKeys struct {
	overridden bool
	own        bool
}

// overrideForeignKeys turns them on or off for the rest of the open transaction.
func (c *Conn) overrideForeignKeys(on bool) {
	if !c.foreignKeys.overridden {
		c.foreignKeys = foreignKeys{overridden: true, own: c.option(lib.SQLITE_DBCONFIG_ENABLE_FKEY)}
	}
	c.setOption(lib.SQLITE_DBCONFIG_ENABLE_FKEY, on)
}

// restoreForeignKeys ends the override of a transaction that is over, however it ended.
// It is called before each statement is compiled or started.
func (c *Conn) restoreForeignKeys() {
	if c.foreignKeys.overridden && !c.InTransaction() {
		c.foreignKeys.overridden = false
		c.setOption(lib.SQLITE_DBCONFIG_ENABLE_FKEY, c.foreignKeys.own)
	}
}

// ViolatesForeignKeys reports whether a deferred constraint would fail the open transaction's commit.
func (c *Conn) ViolatesForeignKeys() bool {
	lib.Xsqlite3_db_status(c.tls, c.db, lib.SQLITE_DBSTATUS_DEFERRED_FKS, c.out, c.out+pointerSize, 0)
	return *at[int32](c.out) != 0
}
