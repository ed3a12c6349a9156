// Package store is one SQLite database whose commits can be followed.
//
// Writers use Sessions, which capture the rows that they change and queue them at commit. The one consumer takes the
// queue as a Snapshot, through which it can also read the database exactly as it stood at that version while the
// writers go on. It reads through a pin, which is an open read transaction. A foreign commit is one that no Session
// made, such as another process's. Its rows are traced in the WAL.
//
// Two locks order this. The lease lets one Session write at a time, for as long as its transaction lasts. The gate is
// held from just before a commit becomes visible until it is queued, so whoever holds the gate sees a database that
// matches the queue. They are taken in that order.
package store

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

var (
	// ErrClosed reports a call on a Store, or on something of it, that has been closed.
	ErrClosed = errors.New("database is closed")
	// ErrLocked matches a failure to get a lock within Options.BusyTimeout.
	ErrLocked = sqlite.ErrLocked
	// ErrNotDatabase matches a failure to open a file that holds something else.
	ErrNotDatabase = sqlite.ErrNotDatabase
	// ErrMoved reports that a Snapshot can no longer be read.
	ErrMoved = errors.New("another connection changed the database before it was read")
)

// Store is one database. It is safe for concurrent use.
type Store struct {
	opts   Options
	path   string
	memory *sqlite.Memory // nil for a file

	replica        atomic.Bool
	followerStatus atomic.Value

	version atomic.Uint64
	watches atomic.Pointer[Watches]
	budget  budget

	file     fs.FileInfo // as it was opened, or nil in memory
	replaced atomic.Pointer[error]
	monitor  monitor
	readers  readers

	settings      settings
	readerPragmas string
	times         storedTimes

	lease       lease
	exec        *Session     // runs Exec
	checkpoints checkpointer // belongs to the holder of the lease
	readPauses  readPauses

	gate          sync.Mutex
	queue         queue
	pending       atomic.Bool // the queue has something for Take; written under the gate
	lazy          []*Snapshot // snapshots of the current version that may still need a pin
	schema        *Schema
	schemaVersion uint32
	position      uint64 // of the follower's last commit

	tracer            tracer
	traces            atomic.Uint64 // which also counts resets
	foreign, untraced atomic.Int64  // see ForeignCommits
	// following is set from the first foreign commit that can be traced. Another may then come at any time.
	following atomic.Bool
	stirred   chan struct{}
	way       way

	closeOnce sync.Once
	closeErr  error
	closed    chan struct{}
	mu        sync.Mutex // guards sessions
	sessions  map[*Session]struct{}
}

// Watch says which columns of a table to capture. Columns includes the identity.
type Watch struct {
	Table   *schema.Table
	Columns change.Columns
}

// Watches is keyed by the tables' exact names.
type Watches = btree.Snapshot[Watch]

// SetWatches replaces the watches. A transaction keeps those that were
// current when it started the first statement to change a row.
func (s *Store) SetWatches(w Watches) {
	s.watches.Store(&w)
	s.stir()
}

// Version grows by one with each own commit, and each time that foreign ones are noticed. It starts at 0.
func (s *Store) Version() uint64 { return s.version.Load() }

// Library returns what its connections add to SQLite, or nil for nothing but REGEXP.
func (s *Store) Library() *sqlite.Library { return s.opts.Library }

// Queued returns the bytes of the budget that are in use.
func (s *Store) Queued() int64 { return s.budget.used.Load() }

// Budget returns the size of the budget.
func (s *Store) Budget() int64 { return s.budget.limit }

// Free gives the Bytes of a Snapshot back to the budget.
func (s *Store) Free(bytes int64) { s.budget.free(bytes) }

// Close interrupts running statements, rolls back open transactions and closes
// every connection, except that an open Snapshot keeps its own until it is closed too.
// It is idempotent.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		close(s.closed)
		sessions := slices.Collect(maps.Keys(s.sessions))
		s.mu.Unlock()

		for _, session := range sessions {
			session.conn.Abort(ErrClosed)
		}
		var errs []error
		for _, session := range sessions {
			errs = append(errs, session.Close())
		}
		s.readers.put(s.way.takeGuard())
		s.readers.close()
		// The last connection to close folds the WAL into the file, which a reader cannot.
		s.closeErr = errors.Join(append(errs, s.monitor.close())...)
		if s.memory != nil {
			s.memory.Close()
		}
	})
	return s.closeErr
}

func (s *Store) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
