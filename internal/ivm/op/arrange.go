package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Arrange holds its whole input, to answer requests that the input cannot.
// A change costs O(log n) for each order in use.
type Arrange struct {
	Input    Node
	Identity value.Order
	// Paths are indexed when it opens, so that no write pays for that later. Any other path is the input's.
	Paths []*Path
}

type arrange struct {
	unary
	*Arrange
	rows *source.Set
}

// Open implements Node.
func (n *Arrange) Open(s *Scope, out Edge) Operator {
	a := &arrange{unary{scope: s, out: out}, n, source.NewSet(n.Identity)}
	for _, path := range n.Paths {
		a.rows.Prepare(path.Request())
	}
	a.input = s.openToHold(n.Input, a)
	a.input.Fetch(Request{}, func(row value.Row) bool {
		a.rows.Put(row)
		a.hold(row)
		return s.Err == nil
	})
	return a
}

func (a *arrange) hold(row value.Row) {
	keys := 0
	for _, path := range a.Paths {
		keys += EntryBytes + keyBytes(path.Match, row) + keyBytes(path.Order, row)
	}
	a.scope.run.hold(row, keys)
}

func (a *arrange) Fetch(req Request, yield func(value.Row) bool) {
	if req.Path != nil && !slices.Contains(a.Paths, req.Path) {
		a.input.Fetch(req, yield)
		return
	}
	r := req.ofSet()
	a.rows.Fetch(&r, func(row value.Row) bool { return a.scope.run.read() && yield(row) })
}

func (a *arrange) Push(_ int, changes []change.Change) {
	a.rows.Apply(changes)
	for _, c := range changes {
		if c.New != nil {
			a.hold(c.New)
		}
	}
	a.out.push(a.scope.run, changes)
}
