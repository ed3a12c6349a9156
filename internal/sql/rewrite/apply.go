package rewrite

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// apply adds any subquery to p as an Apply. Within that, the enclosing row's columns are constants.
func (w *rewriter) apply(p placed, id expr.ColumnID) placed {
	sub := w.Get(id).Subquery
	p = w.provide(p, logical.ColumnExprs(sub.Free), nil)

	root := &logical.Output{Input: firstRow(sub), Exprs: []*expr.Expr{sub.Value}}
	if sub.Value == nil { // EXISTS is the count of the first row
		count := &logical.Call{Column: w.Add(logical.Column{Name: "count(*)"}), Name: "count"}
		first := &logical.Limit{Input: sub.Input, Count: logical.One, AnyTie: true}
		root.Input = &logical.Group{Input: first, Aggregates: []*logical.Call{count}}
		root.Exprs[0] = expr.NewColumn(count.Column)
	}
	inner := &rewriter{Scope: w.Subquery(sub.OuterColumns()), effort: w.effort}
	return p.under(&logical.Apply{
		Input:    p.Rel,
		Column:   id,
		Subquery: inner.rewriteSubquery(sub.Input, root),
		Reads:    sub.Free,
		Outer:    inner.Outer,
	}, id)
}

// firstRow returns a limit that leaves only the row whose value a scalar subquery has.
func firstRow(sub *logical.Subquery) *logical.Limit {
	limit, limited := sub.Input.(*logical.Limit)
	switch {
	case !limited:
		return &logical.Limit{Input: sub.Input, Order: sub.Order, Count: logical.One}
	case limit.KeepsOne():
		return limit
	}
	// Any LIMIT but 0 means 1.
	count := &expr.Expr{Op: expr.Ne, Affinity: value.NumericAffinity, Args: []*expr.Expr{limit.Count, expr.NewConst(value.NewInt(0))}}
	return &logical.Limit{Input: limit.Input, Order: limit.Order, Count: count, Offset: limit.Offset}
}
