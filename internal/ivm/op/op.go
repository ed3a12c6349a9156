// Package op holds the operators that keep a query's result current.
//
// A plan is an immutable tree of Nodes. Opening it makes a tree of Operators, called a Dataflow. Changes are pushed
// from the scans towards the root, and rows are fetched in the other direction. Filter is the smallest example of an
// operator, Arrange the smallest that has state, and Group one that makes rows of its own.
//
// # What an operator must do
//
// Check enforces the rules for rows, fetches and pushes. Tests put one on every edge. It can compare fetches with
// pushes only for an input of a few hundred rows, so test an operator on small tables.
//
// Rows. A row is never written to once it has been yielded or pushed. Each has an identity: the columns that the planner
// has chosen to tell it from the operator's other rows. A column that nothing reads may hold anything.
//
// Open. Open each input once, with an Edge back to the new operator, and read from it whatever state is needed. The
// operator then stands for the current data. Open pushes nothing.
//
// Fetch. Yield exactly the rows that the operator has pushed so far, and stop as soon as yield returns false. A batch
// counts as pushed from the moment that its push begins, so update any state first. Fetch never pushes, and may be
// called again from within its own yield. So an operator can consult any of its inputs at any time.
//
// Every operator answers the zero Request. Any other has a Path, which the operator's node in the planner has agreed
// to answer. An operator that keeps its input's order and needs nothing from the path hands the request on as it is.
// Any other has a Path of its own, and finds in Via those by which to ask its inputs.
//
// Push. A batch means that its old rows leave, and then its new rows enter. An identity occurs at most once as old and
// once as new. An edit means no more than its removal and its addition, and even the identity may differ between them:
// the pairing only lets a receiver skip work. The receiver may overwrite the slice, and must not keep it.
// Send a batch on with Scope.push, or make a new one with Scope.newBatch and send that with Scope.pushPooled.
// An input may push several times in one step.
//
// Flush. An operator may push at once. Or, if many changes in a step are likely to edit the same row, it may collect
// them and push their net effect, as Group does. It then calls Scope.schedule with its node's rank, a number that the
// planner makes higher than those of its inputs, and its flush runs after everything below it has pushed. Until then,
// Fetch yields the rows as they were. No flush runs after Close.
//
// Memory. Call Scope.keep for each row that the operator starts to keep, and Scope.charge for other state. Give nothing
// back. That running total only decides when the dataflow is measured. The operator's measure method then counts what
// it really has, with package footprint, and calls measure on its inputs. See measureUnary.
//
// Work. Rows that come from an input are counted already. An operator calls Scope.read for each row that it finds in
// an index of its own, as Arrange does, and Scope.spend for each that it makes if it can make many from few, as a join
// can. It stops when either returns false. Other operators need call neither.
//
// Failure. Call Scope.Fail, and stop reading once Scope.Err is set. From then on inputs may yield too few rows, and
// nothing is pushed. The operator is thrown away, so there is no need to repair its state, but Close must still work.
//
// Close. Close each input. Embedding unary does that for an operator with one.
//
// # The one exception
//
// A scan under a DynamicFilter, a GroupJoin or a Take is not told of rows that cannot matter there. Between that scan and
// that operator, such rows come and go with no push. So the planner puts only stateless operators between them.
package op

import (
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Node is a planned operator. Any number of views may share it.
type Node interface {
	// Open makes an operator that pushes its changes to out.
	Open(s *Scope, out Edge) Operator
}

// Operator is an opened Node. It is a pointer, so that two can be compared.
type Operator interface {
	Fetch(req Request, yield func(value.Row) bool)
	Close()
	measure(m *footprint.Meter)
}

// Receiver takes the changes of its inputs, which it tells apart by port.
type Receiver interface {
	Push(port int, changes []change.Change)
}

// flusher is an operator that collects changes, and pushes them later in one batch.
type flusher interface {
	flush()
}

// Edge is where an operator's changes go.
type Edge struct {
	To   Receiver
	Port int
}

// unary is the part that all operators with one input have in common.
type unary struct {
	scope *Scope
	input Operator
	out   Edge
}

func (u *unary) Close() { u.input.Close() }

// Scope is what the operators of one opening of a plan share. A view has one, and so have each instance of an Apply
// and the input of a Take that rereads.
type Scope struct {
	expr.Env
	dataflow *Dataflow  // nil once the scope's operators are closed
	page     *pageScope // the innermost that it is or is in, or nil
}

// push sends a batch along an edge, unless it is empty or the dataflow has failed.
func (s *Scope) push(out Edge, changes []change.Change) {
	if len(changes) > 0 && s.Err == nil {
		fault.At(fault.Operator)
		s.dataflow.resources.Work.Changes += int64(len(changes))
		out.To.Push(out.Port, changes)
	}
}

// newBatch returns an empty batch from a pool. Give it to pushPooled.
func (s *Scope) newBatch() []change.Change { return s.dataflow.resources.Pool.Get() }

// pushPooled is push for a batch from newBatch, which goes back to the pool.
func (s *Scope) pushPooled(out Edge, changes []change.Change) {
	pool := s.dataflow.resources.Pool
	s.push(out, changes)
	pool.Put(changes)
}

// schedule has f flushed once everything of a lower rank has been.
func (s *Scope) schedule(rank int, f flusher) {
	d := s.dataflow
	d.queue.push(task{rank, f, s})
	if !d.busy {
		d.busy = true
		d.owner.Ready()
	}
}

// evaluate returns the value of each expression for a row.
func (s *Scope) evaluate(columns []expr.Func, row value.Row) value.Row {
	return s.evaluateInto(make(value.Row, len(columns)), columns, row)
}

// evaluateInto is evaluate, in memory that has room.
func (s *Scope) evaluateInto(values value.Row, columns []expr.Func, row value.Row) value.Row {
	values = values[:len(columns)]
	bytesLeft := s.MaxBytes
	for i, f := range columns {
		values[i] = f(&s.Env, row)
		bytesLeft -= values[i : i+1].Length()
		if bytesLeft < 0 { // checked for each value, since each may be near the limit
			s.Fail(ErrStateTooLarge)
			break
		}
	}
	return values
}

// appendConstants appends the values of expressions that read no row.
func (s *Scope) appendConstants(dst value.Row, constants []expr.Func) value.Row {
	for _, f := range constants {
		dst = append(dst, f(&s.Env, nil))
	}
	return dst
}

// passes reports whether row satisfies a predicate, which may be nil.
func (s *Scope) passes(predicate expr.Func, row value.Row) bool {
	return predicate == nil || predicate(&s.Env, row).True()
}
