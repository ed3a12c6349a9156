package source

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Set holds rows of one width in memory and answers any Request by seeking. It keeps
// one tree by identity, and one for each other order that a request has needed.
type Set struct {
	primary   index
	secondary []*index
	width     int
	onChange  func() // see Lend
}

type index struct {
	order value.Order
	rows  btree.Tree[value.Ref]
	// fallible says that the order has a collation of the program's. If that panics, the tree is lost, so that only the queries
	// which ask for it again fail, and not the write.
	fallible, lost bool
}

func newSecondary(order value.Order, rows btree.Tree[value.Ref]) *index {
	return &index{order: order, rows: rows, fallible: slices.ContainsFunc(order, func(t value.Term) bool { return t.Collation.Keyed() })}
}

func (x *index) loseOnPanic() { x.lost = recover() != nil || x.lost }

// follow applies a batch to the other trees, and drops any that are lost.
func (s *Set) follow(changes []change.Change) {
	lost := false
	for _, x := range s.secondary {
		x.apply(changes)
		lost = lost || x.lost
	}
	if lost {
		s.secondary = slices.DeleteFunc(s.secondary, func(x *index) bool { return x.lost })
	}
}

// NewSet returns an empty set of rows that identity tells apart.
func NewSet(identity value.Order) *Set {
	return &Set{primary: index{order: identity}}
}

// Len returns the number of rows.
func (s *Set) Len() int { return s.primary.rows.Len() }

// Get returns the row whose identity has the given values, or nil.
func (s *Set) Get(identity value.Row) value.Row {
	var buf [64]byte
	ref, _ := s.primary.rows.Get(btree.Borrow(s.primary.order.AppendValues(buf[:0], identity)))
	return ref.Row(s.width)
}

// Put stores row, and returns the one with its identity that it replaces, or nil.
func (s *Set) Put(row value.Row) value.Row {
	s.changing()
	s.width = len(row)
	old := s.primary.add(row).Row(s.width)
	s.follow([]change.Change{{Old: old, New: row}})
	return old
}

// Load fills an empty set, which is quicker than to put each row.
func (s *Set) Load(rows []value.Row) {
	if len(rows) == 0 {
		return
	}
	s.changing()
	s.width = len(rows[0])
	for _, x := range append([]*index{&s.primary}, s.secondary...) {
		var (
			tree btree.Builder[value.Ref]
			key  []byte
		)
		tree.Grow(len(rows))
		for _, row := range rows {
			key = x.order.AppendKey(key[:0], row)
			tree.Add(btree.Borrow(key), row.Ref())
		}
		x.rows = tree.Tree()
	}
}

// Remove removes the row whose identity has the given values, and returns it, or nil.
func (s *Set) Remove(identity value.Row) value.Row {
	s.changing()
	var buf [64]byte
	ref, found := s.primary.rows.Delete(btree.Borrow(s.primary.order.AppendValues(buf[:0], identity)))
	old := ref.Row(s.width)
	if found {
		s.follow([]change.Change{{Old: old}})
	}
	return old
}

// Apply removes the old rows of a batch, and then inserts the new ones.
func (s *Set) Apply(changes []change.Change) {
	if len(changes) > 0 {
		s.changing()
		s.width = len(changes[0].Row())
	}
	s.primary.apply(changes)
	s.follow(changes)
}

func (x *index) add(row value.Row) value.Ref {
	var buf [64]byte
	old, _ := x.rows.Set(btree.Borrow(x.order.AppendKey(buf[:0], row)), row.Ref())
	return old
}

func (x *index) remove(row value.Row) {
	var buf [64]byte
	x.rows.Delete(btree.Borrow(x.order.AppendKey(buf[:0], row)))
}

