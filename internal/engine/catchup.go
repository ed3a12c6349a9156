package engine

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
)

// catchUp takes a view through what it has missed, by a router of its own, and attaches it. It reports whether it drained.
func (e *Engine) catchUp(v *view) (drained bool) {
	if v.mark.spoiled != noReason {
		e.invalidate(v, v.mark.spoiled)
		return false
	}
	missed, whole := e.missed(v)
	switch {
	case !whole:
		e.invalidate(v, Overflow)
	case v.run == nil && (len(missed) > 0 || v.statement.reads.Everything):
		e.invalidate(v, Rerun)
	case len(missed) > 0:
		var private source.Router
		v.run.Attach(&private, unheeded{})
		for _, t := range missed {
			e.offerBy(&private, t, func() []*view { return []*view{v} })
		}
		if drained = v.offered() > 0 && e.drain(v); v.state == behind {
			v.run.Detach()
		}
	}
	if v.state == behind {
		e.attach(v)
	}
	return drained
}

type unheeded struct{}

func (unheeded) Ready() {}

// missed returns the net changes, since a view's mark, to the tables that it reads.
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
	if v.flow != nil {
		for _, part := range v.flow.parts {
			net(part.table, part.table.Stored)
		}
	}
	return slices.DeleteFunc(tables, func(t *source.TableBatch) bool { return len(t.Changes) == 0 }), whole
}
