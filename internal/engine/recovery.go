package engine

import (
	"errors"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// The pause before a retry starts at firstRetry, and doubles up to slowestRetry for as long as retries fail.
const firstRetry, slowestRetry = 10 * time.Millisecond, 5 * time.Second

// retries schedules new builds of the views that have a transient error, since no write may come to prompt one.
type retries struct {
	views map[*view]struct{}
	at    time.Time
	pause time.Duration
}

// isTransient reports whether an outcome's error is the fault of the machine or of Freshet, and not of the query. Such
// an error may go away with no write.
func isTransient(err error) bool {
	_, panicked := errors.AsType[*fault.Panic](err)
	return panicked || sqlite.IsTrouble(err)
}

// retryLater schedules another build of a view. The caller holds the lock.
func (e *Engine) retryLater(v *view) {
	r := &e.retries
	now := time.Now()
	if r.views == nil {
		if now.Sub(r.at) > slowestRetry {
			r.pause = 0
		}
		r.pause = min(max(2*r.pause, firstRetry), slowestRetry)
		r.views = map[*view]struct{}{}
		r.at = now.Add(r.pause)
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
		if isTransient(v.outcome.Err) {
			e.invalidate(v, ReadFailure)
			some = true
		}
	}
	r.views = nil
	return some
}

// discardAll recovers from a panic in a step that was outside any one view's operators. No state can be trusted after
// that, so every view is discarded.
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
