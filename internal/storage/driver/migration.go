package driver

import (
	"cmp"
	"runtime"
	"strings"
)

// migration is a transaction that was begun as text on the pool, after PRAGMA foreign_keys=OFF. That is how
// SQLite's manual rebuilds a table, and goose sends such a script one statement at a time.
//
// Left in the pool, it would take in other users' writes, and could undo them. So its session is set aside for the
// goroutine that began it, until it ends or a statement fails. database/sql has no other way to tell users apart.
type migration struct {
	conn      *conn
	goroutine string
}

// goroutine returns the id of the calling goroutine, which it reads from the head of a stack trace.
func goroutine() string {
	var head [32]byte
	return strings.Fields(string(head[:runtime.Stack(head[:], false)]))[1]
}

// setAside moves the session out of c if it has begun a migration, and reports whether it did.
func (c *conn) setAside() bool {
	if !c.migrating || !c.txn.justBegun {
		return false
	}
	m := &migration{conn: &conn{session: c.session, connector: c.connector, txn: c.txn}, goroutine: goroutine()}
	if !c.connector.migration.CompareAndSwap(nil, m) {
		return false
	}
	if before, justShared := c.settings.replaced["foreign_keys"]; justShared { // so it was meant for the migration alone
		c.session.Share(map[string]string{"foreign_keys": cmp.Or(before, c.connector.store.ForeignKeys())})
	}
	c.session = nil
	return true
}

// route calls use with the connection that the caller's statements belong on.
func (c *conn) route(use func(*conn) error) error {
	m := c.connector.migration.Load()
	if m == nil || m.goroutine != goroutine() {
		return use(c)
	}
	err := use(m.conn)
	if err != nil || m.conn.txn.ended {
		_ = c.connector.Close()
	}
	return err
}

// Close gives up the session of a migration, which rolls back what that has not committed.
func (c *connector) Close() error {
	if m := c.migration.Swap(nil); m != nil {
		return m.conn.Close()
	}
	return nil
}
