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
	retried := e.retry(now)
	var moved []*statement
	for s := range e.ticking {
		if next := now.Truncate(s.Refresh); !next.Equal(s.now) {
			s.now, moved = next, append(moved, s)
			e.tickStatement(s)
		}
		e.setAlarm(s.now.Add(s.Refresh))
	}
	if !retried && moved == nil {
		return
	}
	e.localVersion++
	if moved != nil {
		e.journal.now.ticked = true
		snapshot, err := e.step(e.ctx, false, nil)
		if snapshot.Close(); err == nil {
			return
		}
	}
	for _, s := range moved {
		e.journal.abandonMarks(Tick)
		e.invalidateStatement(s, Tick)
	}
	e.version.Add(1)
}

// tickStatement has the next step edit a statement's clocks, which are shared subplans. What SQLite computed is discarded.
func (e *Engine) tickStatement(s *statement) {
	if s.hidesClock.Load() {
		e.invalidateStatement(s, Tick)
		return
	}
	for v := range s.views.All() {
		if v.dataflow == nil || v.watching {
			e.invalidate(v, Tick)
		}
	}
	for _, subplan := range s.subplans() {
		if subplan.state == current { // any other reads the time when it catches up
			subplan.dataflow.Tick()
		}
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
