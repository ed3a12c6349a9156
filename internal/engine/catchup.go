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
	changes, lost := e.missed(views[0])
	for _, v := range views {
		v.catchingUp = false
	}
	if changes.count() > stepRows/rowsPerChange && views[0].table == nil { // to net them would already take long
		views = slices.DeleteFunc(views, func(v *view) bool {
			if v.dataflow != nil && !v.watching {
				e.deferView(v)
			}
			return v.state == deferred
		})
	}
	if len(views) == 0 {
		return false
	}
	missed := changes.net()
	var private source.Router
	defer private.EndStep()
	replays := func(v *view) bool {
		return v.state == behind && v.dataflow != nil && (len(missed) > 0 || v.table != nil)
	}
	for _, v := range views {
		switch {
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

// missedChanges is what the journal has for each table that a view reads. It can be used without the lock.
type missedChanges []missedTable

type missedTable struct {
	columns change.Columns
	batches []*source.TableBatch
}

// missed returns the changes since a view's mark. If some of the rows or columns that it needs were not captured, it returns why
// instead.
func (e *Engine) missed(v *view) (tables missedChanges, lost Reason) {
	if v.mark.lost != noReason {
		return nil, v.mark.lost
	}
	add := func(table *schema.Table, columns change.Columns) {
		missed := missedTable{columns: columns}
		e.journal.each(v.mark, func(n *entry) {
			if t := n.find(table); t != nil && !t.Holds(table, columns) {
				lost = cmp.Or(n.lost, Overflow)
			} else if t != nil {
				missed.batches = append(missed.batches, t)
			}
		})
		tables = append(tables, missed)
	}
	for _, read := range v.statement.reads.Tables {
		add(read.Table, read.Columns)
	}
	if v.shared != nil {
		for _, subplan := range v.shared.subplans {
			add(subplan.table, subplan.table.Stored)
		}
	}
	if lost != noReason {
		return nil, lost
	}
	return tables, noReason
}

func (m missedChanges) count() (n int) {
	for _, table := range m {
		for _, t := range table.batches {
			n += len(t.Changes)
		}
	}
	return n
}

// net returns the net changes of each table that has any.
func (m missedChanges) net() (tables []*source.TableBatch) {
	for _, table := range m {
		if len(table.batches) == 1 && table.batches[0].Affects(table.columns) {
			tables = append(tables, table.batches[0])
			continue
		}
		var batch source.Batch
		for _, t := range table.batches {
			batch.Add(t.Name, t.Table, table.columns, t.Changes)
		}
		batch.Seal()
		tables = append(tables, batch.Tables...)
	}
	return slices.DeleteFunc(tables, func(t *source.TableBatch) bool { return len(t.Changes) == 0 })
}
