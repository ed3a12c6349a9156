package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/sqlite"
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
// If the WAL still grows, the next lull comes at twice the length and has twice the patience.
type lulls struct {
	turn chan struct{} // held by the caller that watches the WAL, while the others wait
	last atomic.Pointer[lull]
}

type lull struct {
	wal      sqlite.WALLength // at its end
	patience time.Duration
}

// LullIsDue reports whether a pin that may last long should wait for Lull.
func (s *Store) LullIsDue() bool { return s.nextLull().patience > 0 }

// nextLull returns one with no patience unless it is due.
func (s *Store) nextLull() lull {
	wal, last := s.walLength(), s.lulls.last.Load()
	switch {
	case wal.Frames < lullFrames || wal.Copied == wal.Frames:
	case last == nil || last.wal.Salt != wal.Salt:
		return lull{wal, firstPatience}
	case wal.Frames/2 >= last.wal.Frames:
		return lull{wal, 2 * last.patience}
	}
	return lull{}
}

// Lull returns once none is due. The caller must hold no pin. It fails only if ctx ends.
func (s *Store) Lull(ctx context.Context) error {
	if !s.LullIsDue() {
		return nil
	}
	select {
	case s.lulls.turn <- struct{}{}:
		defer func() { <-s.lulls.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	l, start := s.nextLull(), time.Now()
	if l.patience == 0 {
		return nil
	}
	for pinned := start; ; time.Sleep(longestWait) {
		s.checkpointBriefly(ctx)
		if err := ctx.Err(); err != nil {
			return err
		} else if s.readers.pinned.Load() > 0 {
			pinned = time.Now()
		}
		wal := s.walLength()
		if wal.Salt != l.wal.Salt || wal.Copied == wal.Frames || time.Since(pinned) > firstPatience || pinned.Sub(start) > l.patience {
			l.wal.Frames = max(l.wal.Frames, wal.Frames)
			break
		}
	}
	s.lulls.last.Store(&l)
	return nil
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
