package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	// lullFrames is the length of WAL at which long pins are held back. A committer's own remedy comes first.
	lullFrames = 2 * restartFrames
	// firstPatience is how long a lull waits for the pins to end, and also how long it goes on once they have.
	firstPatience = time.Second
)

// lulls lets the WAL start over when long pins follow one another, as they do if another process
// keeps writing. The checkpointer cannot hold that writer, nor outwait a slow query.
//
// So new pins wait until the old ones have gone and the whole WAL has been copied. No other process is locked out.
// A transaction that began before the copy ended still appends to the WAL, and no lock-free read shows one.
// So if that happens, a second lull follows at once, which waits to see the WAL start over.
// If it still grows, the next comes at twice the length and has twice the patience.
type lulls struct {
	turn chan struct{}        // held by the caller that watches the WAL, while the others wait
	last atomic.Pointer[lull] // which may not have ended: a caller that leaves hands it on to the next
}

type lull struct {
	wal      sqlite.WALLength // when last seen
	patience time.Duration
	trusting bool // that a WAL which is copied will start over
	ended    bool

	start   time.Time
	hopeful time.Time // the last moment with a pin of ours to wait for, or with all copied
}

// LullIsDue reports whether a pin that may last long should wait for Lull.
func (s *Store) LullIsDue() bool { return s.dueLull() != nil }

func (s *Store) dueLull() *lull {
	wal, last := s.walLength(), s.lulls.last.Load()
	if wal.Frames < lullFrames {
		return nil
	}
	first, patience := last == nil || last.wal.Salt != wal.Salt, firstPatience
	switch {
	case !first && !last.ended:
		return last
	case wal.Copied == wal.Frames:
		return nil
	case first:
	case last.trusting && last.wal.Copied == last.wal.Frames: // and yet the WAL did not start over
	case wal.Frames/2 >= last.wal.Frames:
		patience = 2 * last.patience
	default:
		return nil
	}
	now := time.Now()
	return &lull{wal: wal, patience: patience, trusting: first, start: now, hopeful: now}
}

// Lull returns once none is due, or after half the time that ctx has left. The caller must hold no pin.
// It fails only if ctx ends.
func (s *Store) Lull(ctx context.Context) error {
	if !s.LullIsDue() {
		return nil
	}
	waiting := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	select {
	case s.lulls.turn <- struct{}{}:
		defer func() { <-s.lulls.turn }()
	case <-waiting.Done():
		return ctx.Err()
	}
	for l := s.dueLull(); l != nil && waiting.Err() == nil; time.Sleep(longestWait) {
		l = s.observe(ctx, *l)
		if s.lulls.last.Store(l); l.ended {
			break
		}
	}
	return ctx.Err()
}

// observe returns the lull as it stands now.
func (s *Store) observe(ctx context.Context, l lull) *lull {
	// While commits come, the checkpoint is left to their writer. Only its own is sure to end between two transactions.
	if wal := s.walLength(); wal == l.wal && wal.Copied < wal.Frames {
		s.checkpointBriefly(ctx)
	}
	wal := s.walLength()
	if wal.Salt != l.wal.Salt || wal.Frames == 0 {
		l.ended = true
		return &l
	}
	copied := wal.Copied == wal.Frames
	if copied || s.readers.pinned.Load() > 0 {
		l.hopeful = time.Now()
	}
	l.wal, l.ended = wal, copied && l.trusting || time.Since(l.hopeful) > firstPatience || l.hopeful.Sub(l.start) > l.patience
	return &l
}

// checkpointBriefly copies what it can, unless the store is read-only or busy. Then that is left to whoever commits next.
func (s *Store) checkpointBriefly(ctx context.Context) {
	patience, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	if s.opts.ReadOnly || s.lease.acquire(patience, s.closed, longestHold) != nil {
		return
	}
	defer s.lease.release()
	if s.exec.Enter(ctx) == nil {
		defer s.exec.Leave()
		_ = s.exec.conn.Checkpoint(sqlite.Passive)
	}
}

// walLength is zero once the files are closed or replaced.
func (s *Store) walLength() (wal sqlite.WALLength) {
	m := &s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil && s.checkReplaced() == nil {
		wal = m.conn.WALLength()
	}
	return wal
}
