package store

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Snapshot is the database at one version, together with the commits since the previous Snapshot.
//
// Most snapshots are never read. So one opens its read transaction, its pin, only when Conn is called or when a commit
// is about to leave its version behind. Foreign commits give no such warning, so once there has been one, it is pinned at once.
type Snapshot struct {
	Version uint64
	// Position is the version's place in the history of the database that a replica follows.
	Position uint64
	// Commits are in order, except that tables whose rows were not kept are
	// gathered, each once, in a last Commit of their own. Version can move with no Commits.
	Commits []Commit
	// Schema differs from the previous Snapshot's if the schema may. It is then loaded, unless Reset is set.
	Schema *Schema
	// Reset says that anything may have changed.
	Reset bool
	// Foreign says that there were foreign commits among them.
	Foreign bool
	// Traces is Store.Traces at this version.
	Traces uint64
	// Bytes is the budget that Commits hold, until it is passed to Store.Free.
	Bytes int64

	store *Store

	mu     sync.Mutex // taken after the gate
	reader *reader
	err    error // why there will be no reader
}

// Take returns a Snapshot of the current version, with all queued commits. With pin, the
// Snapshot is pinned at once, and its Conn cannot fail with ErrMoved. If Take fails,
// the commits stay queued. Only one Take may run at a time.
func (s *Store) Take(ctx context.Context, pin bool) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer s.readers.put(s.prepareToPin(ctx))
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.isClosed() {
		return nil, ErrClosed
	} else if err := s.Replaced(); err != nil {
		return nil, err
	}
	snap := &Snapshot{store: s}
	var err error
	if !pin && !s.following.Load() {
		err = s.notice()
	}
	if pin = pin || s.following.Load(); pin && err == nil {
		snap.reader, err = s.pinLatest(ctx)
	}
	if err != nil {
		return nil, err
	}
	snap.Version = s.Version()
	snap.Position = s.position
	snap.Schema, snap.Traces = s.schema, s.Traces()
	s.queue.moveTo(snap)
	s.pending.Store(false)
	if !pin {
		s.lazy = append(slices.DeleteFunc(s.lazy, (*Snapshot).resolved), snap)
	}
	return snap, nil
}

// Check reports why the database cannot be read, or nil. It waits for no step and no query.
func (s *Store) Check(ctx context.Context) error {
	if !s.intact() {
		return s.Replaced()
	}
	r, err := s.pin(ctx)
	s.readers.put(r)
	return err
}

// Fork returns another Snapshot of the same version, for another goroutine to read, or nil if the database has moved
// on.
func (snap *Snapshot) Fork() *Snapshot {
	s := snap.store
	if !s.gate.TryLock() { // a commit is about to move it
		return nil
	}
	defer s.gate.Unlock()
	if !s.At(snap.Version) {
		return nil
	}
	fork := &Snapshot{Version: snap.Version, Schema: snap.Schema, Traces: snap.Traces, store: s}
	if !s.following.Load() {
		s.lazy = append(s.lazy, fork)
	} else if _, err := fork.pin(context.Background()); err != nil {
		return nil
	}
	return fork
}

// pinLazySnapshots pins the open snapshots that have no pin yet, while their version can still be read. It runs under
// the gate, just before a commit becomes visible.
func (s *Store) pinLazySnapshots() {
	for _, snap := range s.lazy {
		if _, err := snap.pin(context.Background()); err != nil {
			snap.fail(err)
		}
	}
	clear(s.lazy)
	s.lazy = s.lazy[:0]
}

// Conn returns a read-only connection that sees exactly snap.Version, or ErrMoved if a
// foreign commit got in first. Every call returns the same connection. It is for
// one goroutine at a time, until Close.
func (snap *Snapshot) Conn(ctx context.Context) (*sqlite.Conn, error) {
	if snap.store.isClosed() {
		return nil, ErrClosed
	}
	if !snap.resolved() {
		snap.store.gate.Lock()
		defer snap.store.gate.Unlock()
	}
	return snap.pin(ctx)
}

// pin returns the snapshot's connection, and opens its read transaction if need be. The caller holds the gate, unless
// the snapshot is resolved.
func (snap *Snapshot) pin(ctx context.Context) (*sqlite.Conn, error) {
	snap.mu.Lock()
	defer snap.mu.Unlock()
	s := snap.store
	if snap.reader == nil && snap.err == nil && snap.Traces == s.Traces() {
		r, err := s.pin(ctx)
		if err != nil {
			return nil, err
		}
		moved, err := s.monitor.movedBefore(r.conn)
		if err == nil && !moved {
			snap.reader = r
			return r.conn, nil
		}
		if s.readers.put(r); err != nil {
			return nil, err
		}
	}
	if snap.reader != nil {
		return snap.reader.conn, nil
	}
	if snap.err == nil {
		snap.err = ErrMoved
	}
	return nil, snap.err
}

// resolved reports whether the snapshot has its pin or will never have one.
func (snap *Snapshot) resolved() bool {
	snap.mu.Lock()
	defer snap.mu.Unlock()
	return snap.reader != nil || snap.err != nil
}

func (snap *Snapshot) fail(err error) {
	snap.mu.Lock()
	defer snap.mu.Unlock()
	if snap.err == nil {
		snap.err = err
	}
}

// Close drops the pin. The connection's statements must have been released.
// The exported fields stay valid. It is idempotent, and does nothing to a nil Snapshot.
func (snap *Snapshot) Close() {
	if snap == nil {
		return
	}
	snap.mu.Lock()
	r := snap.reader
	snap.reader = nil
	snap.err = ErrClosed
	snap.mu.Unlock()
	snap.store.readers.put(r)
}
