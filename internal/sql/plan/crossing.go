package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/rewrite"
)

// crossing has the rows as its first input, and the moving values as its second.
type crossing struct {
	forwarding
	rel  *rewrite.Crossing
	keep []int
	band *op.Path // set by planFetches
}

func (s scope) lowerCrossing(r *rewrite.Crossing, need, reads logical.Set) node {
	n := &crossing{forwarding: forwarding{over(s.lower(r.Input, reads))}, rel: r}
	n.keep = n.narrow(need)
	n.columns = append(n.columns, r.Column)
	n.inputs = append(n.inputs, s.lower(r.Values, s.needing(logical.Set{}, r.Test)))
	return n
}

func (n *crossing) exprs() []*expr.Expr { return []*expr.Expr{n.rel.Test} }

func (n *crossing) planFetches(p *pathPlanner) {
	n.band = p.pathFor(&n.inputs[0], access{order: []logical.Key{n.rel.Operand}})
}

func (n *crossing) compile(_ *compiler, inputs []op.Node) op.Node {
	r := n.rel
	args := slices.Concat(layout{r.Operand.Column}, n.input(1).columns)
	return &op.Crossing{
		Input:     inputs[0],
		Values:    inputs[1],
		Test:      n.compileExpr(args, r.Test),
		Keep:      n.keep,
		Operand:   n.input(0).positions([]logical.Key{r.Operand})[0],
		Band:      n.band,
		Whole:     selectAll(n),
		Threshold: n.compileExpr(args, r.Threshold),
	}
}

func (n *crossing) describe() *Operator {
	return &Operator{
		Name: "crossing", Detail: n.Format(n.rel.Test), Reason: "when the value moves, only the rows that it passes are edited",
	}
}
