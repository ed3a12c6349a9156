package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Recursion is a recursive CTE. Its input derives rows: some from tables alone, and the others each from one row of the
// recursion, which the input reads through a Working. So the loop stays inside this operator. It pushes the changes of
// its rows into its own input, takes the derivations that come of that, and goes on until there are none.
//
// It keeps its rows, with an index for each of Paths. A change costs the rows that enter, leave or move.
//
// A row is Width columns, a position and a checkpoint (see lineage.go). A derivation is the Width columns, the
// position and checkpoint of its parent, which are NULL in the anchor, and a branch key that tells it from its siblings.
type Recursion struct {
	Input Node
	Width int
	// Distinct has the columns with their collations under UNION, and is nil under UNION ALL.
	Distinct value.Order
	// Ordered means that the positions sort the rows as SQLite yields them. Only UNION can do without.
	Ordered bool
	// If MayRepeat is set, a row that agrees with an ancestor in the columns of Control fails it with Endless.
	MayRepeat bool
	Control   []int
	Endless   EndlessError
	// Paths lists those of the recursion and of its Workings.
	Paths []*Path
	Rank  int
}

// EndlessError is the failure of a Recursion that has gone round a cycle which nothing would end.
type EndlessError struct {
	Name string
	// MayStop means that there is a LIMIT above it, at which SQLite would stop.
	MayStop bool
	// Lengthens means that each row is longer than its parent, so that the time to make n rows grows as n squared.
	Lengthens bool
}

func (e *EndlessError) Error() string {
	return "the recursive CTE " + e.Name + " never ends, since its rows lead back to themselves: " +
		"remove the cycle from the data, or bound the depth in its WHERE"
}

// closure decides which rows a recursion has, given their derivations.
type closure interface {
	// update takes a change to the derivations.
	update(changes []change.Change)
	// next returns some changes that follow for the rows, which may be none. It reports false once all is settled.
	// The derivations must follow those changes before it is called again.
	next() (changes []change.Change, more bool)
	measure(m *footprint.Meter)
}

type recursion struct {
	unary
	*Recursion
	rows    *source.Set
	closure closure
	readers []Edge
	// busy means that a flush is due or under way.
	busy bool
}

// Open implements Node.
func (n *Recursion) Open(s *Scope, out Edge) Operator {
	r := &recursion{unary: unary{scope: s, out: out}, Recursion: n, rows: n.newSet(), busy: true}
	switch {
	case n.Distinct == nil:
		r.closure = &forest{lineage: lineage{owner: r}}
	case n.Ordered:
		r.closure = &shortestPaths{lineage: lineage{owner: r}}
	default:
		r.closure = &reachable{owner: r}
	}

	resources := s.dataflow.resources
	enclosing := resources.opening
	resources.opening = r
	r.input = n.Input.Open(s, Edge{To: r})
	resources.opening = enclosing

	var anchor []change.Change
	r.input.Fetch(Request{}, func(row value.Row) bool {
		anchor = append(anchor, change.Change{New: row})
		s.charge(row.Size())
		return s.Err == nil
	})
	resources.replay = replay{} // the input's rows are about to change
	r.closure.update(anchor)
	r.settle(func([]change.Change) {})
	return r
}

// newSet returns a set whose primary tree serves the first path, since nothing finds a row by its position alone.
func (n *Recursion) newSet() *source.Set {
	primary := value.Order{{Column: n.Width}}
	if len(n.Paths) > 0 {
		primary = slices.Concat(n.Paths[0].Match, n.Paths[0].Order, primary)
	}
	rows := source.NewSet(primary)
	for _, path := range n.Paths {
		rows.Prepare(path.Request())
	}
	return rows
}

func (r *recursion) measure(m *footprint.Meter) {
	measureUnary(m, r, &r.unary)
	footprint.Slice(m, r.readers)
	r.rows.Measure(m)
	r.closure.measure(m)
}

func (r *recursion) Fetch(req Request, yield func(value.Row) bool) {
	r.scope.fetchSet(r.rows, req, yield)
}

func (r *recursion) Push(_ int, changes []change.Change) {
	r.closure.update(changes)
	if !r.busy {
		r.busy = true
		r.scope.schedule(r.Rank, r)
	}
}

func (r *recursion) flush() {
	r.settle(func(changes []change.Change) { r.scope.push(r.out, changes) })
}

// settle goes round the loop until the rows and their derivations agree. It hands on the changes of each round.
func (r *recursion) settle(handOn func([]change.Change)) {
	for r.scope.Err == nil {
		changes, more := r.closure.next()
		if !more {
			break
		}
		size := len(changes) + 1
		if !slices.ContainsFunc(changes, func(c change.Change) bool { return c.Old != nil }) {
			size = addsAtOnce
		}
		for part := range slices.Chunk(changes, size) {
			r.apply(part)
			handOn(part)
		}
	}
	r.busy = false
}

// addsAtOnce keeps the batches of a wide level small enough for the processor's cache.
const addsAtOnce = 128

func (r *recursion) apply(changes []change.Change) {
	r.rows.Apply(changes)
	for _, c := range changes {
		if r.scope.spend() && c.New != nil {
			r.scope.keep(c.New, max(len(r.Paths), 1)*(len(c.New[r.Width].Bytes())+EntryBytes))
		}
	}
	r.scope.pushToAll(r.readers, changes)
}

// pushToAll sends a copy of a batch along each of some edges.
func (s *Scope) pushToAll(edges []Edge, changes []change.Change) {
	for _, out := range edges {
		s.pushPooled(out, append(s.newBatch(), changes...))
	}
}

// Working is the rows of the nearest Recursion or Piece above it, as the input of that reads them.
type Working struct{}

// looping is an operator whose input reads its rows.
type looping interface {
	Fetch(req Request, yield func(value.Row) bool)
	addReader(out Edge)
}

func (r *recursion) addReader(out Edge) { r.readers = append(r.readers, out) }

type working struct{ looping }

// Open implements Node.
func (Working) Open(s *Scope, out Edge) Operator {
	owner := s.dataflow.resources.opening
	owner.addReader(out)
	return &working{owner}
}

func (*working) Close() {}

func (w *working) measure(m *footprint.Meter) { footprint.Of(m, w) }
