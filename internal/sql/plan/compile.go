package plan

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
)

// compiler is the walk that makes the operators.
type compiler struct {
	Options
	plan  *Plan
	scans map[*scan]*op.Scan
	// rank is that of the node being compiled. It is above those of its inputs.
	rank int
}

func compilePlan(root *result, opts Options) *Plan {
	c := &compiler{Options: opts, plan: new(Plan), scans: map[*scan]*op.Scan{}}
	root.compile(c, []op.Node{c.compile(root.inputs[0])})
	return c.plan
}

func (c *compiler) compile(n node) op.Node {
	b := n.common()
	b.CheckTime()
	inputs := make([]op.Node, len(b.inputs))
	for i, input := range b.inputs {
		inputs[i] = c.compile(input)
	}
	c.rank++
	compiled := n.compile(c, inputs)
	if c.Check {
		return checked(n, compiled)
	}
	return compiled
}

// checked returns an operator behind a check of what its node has promised.
func checked(n node, compiled op.Node) op.Node {
	b, described := n.common(), n.describe()
	check := &op.Check{
		Input:      compiled,
		Name:       strings.TrimSpace(described.Name + " " + described.Detail),
		Identity:   b.identityOrder(),
		Columns:    b.columns.readPositions(),
		Asked:      map[*op.Path]op.Access{},
		Restricted: b.restricted,
	}
	for _, asked := range b.asked {
		check.Asked[asked.path] = op.Access{Match: b.positions(asked.match), Order: b.positions(asked.order)}
	}
	return check
}

// locate returns how expressions find their columns in rows of a layout.
func (s scope) locate(l layout) func(expr.ColumnID) expr.Slot {
	return func(id expr.ColumnID) expr.Slot {
		if i := slices.Index(l, id); i >= 0 {
			return expr.Slot{Index: i}
		}
		s.require(s.IsOuter(id), id)
		return expr.Slot{Index: slices.Index(s.Outer, id), Outer: true}
	}
}

// compileExpr compiles e, which may be nil, for rows of a layout.
func (s scope) compileExpr(l layout, e *expr.Expr) expr.Func {
	if e == nil {
		return nil
	}
	return expr.Compile(e, s.locate(l))
}

func (s scope) compileAll(l layout, exprs []*expr.Expr) []expr.Func {
	funcs := make([]expr.Func, len(exprs))
	for i, e := range exprs {
		funcs[i] = s.compileExpr(l, e)
	}
	return funcs
}

// compileTest compiles the conjunction of some predicates, any of which may be nil. It returns nil if there are none.
func (s scope) compileTest(l layout, predicates ...*expr.Expr) expr.Func {
	if !slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return e != nil }) {
		return nil
	}
	return expr.CompileCondition(expr.NewAnd(predicates...), s.locate(l))
}
