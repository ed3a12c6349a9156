// Package op holds the operators that keep a query's result current.
//
// A plan is an immutable tree of Nodes. Opening it makes a tree of Operators,
// which speak one contract:
//
//   - Push sends a batch of changes towards the root. The batch's old rows leave,
//     then its new rows enter. An identity occurs at most once as old and once as
//     new, and an edit pairs two images of one row. The receiver may overwrite
//     the slice, and must not keep it.
//   - Fetch pulls rows from an input. It yields exactly what the input has pushed
//     so far, the batch being pushed included. It never causes a push.
//
// So an operator can consult any of its inputs at any time. Rows are immutable.
// Columns that no operator reads may hold anything.
//
// A failure is recorded in the Run. Streams then end early, and all of the run's
// state must be discarded.
package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Node is a planned operator. Any number of views may share it.
type Node interface {
	// Open makes an operator whose state is that of the current data. It pushes only later changes.
	Open(s *Scope, out Edge) Operator
}

// Operator is an opened Node. It is a pointer, so that two can be compared.
type Operator interface {
	// Fetch yields the rows of req, lazily, until yield returns false.
	Fetch(req Request, yield func(value.Row) bool)
	// Close disconnects the operator and its inputs from their sources.
	Close()
	measure(m *footprint.Meter)
}

// Receiver takes the changes of its inputs, which it tells apart by port.
type Receiver interface {
	Push(port int, changes []change.Change)
}

// Edge is where an operator's changes go.
type Edge struct {
	To   Receiver
	Port int
}

func (e Edge) push(run *Run, changes []change.Change) {
	if len(changes) > 0 && run.Err == nil {
		fault.At(fault.Operator)
		run.Work.Changes += int64(len(changes))
		e.To.Push(e.Port, changes)
	}
}

// pushBorrowed is push for a slice from the world's pool.
func (e Edge) pushBorrowed(run *Run, changes []change.Change) {
	e.push(run, changes)
	run.world.Pool.Put(changes)
}

// Scope is one opening of a plan: a view's own, or a subquery's for one set of outer values.
type Scope struct {
	expr.Env
	run *Run
}

// Request asks an operator for rows. The zero Request asks for all of them, in any order.
type Request struct {
	Path *Path
	// Key holds the values that the path's columns must equal. NULL matches nothing.
	Key value.Row
	// Keys holds distinct alternatives in place of Key, if the path is Multi.
	Keys   []value.Row
	Start  source.Start
	Expect int // how many rows the caller is likely to take, or 0
}

// Path is a kind of request that was planned for: some columns to match and an
// order. It is made for the operator that answers it. Operators on the way pass
// it on untouched, since requests carry values and no positions.
type Path struct {
	Match value.Order
	Order value.Order
	// Reverse means that the order wanted is Order, backwards.
	Reverse bool
	// Unindexed means that each fetch may read far more than it yields.
	Unindexed bool
	// Multi means that Request.Keys is understood.
	Multi bool
	// Sort means that the caller fetches the rows in any order, and sorts them by Order itself.
	Sort bool
	// Via holds the paths by which the operator fetches from its own inputs.
	Via []*Path
	// Walk, if set, is a scan without the conditions for which SQLite might give up the order's
	// index for another, and then sort. That is right only if few rows pass.
	Walk *source.Scan
	// Asked is the order that a scan was asked for. Its Order leaves out the terms that are in Match.
	Asked value.Order
	// Pick selects the values of the key that a join passes on.
	Pick []int
	// Driver is the side that a join reads first, and Lead how many terms of the order it decides.
	Driver, Lead int
	// Next is the rest of that order, in the other side's columns.
	Next value.Order
}

// Request returns the kind of request that the path makes of a table or an arrangement.
func (p *Path) Request() *source.Request {
	return &source.Request{Constraint: source.Constraint{Columns: p.Match}, Order: p.Order}
}

// ofSet returns the request as a source.Set takes it.
func (req *Request) ofSet() source.Request {
	r := source.Request{Start: req.Start}
	if path := req.Path; path != nil {
		r.Order, r.Reverse = path.Order, path.Reverse
		if req.Keys != nil {
			r.Multi = source.MultiConstraint{Columns: path.Match, Values: req.Keys}
		} else {
			r.Constraint = source.Constraint{Columns: path.Match, Values: req.Key}
		}
	}
	return r
}

func yieldAll(rows []value.Row, yield func(value.Row) bool) {
	for _, row := range rows {
		if !yield(row) {
			return
		}
	}
}

func yieldSorted(rows []value.Row, order value.Order, start source.Start, yield func(value.Row) bool) {
	slices.SortFunc(rows, order.Compare)
	for _, row := range rows {
		if start.Admits(order, row) && !yield(row) {
			return
		}
	}
}

// transform replaces each row of a batch by f(row), or drops it where that is nil.
func transform(changes []change.Change, f func(value.Row) value.Row) []change.Change {
	kept := changes[:0]
	for _, c := range changes {
		if c.Old != nil {
			c.Old = f(c.Old)
		}
		if c.New != nil {
			c.New = f(c.New)
		}
		kept = appendChange(kept, c.Old, c.New)
	}
	return kept
}

// appendChange appends the change from before to after, unless there is none.
func appendChange(changes []change.Change, before, after value.Row) []change.Change {
	if c := (change.Change{Old: before, New: after}); !c.Empty() {
		return append(changes, c)
	}
	return changes
}

// appendInSequence appends a batch as changes that happen one after another: its removals, and then its additions.
func appendInSequence(sequence, batch []change.Change) []change.Change {
	for _, c := range batch {
		sequence = appendChange(sequence, c.Old, nil)
	}
	for _, c := range batch {
		sequence = appendChange(sequence, nil, c.New)
	}
	return sequence
}

func (s *Scope) evaluate(columns []expr.Func, row value.Row) value.Row {
	values := make(value.Row, len(columns))
	left := s.MaxBytes
	for i, f := range columns {
		values[i] = f(&s.Env, row)
		if left -= values[i : i+1].Length(); left < 0 { // each value may be near the limit
			s.Fail(ErrStateTooLarge)
			break
		}
	}
	return values
}

func (s *Scope) appendValues(dst value.Row, columns []expr.Func) value.Row {
	for _, f := range columns {
		dst = append(dst, f(&s.Env, nil))
	}
	return dst
}

// passes reports whether row satisfies a predicate, which may be nil.
func (s *Scope) passes(predicate expr.Func, row value.Row) bool {
	return predicate == nil || predicate(&s.Env, row).True()
}

// extend returns row with more columns.
func extend(row value.Row, more ...value.Value) value.Row {
	return append(append(make(value.Row, 0, len(row)+len(more)), row...), more...)
}

func pick(row value.Row, positions []int) value.Row {
	values := make(value.Row, len(positions))
	place(values, row, positions)
	return values
}

// place copies some columns of a row, which may be nil.
func place(dst, row value.Row, positions []int) {
	if row != nil {
		for i, position := range positions {
			dst[i] = row[position]
		}
	}
}

// emptied returns scratch with nothing in it, and with no room either if it has grown large.
func emptied[T any](scratch []T) []T {
	const keptRoom = 4
	if cap(scratch) > keptRoom {
		return nil
	}
	clear(scratch[:cap(scratch)])
	return scratch[:0]
}
