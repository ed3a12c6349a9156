package engine

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
)

// catchUp replays the changes that a view has missed, and then attaches it. They go through a private router, so that
// no other view gets them twice. It reports whether the view was drained.
func (e *Engine) catchUp(v *view) (drained bool) {
	if v.mark.lost != noReason {
		e.invalidate(v, v.mark.lost)
		return false
	}
	missed, whole := e.missed(v)
	switch {
	case !whole:
		e.invalidate(v, Overflow)
	case v.dataflow == nil && (len(missed) > 0 || v.statement.reads.Everything):
		e.invalidate(v, Rerun)
	case len(missed) > 0 || v.table != nil:
		var private source.Router
		defer private.EndStep()
		v.dataflow.Attach(&private, ignoreReady{})
		for _, t := range missed {
			e.offerBy(&private, t, func() []*view { return []*view{v} })
		}
		v.dataflow.Tick()
		drained = v.dataflow.Busy() && e.drain(v)
		if v.state == behind {
			v.dataflow.Detach()
		}
	}
	if v.state == behind {
		e.attach(v)
	}
	return drained
}

// ignoreReady is the op.Owner of a view that is catching up, which is drained at once and so needs no scheduling.
type ignoreReady struct{}

func (ignoreReady) Ready() {}

// missed returns the net changes, since a view's mark, to the tables that it reads. whole is false if some of the rows
// or columns that it needs were not captured.
func (e *Engine) missed(v *view) (tables []*source.TableBatch, whole bool) {
	whole = true
	net := func(table *schema.Table, columns change.Columns) {
		var batch source.Batch
		e.journal.each(v.mark, func(n *entry) {
			if t := n.find(table); t != nil && whole {
				whole = t.Holds(table, columns)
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
	return slices.DeleteFunc(tables, func(t *source.TableBatch) bool { return len(t.Changes) == 0 }), whole
}
