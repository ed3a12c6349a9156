package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

type apply struct {
	extension
	column expr.ColumnID
	// value is the column of the subquery's row that has its value.
	value expr.ColumnID
}

func (s scope) lowerApply(r *logical.Apply, reads logical.Set) node {
	input := s.lower(r.Input, reads)
	pure := logical.ReadsNoTable(r.Subquery) // which has nothing to share
	inner, result := scope{Scope: s.Subquery(r.Outer), once: pure || s.once && len(r.Outer) == 0}, r.Subquery.Exprs[0]
	subquery := inner.lower(r.Subquery.Input, inner.needing(logical.Set{}, result))
	value := result.Column
	if result.Op != expr.Column || !subquery.common().columns.has(value) {
		value = r.Column
		subquery = newProject(subquery, logical.Set{}, []expr.ColumnID{value}, []*expr.Expr{result})
	}
	if pure {
		n := &evaluate{forwarding{over(input, r.Column)}, r, value}
		n.inputs = append(n.inputs, subquery)
		return n
	}
	return &apply{newExtension(input, reads, r.Column, logical.ColumnExprs(r.Reads), subquery), r.Column, value}
}

func (n *apply) exprs() []*expr.Expr { return n.reads }

func (n *apply) compile(c *compiler, inputs []op.Node) op.Node {
	return n.compileExtend(c, inputs[0], &op.Apply{
		Subquery: inputs[1],
		Column:   slices.Index(n.input(1).columns, n.value),
		Outer:    n.compileAll(n.input(0).columns, n.reads),
	})
}

func (n *apply) describe() *Operator {
	o := &Operator{
		Name:   "apply",
		Detail: n.Get(n.column).Name,
		Reason: "a change edits the value in place, in the rows that it belongs to",
		State:  n.state("the subquery's state"),
	}
	if len(n.reads) > 0 {
		o.Detail += " for each " + n.FormatAll(n.reads)
		o.State += " for each"
	}
	return o
}

// evaluate is an apply whose subquery reads no table.
type evaluate struct {
	forwarding
	rel   *logical.Apply
	value expr.ColumnID
}

func (n *evaluate) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *evaluate) compile(_ *compiler, inputs []op.Node) op.Node {
	return &op.Evaluate{
		Input:    inputs[0],
		Subquery: inputs[1],
		Column:   slices.Index(n.input(1).columns, n.value),
		Outer:    n.compileAll(n.input(0).columns, n.exprs()),
	}
}

func (n *evaluate) describe() *Operator {
	return &Operator{
		Name: "evaluate", Detail: n.Get(n.rel.Column).Name, Reason: "the subquery reads no table, so it is run for each changed row",
	}
}
