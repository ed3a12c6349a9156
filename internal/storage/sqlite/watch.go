package sqlite

import (
	"context"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// progressInterval is how many VM steps pass between looks at the watched contexts.
const progressInterval = 1000

const (
	shortestBusyWait = 100 * time.Microsecond
	busyDoublings    = 6
)

// Watch makes the connection's statements and busy waits fail with the error of
// ctx once it is cancelled. Watches nest: call each stop once, innermost first.
//
// The connection polls ctx from its own goroutine, so a cancellation that comes
// after stop reaches nothing.
func (c *Conn) Watch(ctx context.Context) (stop func()) {
	if ctx.Done() == nil {
		return func() {}
	}
	c.watched = append(c.watched, ctx)
	return c.unwatch
}

func (c *Conn) popWatch() {
	if n := len(c.watched) - 1; n >= 0 {
		c.watched[n] = nil
		c.watched = c.watched[:n]
	}
}

// Unwatch ends every Watch.
func (c *Conn) Unwatch() {
	clear(c.watched)
	c.watched = c.watched[:0]
}

// LimitSteps makes the connection's statements fail with cause once they have run about so many instructions, until stop is called.
func (c *Conn) LimitSteps(steps int64, cause error) (stop func()) {
	c.stepsLeft, c.outOfSteps = steps, cause
	return func() { c.outOfSteps = nil }
}

// LimitTime makes the connection's statements fail with cause from a deadline on. A nil cause lifts the limit.
func (c *Conn) LimitTime(deadline time.Time, cause error) { c.deadline, c.outOfTime = deadline, cause }

// OnProgress has f called at every thousand instructions, until it is given nil. f may block.
func (c *Conn) OnProgress(f func()) { c.onProgress = f }

// Abort makes the running statement, and every later one, fail with cause.
// Any goroutine may call it.
func (c *Conn) Abort(cause error) { c.aborted.Store(&cause) }

// Interrupted returns the cause given to Abort or to a limit that has passed, the error of a watched context, or nil.
func (c *Conn) Interrupted() error {
	if c.outOfSteps != nil && c.stepsLeft < 0 {
		return c.outOfSteps
	}
	if c.outOfTime != nil && time.Until(c.deadline) < 0 {
		return c.outOfTime
	}
	if cause := c.aborted.Load(); cause != nil {
		return *cause
	}
	for _, ctx := range c.watched {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func onProgress(tls *libc.TLS, self uintptr) int32 {
	c := at[Conn](self)
	if c.stepsLeft -= progressInterval; c.onProgress != nil {
		c.onProgress()
	}
	if c.Interrupted() == nil && !c.overgrown {
		return 0
	}
	// SQLite also asks after a statement has halted. To interrupt then would
	// report a failure for a write that has taken effect, or even committed.
	if c.stepping != nil && lib.Xsqlite3_stmt_busy(tls, c.stepping.handle) == 0 {
		return 0
	}
	return 1
}

// installBusyHandler also takes over from SQLite's own, which PRAGMA busy_timeout installs, and which no context interrupts.
func (c *Conn) installBusyHandler() {
	ms := *c.busyMilliseconds()
	if ms > 0 {
		c.busyTimeout = time.Duration(ms) * time.Millisecond
	}
	lib.Xsqlite3_busy_handler(c.tls, c.db, callback(onBusy), c.self)
	*c.busyMilliseconds() = ms
}

func onBusy(_ *libc.TLS, self uintptr, attempt int32) int32 {
	c := at[Conn](self)
	if attempt == 0 {
		c.busySince = time.Now()
	}
	left := c.busyTimeout - time.Since(c.busySince)
	if left <= 0 || c.Interrupted() != nil {
		return 0
	}
	time.Sleep(min(left, shortestBusyWait<<min(attempt, busyDoublings)))
	return 1
}
