package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Extend adds a column for each of some subqueries. It holds its input rows with
// those columns, once however many there are, and edits them as the values change.
//
// A nested result is a value that shares structure with its previous version,
// so a change deep inside costs O(log n) for each level.
type Extend struct {
	Input    Node
	Identity value.Order
	// Width is that of the input's rows.
	Width      int
	Subqueries []Subquery
	// Chained means that some subquery reads the column of an earlier one.
	Chained bool
	Rank    int
}

// Subquery is one column of an Extend: a *Gather or a *Nest.
type Subquery interface {
	open(x *extending) subquery
}

// subquery sorts input rows into families, each of which has one value.
type subquery interface {
	// parentsOf returns the rows of the family that row belongs to, with its latest value. It starts the family if need be.
	parentsOf(row value.Row) *parents
	// release ends the family that row belonged to, if it still has no rows.
	release(row value.Row)
	// nextChanged takes a family from the list of those whose value may have changed. It returns nil if there is none.
	nextChanged() *parents
	Close()
	measure(m *footprint.Meter)
}

type extending struct {
	unary
	*Extend
	subqueries []subquery
	scheduled  bool
}

// Open implements Node.
func (n *Extend) Open(s *Scope, out Edge) Operator {
	x := &extending{unary: unary{scope: s, out: out}, Extend: n, subqueries: make([]subquery, len(n.Subqueries))}
	x.input = s.openToHold(n.Input, x)
	for i, sub := range n.Subqueries {
		x.subqueries[i] = sub.open(x)
	}
	entered := s.run.world.record(x)
	x.input.Fetch(Request{}, func(row value.Row) bool {
		entered.add(x.enter(row))
		return s.Err == nil
	})
	entered.end()
	return x
}

func (x *extending) Close() {
	x.input.Close()
	for _, sub := range x.subqueries {
		sub.Close()
	}
	x.scheduled = false
}

func (x *extending) width() int { return x.Width + len(x.subqueries) }

// enter is adopt for a row that is not held yet.
func (x *extending) enter(row value.Row) value.Row {
	row = x.adopt(row)
	x.scope.run.hold(row, len(x.subqueries)*EntryBytes)
	return row
}

// adopt returns an input row with its new columns, and holds it in place of any other with its identity.
func (x *extending) adopt(row value.Row) value.Row {
	extended := make(value.Row, x.width())
	copy(extended, row[:x.Width])
	for i, sub := range x.subqueries {
		p := sub.parentsOf(extended)
		extended[x.Width+i] = p.value
		p.put(x.Identity, extended)
	}
	if t, ok := x.input.(*take); ok {
		t.reclaim(extended[:x.Width])
	}
	return extended
}

// departure is the last row to leave a family. That is released only at the end of the batch, since another row may yet enter it.
type departure struct {
	from subquery
	last value.Row
}

func release(left []departure) {
	for _, d := range left {
		d.from.release(d.last)
	}
}

// leave takes a held row out of those families of later subqueries to which its renewed copy does not belong.
func (x *extending) leave(later []subquery, row, renewed value.Row, left []departure) []departure {
	for _, sub := range later {
		if p := sub.parentsOf(row); p != sub.parentsOf(renewed) {
			if p.remove(x.Identity, row, x.width()); p.empty() {
				left = append(left, departure{sub, row})
			}
		}
	}
	return left
}

// held returns an input row with its new columns. After a failure it may not be held.
func (x *extending) held(row value.Row) value.Row {
	return x.subqueries[0].parentsOf(row).get(x.Identity, row, x.width())
}

func (x *extending) Fetch(req Request, yield func(value.Row) bool) {
	if !x.scope.replayed(x, req, yield) {
		x.input.Fetch(req, func(row value.Row) bool { return x.scope.Err == nil && yield(x.held(row)) })
	}
}

func (x *extending) Push(_ int, changes []change.Change) {
	var buf [4]departure
	left := buf[:0]
	for i, c := range changes {
		if c.Old == nil {
			continue
		}
		for _, sub := range x.subqueries { // the first gives the whole row, which the others may need
			p := sub.parentsOf(c.Old)
			if c.Old = p.remove(x.Identity, c.Old, x.width()); p.empty() {
				left = append(left, departure{sub, c.Old})
			}
		}
		changes[i].Old = c.Old
	}
	for i, c := range changes {
		if c.New != nil {
			changes[i].New = x.enter(c.New)
		}
	}
	release(left)
	x.out.push(x.scope.run, changes)
}

// touch has the operator settle, since the value of some family may have changed.
func (x *extending) touch() {
	if !x.scheduled {
		x.scheduled = true
		x.scope.run.schedule(x.Rank, x)
	}
}

func (x *extending) settle() {
	if !x.scheduled { // it was closed
		return
	}
	x.scheduled = false
	var left []departure
	changes := x.scope.run.world.Pool.Get()
	for i, sub := range x.subqueries {
		for p := sub.nextChanged(); p != nil; p = sub.nextChanged() {
			// A row gets all of its new values at once, so the other subqueries will find nothing left to do.
			p.each(x.width(), func(row value.Row) {
				if value.Unchanged(row[x.Width+i], p.value) {
					return
				}
				renewed := x.adopt(row)
				if changes = append(changes, change.Change{Old: row, New: renewed}); x.Chained {
					left = x.leave(x.subqueries[i+1:], row, renewed, left)
				}
			})
		}
	}
	release(left)
	x.out.pushBorrowed(x.scope.run, changes)
}
