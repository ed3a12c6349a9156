package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Exists is a semijoin, an antijoin, or any mixture: it decides a test that is made of EXISTS subqueries and plain
// predicates under AND, OR and NOT. The input's rows are called parents, and each subquery's rows children.
//
// It keeps no rows. A change to a parent probes the children. A change to a child looks up its parents only if
// their number of matches crosses zero.
type Exists struct {
	Input    Node
	Identity value.Order
	Test     *Test
	Children []Child
	// Mark adds the value of each of the test's Args as a column. Otherwise the test is a filter.
	Mark bool
	// Branches, if any, together find every parent that passes the filter. See race.go.
	Branches []Branch
	// Whole may be nil. See Select.
	Whole *Select
	// Filters name the input as ParentPort, and a child by its position.
	Filters []*DynamicFilter
}

// ParentPort is the port on which an Exists receives the changes of its input.
const ParentPort = -1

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
	filters  dynamicFilters
}

// Open implements Node.
func (n *Exists) Open(s *Scope, out Edge) Operator {
	e := &exists{unary: unary{scope: s, out: out}, Exists: n}
	e.input = n.Input.Open(s, Edge{e, ParentPort})
	for i, child := range n.Children {
		e.children = append(e.children, child.Input.Open(s, Edge{e, i}))
	}
	e.filters = s.startFilters(n.Filters, func(port int) Operator {
		if port == ParentPort {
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
}

func (e *exists) measure(m *footprint.Meter) {
	measureUnary(m, e, &e.unary)
	measureAll(m, e.children)
	e.filters.measure(m)
}

// assumption gives the answer for one child, which is then not probed.
type assumption struct {
	child   int
	matched bool
}

var noAssumption = assumption{child: -1}

// lastAnswer is what the last probe of a child found, since neighbouring parents often share their key.
type lastAnswer struct {
	parent  value.Row
	matched bool
}

// decide returns the output for a parent, or nil. last has an element for each child.
func (e *exists) decide(parent value.Row, given assumption, last []lastAnswer) value.Row {
	if !e.Mark {
		if e.test(e.Test, parent, given, last).True() {
			return parent
		}
		return nil
	}
	marked := widened(parent, len(parent)+len(e.Test.Args))
	for i, t := range e.Test.Args {
		marked[len(parent)+i] = e.test(t, parent, given, last)
	}
	return marked
}

func (e *exists) test(t *Test, parent value.Row, given assumption, last []lastAnswer) value.Value {
	switch t.Op {
	case TestPlain:
		if isTrue, known := t.Plain(&e.scope.Env, parent).Truth(); known {
			return value.NewBool(isTrue)
		}
		return value.Value{}
	case TestChild:
		if t.Child == given.child {
			return value.NewBool(given.matched)
		}
		child, answer := &e.Children[t.Child], &last[t.Child]
		if child.Residual == nil {
			if has, known := e.filters.hasKey(t.Child, child.Rows.Key, parent); known {
				return value.NewBool(has)
			}
		}
		if answer.parent == nil || child.Residual != nil || !child.Rows.same(answer.parent, parent) {
			*answer = lastAnswer{parent, e.count(t.Child, &child.Rows, parent, 1) > 0}
		}
		return value.NewBool(answer.matched)
	case TestNot:
		v := e.test(t.Args[0], parent, given, last)
		if v.IsNull() {
			return v
		}
		return value.NewBool(!v.True())
	}
	decisive := t.Op == TestOr
	result := value.NewBool(!decisive)
	for _, arg := range t.Args {
		if v := e.test(arg, parent, given, last); v.IsNull() {
			result = v
		} else if v.True() == decisive {
			return v
		}
	}
	return result
}

// count returns how many rows of child i match a parent, up to limit.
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
	return residual == nil || e.scope.passes(residual, slices.Concat(parent, row))
}

// Fetch takes a Path whose Via has the input's. Its Order is set only if that is total and there is no key.
// Via may then also have one for each branch, which fetches by the branch's key in that order.
func (e *exists) Fetch(req Request, yield func(value.Row) bool) {
	if e.whole().fetchAll(e.scope, req, yield) {
		return
	}
	last := make([]lastAnswer, len(e.Children))
	visitor := func(given assumption) func(value.Row) bool {
		return func(parent value.Row) bool {
			row := e.decide(parent, given, last)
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
	case len(e.Branches) > 0 && len(path.Order) > 0:
		flipped := func(req Request, budget int) bool { return e.flippedInOrder(path, req, budget, last, yield) }
		walk := func(req Request, budget int) source.Start { return e.parentsInOrder(req, path.Order, budget, visit) }
		if !path.Sorts {
			e.scope.raceInOrder(req, len(path.Via) > 1 || len(e.Branches) == 1 && e.Branches[0].Held, flipped, walk)
		} else if !flipped(req, worthASort) {
			walk(req, noBudget)
		}
	default:
		e.scope.fetch(e.input, req, visit)
	}
}

func (e *exists) Push(port int, changes []change.Change) {
	e.filters.follow(port, changes)
	if port != ParentPort {
		e.pushChildren(port, changes)
		return
	}
	last := make([]lastAnswer, len(e.Children))
	e.scope.push(e.out, transform(changes, func(parent value.Row) value.Row { return e.decide(parent, noAssumption, last) }))
}

func (e *exists) pushChildren(i int, changes []change.Change) {
	var state struct { // together, so that the closure costs one allocation
		out  []change.Change
		last []lastAnswer
	}
	e.crossings(i, changes, func(parent value.Row, matched bool) {
		if state.last == nil {
			state.last = make([]lastAnswer, len(e.Children))
		}
		before := e.decide(parent, assumption{i, !matched}, state.last)
		after := e.decide(parent, assumption{i, matched}, state.last)
		state.out = appendChange(state.out, before, after)
	})
	e.scope.push(e.out, state.out)
}

// crossings visits the parents to which the changes of child i gave their first match, or from which they took the last.
func (e *exists) crossings(i int, changes []change.Change, visit func(parent value.Row, matched bool)) {
	child := &e.Children[i]
	eachParent := func(row value.Row, visit func(value.Row)) {
		child.Parents.fetch(e.input, row, func(parent value.Row) bool {
			visit(parent)
			return true
		})
	}
	var matches matchChanges
	record := func(row value.Row, added bool) {
		switch {
		case row == nil || source.HasNull(child.Parents.Key.Values(row)):
		case child.Residual == nil:
			matches.add(child.Parents.Key, row, !added, added)
		default:
			eachParent(row, func(parent value.Row) {
				if e.matches(i, parent, row) {
					matches.add(e.Identity, parent, !added, added)
				}
			})
		}
	}
	for _, c := range changes {
		record(c.Old, false)
		record(c.New, true)
	}
	if child.Residual != nil {
		count := func(parent value.Row, limit int) int { return e.count(i, &child.Rows, parent, limit) }
		matches.crossings(child.Rows.Single, count, visit)
		return
	}
	// With no residual, all parents with one key have the same matches. So those were netted by key, with a child's row to stand for it.
	siblings := &Probe{Path: child.Rows.Path, Key: child.Parents.Key}
	count := func(row value.Row, limit int) int { return e.count(i, siblings, row, limit) }
	matches.crossings(child.Rows.Single, count, func(row value.Row, matched bool) {
		eachParent(row, func(parent value.Row) { visit(parent, matched) })
	})
}
