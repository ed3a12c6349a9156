package driver

import (
	"context"
	"database/sql/driver"
)

var errNotHeld = abortError("a transaction begun with SQL text was rolled back when its connection returned to the " +
	"pool: use Begin, hold a Conn, or call SetMaxOpenConns(1)")

// IsValid readies the connection for its next user, who must not inherit a transaction:
// their writes would be acknowledged, and then undone by somebody else's ROLLBACK.
//
// A pool of one connection keeps it, since a program sets that limit to send BEGIN and COMMIT as text.
func (c *conn) IsValid() bool {
	if c.session == nil || c.session.Enter(context.Background()) != nil {
		return false
	}
	defer c.session.Leave()
	c.idle = true
	open := c.session.Conn().InTransaction()
	if !open && c.txn.lost == nil || c.connector.pool.Stats().MaxOpenConnections == 1 {
		return true
	}
	if open && c.setAside() {
		return false
	}
	err := c.rollback()
	// After DB.Exec("BEGIN"), the next call was probably meant for the transaction. It fails, and does not commit
	// alone.
	if open && c.txn.justBegun {
		c.txn.lost = errNotHeld
	}
	return err == nil
}

// ResetSession stands in for IsValid, which database/sql may skip for a connection that it reuses at once.
func (c *conn) ResetSession(context.Context) error {
	if !c.idle && !c.IsValid() {
		return driver.ErrBadConn
	}
	c.idle = false
	return nil
}
