package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Exists decides a test that is made of EXISTS subqueries and plain predicates,
// under any AND, OR and NOT. It has no state. A change to a parent row probes the
// children. A change to a child looks up its parents only if its matches cross zero.
type Exists struct {
	Input    Node
	Identity value.Order
	Test     *Test
	Children []Child
	// Mark adds the value of each of the test's Args as a column. Otherwise the test is a filter.
	Mark bool
	// Branches, if any, together find every row that passes the filter. See flipped.
	Branches []Branch
	// Demands name the input as port -1, and a child by its position.
	Demands []*Demand
	Rank    int
	room    int
}

// Test is a condition in three-valued logic.
type Test struct {
	Op    TestOp
	Args  []*Test
	Plain expr.Func
	Child int
}

// TestOp is the kind of a Test.
type TestOp uint8

// The kinds of test.
const (
	TestPlain TestOp = iota
	TestChild        // the child has a match
	TestAnd
	TestOr
	TestNot
)

// Child is the subquery of one EXISTS, with its correlation taken out.
type Child struct {
	Input Node
	// Rows finds the child's rows for a parent, and Parents the reverse.
	Rows, Parents Probe
	// Residual tests a parent row followed by a child row, and may be nil.
	Residual expr.Func
}

type exists struct {
	unary
	*Exists
	children []Operator
	demands  demands
	waiting  *waiting // nil unless it is to settle
}

// assumption fixes the answer for one child, or for none if it is negative, and the answers that before holds.
type assumption struct {
	child   int
	matched bool
	before  answers
}

var noAssumption = assumption{child: -1}

// Open implements Node.
func (n *Exists) Open(s *Scope, out Edge) Operator {
	e, before := &exists{unary: unary{scope: s, out: out}, Exists: n}, s.run.world.holders
	e.input = n.Input.Open(s, Edge{e, -1})
	for i, child := range n.Children {
		e.children = append(e.children, child.Input.Open(s, Edge{e, i}))
	}
	if len(n.Demands) > 0 {
		s.run.world.countHolder(before)
	}
	e.demands = s.demand(n.Demands, func(port int) Operator {
		if port < 0 {
			return e.input
		}
		return e.children[port]
	})
	return e
}

func (e *exists) Close() {
	e.input.Close()
	for _, child := range e.children {
		child.Close()
	}
	if e.waiting != nil {
		*e.waiting = waiting{bytes: e.waiting.bytes}
	}
}

// answer is the last thing learned of a child that has no residual. Parents in a run often share their key.
type answer struct {
	parent  value.Row
	matched bool
}

// decide returns the output for a parent row, or nil.
func (e *exists) decide(row value.Row, given assumption, memo []answer) value.Row {
	if !e.Mark {
		if e.test(e.Test, row, given, memo).True() {
			return row
		}
		return nil
	}
	marked := grow(row, len(row)+len(e.Test.Args), e.room)
	for i, t := range e.Test.Args {
		marked[len(row)+i] = e.test(t, row, given, memo)
	}
	return marked
}

// show is decide for a fetch.
func (e *exists) show(row value.Row, given assumption, memo []answer) value.Row {
	if e.waiting != nil {
		given = e.asPushed(row)
	}
	return e.decide(row, given, memo)
}

func (e *exists) test(t *Test, row value.Row, given assumption, memo []answer) value.Value {
	switch t.Op {
	case TestPlain:
		if isTrue, known := t.Plain(&e.scope.Env, row).Truth(); known {
			return value.NewBool(isTrue)
		}
		return value.Value{}
	case TestChild:
		if t.Child == given.child {
			return value.NewBool(given.matched)
		} else if given.before != nil && given.before[t.Child] != 0 {
			return value.NewBool(given.before[t.Child] > 0)
		}
		child, last := &e.Children[t.Child], &memo[t.Child]
		if last.parent == nil || child.Residual != nil || !child.Rows.same(last.parent, row) {
			*last = answer{row, e.count(t.Child, &child.Rows, row, 1) > 0}
		}
		return value.NewBool(last.matched)
	case TestNot:
		v := e.test(t.Args[0], row, given, memo)
		if v.IsNull() {
			return v
		}
		return value.NewBool(!v.True())
	}
	decisive := t.Op == TestOr
	result := value.NewBool(!decisive)
	for _, arg := range t.Args {
		if v := e.test(arg, row, given, memo); v.IsNull() {
			result = v
		} else if v.True() == decisive {
			return v
		}
	}
	return result
}

