package store

import (
	"context"
	"errors"
	"sync"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Session is a connection whose commits the store follows.
//
// Its connection and statements may be used only between Enter and Leave, which
// keeps them safe from Store.Close. Statements must be stepped through the Session.
type Session struct {
	store *Store
	conn  *sqlite.Conn

	mu      sync.Mutex // held from Enter to Leave; guards the rest
	closed  bool
	ctx     context.Context
	unwatch func()

	leased   bool
	enlisted bool
	// allOrNothing promises that a failed statement is followed by ROLLBACK,
	// so that only savepoints can undo part of the transaction.
	allOrNothing bool
	capture      capture
	step         stepEvents
	version      uint64 // of the session's last commit
	follower     bool
	position     uint64

	settings map[string]string  // the shared ones that it has
	synced   *map[string]string // the store's, when it last took them
}

// stepEvents is what the hooks have seen during the current call of sqlite3_step.
type stepEvents struct {
	committing bool // the gate is held
	behind     bool // an earlier commit has not been accounted for
	rolledBack bool
	schema     uint32
	logged     uint32 // commits that reached the WAL
	frames     int
}

// NewSession opens a connection, which the caller closes.
func (s *Store) NewSession(ctx context.Context) (*Session, error) {
	session, err := s.openSession(ctx)
	if err != nil {
		return nil, err
	}
	if err := session.setUp(ctx); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return session, nil
}

func (s *Store) openSession(ctx context.Context) (*Session, error) {
	s.CheckFile()
	if err := s.Replaced(); err != nil {
		return nil, err
	}
	session := &Session{store: s, capture: capture{budget: &s.budget}, settings: map[string]string{}}
	// Holding mu keeps Close from finishing while a connection is half open.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed() {
		return nil, ErrClosed
	}
	var err error
	if session.conn, err = s.openWriter(ctx, (*sessionHooks)(session)); err != nil {
		return nil, err
	}
	s.sessions[session] = struct{}{}
	return session, nil
}

// Close rolls back any open transaction and closes the connection. It is idempotent.
func (s *Session) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil
	}
	s.closed = true
	err := s.conn.Close()
	s.capture.discard()
	s.releaseLease()
	s.mu.Unlock()

	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	delete(s.store.sessions, s)
	return err
}

// Enter starts a use of the session, which ctx can interrupt. Unless it fails, call Leave.
func (s *Session) Enter(ctx context.Context) error {
	if err := s.store.Replaced(); err != nil {
		return err
	}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return ErrClosed
	}
	s.ctx = ctx
	s.unwatch = s.conn.Watch(ctx)
	return nil
}

// Leave ends the use that Enter started.
func (s *Session) Leave() {
	s.unwatch()
	s.ctx = nil
	s.mu.Unlock()
}

// Conn returns the connection, for preparing statements and asking about its state.
func (s *Session) Conn() *sqlite.Conn { return s.conn }

// Step advances a statement that is ReadOnly. Any other must go through Run.
func (s *Session) Step(stmt *sqlite.Stmt) (bool, error) {
	ok, err := stmt.Step()
	if !ok {
		s.afterStep(err)
	}
	return ok, err
}

// Run takes a statement to its end, and calls onRow, unless it is nil, at each row.
// A write must not stop half way: it would keep the lease, and commit when it is reset.
func (s *Session) Run(stmt *sqlite.Stmt, onRow func()) error {
	if err := s.prepareFor(stmt); err != nil {
		s.afterStep(err)
		return err
	}
	defer stmt.Reset()
	for {
		ok, err := stmt.Step()
		if !ok || s.step.committing {
			s.afterStep(err)
		}
		if !ok {
			if name, setting := stmt.Setting(); err == nil && name == "auto_vacuum" && setting != "" {
				return s.applyAutoVacuum(setting)
			}
			return err
		}
		if onRow != nil {
			onRow()
		}
	}
}

// RunText runs one statement that has no parameters.
func (s *Session) RunText(sql string) error {
	stmt, err := s.conn.Acquire(sql)
	if err != nil {
		return err
	}
	defer stmt.Release()
	return s.Run(stmt, nil)
}

// Rollback undoes the open transaction, if there is one. From then until Leave,
// the context of Enter interrupts nothing.
func (s *Session) Rollback() error {
	s.conn.Unwatch()
	if !s.conn.InTransaction() {
		return nil
	}
	return s.RunText("ROLLBACK")
}

