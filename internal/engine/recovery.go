package engine

import (
	"errors"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// backoff is the pause before a first retry, which doubles up to the longest for as long as retries fail.
type backoff struct{ first, longest time.Duration }

var (
	afterTrouble = backoff{10 * time.Millisecond, 5 * time.Second}
	// afterLimit is slower, since such a build has cost a great deal, and holds up the rest of its group.
	afterLimit = backoff{time.Second, 5 * time.Minute}
)

// retry is the next build of a view whose error may pass, since no write may come to prompt one.
type retry struct {
	at    time.Time // zero once it is due
	pause time.Duration
}

// isTransient reports whether an outcome's error is the fault of the machine or of Freshet, and not of the query. Such
// an error may go away with no write.
func isTransient(err error) bool {
	_, panicked := errors.AsType[*fault.Panic](err)
	return panicked || sqlite.IsTrouble(err)
}

func isOverLimit(err error) bool { return errors.Is(err, ErrTimeout) || errors.Is(err, ErrMemory) }

// scheduleRetry schedules another build of a view that has just been built, if it needs one. The caller holds the lock.
func (e *Engine) scheduleRetry(v *view) {
	pauses := afterTrouble
	if isOverLimit(v.outcome.Err) {
		pauses = afterLimit
	} else if !isTransient(v.outcome.Err) {
		delete(e.retries, v)
		return
	}
	pause := min(max(2*e.retries[v].pause, pauses.first), pauses.longest)
	e.retries[v] = retry{time.Now().Add(pause), pause}
	e.setAlarm(e.retries[v].at)
}

// retry makes stale the views that are due, and reports whether there were any.
func (e *Engine) retry(now time.Time) (some bool) {
	for v, r := range e.retries {
		switch {
		case r.at.IsZero():
		case r.at.After(now):
			e.setAlarm(r.at)
		default:
			why := ReadFailure
			if isOverLimit(v.outcome.Err) {
				why = Retry
			}
			e.invalidate(v, why)
			e.retries[v], some = retry{pause: r.pause}, true
		}
	}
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
