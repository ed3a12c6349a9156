package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	// pauseFrames is the length of WAL at which new long reads are paused. It is above restartFrames, so that the
	// checkpointer has its chance first.
	pauseFrames = 2 * restartFrames
	// firstPauseLimit is how long a first pause waits for the old pins to end. It is also how long any pause goes on
	// once they have.
	firstPauseLimit = time.Second
)

// readPauses prevents checkpoint starvation. The WAL cannot start over while long pins follow one another, as they do
// if another process keeps writing. The checkpointer cannot help then, since it can neither hold up that writer nor
// outwait a slow query.
//
// So new long reads pause until the old pins have gone and the whole WAL has been copied into the database. No other
// process is locked out.
//
// That may not be enough. A transaction that began before the copy ended still appends to the WAL, and no lock-free
// read can detect one. If that happens, a second pause follows at once, and waits until it sees the WAL start over. If
// the WAL still grows, the next pause comes at twice the length, and may last twice as long.
type readPauses struct {
	turn chan struct{} // held by the caller that watches the WAL, while the others wait
	long atomic.Int32
	last atomic.Pointer[readPause] // it may not have ended: a caller that gives up leaves it for the next to continue
}

// readPause is the state of one pause.
type readPause struct {
	wal           sqlite.WALLength // when last seen
	limit         time.Duration    // how long it may wait for the old pins, and for the WAL to start over
	expectRestart bool             // it ends once the WAL is copied, without waiting to see that start over
	ended         bool

	start        time.Time
	lastProgress time.Time // when there was last a pin of ours to wait for, or the whole WAL was copied
}

// BeginLongRead says that a pin may last long, until end is called. No writer is then held up for the WAL to start over.
func (s *Store) BeginLongRead() (end func()) {
	s.readPauses.long.Add(1)
	return func() { s.readPauses.long.Add(-1) }
}

// HasLongReads reports whether any have begun and not ended.
func (s *Store) HasLongReads() bool { return s.readPauses.long.Load() > 0 }

// ReadPauseIsDue reports whether a caller should call PauseReads before it takes a pin that may last long.
func (s *Store) ReadPauseIsDue() bool { return s.duePause() != nil }

// duePause returns the pause that is in progress or should start now, or nil.
func (s *Store) duePause() *readPause {
	wal := s.walLength()
	last := s.readPauses.last.Load()
	if wal.Frames < pauseFrames {
		return nil
	}
	first := last == nil || last.wal.Salt != wal.Salt
	limit := firstPauseLimit
	switch {
	case !first && !last.ended:
		return last
	case wal.Copied == wal.Frames:
		return nil
	case first:
	case last.expectRestart && last.wal.Copied == last.wal.Frames: // and yet the WAL did not start over
	case wal.Frames/2 >= last.wal.Frames:
		limit = 2 * last.limit
	default:
		return nil
	}
	now := time.Now()
	return &readPause{wal: wal, limit: limit, expectRestart: first, start: now, lastProgress: now}
}

// PauseReads waits until no pause is due, but for at most half the time that ctx has left. The caller must hold no pin.
// It fails only if ctx ends.
func (s *Store) PauseReads(ctx context.Context) error {
	if !s.ReadPauseIsDue() {
		return nil
	}
	waiting := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	select {
	case s.readPauses.turn <- struct{}{}:
		defer func() { <-s.readPauses.turn }()
	case <-waiting.Done():
		return ctx.Err()
	}
	for p := s.duePause(); p != nil && waiting.Err() == nil; time.Sleep(longestWait) {
		p = s.observe(ctx, *p)
		s.readPauses.last.Store(p)
		if p.ended {
			break
		}
	}
	return ctx.Err()
}

// observe looks at the WAL again, checkpoints it if no writer will, and returns the pause's new state.
func (s *Store) observe(ctx context.Context, p readPause) *readPause {
	// While commits keep coming, the checkpoint is left to their writer. Only the writer's own checkpoint is sure to
	// end between two of its transactions.
	if wal := s.walLength(); wal == p.wal && wal.Copied < wal.Frames {
		s.checkpointBriefly(ctx)
	}
	wal := s.walLength()
	if wal.Salt != p.wal.Salt || wal.Frames == 0 {
		p.ended = true
		return &p
	}
	copied := wal.Copied == wal.Frames
	if copied || s.readers.pinned.Load() > 0 {
		p.lastProgress = time.Now()
	}
	p.wal = wal
	stalled := time.Since(p.lastProgress) > firstPauseLimit
	overLimit := p.lastProgress.Sub(p.start) > p.limit
	p.ended = copied && p.expectRestart || stalled || overLimit
	return &p
}

// checkpointBriefly copies as much of the WAL as it can. If the store is read-only or busy, it leaves that to whoever
// commits next.
func (s *Store) checkpointBriefly(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	if s.opts.ReadOnly {
		return
	} else if held, _ := s.lease.acquire(brief, s.closed, longestHold, nil); !held {
		return
	}
	defer s.lease.release()
	if s.intact() && s.exec.Enter(ctx) == nil {
		defer s.exec.Leave()
		_ = s.exec.conn.Checkpoint(sqlite.Passive)
	}
}

// walLength returns the length of the WAL, or zero once the files are closed or replaced.
func (s *Store) walLength() (wal sqlite.WALLength) {
	m := &s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil && s.Replaced() == nil {
		wal = m.conn.WALLength()
	}
	return wal
}
