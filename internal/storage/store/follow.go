package store

import (
	"context"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
)

const (
	// A commit's frames are written before it is published, and nothing announces that. So the wal-index is looked at again
	// after shortestLook, and then at doubling intervals up to longestLook.
	shortestLook, longestLook = 250 * time.Microsecond, 8 * time.Millisecond
	// busyPoll is how often a busy writer is looked at.
	busyPoll = time.Millisecond
	// The map of pages is extended by scanBytes at a time, which takes about a millisecond, with a scanPause in between.
	scanBytes, scanPause = 1 << 20, 2 * time.Millisecond
)

// stir has Follow look at the watches and the map again. It does not block.
func (s *Store) stir() {
	if s.following.Load() {
		select {
		case s.stirred <- struct{}{}:
		default:
		}
	}
}

// Follow calls wake as soon as there is a foreign commit, from the second one on, and keeps the store ready to trace the next.
// It returns when ctx ends. Where files cannot be watched it does only the latter, so the caller must poll too.
func (s *Store) Follow(ctx context.Context, wake func()) {
	select {
	case <-s.stirred:
	case <-ctx.Done():
		return
	}
	listener := listenTo(s.walPath())
	defer listener.close()
	for scan, poll := time.NewTimer(0), time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-listener.written:
			if s.awaitCommit(wake); s.way.isBusy() {
				poll.Reset(0)
			}
		case <-poll.C: // which spares a busy writer the notifications
			busy := s.way.isBusy()
			if listener.turn(!busy && s.watches.Load().Len() > 0); busy {
				poll.Reset(busyPoll)
			}
			s.awaitCommit(wake)
		case <-s.stirred:
			scan.Reset(0)
			poll.Reset(0)
		case <-scan.C:
			if s.scan(ctx) {
				scan.Reset(scanPause)
			}
			if s.Pending() {
				wake()
			}
		}
	}
}

// awaitCommit waits for the frames that have been written to be committed, unless that takes long.
func (s *Store) awaitCommit(wake func()) {
	for wait, frames := shortestLook, 0; wait <= longestLook; wait *= 2 {
		if s.Pending() {
			wake()
			return
		}
		found := s.preserve()
		if found == 0 {
			return
		} else if found != frames {
			wait, frames = shortestLook, found
		} else {
			time.Sleep(wait)
		}
	}
}

// preserve is pages.Tracker.Preserve.
func (s *Store) preserve() int {
	s.gate.Lock()
	defer s.gate.Unlock()
	m := &s.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil || s.Replaced() != nil || s.tracer.pages.Position().PageSize == 0 {
		return 0
	}
	return s.tracer.pages.Preserve(m.conn)
}

// scan extends the map of the watched tables' pages, and reports whether there may be more to do.
func (s *Store) scan(ctx context.Context) (more bool) {
	s.gate.Lock()
	defer s.gate.Unlock()
	t := &s.tracer
	watches := s.watches.Load()
	if watches == t.watches && t.pages.Mapped() || s.Replaced() != nil {
		return false
	}
	r, err := s.pinLatest(ctx)
	if err != nil {
		return false
	}
	defer s.readers.put(r)
	defer func() {
		if at, _ := r.conn.WALPosition(); err != nil {
			t.pages.Reset(at)
		}
	}()
	defer fault.Recover(&err)
	if t.pages.Position().PageSize != 0 && t.track(r.conn, watches, s.schema, nil) == nil {
		more = t.pages.Scan(r.conn, scanBytes)
	}
	return more
}

func (s *Store) walPath() string {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	if s.monitor.conn == nil {
		return ""
	}
	return s.monitor.conn.WALState().Path
}
