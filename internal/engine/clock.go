package engine

import "time"

// startClock sets the time that a new statement reads as 'now'. It is a whole number
// of intervals, so every subscriber reads the same one, and a daily one turns at midnight UTC.
func (e *Engine) startClock(s *statement) {
	if s.Refresh > 0 {
		s.now = e.clock().Truncate(s.Refresh)
		e.ticking[s] = struct{}{}
		e.setAlarm(s.now.Add(s.Refresh))
	}
}

// tick advances the statements' clocks that are due, and retries the failed views that are due. Results can then change
// with no commit, so it makes a new version.
func (e *Engine) tick(now time.Time) {
	moved := e.retry(now)
	for s := range e.ticking {
		if next := now.Truncate(s.Refresh); !next.Equal(s.now) {
			s.now = next
			moved = true
			e.invalidateStatement(s, Tick)
		}
		e.setAlarm(s.now.Add(s.Refresh))
	}
	if moved {
		e.localVersion++
		e.version.Add(1)
	}
}

// setAlarm makes sure that runTimers does its work no later than at.
func (e *Engine) setAlarm(at time.Time) {
	const farthest = 24 * time.Hour // keeps clear of the end of Unix nanoseconds
	next := time.Now().Add(min(time.Until(at), farthest)).UnixNano()
	if set := e.alarm.Load(); set == 0 || next < set {
		e.alarm.Store(next)
	}
}

// runTimers handles the ticks, retries and expiries that have come due.
func (e *Engine) runTimers() {
	now := time.Now()
	if at := e.alarm.Load(); at == 0 || at > now.UnixNano() {
		return
	}
	e.lock.take()
	e.alarm.Store(0)
	e.tick(e.clock())
	for e.expire(now) {
		e.lock.release() // lets a waiting step run between two batches of expiries
		e.lock.take()
	}
	e.lock.release()
}
