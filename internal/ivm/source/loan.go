package source

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
)

// Loan is a Set's content at one moment. Any goroutines may open it at once.
type Loan struct {
	indexes []lentIndex // the primary comes first
	width   int
}

type lentIndex struct {
	order value.Order
	rows  btree.Loan[value.Ref]
}

// Lend returns the content so far, and has onChange called once, just before the set next changes or gains a tree.
// If the loan has been returned by the end of that call, the change copies nothing.
func (s *Set) Lend(onChange func()) Loan {
	s.onChange = onChange
	l := Loan{[]lentIndex{{s.primary.order, s.primary.rows.Lend()}}, s.width}
	for _, x := range s.secondary {
		l.indexes = append(l.indexes, lentIndex{x.order, x.rows.Lend()})
	}
	return l
}

// changing must precede every change to the set.
func (s *Set) changing() {
	if tell := s.onChange; tell != nil {
		s.onChange = nil
		tell()
	}
}

// Open returns a set of the loan's rows, which shares no later change.
func (l Loan) Open() *Set {
	s := &Set{primary: index{order: l.indexes[0].order, rows: l.indexes[0].rows.Edit()}, width: l.width}
	for _, x := range l.indexes[1:] {
		s.secondary = append(s.secondary, newSecondary(x.order, x.rows.Edit()))
	}
	return s
}

// Return ends the loan, and all that was opened of it. It is a use of the set that made it.
func (l Loan) Return() {
	for _, x := range l.indexes {
		x.rows.Return()
	}
}
