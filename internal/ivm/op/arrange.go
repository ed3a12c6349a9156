package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Arrange materializes its whole input in memory, with indexes, to answer requests that the input cannot.
// A change costs O(log n) for each index.
type Arrange struct {
	Input    Node
	Identity value.Order
	// Paths are indexed when it opens, so that no write pays for that later.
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
	a.input = n.Input.Open(s, Edge{To: a})
	var rows []value.Row
	a.input.Fetch(Request{}, func(row value.Row) bool {
		rows = append(rows, row)
		a.chargeFor(row)
		return s.Err == nil
	})
	if s.Err == nil {
		a.rows.Load(rows)
	}
	return a
}

func (a *arrange) chargeFor(row value.Row) {
	indexBytes := 0
	for _, path := range a.Paths {
		indexBytes += EntryBytes + path.Match.KeySize(row) + path.Order.KeySize(row)
	}
	a.scope.keep(row, indexBytes)
}

func (a *arrange) Fetch(req Request, yield func(value.Row) bool) {
	a.scope.fetchSet(a.rows, req, yield)
}

// fetchSet answers a request from rows that an operator keeps.
func (s *Scope) fetchSet(rows *source.Set, req Request, yield func(value.Row) bool) {
	r := req.ofSet()
	rows.Fetch(&r, func(row value.Row) bool { return s.read() && yield(row) })
}

func (a *arrange) Push(_ int, changes []change.Change) {
	a.rows.Apply(changes)
	for _, c := range changes {
		if c.New != nil {
			a.chargeFor(c.New)
		}
	}
	a.scope.push(a.out, changes)
}

func (a *arrange) measure(m *footprint.Meter) {
	measureUnary(m, a, &a.unary)
	a.rows.Measure(m)
}