// count returns how many of a child's rows match a parent, up to limit.
func (e *exists) count(i int, probe *Probe, parent value.Row, limit int) (n int) {
	probe.fetch(e.children[i], parent, func(row value.Row) bool {
		if e.matches(i, parent, row) {
			n++
		}
		return n < limit
	})
	return n
}

func (e *exists) matches(i int, parent, row value.Row) bool {
	residual := e.Children[i].Residual
	return residual == nil || e.scope.passes(residual, extend(parent, row...))
}

func (e *exists) Fetch(req Request, yield func(value.Row) bool) {
	memo := make([]answer, len(e.Children))
	visitor := func(given assumption) func(value.Row) bool {
		return func(row value.Row) bool {
			row = e.show(row, given, memo)
			return row == nil || yield(row)
		}
	}
	visit := visitor(noAssumption)
	path := req.Path
	if path != nil {
		req.Path = path.Via[0]
	}
	switch {
	case len(e.Branches) > 0 && path == nil:
		e.race(visit, visitor(e.knownOfFlipped()))
	case len(e.Branches) > 0 && len(path.Order) > 0: // set only if it is total, and there is no key
		e.raceInOrder(req, path.Order, visit, visitor(e.knownOfFlipped()))
	default:
		e.scope.fetch(e.input, req, visit)
	}
}

func (e *exists) Push(port int, changes []change.Change) {
	e.demands.follow(port, changes)
	switch {
	case port >= 0:
		e.pushChildren(port, changes)
	case e.waiting != nil:
		e.pushParents(changes)
	default:
		memo := make([]answer, len(e.Children))
		e.out.push(e.scope.run, transform(changes, func(row value.Row) value.Row { return e.decide(row, noAssumption, memo) }))
	}
}

func (e *exists) pushChildren(i int, changes []change.Change) {
	var now struct { // one allocation
		out  []change.Change
		memo []answer
	}
	e.crossings(i, changes, func(parent value.Row, matched bool) {
		if e.postpone(i, parent, matched) {
			return
		} else if now.memo == nil {
			now.memo = make([]answer, len(e.Children))
		}
		was := e.decide(parent, assumption{child: i, matched: !matched}, now.memo)
		now.out = appendChange(now.out, was, e.decide(parent, assumption{child: i, matched: matched}, now.memo))
	})
	e.out.push(e.scope.run, now.out)
}

// crossings visits the parents that a child's changes gave a first match or took the last from.
func (e *exists) crossings(i int, changes []change.Change, visit func(parent value.Row, matched bool)) {
	child := &e.Children[i]
	parents := func(row value.Row, visit func(value.Row)) {
		child.Parents.fetch(e.input, row, func(parent value.Row) bool {
			visit(parent)
			return true
		})
	}
	var gains tally
	record := func(row value.Row, added bool) {
		switch {
		case row == nil || source.HasNull(child.Parents.Key.Values(row)):
		case child.Residual == nil:
			gains.add(child.Parents.Key, row, !added, added)
		default:
			parents(row, func(parent value.Row) {
				if e.matches(i, parent, row) {
					gains.add(e.Identity, parent, !added, added)
				}
			})
		}
	}
	for _, c := range changes {
		record(c.Old, false)
		record(c.New, true)
	}
	if child.Residual != nil {
		gains.crossings(child.Rows.Single, func(parent value.Row, limit int) int { return e.count(i, &child.Rows, parent, limit) }, visit)
		return
	}
	// Parents with one key share their answer, so the tally is by key, and a child's row stands in for them.
	siblings := &Probe{Path: child.Rows.Path, Key: child.Parents.Key}
	gains.crossings(child.Rows.Single,
		func(row value.Row, limit int) int { return e.count(i, siblings, row, limit) },
		func(row value.Row, matched bool) { parents(row, func(parent value.Row) { visit(parent, matched) }) })
}
