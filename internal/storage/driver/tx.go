package driver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// transaction guards against a quirk of SQLite: OR ROLLBACK, an interrupted write
// or a full disk ends the transaction, and later statements would each commit alone.
// They fail instead, until the program ends the transaction that it believes is open.
type transaction struct {
	lost error // what statements fail with, once it has ended that way
	// savepoint is the name of the SAVEPOINT that began it, if bySavepoint.
	savepoint   string
	bySavepoint bool
	readOnly    bool
	justBegun   bool            // by the last text that ran
	ended       bool            // none was open after that text
	ctx         context.Context // of BeginTx, until its Commit or Rollback
}

func abortError(message string) error {
	return &sqlite.Error{Extended: sqlite.CodeAbort, Message: message, Offset: -1}
}

// endedBy reports whether stmt is meant to commit the whole transaction.
func (t *transaction) endedBy(stmt *sqlite.Stmt) bool {
	return stmt.Kind() == sqlite.Commit ||
		stmt.Kind() == sqlite.Release && t.bySavepoint && strings.EqualFold(stmt.SavepointName(), t.savepoint)
}

// watchTx lets the context of BeginTx interrupt statements. database/sql rolls back
// when it ends, but first waits for the running statement, which may hold the write lock.
func (c *conn) watchTx() (stop func()) {
	if c.txn.ctx == nil {
		return func() {}
	}
	return c.session.Conn().Watch(c.txn.ctx)
}

// run takes stmt to its end, unless the transaction that it was meant for is lost.
func (c *conn) run(stmt *sqlite.Stmt, onRow func()) error {
	t := &c.txn
	kind := stmt.Kind()
	if t.lost != nil {
		err := t.lost
		switch {
		case kind == sqlite.Rollback:
			t.lost = nil
			return nil
		case t.endedBy(stmt):
			t.lost = nil
			return err
		case kind != sqlite.Begin:
			return err
		}
		t.lost = nil
	}
	wasOpen := c.session.Conn().InTransaction()
	if wasOpen && t.readOnly && !stmt.ReadOnly() {
		return &sqlite.Error{Extended: sqlite.CodeReadOnly, Message: "attempt to write in a read-only transaction", Offset: -1}
	}
	if !wasOpen {
		t.readOnly = false
		t.savepoint = stmt.SavepointName()
		t.bySavepoint = kind == sqlite.Savepoint
	}
	if isWork(stmt) {
		c.settings.noteWork(kind)
	}
	err := c.session.Run(stmt, onRow)
	if err == nil && kind == sqlite.Pragma {
		c.notePragma(stmt, wasOpen)
	}
	if !t.endedBy(stmt) {
		c.checkLost(wasOpen, err)
	}
	return err
}

// step advances a statement that only reads.
func (c *conn) step(stmt *sqlite.Stmt) (bool, error) {
	if c.txn.lost != nil {
		return false, c.txn.lost
	}
	wasOpen := c.session.Conn().InTransaction()
	ok, err := c.session.Step(stmt)
	c.checkLost(wasOpen, err)
	return ok, err
}

func (c *conn) checkLost(wasOpen bool, err error) {
	if err != nil && wasOpen && !c.session.Conn().InTransaction() {
		c.txn.lost = abortError("SQLite rolled the transaction back after an error (" + err.Error() + "): roll back and start again")
	}
}

func (c *conn) runText(sql string) error {
	stmt, err := c.session.Conn().Acquire(sql)
	if err != nil {
		return err
	}
	defer stmt.Release()
	return c.run(stmt, nil)
}

func (c *conn) rollback() error {
	c.txn.lost = nil
	return c.session.Rollback()
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx takes the write lock at once, since a transaction that reads first cannot
// wait for it later. SQLite's isolation meets every level that database/sql names.
func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	if level := sql.IsolationLevel(opts.Isolation); level < sql.LevelDefault || level > sql.LevelLinearizable {
		return nil, fmt.Errorf("unknown isolation level %d", level)
	}
	if err := c.session.Enter(ctx); err != nil {
		return nil, err
	}
	defer c.session.Leave()
	c.settings.beginText()
	begin := "BEGIN IMMEDIATE"
	if opts.ReadOnly {
		begin = "BEGIN"
	}
	if err := c.runText(begin); err != nil {
		return nil, err
	}
	c.txn.readOnly = opts.ReadOnly
	c.txn.ctx = ctx
	return tx{c}, nil
}

type tx struct {
	conn *conn
}

// Commit rolls back if it fails. SQLite would leave the transaction open after a
// deferred foreign key's failure, but database/sql returns the connection to the pool.
func (t tx) Commit() error {
	c := t.conn
	c.txn.ctx = nil
	if err := c.session.Enter(context.Background()); err != nil {
		return err
	}
	defer c.session.Leave()
	err := c.runText("COMMIT")
	if err != nil {
		_ = c.rollback()
	}
	return sqlite.AsProgramExpects(err)
}

func (t tx) Rollback() error {
	c := t.conn
	c.txn.ctx = nil
	if err := c.session.Enter(context.Background()); err != nil {
		return err
	}
	defer c.session.Leave()
	return c.rollback()
}
