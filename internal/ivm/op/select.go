package op

import (
	"math/bits"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Select is one statement by which SQLite gives the rows of some operators that have no state. It is for reading many rows
// at once. SQLite then orders the joins by its statistics, and passes over rows with no copy.
//
// It sees the leaf's version, so it is right only when no scan among those operators has changes to push.
type Select struct {
	source.Select
	Args []expr.Func
	// Shared has the arguments that come from shared subplans instead, such as the time.
	Shared []SharedValue
}

// SharedValue is a column of the one row that a shared subplan may have, as an argument of a Select.
type SharedValue struct {
	Scan        source.Scan
	Column, Arg int
}

// run yields the rows. If into is not nil, that is every one of them in turn.
func (n *Select) run(s *Scope, into value.Row, yield func(value.Row) bool) error {
	args, r := s.evaluate(n.Args, nil), s.dataflow.resources
	if s.Err != nil {
		return nil
	}
	for _, shared := range n.Shared {
		r.Leaf.InMemory(&shared.Scan).Fetch(new(source.Request), func(row value.Row) bool {
			args[shared.Arg] = row[shared.Column]
			return false
		})
	}
	r.Work.Fetches++
	return r.Leaf.Select(&n.Select, args, into, func(row value.Row) bool { return s.read() && yield(row) })
}

// first returns the statement with a LIMIT of at least some rows. That is a literal, since SQLite plans by it, and one of
// only a few, since each is prepared apart.
func (n *Select) first(rows int) *Select {
	limited := *n
	limited.SQL += " LIMIT " + strconv.Itoa(1<<bits.Len(uint(rows-1)))
	return &limited
}

// fetchAll answers a request for all rows in a hydration. It reports false if this is none, or n is nil.
func (n *Select) fetchAll(s *Scope, req Request, yield func(value.Row) bool) bool {
	if n == nil || req.Path != nil || !s.dataflow.resources.hydrating {
		return false
	}
	s.afterLeaf(n.run(s, nil, yield))
	return true
}

// streamAll is fetchAll for a streamer.
func (n *Select) streamAll(s *Scope, yield func(value.Row) bool) bool {
	if n == nil || !s.dataflow.resources.hydrating {
		return false
	}
	s.afterLeaf(n.run(s, make(value.Row, n.Width), yield))
	return true
}

// settled reports whether every operator up to some rank has pushed all that it has to in this step.
func (s *Scope) settled(rank int) bool {
	d := s.dataflow
	return d.resources.hydrating || len(d.queue.tasks) == 0 || d.queue.tasks[0].rank >= rank
}

// streamer is an operator that has a quicker way to yield all its rows to a caller who keeps none of them.
type streamer interface {
	// stream may write each row over the last. It reports false, having yielded nothing, if it has no such way just now.
	stream(yield func(value.Row) bool) bool
}

// stream yields all the rows of input. Each is valid only until yield returns, though its values stay so.
func (s *Scope) stream(input Operator, yield func(value.Row) bool) {
	was := s.Fleeting
	s.Fleeting = true
	quick, ok := unchecked(input).(streamer)
	ok = ok && quick.stream(yield)
	if s.Fleeting = was; !ok {
		input.Fetch(Request{}, yield)
	}
}

// whole returns Whole, or nil if the rows that it would start from are at hand, and each has one partner.
func (j *join) whole() *Select {
	if j.scope.recorded(j.inputs[j.All.Driver]) && j.Sides[j.All.Driver].Probe.Single {
		return nil
	}
	return j.Whole
}

func (e *exists) whole() *Select {
	if e.scope.recorded(e.input) {
		return nil
	}
	return e.Whole
}

func (s *scan) stream(yield func(value.Row) bool) bool   { return s.Whole.streamAll(s.scope, yield) }
func (j *join) stream(yield func(value.Row) bool) bool   { return j.whole().streamAll(j.scope, yield) }
func (e *exists) stream(yield func(value.Row) bool) bool { return e.whole().streamAll(e.scope, yield) }

func (f *filter) stream(yield func(value.Row) bool) bool {
	if !f.Whole.streamAll(f.scope, yield) {
		f.scope.stream(f.input, func(row value.Row) bool { return !f.scope.passes(f.Predicate, row) || yield(row) })
	}
	return true
}

func (p *project) stream(yield func(value.Row) bool) bool {
	made := make(value.Row, 0, len(p.Columns))
	p.scope.stream(p.input, func(row value.Row) bool { return yield(p.scope.evaluateInto(made, p.Columns, row)) })
	return true
}
