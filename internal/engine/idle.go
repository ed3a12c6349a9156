package engine

import "time"

// An idle view has no subscribers. It stays attached until a write concerns it, and is then
// parked: it keeps its state, and costs later writes nothing. If it is wanted again in
// time, it catches up from the journal, unless hydrating would be cheaper.

const (
	// A parked view is discarded once it has missed more than leastMissed changes, plus missedPerRow for each row that
	// its hydration read.
	leastMissed, missedPerRow = 256, 4
	// expiriesAtOnce bounds how long the lock is held to drop idle views.
	expiriesAtOnce = 64
)

// retire makes a view idle when its last subscriber has left, or drops it if it is not worth keeping.
func (e *Engine) retire(v *view) {
	if e.idleTime < 0 || v.statement.once || v.outcome.history == nil || v.outcome.Err != nil && v.history.Len() == 0 {
		e.drop(v)
		return
	}
	expires := time.Now().Add(e.idleTime)
	bytes, retained := v.bytes, v.retained
	e.setBytes(v, 0, 0)
	v.largeIdle = bytes+retained > largeView
	queue := e.idleQueue(v.largeIdle)
	v.idle = queue.Add(v, expires)
	e.setBytes(v, bytes, retained)
	e.setAlarm(expires)
	if queue.Crowded() {
		e.drop(queue.First().View)
	}
	for e.used.idle > e.DefaultQuota() {
		e.drop(e.cheapestIdle())
	}
}

// endIdleness takes a view out of its queue, if it is in one.
func (e *Engine) endIdleness(v *view) {
	if bytes, retained := v.bytes, v.retained; v.idle != nil {
		e.setBytes(v, 0, 0)
		e.idleQueue(v.largeIdle).Remove(&v.idle)
		e.setBytes(v, bytes, retained)
	}
}

// activate unparks a view that nobody wanted, and its statement's shared subplans. It is called just before the view
// gets a subscriber.
func (e *Engine) activate(v *view) {
	s := v.statement
	s.active++
	if s.active == 1 {
		for _, subplan := range s.subplans() {
			e.unpark(subplan)
		}
	}
	e.unpark(v)
}

// setKeptByReader sets whether v goes on following writes while it is idle. v must have a subscriber, or be about to be
// dropped.
func (e *Engine) setKeptByReader(v *view, read bool) {
	if v.keptByReader && !read && v.subscribers == nil {
		v.statement.active--
	}
	v.keptByReader = read
}

// park detaches a view that the current step has just offered changes, and marks where it must catch up from.
func (e *Engine) park(v *view) {
	v.dataflow.Detach()
	v.state = parked
	v.mark = e.journal.newMark(v.maxMissed())
}

func (v *view) maxMissed() int64 { return leastMissed + missedPerRow*v.cost }

// unpark has a parked view catch up, or discards it if it has missed too much.
func (e *Engine) unpark(v *view) {
	switch {
	case v.state != parked:
	case e.journal.since(v.mark) > v.maxMissed():
		e.invalidate(v, Idled)
	default:
		e.resumeFrom(v, v.mark)
	}
}

// expire drops some of the views whose time is up, and reports whether there may be more.
func (e *Engine) expire(now time.Time) bool {
	left := expiriesAtOnce
	for i := range e.idle {
		for first := e.idle[i].First(); first != nil; first = e.idle[i].First() {
			if first.Expires.After(now) {
				e.setAlarm(first.Expires)
				break
			} else if left--; left < 0 {
				return true
			}
			e.drop(first.View)
		}
	}
	return false
}
