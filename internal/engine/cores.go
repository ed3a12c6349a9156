package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// cores is a semaphore that goes to the waiter in the earliest lane, and to the first of those.
type cores struct {
	mu      sync.Mutex
	free    int
	waiters []coreWaiter // in that order
	// firstLane is that of the first waiter, or 0 if there is none.
	firstLane atomic.Uint32
}

type coreWaiter struct {
	lane    uint8
	granted chan struct{}
}

// wanted reports whether a build in an earlier lane is waiting.
func (c *cores) wanted(lane uint8) bool {
	first := c.firstLane.Load()
	return first != 0 && first < uint32(lane)
}

// take reports false if ctx ends first.
func (c *cores) take(ctx context.Context, lane uint8) bool {
	c.mu.Lock()
	if c.free > 0 {
		c.free--
		c.mu.Unlock()
		return true
	}
	w, place := coreWaiter{lane, make(chan struct{})}, len(c.waiters)
	for place > 0 && c.waiters[place-1].lane > lane {
		place--
	}
	c.setWaiters(slices.Insert(c.waiters, place, w))
	c.mu.Unlock()
	if await(ctx, w.granted) == nil {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiters, w)
	if i >= 0 {
		c.setWaiters(slices.Delete(c.waiters, i, i+1))
	}
	return i < 0
}

func (c *cores) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiters) == 0 {
		c.free++
		return
	}
	close(c.waiters[0].granted)
	c.setWaiters(slices.Delete(c.waiters, 0, 1))
}

func (c *cores) setWaiters(waiters []coreWaiter) {
	if c.waiters = waiters; len(waiters) == 0 {
		c.firstLane.Store(0)
	} else {
		c.firstLane.Store(uint32(waiters[0].lane))
	}
}
