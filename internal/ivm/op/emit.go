package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Emit is the root of a shared subplan, whose rows other plans read as a table. It collects their changes for Emitted.
type Emit struct {
	Input Node
}

type emit struct {
	unary
	changes []change.Change
}

func (n *Emit) open(s *Scope) Operator {
	e := &emit{unary: unary{scope: s}}
	e.input = n.Input.Open(s, Edge{To: e})
	e.input.Fetch(Request{}, func(row value.Row) bool {
		e.changes = append(e.changes, change.Change{New: row})
		s.keep(row, 2*EntryBytes)
		return s.Err == nil
	})
	return e
}

func (e *emit) Fetch(req Request, yield func(value.Row) bool) { e.input.Fetch(req, yield) }

// Push restates a batch as changes that happen one after another: its removals, and then its additions.
func (e *emit) Push(_ int, changes []change.Change) {
	for _, c := range changes {
		e.changes = appendChange(e.changes, c.Old, nil)
	}
	for _, c := range changes {
		if c.New != nil {
			e.changes = append(e.changes, change.Change{New: c.New})
			e.scope.keep(c.New, c.New.Size()) // the table's keys may repeat all of it
		}
	}
}

func (e *emit) measure(m *footprint.Meter) { measureUnary(m, e, &e.unary) }

// Emitted returns the removals and additions, in order, that an Emit has had since the last call.
// The first call gives the rows that it opened with.
func (d *Dataflow) Emitted() []change.Change {
	e := d.root.(*emit)
	changes := e.changes
	e.changes = nil
	return changes
}
