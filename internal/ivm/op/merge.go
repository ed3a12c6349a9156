package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// FewBatches is how many batches are cheaper to push one by one than to merge.
// A step is crowded for a run if it has changes for more scans than that.
const FewBatches = 4

// Merge keeps a crowded step from costing the square of a query's size. It nets the batches of its input
// and pushes them as one, so that each does not travel alone through all that is above. And it remembers what
// it fetches, so that each operator above does not ask again of all that is below. In other steps it holds nothing back.
type Merge struct {
	Input    Node
	Identity value.Order
	Rank     int
}

type merging struct {
	unary
	*Merge
	// held is what the input has pushed and the merge has not. Until it has, a fetch must undo that.
	held  []change.Change
	bytes int64 // that held has reserved
	undo  *source.Delta
}

// Open implements Node.
func (n *Merge) Open(s *Scope, out Edge) Operator {
	m := &merging{unary: unary{scope: s, out: out}, Merge: n}
	m.input = n.Input.Open(s, Edge{To: m})
	return m
}

func (m *merging) Close() {
	m.input.Close()
	m.held, m.undo = nil, nil
}

func (m *merging) Push(_ int, changes []change.Change) {
	run := m.scope.run
	run.world.recall.forget(m)
	if m.held == nil {
		if !run.world.crowded || narrowerRank(run.world.settling) > m.Rank { // see scan.narrow
			m.out.push(run, changes)
			return
		}
		run.schedule(m.Rank, m)
	}
	m.held, m.undo = appendInSequence(m.held, changes), nil
	bytes := int64(0)
	for _, c := range changes {
		bytes += int64(c.Old.Size() + c.New.Size() + EntryBytes)
	}
	if run.world.reserve(bytes) {
		m.bytes += bytes
	} else {
		m.settle()
	}
}

func (m *merging) netted() []change.Change {
	source.Net(m.Identity, m.held)
	m.held = slices.DeleteFunc(m.held, change.Change.Empty)
	return m.held
}

func (m *merging) settle() {
	changes := m.netted()
	m.scope.run.world.reserved -= m.bytes
	m.held, m.undo, m.bytes = nil, nil, 0
	m.out.push(m.scope.run, changes)
}

func (m *merging) Fetch(req Request, yield func(value.Row) bool) {
	if len(m.held) == 0 {
		m.fetchInput(req, yield)
		return
	}
	if m.undo == nil {
		m.undo = source.Undo(m.Identity, m.netted())
	}
	r := req.ofSet()
	m.scope.run.check(m.undo.Overlay(&r, func(yield func(value.Row) bool) error {
		m.fetchInput(req, yield)
		return nil
	}, yield))
}

func (m *merging) fetchInput(req Request, yield func(value.Row) bool) {
	ordered := false
	if path := req.Path; path != nil {
		req.Path, ordered = path.Via[0], len(path.Order) > 0
	}
	if !m.scope.run.world.recalling {
		m.input.Fetch(req, yield)
	} else if ordered || !m.fetchByOrigin(req, yield) {
		m.fetchRecalling(req, yield)
	}
}