// prepareFor takes the lease and readies the capture, as far as stmt needs them.
func (s *Session) prepareFor(stmt *sqlite.Stmt) error {
	store := s.store
	if store.opts.ReadOnly || stmt.IsExplain() {
		return nil
	}
	if stmt.ReadOnly() {
		if s.allOrNothing && stmt.Kind() == sqlite.Savepoint {
			return s.enlist()
		}
		return nil
	}
	if !s.holdsLease() {
		if !s.follower && store.IsReplica() {
			return ErrReplica
		}
		if _, err := store.lease.acquire(s.ctx, store.closed, store.opts.BusyTimeout, nil); err != nil {
			return err
		}
		s.leased = true
	}
	capturing := s.capture.adopt(*store.watches.Load())
	// Enlisting takes main's write lock, which a write to another database does not need.
	if capturing && s.mayMissUndo() && stmt.WritesMain() {
		return s.enlist()
	}
	return nil
}

// mayMissUndo reports whether part of the transaction could be undone without the capture being told. Outside a
// transaction, a statement is undone whole or not at all.
func (s *Session) mayMissUndo() bool {
	return !s.enlisted && !s.allOrNothing && s.conn.InTransaction()
}

// enlist makes SQLite report savepoints and partial rollbacks for the rest of the transaction.
func (s *Session) enlist() error {
	if s.enlisted {
		return nil
	}
	err := s.conn.Enlist()
	s.enlisted = err == nil
	return err
}

// afterStep acts on what the hooks saw during a call of sqlite3_step, which ended with err. It queues any commit, and
// releases the lease if the transaction is over.
func (s *Session) afterStep(err error) {
	store := s.store
	if s.step.committing {
		s.publish(err)
	} else if s.step.logged > 0 {
		// VACUUM commits without the hook, so it may already have been taken for a foreign commit.
		store.gate.Lock()
		s.version = store.newVersion()
		store.traceOwn()
		store.gate.Unlock()
		store.opts.OnCommit()
	}
	if s.step.logged > 0 && s.holdsLease() {
		store.checkpoints.afterCommit(store, s.conn, s.step.frames)
	}
	s.step = stepEvents{}
	if s.capture.keepsRows() && s.mayMissUndo() {
		s.capture.dropRows() // the statement was compiled again as it started, and now writes main
	}
	if !s.conn.Writing() {
		s.endTransaction()
		s.capture.watches = Watches{}
		s.releaseLease()
	}
}

// publish queues the commit that the hook announced, and unlocks the gate.
func (s *Session) publish(err error) {
	store := s.store
	if err != nil {
		s.conn.FlushLogged()
	}
	// OR FAIL commits and then reports its constraint. After any other error the
	// commit may or may not have reached the WAL.
	certain := err == nil || sqlite.PrimaryCode(err) == sqlite.CodeConstraint && !s.step.rolledBack
	s.version = store.newVersion()
	if certain {
		store.position = s.position
	}
	// No hook reports the rows that DROP TABLE or CREATE TABLE AS changes.
	altered := s.step.schema != store.schemaVersion
	switch {
	case !certain || s.step.behind || altered && store.watches.Load().Len() > 0 || !store.passOwn(s.conn, s.step.logged):
		store.traceOwn()
	case altered: // no table is watched, so it is not worth a pin
		store.schemaVersion = s.step.schema
		store.reset()
	default:
		s.capture.flush(&store.queue)
	}
	s.capture.discard()
	store.gate.Unlock()
	store.opts.OnCommit()
}

func (s *Session) endTransaction() {
	s.capture.discard()
	s.enlisted = false
}

// holdsLease is always true of the session of Execute, for which its caller holds the lease across rollbacks.
func (s *Session) holdsLease() bool { return s.leased || s == s.store.exec }

func (s *Session) releaseLease() {
	if s.leased {
		s.leased = false
		s.store.lease.release()
	}
}

// sessionHooks is a Session as SQLite calls it.
type sessionHooks Session

func (h *sessionHooks) Row(e *sqlite.RowEvent) { h.capture.record(e) }

func (h *sessionHooks) Savepoint(depth int) { h.capture.mark(depth) }

func (h *sessionHooks) RollbackTo(depth int) { h.capture.rollbackTo(depth) }

func (h *sessionHooks) Rollback() {
	h.step.rolledBack = true
	(*Session)(h).endTransaction()
}

func (h *sessionHooks) Commit() {
	// One step can commit several times, as PRAGMA optimize does.
	if !h.step.committing {
		h.store.gate.Lock()
		h.step.committing = true
		h.step.behind = h.store.notice() != nil
		h.store.pinLazySnapshots()
	}
	h.step.schema = h.conn.SchemaVersion()
	h.step.rolledBack = false
}

func (h *sessionHooks) Logged(frames int) {
	h.step.logged++
	h.step.frames = frames
}
