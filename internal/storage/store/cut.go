package store

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Cut is the database at one version, and what happened since the previous Cut.
//
// Most cuts are never read, so one takes its snapshot, its pin, only when Conn is
// called or when a commit is about to leave its version behind.
type Cut struct {
	Version uint64
	// Position is the one that a follower gave to this version.
	Position uint64
	// Commits are in order, except that tables whose rows were not kept are
	// gathered, each once, in a last Commit of their own. Version can move with no Commits.
	Commits []Commit
	// Reset says that anything may have changed: there was a foreign commit, a
	// schema change, or a commit whose outcome is unknown.
	Reset bool
	// Foreign says that it was the first of those.
	Foreign bool
	// Bytes is the budget that Commits hold, until it is passed to Store.Free.
	Bytes int64

	store   *Store
	foreign uint64 // the store's count at this version

	mu     sync.Mutex // taken after the gate
	reader *reader
	err    error // why there will be no reader
}

// Take returns a Cut of the current version, with all queued commits. With pin, the
// Cut is pinned at once, and its Conn cannot fail with ErrMoved. If Take fails,
// the commits stay queued. Only one Take may run at a time.
func (s *Store) Take(ctx context.Context, pin bool) (*Cut, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.isClosed() {
		return nil, ErrClosed
	} else if err := s.checkReplaced(); err != nil {
		return nil, err
	}
	c := &Cut{store: s}
	var err error
	if pin {
		c.reader, err = s.pinLatest(ctx)
	} else {
		_, err = s.notice()
	}
	if err != nil {
		return nil, err
	}
	c.Version, c.Position, c.foreign = s.Version(), s.position, s.foreign
	s.queue.moveTo(c)
	s.pending.Store(false)
	if !pin {
		s.lazy = append(slices.DeleteFunc(s.lazy, (*Cut).settled), c)
	}
	return c, nil
}

// Fork returns another Cut of the same version, for another goroutine to read, or nil if the database has moved on.
func (c *Cut) Fork() *Cut {
	s := c.store
	if !s.gate.TryLock() { // a commit is about to move it
		return nil
	}
	defer s.gate.Unlock()
	if s.Version() != c.Version {
		return nil
	}
	fork := &Cut{Version: c.Version, store: s, foreign: c.foreign}
	s.lazy = append(s.lazy, fork)
	return fork
}

// pinAttempts bounds the search for a moment between foreign commits.
const pinAttempts = 3

// pinLatest pins the database and leaves the version and the queue describing that pin.
func (s *Store) pinLatest(ctx context.Context) (*reader, error) {
	for attempt := 1; ; attempt++ {
		if _, err := s.notice(); err != nil {
			return nil, err
		}
		r, err := s.pin(ctx)
		if err != nil {
			return nil, err
		}
		moved, err := s.monitor.moved()
		switch {
		case err != nil:
			s.readers.put(r)
			return nil, err
		case !moved:
			return r, nil
		case attempt == pinAttempts:
			// The pin may be on either side of the last foreign commit. It gets a version
			// of its own, and the monitor is left behind so that the next Take resets too.
			s.countForeign()
			return r, nil
		}
		s.readers.put(r)
	}
}

// pinLazyCuts runs under the gate, before a commit becomes visible.
func (s *Store) pinLazyCuts() {
	for _, c := range s.lazy {
		if _, err := c.pin(context.Background()); err != nil {
			c.fail(err)
		}
	}
	clear(s.lazy)
	s.lazy = s.lazy[:0]
}

// Conn returns a read-only connection that sees exactly c.Version, or ErrMoved if a
// foreign commit got in first. Every call returns the same connection. It is for
// one goroutine at a time, until Close.
func (c *Cut) Conn(ctx context.Context) (*sqlite.Conn, error) {
	if c.store.isClosed() {
		return nil, ErrClosed
	}
	if !c.settled() {
		c.store.gate.Lock()
		defer c.store.gate.Unlock()
	}
	return c.pin(ctx)
}

// pin needs the gate unless the cut is settled.
func (c *Cut) pin(ctx context.Context) (*sqlite.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.store
	if c.reader == nil && c.err == nil && c.foreign == s.foreign {
		r, err := s.pin(ctx)
		if err != nil {
			return nil, err
		}
		moved, err := s.notice()
		if err == nil && !moved {
			c.reader = r
			return r.conn, nil
		}
		s.readers.put(r)
		if err != nil {
			return nil, err
		}
	}
	if c.reader != nil {
		return c.reader.conn, nil
	}
	if c.err == nil {
		c.err = ErrMoved
	}
	return nil, c.err
}

// settled reports whether the cut has its pin or will never have one.
func (c *Cut) settled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reader != nil || c.err != nil
}

func (c *Cut) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
	}
}

// Close drops the pin. The connection's statements must have been released.
// The exported fields stay valid. It is idempotent, and does nothing to a nil Cut.
func (c *Cut) Close() {
	if c == nil {
		return
	}
	c.mu.Lock()
	r := c.reader
	c.reader, c.err = nil, ErrClosed
	c.mu.Unlock()
	if r != nil {
		c.store.readers.put(r)
	}
}
