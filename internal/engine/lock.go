package engine

import (
	"context"
	"sync/atomic"
)

// lock is a mutex that can be waited for under a context. With no contention it costs two atomic additions.
type lock struct {
	wanted atomic.Int32 // counts the holder and the waiters
	handed chan struct{}
}

func (l *lock) init() { l.handed = make(chan struct{}, 1) }

func (l *lock) take() {
	if l.wanted.Add(1) > 1 {
		<-l.handed
	}
}

func (l *lock) try() bool { return l.wanted.CompareAndSwap(0, 1) }

func (l *lock) release() {
	if l.wanted.Add(-1) > 0 {
		l.handed <- struct{}{}
	}
}

func (l *lock) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil || l.wanted.Add(1) == 1 {
		return err
	}
	select {
	case <-l.handed:
		return nil
	case <-ctx.Done():
		// This waiter has been counted, so the lock will be handed to it. It must pass that on.
		go func() {
			<-l.handed
			l.release()
		}()
		return ctx.Err()
	}
}

// slots is a counting semaphore that can be waited for under a context.
type slots chan struct{}

func (s slots) release() { <-s }

func (s slots) try() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) wait(ctx context.Context) error {
	if ctx.Err() == nil {
		select {
		case s <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
