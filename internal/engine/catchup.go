package engine

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
)

// catchUpBehind has the views that are behind catch up. Those that have missed the same changes do so together.
func (e *Engine) catchUpBehind() {
	var alike []*view
	for _, v := range e.behind {
		if len(alike) > 0 && (v.mark != alike[0].mark || v.statement != alike[0].statement || v.shared != alike[0].shared) {
			e.catchUp(alike...)
			alike = alike[:0]
		}
		if v.state == behind && !v.catchingUp {
			v.catchingUp, alike = true, append(alike, v)
		}
	}
	if len(alike) > 0 {
		e.catchUp(alike...)
	}
}

// catchUp replays the changes that some views of one plan have missed since one mark, and then attaches them. Those go through
// a private router, so that no other view gets them twice. It reports whether the last was drained.
func (e *Engine) catchUp(views ...*view) (drained bool) {
	lost := views[0].mark.lost
	var missed []*source.TableBatch
	if lost == noReason {
		missed, lost = e.missed(views[0])
	}
	var private source.Router
	defer private.EndStep()
	replays := func(v *view) bool {
		return v.state == behind && v.dataflow != nil && (len(missed) > 0 || v.table != nil)
	}
	for _, v := range views {
		switch v.catchingUp = false; {
		case lost != noReason:
			e.invalidate(v, lost)
		case v.dataflow == nil && (len(missed) > 0 || v.statement.reads.Everything):
			e.invalidate(v, Rerun)
		case replays(v):
			v.dataflow.Attach(&private, ignoreReady{})
		}
	}
	for _, t := range missed {
		e.offerBy(&private, t, func() []*view { return slices.Clone(views) })
	}
	for _, v := range views {
		if replays(v) {
			v.dataflow.Tick()
			if drained = v.dataflow.Busy() && e.drain(v); v.state == behind {
				v.dataflow.Detach()
			}
		}
		if v.state == behind {
			e.attach(v)
		}
	}
	return drained
}

// ignoreReady is the op.Owner of a view that is catching up, which is drained at once and so needs no scheduling.
type ignoreReady struct{}

func (ignoreReady) Ready() {}

// missed returns the net changes, since a view's mark, to the tables that it reads. If some of the rows or columns
// that it needs were not captured, it returns why instead.
func (e *Engine) missed(v *view) (tables []*source.TableBatch, lost Reason) {
	net := func(table *schema.Table, columns change.Columns) {
		var batch source.Batch
		e.journal.each(v.mark, func(n *entry) {
			if t := n.find(table); t != nil && !t.Holds(table, columns) {
				lost = cmp.Or(n.lost, Overflow)
			} else if t != nil && lost == noReason {
				batch.Add(t.Name, t.Table, columns, t.Changes)
			}
		})
		batch.Seal()
		tables = append(tables, batch.Tables...)
	}
	for _, read := range v.statement.reads.Tables {
		net(read.Table, read.Columns)
	}
	if v.shared != nil {
		for _, subplan := range v.shared.subplans {
			net(subplan.table, subplan.table.Stored)
		}
	}
	return slices.DeleteFunc(tables, func(t *source.TableBatch) bool { return len(t.Changes) == 0 || lost != noReason }), lost
}
