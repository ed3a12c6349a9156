package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Evaluate adds the column of a subquery that reads no table, such as one over json_each of a column. That is a
// function of the row, so it is run afresh each time and nothing is kept. It hands each request on to its input.
type Evaluate struct {
	Input Node
	// These are as in Apply.
	Subquery Node
	Column   int
	Outer    []expr.Func
}

type evaluate struct {
	unary
	*Evaluate
	// last is the value for the outer values of the last row, if there has been one.
	lastOuter value.Row
	last      value.Value
}

// Open implements Node.
func (n *Evaluate) Open(s *Scope, out Edge) Operator {
	e := &evaluate{unary: unary{scope: s, out: out}, Evaluate: n}
	e.input = n.Input.Open(s, Edge{To: e})
	return e
}

func (e *evaluate) measure(m *footprint.Meter) {
	measureUnary(m, e, &e.unary)
	e.lastOuter.Measure(m)
	e.last.Measure(m)
}

func (e *evaluate) extend(row value.Row) value.Row {
	outer := e.scope.evaluate(e.Outer, row)
	if e.lastOuter == nil || !slices.EqualFunc(outer, e.lastOuter, value.Unchanged) {
		if e.lastOuter, e.last = outer, e.run(outer); e.scope.Err != nil {
			e.lastOuter = nil
		}
	}
	extended := widened(row, len(row)+1)
	extended[len(row)] = e.last
	return extended
}

// run gives back the room that the subquery's operators were charged, since they are gone.
func (e *evaluate) run(outer value.Row) (v value.Value) {
	d := e.scope.dataflow
	scope, room, replay := *e.scope, d.room, d.resources.replay
	scope.Outer = outer
	root := e.Subquery.Open(&scope, Edge{})
	root.Fetch(Request{}, func(row value.Row) bool {
		v = row[e.Column].Plain()
		return false
	})
	root.Close()
	d.room, d.resources.replay = room, replay
	if v.Doc() != nil { // two that are built alike would not be Unchanged
		return value.NewText(v.Bytes())
	}
	return v
}

func (e *evaluate) Fetch(req Request, yield func(value.Row) bool) {
	e.input.Fetch(req, func(row value.Row) bool { return yield(e.extend(row)) })
}

func (e *evaluate) Push(_ int, changes []change.Change) {
	e.scope.push(e.out, transform(changes, e.extend))
}
