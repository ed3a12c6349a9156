package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// project makes each row anew.
type project struct {
	base
	// values has an expression for each column. The first few only copy the input's.
	values []*expr.Expr
	copied int
	// branch, if set, makes one more column: the branch key of a union.
	branch *branch
}

// newProject adds some columns to input. Since it copies each row anyway, it drops the columns that are not in need.
func newProject(input node, need logical.Set, ids []expr.ColumnID, exprs []*expr.Expr) *project {
	n := &project{base: over(input)}
	n.copied = len(n.narrow(need))
	n.values = slices.Concat(logical.ColumnExprs(n.columns), exprs)
	n.columns = append(n.columns, ids...)
	return n
}

// slim is for rows that are about to be kept. It drops the computed columns that are not in need, if there are enough to pay
// for the copy. A table's own columns do not count, since its rows are often shared with other operators.
func slim(input node, need logical.Set) node {
	const worthACopy = 3
	b, dead := input.common(), 0
	identity := logical.KeyColumns(b.identity.keys())
	for _, id := range b.columns {
		if id != unread && b.Get(id).Scan == nil && !need.Has(id) && !slices.Contains(identity, id) {
			dead++
		}
	}
	if dead < worthACopy {
		return input
	}
	return newProject(input, need, nil, nil)
}

func (n *project) exprs() []*expr.Expr { return n.values }
func (n *project) streamed() []node    { return n.inputs }

// inInput restates an access in the input's columns. It reports false if one of its own is computed.
func (n *project) inInput(a access) (own access, ok bool) {
	ok = true
	restate := func(keys []logical.Key) []logical.Key {
		keys = slices.Clone(keys)
		for i, k := range keys {
			at := slices.Index(n.columns, k.Column)
			if at >= len(n.values) || n.values[at].Op != expr.Column {
				ok = false
				break
			}
			keys[i].Column = n.values[at].Column
		}
		return keys
	}
	own = access{restate(a.match), restate(a.order)}
	return own, ok
}

func (n *project) answers(a access) quality {
	own, ok := n.inInput(a)
	if !ok {
		return impossible
	}
	return answers(n.inputs[0], own)
}

func (n *project) path(p *pathPlanner, a access) *op.Path {
	own, _ := n.inInput(a)
	return p.pathFor(&n.inputs[0], own)
}

func (n *project) compile(_ *compiler, inputs []op.Node) op.Node {
	compiled := &op.Project{Input: inputs[0], Columns: n.compileAll(n.input(0).columns, n.values)}
	if n.branch != nil {
		compiled.Columns = append(compiled.Columns, n.branch.compile(n.input(0)))
	}
	return compiled
}

func (n *project) describe() *Operator {
	o := &Operator{Name: "compute", Detail: n.FormatAll(n.values[n.copied:]), Reason: "each row is computed on its own"}
	if o.Detail == "" && n.branch == nil {
		o.Detail = "only the columns that are still needed"
	}
	return o
}
