package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// Extend adds a column for each of some scalar subqueries. It keeps its input rows with those
// columns, once however many subqueries there are, and edits them as the values change.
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

// Subquery is one column of an Extend: a *GroupJoin or an *Apply.
type Subquery interface {
	open(x *extend) openSubquery
}

// openSubquery is an opened Subquery. It sorts the rows of an Extend into families. The rows of one family
// agree in all that the subquery reads, and so have one value.
type openSubquery interface {
	// familyOf returns the family that row belongs to, with its latest value. It starts the family if need be.
	familyOf(row value.Row) *family
	// release ends the family that row belonged to, if it still has no rows.
	release(row value.Row)
	// nextChanged takes a family from the list of those whose value may have changed. It returns nil if there is none.
	nextChanged() *family
	Close()
	measure(m *footprint.Meter)
}

type extend struct {
	unary
	*Extend
	subqueries []openSubquery
	scheduled  bool
}

// Open implements Node.
func (n *Extend) Open(s *Scope, out Edge) Operator {
	x := &extend{unary: unary{scope: s, out: out}, Extend: n, subqueries: make([]openSubquery, len(n.Subqueries))}
	x.input = n.Input.Open(s, Edge{To: x})
	for i, sub := range n.Subqueries {
		x.subqueries[i] = sub.open(x)
	}
	recording := s.record(x)
	x.input.Fetch(Request{}, func(row value.Row) bool {
		recording.add(x.add(row))
		return s.Err == nil
	})
	recording.finish()
	return x
}

func (x *extend) Close() {
	x.input.Close()
	for _, sub := range x.subqueries {
		sub.Close()
	}
}

func (x *extend) measure(m *footprint.Meter) {
	footprint.Of(m, x)
	footprint.Slice(m, x.subqueries)
	for _, sub := range x.subqueries { // before the input, since a take there may point into their longer rows
		sub.measure(m)
	}
	x.input.measure(m)
}

func (x *extend) outputWidth() int { return x.Width + len(x.subqueries) }

// add is store for a row that is new.
func (x *extend) add(row value.Row) value.Row {
	row = x.store(row)
	x.scope.keep(row, len(x.subqueries)*EntryBytes)
	return row
}

// store returns an input row with the latest values, and keeps it in place of any other with its identity.
func (x *extend) store(row value.Row) value.Row {
	extended := widened(row[:x.Width], x.outputWidth())
	for i, sub := range x.subqueries {
		f := sub.familyOf(extended)
		extended[x.Width+i] = f.value
		f.put(x.Identity, extended)
	}
	if t, ok := unchecked(x.input).(*take); ok {
		t.shareRow(extended[:x.Width])
	}
	return extended
}

// emptyFamily is a family whose last row has left. It is released only at the end of the batch, since another row may yet enter it.
type emptyFamily struct {
	of      openSubquery
	lastRow value.Row
}

func releaseAll(families []emptyFamily) {
	for _, f := range families {
		f.of.release(f.lastRow)
	}
}

func (x *extend) Fetch(req Request, yield func(value.Row) bool) {
	if x.scope.replayed(x, req, yield) {
		return
	}
	x.input.Fetch(req, func(row value.Row) bool {
		return x.scope.Err == nil && yield(x.subqueries[0].familyOf(row).get(x.Identity, row, x.outputWidth()))
	})
}

func (x *extend) Push(_ int, changes []change.Change) {
	var buf [4]emptyFamily
	empty := buf[:0]
	for i, c := range changes {
		if c.Old == nil {
			continue
		}
		old := c.Old
		for _, sub := range x.subqueries {
			f := sub.familyOf(old)
			old = f.remove(x.Identity, old, x.outputWidth()) // now with its values, which a later subquery may read
			if f.empty() {
				empty = append(empty, emptyFamily{sub, old})
			}
		}
		changes[i].Old = old
	}
	for i, c := range changes {
		if c.New != nil {
			changes[i].New = x.add(c.New)
		}
	}
	releaseAll(empty)
	x.scope.push(x.out, changes)
}

// valueChanged schedules a flush, since the value of some family may have changed.
func (x *extend) valueChanged() {
	if !x.scheduled {
		x.scheduled = true
		x.scope.schedule(x.Rank, x)
	}
}

func (x *extend) flush() {
	x.scheduled = false
	var empty []emptyFamily
	changes := x.scope.newBatch()
	for i, sub := range x.subqueries {
		for f := sub.nextChanged(); f != nil; f = sub.nextChanged() {
			// A row gets all of its new values at once, so the other subqueries will find nothing left to do.
			f.each(x.outputWidth(), func(row value.Row) {
				if value.Unchanged(row[x.Width+i], f.value) {
					return
				}
				renewed := x.store(row)
				changes = append(changes, change.Change{Old: row, New: renewed})
				if x.Chained {
					empty = x.leaveOldFamilies(x.subqueries[i+1:], row, renewed, empty)
				}
			})
		}
	}
	releaseAll(empty)
	x.scope.pushPooled(x.out, changes)
}

// leaveOldFamilies takes a row out of those families of some subqueries to which its renewed copy does not belong.
func (x *extend) leaveOldFamilies(subqueries []openSubquery, row, renewed value.Row, empty []emptyFamily) []emptyFamily {
	for _, sub := range subqueries {
		f := sub.familyOf(row)
		if f == sub.familyOf(renewed) {
			continue
		}
		f.remove(x.Identity, row, x.outputWidth())
		if f.empty() {
			empty = append(empty, emptyFamily{sub, row})
		}
	}
	return empty
}
