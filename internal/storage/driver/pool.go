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
	settled := !open && c.txn.lost == nil
	if settled && len(c.settings.fresh)+len(c.settings.used) == 0 {
		return true
	}
	alone := c.connector.pool.Stats().MaxOpenConnections == 1
	alike := c.shareSettings(alone)
	if settled || alone {
		return alike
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
	return err == nil && alike
}

// ResetSession stands in for IsValid, which database/sql may skip for a connection that it reuses at once.
// It also takes the settings that other connections have shared.
func (c *conn) ResetSession(ctx context.Context) error {
	if !c.idle && !c.IsValid() {
		return driver.ErrBadConn
	}
	if c.idle = false; c.session.Synced() {
		return nil
	} else if c.session.Enter(context.WithoutCancel(ctx)) != nil {
		return driver.ErrBadConn
	}
	defer c.session.Leave()
	if c.session.Sync() != nil {
		return driver.ErrBadConn
	}
	return nil
}
