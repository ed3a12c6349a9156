package store

import (
	"cmp"
	"context"
	"errors"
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
	// Before and After, if set, run in the transaction around the statements, and outside their Timeout. Before may only read, and
	// unless it reports true, nothing follows it. A shared transaction may be rolled back and begun again, and they are then called again.
	Before func(*Session) (proceed bool, err error)
	After  func(Executed) error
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

// ReadOnly reports whether the database was opened so that nothing can write to it.
func (s *Store) ReadOnly() bool { return s.opts.ReadOnly }

// Execute runs a script, and commits it. Scripts that wait for their turn together may share a commit, and so a version.
func (s *Store) Execute(ctx context.Context, script Script) (Executed, error) {
	if s.IsReplica() {
		return Executed{}, ErrReplica
	}
	j := &job{ctx: ctx, script: script}
	leads, err := s.lease.acquire(ctx, s.closed, s.opts.BusyTimeout, j)
	if leads {
		defer s.lease.release()
		s.commitGroup(j)
	}
	if err = cmp.Or(err, j.err); err != nil {
		return Executed{}, err
	}
	return j.done, nil
}

// job is a call of Execute.
type job struct {
	ctx    context.Context
	script Script
	done   Executed
	err    error
	// ran is false if the script's Before has stopped it.
	ran bool
}

func (j *job) admit() error {
	if j.script.Admit == nil {
		return nil
	}
	return j.script.Admit()
}

// run runs a job's script within a time, or with no limit if that is 0. It reports whether the script only read and changed rows.
// A rider's script stops at any other statement.
func (s *Session) run(j *job, limit time.Duration, rider bool) (plain bool, err error) {
	defer s.conn.Watch(j.ctx)()
	j.done, j.ran = Executed{}, false
	if before := j.script.Before; before != nil {
		if proceed, err := before(s); err != nil || !proceed {
			return true, err
		}
	}
	j.ran = true
	plain, err = s.runStatements(j, limit, rider)
	if err == nil && j.script.After != nil {
		err = j.script.After(j.done)
	}
	return plain, err
}

func (s *Session) runStatements(j *job, limit time.Duration, rider bool) (plain bool, err error) {
	if limit > 0 {
		start := time.Now()
		s.conn.LimitTime(start.Add(limit), ErrTimeout)
		defer func() {
			s.conn.LimitTime(time.Time{}, nil)
			if own := j.script.Timeout; own > 0 && time.Since(start) > own { // SQLite does not look at the time inside a function
				err = ErrTimeout
			}
		}()
	}
	plain = true
	given, done := &j.script, &j.done
	script := s.conn.Script(given.SQL)
	script.Confined = given.Confined
	defer script.Close()
	resolver := sqlite.Resolver{Args: given.Args}
	for {
		stmt, err := script.Next()
		if err != nil {
			return plain, err
		}
		if stmt == nil {
			return plain, resolver.Finish()
		}
		kind := stmt.Kind()
		plain = plain && (kind == sqlite.Change || kind == sqlite.Other && stmt.ReadOnly())
		if err = refusal(kind, script.Offset()); rider && !plain {
			err = errAlone
		} else if err == nil {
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
			return plain, err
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
