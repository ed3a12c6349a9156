package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// lease is the right to write, granted in order of arrival. SQLite's own lock
// is polled, so under load it starves some writers and times them out.
type lease struct {
	mu       sync.Mutex
	held     bool
	bounded  bool // the holder has a time limit
	waiters  []chan struct{}
	handedAt time.Time // when a waiter last became the holder
}

// acquire waits for as long as the lease keeps changing hands within timeout, or its holder has a time limit.
func (l *lease) acquire(ctx context.Context, closed <-chan struct{}, timeout time.Duration) error {
	l.mu.Lock()
	if !l.held {
		l.held = true
		l.mu.Unlock()
		return nil
	}
	granted := make(chan struct{})
	l.waiters = append(l.waiters, granted)
	l.mu.Unlock()

	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		select {
		case <-granted:
			return nil
		case <-ctx.Done():
			l.withdraw(granted)
			return ctx.Err()
		case <-closed:
			l.withdraw(granted)
			return ErrClosed
		case <-timer.C:
		}
		l.mu.Lock()
		left := timeout - time.Since(l.handedAt)
		if l.bounded {
			left = timeout
		}
		l.mu.Unlock()
		if left <= 0 {
			l.withdraw(granted)
			return &sqlite.Error{
				Extended: sqlite.CodeBusy,
				Message: fmt.Sprintf("database is locked: another transaction of this program has been writing for "+
					"over %v; commit it or roll it back first", timeout),
				Offset: -1,
			}
		}
		timer.Reset(left)
	}
}

// withdraw leaves the line, or passes the lease on if it has just been granted.
func (l *lease) withdraw(granted chan struct{}) {
	l.mu.Lock()
	i := slices.Index(l.waiters, granted)
	if i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
	}
	l.mu.Unlock()
	if i < 0 {
		l.release()
	}
}

// promiseRelease says that the holder has a time limit.
func (l *lease) promiseRelease() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bounded = true
}

func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bounded = false
	if len(l.waiters) == 0 {
		l.held = false
		return
	}
	l.handedAt = time.Now()
	close(l.waiters[0])
	l.waiters[0] = nil
	l.waiters = l.waiters[1:]
}
