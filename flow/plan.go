package flow

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"text/tabwriter"

	"github.com/freshet/freshet/internal/ivm/source"
)

// Kind says how a node is kept current.
type Kind string

// The kinds.
const (
	// Source is state, a query, a constant or the session.
	Source Kind = "source"
	// Delta works from the items that changed.
	Delta Kind = "delta"
	// Pointwise runs a function again, whole, when one of its inputs changes.
	Pointwise Kind = "pointwise"
)

// Plan lists a program's nodes, each after its inputs. It is meant for people, and its wording may improve.
type Plan []Node

// Node is one source or operator of a Plan.
type Node struct {
	// Name says what it does.
	Name string
	// Place is the file and line that made it.
	Place string
	Kind  Kind
	// PerSession is false for a node that all sessions share.
	PerSession bool
	// Inputs are positions in the Plan.
	Inputs []int
}

// String returns a table with a line for each node.
func (p Plan) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for i, s := range p {
		scope, inputs := "shared", ""
		if s.PerSession {
			scope = "per session"
		}
		if len(s.Inputs) > 0 {
			inputs = " of " + strings.Trim(fmt.Sprint(s.Inputs), "[]")
		}
		fmt.Fprintf(w, "%d\t%s%s\t%s\t%s\t%s\n", i, s.Name, inputs, s.Kind, scope, s.Place)
	}
	_ = w.Flush() // a Builder never fails
	return b.String()
}

// plan is a program's nodes in the order of evaluation, one step for each. The steps that all sessions share come
// first. It is immutable.
type plan struct {
	steps  []step
	shared int
	root   int
	// positions has the step of each node, and origins the one node that stands for all those of an origin.
	positions map[*node]int
	origins   map[origin]*node
	// readsSession and asks say whether any step is the session, and whether any is a query that each session follows.
	readsSession, asks bool
	stamps             atomic.Uint64
}

type step struct {
	*node
	inputs []int
	// wakesAll says that a change to this shared step concerns every session.
	wakesAll bool
}

func newPlan(root *node, session reflect.Type) (*plan, error) {
	if root == nil {
		return nil, errors.New("the program is a zero Value")
	}
	var shared, personal []*node
	perSession, origins := map[*node]bool{}, map[origin]*node{}
	var visit func(*node) bool
	visit = func(n *node) bool {
		if is, seen := perSession[n]; seen {
			return is
		}
		if n.origin != nil {
			if origins[n.origin] != nil { // it is read once, so that it never shows two versions
				return false
			}
			origins[n.origin] = n
		}
		is := n.session != nil || n.unbound != nil
		for _, input := range n.inputs {
			is = visit(input) || is
		}
		perSession[n] = is
		if is {
			personal = append(personal, n)
		} else {
			shared = append(shared, n)
		}
		return is
	}
	visit(root)

	position := map[*node]int{}
	p := &plan{shared: len(shared), positions: position, origins: origins}
	for i, n := range slices.Concat(shared, personal) {
		if n.session != nil && n.session != session {
			return nil, fmt.Errorf("%s: the session is read as %s, but the program's is %s", n.place, n.session, session)
		}
		p.readsSession, p.asks = p.readsSession || n.session != nil, p.asks || n.unbound != nil
		s := step{node: n}
		for _, input := range n.inputs {
			at := position[cmp.Or(origins[input.origin], input)]
			s.inputs = append(s.inputs, at)
			if i >= p.shared && at < p.shared && input.keys == nil {
				p.steps[at].wakesAll = true
			}
		}
		p.steps, position[n] = append(p.steps, s), i
	}
	p.root = position[root]
	p.steps[p.root].wakesAll = true
	return p, nil
}

// stamped is a node's value with a number that makes changes cheap to detect: equal stamps mean equal values. A stamp
// of zero means that the value has not been computed yet.
type stamped struct {
	value any
	stamp uint64
}

// machine holds the run-time state of consecutive steps of a plan. A program has one for the shared steps, and each
// session has one for the rest.
type machine []slot

type slot struct {
	op   operator
	seen []uint64 // the stamps of its inputs
	out  stamped
}

// Failure is the error of a render in which a function panicked or called [Fail], or a source failed.
type Failure struct {
	// Node and Place are the name and the place of the [Node] that failed.
	Node, Place string
	Err         error
	// Stack is set for a panic.
	Stack []byte
}

// Error names the node, its place and the cause.
func (f *Failure) Error() string { return fmt.Sprintf("%s at %s: %v", f.Node, f.Place, f.Err) }

// Unwrap returns f.Err.
func (f *Failure) Unwrap() error { return f.Err }

type failed struct{ error }

// Fail ends a render with err, from a function that was given to an operator. It does not return.
func Fail(err error) { panic(failed{err}) }

// run brings a machine up to date. earlier holds the values of the steps that precede the machine's own, and given
// returns the value of a step that has no operator. If that is nil for a query, it stops there with errUnanswered. After any other
// error the machine is half updated, and must be dropped.
func (p *plan) run(m machine, earlier []stamped, given func(step int, inputs []any) any, work *source.Work) (err error) {
	var s *step
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case failed:
			err = &Failure{Node: s.name, Place: s.place, Err: fault.error}
		default:
			err = &Failure{s.name, s.place, fmt.Errorf("panic: %v", fault), debug.Stack()}
		}
	}()
	var inputs []any
	for i := range m {
		own := &m[i]
		s, inputs = &p.steps[len(earlier)+i], inputs[:0]
		due := own.out.stamp == 0
		if due && s.open != nil {
			own.op = s.open()
		}
		if due {
			own.seen = make([]uint64, len(s.inputs))
		}
		for j, at := range s.inputs {
			input := m.valueOf(earlier, at)
			due = due || input.stamp != own.seen[j]
			own.seen[j] = input.stamp
			inputs = append(inputs, input.value)
		}
		var next any
		switch {
		case own.op == nil:
			if next = given(len(earlier)+i, inputs); next == nil && s.unbound != nil {
				return errUnanswered
			}
		case due:
			next = own.op.update(work, inputs)
		default:
			continue
		}
		if own.out.stamp == 0 || !s.same(own.out.value, next) {
			own.out = stamped{next, p.stamps.Add(1)}
		}
	}
	return nil
}

func (m machine) valueOf(earlier []stamped, step int) stamped {
	if step < len(earlier) {
		return earlier[step]
	}
	return m[step-len(earlier)].out
}
