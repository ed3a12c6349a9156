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
	waiters  []*waiter
	handedAt time.Time // when a waiter last became the holder
}

// waiter is a place in the line. One that has a job may ride in the holder's transaction, and then never gets the lease.
type waiter struct {
	job    *job
	called chan struct{} // closed once it is granted or served, or has left
	state  waiterState
}

type waiterState uint8

const (
	waiting waiterState = iota
	granted
	riding
	leaving // it is riding, and its caller would rather not wait
	served
)

// acquire waits for as long as the lease keeps changing hands within timeout, or its holder has a time limit. It reports whether
// the caller holds the lease. If not, and there is no error, then another holder has done the job, which may be nil.
func (l *lease) acquire(ctx context.Context, closed <-chan struct{}, timeout time.Duration, job *job) (bool, error) {
	l.mu.Lock()
	if !l.held {
		l.held = true
		l.mu.Unlock()
		return true, nil
	}
	w := &waiter{job: job, called: make(chan struct{})}
	l.waiters = append(l.waiters, w)
	l.mu.Unlock()

	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		select {
		case <-w.called:
			return w.state == granted, nil
		case <-ctx.Done():
			return false, l.withdraw(w, ctx.Err())
		case <-closed:
			return false, l.withdraw(w, ErrClosed)
		case <-timer.C:
		}
		l.mu.Lock()
		left := timeout - time.Since(l.handedAt)
		if l.bounded {
			left = timeout
		}
		l.mu.Unlock()
		if left <= 0 {
			return false, l.withdraw(w, &sqlite.Error{
				Extended: sqlite.CodeBusy,
				Message: fmt.Sprintf("database is locked: another transaction of this program has been writing for "+
					"over %v; commit it or roll it back first", timeout),
				Offset: -1,
			})
		}
		timer.Reset(left)
	}
}

// withdraw leaves the line, or passes the lease on if it has just been granted. It returns cause, unless it is too late for the job.
func (l *lease) withdraw(w *waiter, cause error) error {
	l.mu.Lock()
	state := w.state
	switch state {
	case waiting:
		l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w })
	case riding:
		w.state = leaving
	}
	l.mu.Unlock()
	switch state {
	case granted:
		l.release()
	case riding, served:
		if <-w.called; w.state == served {
			return nil
		}
	}
	return cause
}

// nextRider takes the first waiter out of the line, if it has a job. The holder must then serve it or put it back.
func (l *lease) nextRider() *waiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiters) == 0 || l.waiters[0].job == nil {
		return nil
	}
	return l.pop(riding)
}

func (l *lease) pop(state waiterState) *waiter {
	w := l.waiters[0]
	w.state, l.waiters[0], l.waiters = state, nil, l.waiters[1:]
	return w
}

// putBack returns riders to the head of the line.
func (l *lease) putBack(riders []*waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range slices.Backward(riders) {
		if w.state == leaving {
			close(w.called)
		} else {
			w.state, l.waiters = waiting, slices.Insert(l.waiters, 0, w)
		}
	}
}

// serve tells riders that their jobs are done.
func (l *lease) serve(riders []*waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range riders {
		w.state = served
		close(w.called)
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
	close(l.pop(granted).called)
}
