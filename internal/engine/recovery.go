package engine

import (
	"errors"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// The pause before a retry doubles from one to the other, for as long as retries fail.
const firstRetry, slowestRetry = 10 * time.Millisecond, 5 * time.Second

// retries is the views whose error is not their query's fault, and so may pass with no write.
type retries struct {
	views map[*view]struct{}
	at    time.Time
	pause time.Duration
}

// mayPass reports whether the error of an outcome is the machine's or Freshet's.
func mayPass(err error) bool {
	_, panicked := errors.AsType[*fault.Panic](err)
	return panicked || sqlite.IsTrouble(err)
}

// retryLater has a view built again in a while. The caller holds the lock.
func (e *Engine) retryLater(v *view) {
	r, now := &e.retries, time.Now()
	if r.views == nil {
		if now.Sub(r.at) > slowestRetry {
			r.pause = 0
		}
		r.pause = min(max(2*r.pause, firstRetry), slowestRetry)
		r.views, r.at = map[*view]struct{}{}, now.Add(r.pause)
		e.setAlarm(r.at)
	}
	r.views[v] = struct{}{}
}

// retry makes stale the views that are due, and reports whether there were any.
func (e *Engine) retry(now time.Time) (some bool) {
	r := &e.retries
	if r.views != nil && r.at.After(now) {
		e.setAlarm(r.at)
		return false
	}
	for v := range r.views {
		if mayPass(v.outcome.Err) {
			e.invalidate(v, ReadFailure)
			some = true
		}
	}
	r.views = nil
	return some
}

// discardAll answers a panic in a step, outside any one view's operators, after which no state can be trusted.
func (e *Engine) discardAll(failure error) {
	e.logFailure("every view is rebuilt after a step failed", failure)
	e.memory.DropMirrors()
	e.invalidateAll(Failure)
}

func (e *Engine) logFailure(message string, failure error, attrs ...any) {
	if panicked, ok := errors.AsType[*fault.Panic](failure); ok {
		attrs = append(attrs, "stack", string(panicked.Stack))
	}
	e.log.Warn(message, append(attrs, "error", failure)...)
}
