package engine

import (
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// view is a statement with one set of arguments. A shared subplan is also kept as a view, which has a table and no
// subscribers. The engine's lock guards it.
type view struct {
	statement *statement
	key       string
	args      sqlite.Args
	table     *schema.Table // the table that it fills, if it is a shared subplan

	state        state
	why          Reason        // why it last became stale
	reruns       uint8         // reruns left before its operators, which were too large, are tried again
	keptByReader bool          // it follows writes even with no subscriber; see Subscriber.Leave
	catchingUp   bool          // it may be listed twice among those that are behind
	watching     bool          // the outcome came from SQLite, and the dataflow only says when that is stale
	dataflow     *op.Dataflow  // otherwise nil if the outcome came from SQLite
	shared       *sharedPlan   // the shared subplans that it reads, or that it is one of
	mark         *mark         // where it stands in the journal, while it is behind, parked or deferred
	cost         int64         // the work of its hydration, in rows
	failure      error         // why its operators were last discarded, if they failed
	built        chan struct{} // closed when the build that is in progress ends

	lane       uint8 // that its last build called for
	heavy      uint8 // how many more changes it takes outside the step; see heavyFor
	hadResult  bool
	largeIdle  bool // which queue it is in, while it is idle
	unmeasured bool // its size should be measured when it next is outside the step
	// bytes is the size of its operators and its result, and retained that of its older results. measured is what bytes was when it
	// was last more than an estimate, and counted is the room that its dataflow had when bytes was last set.
	bytes, retained, measured, counted int64

	outcome         Outcome
	history         *history
	subscriberCount int
	subscribers     *Subscriber // a list, with those that are listening first
	idle            *retain.Entry[*view]

	work  source.Work
	steps int64
	again *[Reasons]int64 // counts its rebuilds by reason
}

type state uint8

const (
	stale    state = iota // it has to be built before it is read
	behind                // it was built at an older version, and will catch up in the next step
	parked                // it is at an older version, and will catch up only when somebody wants it
	deferred              // it is at an older version, and its next reader will have it catch up outside the step
	current               // it is attached, and at the engine's version
	dropped
)

// HashKey implements keyed.Item.
func (v *view) HashKey() string { return v.key }

// Ready implements op.Owner.
func (v *view) Ready() {
	e := v.statement.engine
	if v.table != nil {
		e.scheduleShared(v.shared)
	} else {
		e.ready = append(e.ready, v)
	}
}

// wanted reports whether anybody would notice if the view fell behind.
func (v *view) wanted() bool {
	if v.table != nil {
		return v.statement.active > 0
	}
	return v.subscribers != nil || v.keptByReader
}

// invalidate discards a view's state. Whoever next reads it builds it again.
func (e *Engine) invalidate(v *view, why Reason) {
	switch {
	case v.state == stale || v.state == dropped:
	case v.table != nil:
		v.statement.failure = v.failure
		e.dropShared(v.statement, v.shared, why)
	default:
		e.discard(v)
		v.why = why
		v.notifySubscribers()
	}
}

func (e *Engine) discard(v *view) {
	if v.dataflow != nil {
		v.dataflow.Detach()
	} else if v.state == current && !v.statement.once {
		e.dependencies.removeRerun(v)
	}
	if v.shared != nil && v.table == nil {
		v.shared.readers--
	}
	e.journal.release(v.mark)
	v.state = stale
	v.dataflow, v.shared, v.mark = nil, nil, nil
}

// attach makes v follow the steps. Its state must be that of the engine's version.
func (e *Engine) attach(v *view) {
	e.journal.release(v.mark)
	v.state = current
	v.mark = nil
	if v.dataflow != nil {
		v.dataflow.Attach(&e.router, v)
	} else {
		e.dependencies.addRerun(v)
	}
}

// resumeFrom attaches a view whose state is as of a mark, or schedules it to catch up if there have been steps since.
// It takes over the caller's reference to the mark.
func (e *Engine) resumeFrom(v *view, at *mark) {
	v.state = behind
	v.mark = at
	switch {
	case e.journal.atEnd(at):
		e.attach(v)
	case v.table != nil:
		e.scheduleShared(v.shared)
	default:
		e.behind = append(e.behind, v)
	}
}

// publish makes the operators' rows the view's outcome, and notifies the subscribers if they have changed.
func (v *view) publish() {
	if rows := v.dataflow.Rows(); rows != v.outcome.Result.Rows {
		v.outcome.Result.Rows = rows
		v.outcome.serial = v.history.next()
		v.notifySubscribers()
	}
}

// notifySubscribers tells the subscribers' groups that the view has changed. A subscriber that has not read the view
// since its last notification is not visited, and so costs nothing.
func (v *view) notifySubscribers() {
	for m := v.subscribers; m != nil && m.listening; m = m.next {
		m.listening = false
		m.group.changed = append(m.group.changed, m)
		m.group.Notify()
	}
}
