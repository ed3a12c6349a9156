package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type groupJoin struct {
	extension
	rel *logical.GroupJoin

	// These are set by planFetches: how the children of one key are fetched.
	access   access
	children *op.Path

	target *scan // set by planRouting; may be nil
}

func (s scope) lowerGroupJoin(r *logical.GroupJoin, need logical.Set) node {
	var key []*expr.Expr
	for _, k := range r.Condition.Keys[0] {
		key = append(key, s.Expr(k.Column))
	}
	need = s.needing(need, key...)
	input := s.lower(r.Input, need)
	children := s.lower(r.Children, s.needing(logical.Set{}, slices.Concat(r.Call.Exprs(), logical.KeyExprs(r.Parts().Keys))...))
	return &groupJoin{extension: newExtension(input, need, r.Column, key, children), rel: r}
}

func (n *groupJoin) exprs() []*expr.Expr { return slices.Concat(n.reads, n.rel.Parts().Exprs) }

func (n *groupJoin) planFetches(p *pathPlanner) {
	n.access = access{match: n.rel.Condition.Keys[1]}
	if n.rel.Limit != nil {
		n.access.order = n.input(1).totalOrder(n.rel.Limit.Order)
	}
	n.children = p.pathFor(&n.inputs[1], n.access)
}

// findTarget finds the scan that the children's keys come from, unless their rows are kept on the way.
func (n *groupJoin) findTarget() {
	for _, s := range streamedScans(n.inputs[1]) {
		if s.columns.hasAll(n.access.match) {
			n.target = s
			markRestricted(n.inputs[1], s)
			return
		}
	}
}

func (n *groupJoin) compile(c *compiler, inputs []op.Node) op.Node {
	r, children := n.rel, n.input(1)
	compiled := &op.GroupJoin{
		Child:     inputs[1],
		Key:       n.compileAll(n.input(0).columns, n.reads),
		ChildKey:  children.positions(n.access.match),
		Path:      n.children,
		Aggregate: compileAggregate(r.Call, children),
		Result:    n.compileExpr(layout{r.Call.Column}, r.Result),
	}
	if r.Limit != nil {
		compiled.Limit = children.compileLimit(r.Limit, n.access.order, n.children)
	}
	if n.target != nil {
		compiled.Target = c.scans[n.target]
		compiled.Route, _ = n.target.routeBy(n.access.match)
	}
	return n.compileExtend(c, inputs[0], compiled)
}

func (n *groupJoin) describe() *Operator {
	r := n.rel
	o := &Operator{
		Name:   "group join",
		Detail: n.Get(r.Column).Name + " " + r.Condition.Clause(n.Columns),
		Reason: "a changed row adjusts the value for its key",
		State:  n.state("a value for each key"),
	}
	if r.Limit != nil {
		o.Detail += " " + r.Limit.Clause(n.Columns)
		o.State = n.state("a value and a page for each key")
	}
	if r.Call.Name != "" {
		n.describeAggregate(o, r.Call)
	}
	return o
}
