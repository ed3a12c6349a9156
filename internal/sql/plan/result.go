package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// result is the root of the physical tree.
type result struct {
	base
	output *logical.Output
}

func (n *result) exprs() []*expr.Expr { return n.output.Exprs }

// compile completes the plan, and has no node to return.
func (n *result) compile(c *compiler, inputs []op.Node) op.Node {
	exprs := n.output.Exprs
	c.plan.Output = &op.Output{Input: inputs[0], Width: len(exprs), Order: n.listOrder(n.output.Order)}
	leading := logical.ColumnExprs(n.columns[:min(len(exprs), len(n.columns))])
	if !slices.EqualFunc(leading, exprs, expr.Equal) {
		c.plan.Output.Columns = n.compileAll(n.columns, exprs)
	}
	return nil
}

func (n *result) describe() *Operator {
	return &Operator{
		Name:   "result",
		Detail: n.FormatAll(n.output.Exprs) + n.FormatClause(" ORDER BY ", n.output.Order),
		Reason: "a change to a row is an edit of a tree",
		State:  "the result",
	}
}
