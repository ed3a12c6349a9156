package rpc

import (
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/storage/store"
)

const (
	// retryInterval is the pause after a failure to read the database while idle.
	retryInterval = 250 * time.Millisecond
	// shift is how often a busy line is looked at. One in which fewer than briskShift connections were taken is slow.
	shift, briskShift = time.Millisecond, 16
)

// line is the connections that have been woken. A few goroutines take them in turn, since one for each would cost a third as much
// as the write to its socket. They leave a core free, or else requests would be read only every 10 ms.
//
// One of them may block, on a slow client or a build. So after a slow shift there is a new crew, and always a spare,
// which starts as soon as any core is free.
type line struct {
	mu          sync.Mutex
	first, last *Conn

	crew, workers, taken int
	slow, spare          bool
	timer                *time.Timer
	timed                bool
}

var (
	woken line
	cores = runtime.GOMAXPROCS(0)
)

func (l *line) add(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first == nil {
		l.first = c
	} else {
		l.last.next = c
	}
	l.last = c
	l.staff()
}

// staff sees to it that the connections in line will be taken.
func (l *line) staff() {
	switch {
	case l.first == nil || l.spare:
	case l.slow || l.workers < max(1, cores-1):
		l.spare = true
		go l.work()
	}
	if l.first != nil && l.workers > 0 && !l.timed {
		l.timed, l.taken = true, 0
		if l.timer == nil {
			l.timer = time.AfterFunc(shift, l.endShift)
		} else {
			l.timer.Reset(shift)
		}
	}
}

func (l *line) endShift() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timed, l.slow = false, l.first != nil && l.taken < briskShift; l.slow || l.workers >= cores {
		l.crew++
		l.workers = 0
	}
	l.staff()
}

func (l *line) work() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare = false
	l.workers++
	for mine := l.crew; mine == l.crew; l.mu.Lock() {
		c := l.first
		if c == nil {
			l.workers--
			l.last, l.slow = nil, false
			return
		}
		l.first, c.next = c.next, nil
		l.taken++
		l.staff()
		l.mu.Unlock()
		c.follow()
	}
}

func (c *Conn) wake() {
	if c.wakes.Add(1) == 1 {
		woken.add(c)
	}
}

// follow sends the update that no request brings about, if there is one.
func (c *Conn) follow() {
	for failing := false; ; failing = true {
		wakes := c.wakes.Load()
		c.mu.Lock()
		err := c.ctx.Err()
		if err == nil {
			c.review()
		}
		if err == nil && !c.news.held.Load() {
			err = c.syncNoticed()
		}
		c.mu.Unlock()
		switch {
		case err == nil:
			if c.wakes.Add(-wakes) > 0 {
				woken.add(c)
			}
			return
		case c.ctx.Err() != nil || errors.Is(err, store.ErrClosed):
			c.cancel(err)
			return
		case !failing:
			c.config.Log.Warn("subscriptions are on hold until the database can be read", "error", err)
		}
		select {
		case <-time.After(retryInterval):
		case <-c.ctx.Done():
		}
	}
}
