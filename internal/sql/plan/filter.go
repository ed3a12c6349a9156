package plan

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type filter struct {
	forwarding
	predicates []*expr.Expr
}

// lowerFilter makes a filter on a table, or on a shared subplan, a part of the scan.
func (s scope) lowerFilter(r *logical.Filter, reads logical.Set) node {
	switch input := r.Input.(type) {
	case *logical.Scan:
		return s.lowerScan(input, r.Predicates, reads)
	case *logical.Shared:
		return s.lowerShared(input, r.Predicates, reads)
	}
	n := &filter{forwarding{over(s.lower(r.Input, reads))}, r.Predicates}
	n.size = min(n.size, filtered)
	return n
}

func (n *filter) exprs() []*expr.Expr { return n.predicates }

func (n *filter) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Filter{Input: inputs[0], Predicate: n.compileTest(n.columns, n.predicates...), Whole: selectAll(n)}
}

func (n *filter) describe() *Operator {
	return &Operator{Name: "filter", Detail: n.Format(expr.NewAnd(n.predicates...)), Reason: "each changed row is tested"}
}
