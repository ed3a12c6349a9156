package engine

import (
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// view is a statement with arguments, or else one part of a flow. The engine's lock guards it.
type view struct {
	statement *statement
	key       string
	args      sqlite.Args
	table     *schema.Table // that a part fills

	state   state
	why     Reason        // it was last made stale
	reruns  uint8         // that are left before its operators, which were too large, are tried again
	read    bool          // a reader keeps it following, though it may have no member
	run     *op.Run       // nil if the outcome came from SQLite
	flow    *flow         // that its operators read, or that it is a part of
	mark    *mark         // where it stands in the journal, while it is behind or parked
	cost    int64         // of its hydration, in rows
	failure error         // why its operators were last discarded, if they failed
	built   chan struct{} // closed when the build that is in progress ends

	outcome Outcome
	history *history
	members *Member // a list, with those that are listening first
	idle    *retain.Entry[*view]

	work  source.Work
	steps int64
	again *[Reasons]int64
}

type state uint8

const (
	stale   state = iota // it has to be built before it is read
	behind               // built at some version, and to catch up in the next step
	parked               // likewise, but not until somebody wants it
	current              // attached, and at the engine's version
	dropped
)

// HashKey implements keyed.Item.
func (v *view) HashKey() string { return v.key }

// Ready implements op.Owner.
func (v *view) Ready() {
	if e := v.statement.engine; v.table != nil {
		e.attend(v.flow)
	} else {
		e.ready = append(e.ready, v)
	}
}

// wanted reports whether anybody would notice if the view fell behind.
func (v *view) wanted() bool {
	if v.table != nil {
		return v.statement.active > 0
	}
	return v.members != nil || v.read
}

// invalidate discards a view's state. Whoever next reads it builds it again.
func (e *Engine) invalidate(v *view, why Reason) {
	switch {
	case v.state == stale || v.state == dropped:
	case v.table != nil:
		v.statement.failure = v.failure
		e.dropFlow(v.statement, why)
	default:
		e.discard(v)
		v.why = why
		v.tell()
	}
}

func (e *Engine) discard(v *view) {
	if v.run != nil {
		v.run.Detach()
	} else if v.state == current && !v.statement.once {
		e.readers.removeRerun(v)
	}
	e.journal.release(v.mark)
	v.state, v.run, v.flow, v.mark = stale, nil, nil, nil
}

// attach makes v follow the steps. Its state must be that of the engine's version.
func (e *Engine) attach(v *view) {
	e.journal.release(v.mark)
	if v.state, v.mark = current, nil; v.run != nil {
		v.run.Attach(&e.router, v)
	} else {
		e.readers.addRerun(v)
	}
}

// enlist takes in a view whose state is that of a mark, on which it has a hold.
func (e *Engine) enlist(v *view, at *mark) {
	switch v.state, v.mark = behind, at; {
	case e.journal.atEnd(at):
		e.attach(v)
	case v.table != nil:
		e.attend(v.flow)
	default:
		e.behind = append(e.behind, v)
	}
}

// publish takes the result from a view's operators.
func (v *view) publish() {
	if rows := v.run.Rows(); rows != v.outcome.Result.Rows {
		v.outcome.Result.Rows, v.outcome.serial = rows, v.history.next()
		v.tell()
	}
}

// tell has the members look at the view again. Those that have not looked since last time cost nothing.
func (v *view) tell() {
	for m := v.members; m != nil && m.listening; m = m.next {
		m.listening = false
		m.group.changed = append(m.group.changed, m)
		m.group.Notify()
	}
}
