package engine

import (
	"sync/atomic"

	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
)

// A step holds up every subscriber, so it does only so much. A view whose changes would take it past that is deferred: it keeps
// its state, and its next reader has it catch up outside the step, as it would build a stale one.

const (
	// stepRows is what the views of a step may handle together, beyond freeRows each. That takes tens of milliseconds. A view
	// that would pass it alone is discarded, since a drain cannot be left half done.
	stepRows, freeRows = 100_000, 256
	// rowsPerChange is what a view may handle besides, for each change that it is offered.
	rowsPerChange = 32
	// stepOffers is how many changes may be offered to all the views together, which costs far less than to take them.
	stepOffers = 10 * stepRows
	// sharedRows is what a shared subplan may handle in a step. It cannot be deferred.
	sharedRows = 3 * stepRows
	// heavyFor is how many cheap changes a view takes outside the step, after one that was too costly inside it.
	heavyFor = 64
)

// stepAllowance is what is left of stepRows, and how many offers the step has made.
type stepAllowance struct {
	rows   atomic.Int64
	offers int64
}

func (a *stepAllowance) spend(rows int64) {
	if rows > freeRows {
		a.rows.Add(freeRows - rows)
	}
}

// shouldDefer reports whether a view that has been offered changes should take them outside the step.
func (e *Engine) shouldDefer(v *view) bool {
	costly := v.heavy > 0 || v.unmeasured || v.offered()*rowsPerChange > stepRows || e.allowance.rows.Load() < 0 ||
		e.allowance.offers > stepOffers && v.offered() > freeRows
	return costly && v.table == nil && !v.watching
}

// deferView detaches a view that is current or behind.
func (e *Engine) deferView(v *view) {
	if v.state == current {
		e.stats.Offers -= v.offered() // they will be made again
	}
	v.dataflow.Detach()
	from := v.mark
	v.mark = e.journal.markLike(from, v.maxMissed()+stepRows)
	e.journal.release(from)
	v.state = deferred
	v.notifySubscribers()
}

// resumption is the state of a deferred view, and what it has missed.
type resumption struct {
	dataflow *op.Dataflow
	shared   *sharedPlan
	missed   missedChanges
	cost     int64
	measure  bool
}

// takeDeferred leaves a deferred view stale. It returns nil if that cannot catch up.
func (e *Engine) takeDeferred(v *view) *resumption {
	r := &resumption{dataflow: v.dataflow, shared: v.shared, cost: v.cost, measure: v.unmeasured}
	var lost Reason
	r.missed, lost = e.missed(v)
	if e.discard(v); lost != noReason {
		v.why = lost
		return nil
	}
	v.why = Costly // unless it catches up
	return r
}

// resume has a task's deferred view catch up, and reports whether it did.
func (b *builder) resume(t *task) bool {
	r := t.resumption
	t.resumption = nil
	tables := b.memory
	if r.shared != nil {
		shared := b.shared[r.shared.query]
		if shared == nil || shared.shared != r.shared {
			return false
		}
		tables, shared.tables.Stored = shared.tables, b.memory
	}
	b.stored.Begin(b.connection, &t.work)
	defer b.stored.End()
	defer b.working()()
	var private source.Router
	defer private.EndStep()
	r.dataflow.Attach(&private, ignoreReady{})
	defer r.dataflow.Detach()
	tooMany := false
	for _, table := range r.missed.net() {
		private.Deliver(table, &b.engine.deltaBudget, func(int64) {
			if r.dataflow.Offered() > mostOffers(r.cost) {
				tooMany = true
				r.dataflow.Detach()
			}
		})
	}
	if tooMany {
		return false
	}
	offered := r.dataflow.Offered()
	t.work.Offers += offered
	err := r.dataflow.Drain(b.resources(tables, &t.work), max(sharedRows, r.cost)+rowsPerChange*offered)
	if limit := b.engine.limits.MaxViewBytes; err == nil && (r.measure || r.dataflow.Room() < 0) {
		t.bytes, t.retained = measureView(r.dataflow, t.view.history, nil)
		if r.dataflow.Measured(t.bytes, limit); t.bytes > limit {
			err = op.ErrStateTooLarge
		}
	}
	if err != nil {
		if t.why = reasonToDiscard(err); b.ctx.Err() == nil && t.why >= Referral {
			t.earlierFailure = err
		}
		return false
	}
	t.dataflow, t.shared, t.cost, t.resumed, t.outcome = r.dataflow, r.shared, r.cost, true, t.previous
	if rows := r.dataflow.Rows(); rows != t.outcome.Result.Rows {
		t.outcome = Outcome{Result: t.previous.Result}
		t.outcome.Result.Rows = rows
	}
	return true
}

// countResumed is count for a view that has caught up.
func (e *Engine) countResumed(t *task) {
	v := t.view
	v.work.Add(t.work)
	v.steps++
	v.why = noReason
	if e.stats.Deferrals++; t.work.Cost() > stepRows/4 {
		v.heavy = heavyFor
	} else if v.heavy > 0 {
		v.heavy--
	}
}
