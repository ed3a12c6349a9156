package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/storage/pages"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// A foreign writer's checkpoint has two ways to go wrong. With no pin in its way, it may overwrite the old pages of a commit
// that has not been traced. With one, the WAL cannot start over, and the writer tries again after every commit.
//
// Beside a writer that pauses, notification is quick enough for neither to happen. Beside a busy one, the store holds a guard,
// which is a pin that lasts from one Take to the next, while a checkpoint is near. Once that has come and been in vain, it
// makes way for the next, and watches the WAL meanwhile so closely that it can preserve those pages.

const (
	// writerPause is how long a busy writer may be silent.
	writerPause = 5 * time.Millisecond
	// longestWay bounds how long makeWay waits for each of two checkpoints, and how long a guard lasts.
	longestWay = 50 * time.Millisecond
)

// way belongs to the one who takes, but for its atomic fields.
type way struct {
	guard atomic.Pointer[guard]
	last  atomic.Pointer[traceNote]

	failed  sqlite.WALLength // when it last made way in vain
	backoff uint32           // frames from there to the next try
}

// traceNote describes a trace of foreign commits.
type traceNote struct {
	at      time.Time
	commits int64
	// reach is how many frames would be written in longestWay at the same rate. It is 0 unless the writer is busy.
	reach uint32
}

func (w *way) note(commits int64, from, to pages.Position) {
	n, last := &traceNote{at: time.Now(), commits: commits}, w.last.Load()
	if from.Salt != to.Salt {
		from.Frames = 0
	}
	if last != nil && n.at.Sub(last.at) < time.Duration(commits)*writerPause {
		n.reach = uint32(min(passiveFrames, 1+int64(to.Frames-from.Frames)*int64(longestWay)/int64(1+n.at.Sub(last.at))))
	}
	w.last.Store(n)
}

// isBusy reports whether commits are coming faster than they are traced.
func (w *way) isBusy() bool {
	last := w.last.Load()
	return last != nil && last.commits > 1 && last.reach > 0 && time.Since(last.at) < writerPause
}

// guard is apart from its reader, which may be another's by the time that its timer fires.
type guard struct{ *reader }

// takeGuard returns the pin of the guard, or nil.
func (w *way) takeGuard() *reader {
	if g := w.guard.Swap(nil); g != nil {
		return g.reader
	}
	return nil
}

// prepareToPin comes before each Take, outside the gate. It returns the last guard, which the caller releases once it has its pin.
func (s *Store) prepareToPin(ctx context.Context) (old *reader) {
	w := &s.way
	last := w.last.Load()
	if old = w.takeGuard(); last == nil || s.memory != nil {
		return old
	}
	wal := s.walLength()
	if wal.Salt != w.failed.Salt {
		w.failed, w.backoff = sqlite.WALLength{}, 0
	}
	others := s.readers.pinned.Load()
	if old != nil {
		others--
	}
	if 0 < wal.Attempted && wal.Attempted < wal.Frames && others == 0 && wal.Frames >= w.failed.Frames+w.backoff {
		wal = s.makeWay(old)
		old = nil
	}
	if last.reach > 0 && wal.Attempted < max(1, wal.Frames) && (wal.Attempted > 0 || wal.Frames+last.reach >= passiveFrames) {
		if r, err := s.pin(ctx); err == nil {
			g := &guard{r}
			w.guard.Store(g)
			s.keepGuard(g, wal, longestWay)
		}
	}
	return old
}

// keepGuard ends a guard that no Take has replaced, as soon as the writer pauses or the time is up.
func (s *Store) keepGuard(g *guard, wal sqlite.WALLength, left time.Duration) {
	time.AfterFunc(writerPause, func() {
		if s.way.guard.Load() != g {
			return
		} else if now := s.walLength(); (now != wal || now.Copied < now.Attempted) && left > writerPause {
			s.keepGuard(g, now, left-writerPause)
		} else if s.way.guard.CompareAndSwap(g, nil) {
			s.readers.put(g.reader)
		}
	})
}

// makeWay releases a guard, which may be nil, and waits for the WAL to start over, or for the writer to pause.
func (s *Store) makeWay(guard *reader) sqlite.WALLength {
	now := s.walLength()
	patience := min(longestWay*time.Duration(1+now.Frames/passiveFrames), firstPauseLimit) // a long WAL has long checkpoints
	for deadline := time.Now().Add(patience); now.Copied < now.Attempted && time.Now().Before(deadline); now = s.walLength() {
		time.Sleep(shortestLook)
	}
	start, frames, silence := now, s.preserve(), time.Duration(0)
	s.readers.put(guard)
	for deadline := time.Now().Add(patience); now.Salt == start.Salt && silence < writerPause && time.Now().Before(deadline); {
		if now.Copied < now.Attempted {
			time.Sleep(shortestLook)
		} else {
			silence += nap()
		}
		if found := s.preserve(); found != frames {
			frames, silence = found, 0
		}
		if now = s.walLength(); now.Frames > now.Copied && now.Copied > start.Frames && now.Copied == now.Attempted {
			break // a checkpoint has come and gone, so some other reader is in the way
		}
	}
	if w := &s.way; now.Salt == start.Salt {
		w.failed, w.backoff = now, min(2*w.backoff+1, passiveFrames)
	}
	return now
}
