package engine

import "time"

// SetClock stops the clock that statements read at now, and ticks those that are then due. It is for tests.
// Retries are timed by the same clock, so they never come if it is behind the real one.
func (e *Engine) SetClock(now time.Time) {
	e.lock.take()
	defer e.lock.release()
	e.manualNow = now
	e.tick(now)
}

// clock returns the time that statements follow. The caller holds the lock.
func (e *Engine) clock() time.Time {
	if e.manualNow.IsZero() {
		return time.Now()
	}
	return e.manualNow
}
