package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Script is statements that run as one transaction: if one fails, none takes effect. Each binds from
// the first of Args. Savepoints are allowed, but nothing that begins or ends a transaction.
type Script struct {
	SQL  string
	Args sqlite.Args
	// Confined refuses the statements that could reach other files or change settings. See sqlite.Script.
	Confined bool
	// Timeout, if set, bounds the statements, but not the wait for their turn or the commit. Other writers wait for as long as it takes.
	Timeout time.Duration
	// Admit may refuse it once it has its turn, and OnTimeout is called before the next has. Either may be nil.
	Admit     func() error
	OnTimeout func()
}

// ErrTimeout matches the error of a Script that was rolled back for taking too long.
var ErrTimeout = errors.New("the mutation was rolled back")

// Executed is what a Script did.
type Executed struct {
	// Version is the one that the commit made.
	Version uint64
	// Changes counts the rows that INSERT, UPDATE and DELETE statements changed directly.
	Changes int64
	// Columns and Rows are from the last statement that has RETURNING, if any has.
	Columns []string
	Rows    []value.Row
}

// Exec is Execute for a caller that is trusted, and wants no rows.
func (s *Store) Exec(ctx context.Context, script string, args sqlite.Args) (version uint64, changes int64, err error) {
	done, err := s.Execute(ctx, Script{SQL: script, Args: args})
	return done.Version, done.Changes, err
}

// Execute runs a script, and commits it.
func (s *Store) Execute(ctx context.Context, script Script) (done Executed, err error) {
	if s.IsReplica() {
		return done, ErrReplica
	}
	// The lease comes first, so that callers wait for the one session fairly and under ctx.
	if err := s.lease.acquire(ctx, s.closed, s.opts.BusyTimeout); err != nil {
		return done, err
	}
	session := s.exec
	if script.Admit != nil {
		err = script.Admit()
	}
	if err == nil {
		err = session.Enter(ctx)
	}
	if err != nil {
		s.lease.release()
		return done, err
	}
	defer session.Leave()
	session.leased = true
	session.allOrNothing = true
	if script.Timeout > 0 {
		s.lease.promiseRelease()
	}

	if err = session.RunText("BEGIN IMMEDIATE"); err == nil {
		err = session.runInTime(script, &done)
	}
	if err == nil {
		session.version = s.Version()
		err = session.RunText("COMMIT")
	}
	if err != nil {
		_ = session.Rollback() // fails only when the store is closing, which rolls back too
		session.releaseLease()
		return Executed{}, err
	}
	done.Version = session.version
	return done, nil
}

func (s *Session) runInTime(script Script, done *Executed) error {
	if script.Timeout <= 0 {
		return s.runScript(script, done)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(script.Timeout, func() {
		if script.OnTimeout != nil {
			script.OnTimeout()
		}
		cancel()
	}).Stop()
	defer s.conn.Watch(ctx)()
	err := s.runScript(script, done)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w, since it took longer than its limit of %v", ErrTimeout, script.Timeout)
	}
	return err
}

func (s *Session) runScript(given Script, done *Executed) error {
	script := s.conn.Script(given.SQL)
	script.Confined = given.Confined
	defer script.Close()
	resolver := sqlite.Resolver{Args: given.Args}
	for {
		stmt, err := script.Next()
		if err != nil {
			return err
		}
		if stmt == nil {
			return resolver.Finish()
		}
		kind := stmt.Kind()
		if err = refusal(kind, script.Offset()); err == nil {
			err = resolver.Bind(stmt)
		}
		if err == nil && kind == sqlite.Change && stmt.ColumnCount() > 0 {
			done.Rows = nil
			err = s.Run(stmt, func() { done.Rows = append(done.Rows, stmt.Row()) })
			done.Columns = stmt.ColumnNames()
		} else if err == nil {
			err = s.Run(stmt, nil)
		}
		stmt.Release()
		if kind == sqlite.Pragma {
			s.keepWritable()
		}
		if err != nil {
			return err
		}
		if kind == sqlite.Change {
			done.Changes += s.conn.Changes()
		}
	}
}

// keepWritable undoes PRAGMA query_only. No later script could, since each starts with BEGIN IMMEDIATE.
func (s *Session) keepWritable() { _ = s.conn.Exec("PRAGMA query_only = OFF") }

// CheckScript compiles a confined script on any connection, and runs none of it. It calls visit with each statement's
// offset.
func CheckScript(conn *sqlite.Conn, sql string, visit func(stmt *sqlite.Stmt, offset int) error) error {
	script := conn.Script(sql)
	script.Confined = true
	defer script.Close()
	for {
		stmt, err := script.Next()
		if stmt == nil {
			return err
		}
		if err = refusal(stmt.Kind(), script.Offset()); err == nil {
			err = visit(stmt, script.Offset())
		}
		stmt.Release()
		if err != nil {
			return err
		}
	}
}

func refusal(kind sqlite.Kind, offset int) error {
	var word string
	switch kind {
	case sqlite.Begin:
		word = "BEGIN"
	case sqlite.Commit:
		word = "COMMIT"
	case sqlite.Rollback:
		word = "ROLLBACK"
	default:
		return nil
	}
	return &sqlite.Error{
		Extended: sqlite.CodeError,
		Message:  word + " is not allowed: the statements already run as one transaction; use SAVEPOINT to undo a part",
		Offset:   offset,
	}
}