func (x *index) apply(changes []change.Change) {
	if x.fallible {
		defer x.loseOnPanic()
	}
	for _, c := range changes {
		if c.Old != nil && (c.New == nil || x.order.Compare(c.Old, c.New) != 0) {
			x.remove(c.Old)
		}
	}
	for _, c := range changes {
		if c.New != nil {
			x.add(c.New)
		}
	}
}

// Clone returns a set that shares the rows so far, and no later change.
func (s *Set) Clone() *Set {
	clone := &Set{primary: index{order: s.primary.order, rows: s.primary.rows.Snapshot().Edit()}, width: s.width}
	for _, x := range s.secondary {
		clone.secondary = append(clone.secondary, newSecondary(x.order, x.rows.Snapshot().Edit()))
	}
	return clone
}

// Emptied returns a set with no rows, and with a tree for each order that s has one for.
func (s *Set) Emptied() *Set {
	empty := NewSet(s.primary.order)
	for _, x := range s.secondary {
		empty.secondary = append(empty.secondary, newSecondary(x.order, btree.Tree[value.Ref]{}))
	}
	return empty
}

// Adopt takes the trees that s lacks from a set of the same rows, which must not be used again.
func (s *Set) Adopt(other *Set) {
	for _, x := range other.secondary {
		if !s.Prepared(&Request{Order: x.order}) {
			s.changing()
			s.secondary = append(s.secondary, x)
		}
	}
}

// find returns a tree whose order starts with the request's columns, or nil.
func (s *Set) find(req *Request) *index {
	if s.primary.serves(req) {
		return &s.primary
	}
	for _, x := range s.secondary {
		if x.serves(req) {
			return x
		}
	}
	return nil
}

func (x *index) serves(req *Request) bool {
	rest := x.order
	for _, terms := range [...]value.Order{req.Constraint.Columns, req.Multi.Columns, req.Order} {
		if len(terms) > len(rest) || !slices.Equal(rest[:len(terms)], terms) {
			return false
		}
		rest = rest[len(terms):]
	}
	return true
}

// indexFor is find, but builds the tree if there is none.
func (s *Set) indexFor(req *Request) *index {
	if x := s.find(req); x != nil {
		return x
	}
	s.changing()
	order := slices.Concat(req.Constraint.Columns, req.Multi.Columns, req.Order)
	for _, t := range s.primary.order {
		if !slices.Contains(order, t) {
			order = append(order, t)
		}
	}
	x := newSecondary(order, btree.Tree[value.Ref]{})
	for ref := range s.primary.rows.Values() {
		x.add(ref.Row(s.width))
	}
	s.secondary = append(s.secondary, x)
	return x
}

// Fetch yields the rows that match req until yield returns false.
func (s *Set) Fetch(req *Request, yield func(value.Row) bool) {
	var rows stream
	rows.open(s.indexFor(req), s.width, req)
	for row := rows.peek(); row != nil && yield(row); row = rows.peek() {
		rows.advance()
	}
	rows.close()
}

// Count returns how many rows meet a constraint, in O(log n).
func (s *Set) Count(c Constraint) int {
	if HasNull(c.Values) {
		return 0
	}
	var buf [64]byte
	x, prefix := s.indexFor(&Request{Constraint: c}), c.Columns.AppendValues(buf[:0], c.Values)
	return x.rows.Rank(btree.Borrow(append(prefix, value.AfterAll))) - x.rows.Rank(btree.Borrow(prefix))
}

// Prepare builds the tree that requests like req will need.
func (s *Set) Prepare(req *Request) { s.indexFor(req) }

// Prepared reports whether there is a tree for requests like req.
func (s *Set) Prepared(req *Request) bool { return s.find(req) != nil }

// Measure counts the set and its rows.
func (s *Set) Measure(m *footprint.Meter) {
	footprint.Of(m, s)
	s.primary.rows.Measure(m, func(ref value.Ref) { ref.Row(s.width).Measure(m) })
	for _, x := range s.secondary {
		footprint.Of(m, x)
		x.rows.Measure(m, nil)
	}
}
