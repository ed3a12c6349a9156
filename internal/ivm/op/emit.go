package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Emit is the root of a plan whose rows other plans read as a table. It hands their changes to its Run's owner.
type Emit struct {
	Input Node
}

func (n *Emit) open(s *Scope) Operator {
	e := &emit{unary: unary{scope: s}}
	e.input = n.Input.Open(s, Edge{To: e})
	e.input.Fetch(Request{}, func(row value.Row) bool {
		e.changes = append(e.changes, change.Change{New: row})
		s.run.hold(row, 2*EntryBytes)
		return s.Err == nil
	})
	return e
}

type emit struct {
	unary
	changes []change.Change
}

func (e *emit) Fetch(req Request, yield func(value.Row) bool) { e.input.Fetch(req, yield) }

func (e *emit) Push(_ int, changes []change.Change) {
	e.changes = appendInSequence(e.changes, changes)
	for _, c := range changes {
		if c.New != nil {
			e.scope.run.hold(c.New, c.New.Size()) // a table's keys may spell all of it again
		}
	}
}

// Emitted returns the removals and additions, in order, that an Emit has had since the last call.
// The first call gives the rows that it opened with.
func (r *Run) Emitted() (changes []change.Change) {
	e := r.root.(*emit)
	changes, e.changes = e.changes, nil
	return changes
}
