package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// existsBuilder collects the subqueries of one logical.Exists.
type existsBuilder struct {
	*rewriter
	parents placed
	// columns and correlations have an element for each child.
	columns      []expr.ColumnID
	correlations []*correlation
	// plain lists the parts of the test that are evaluated on the parents.
	plain []*expr.Expr
}

// existsFilter applies those predicates that have an EXISTS under AND, OR and NOT, and returns the rest.
func (w *rewriter) existsFilter(p placed, predicates []*expr.Expr) (placed, []*expr.Expr) {
	own, rest := partition(predicates, func(e *expr.Expr) bool {
		trial := existsBuilder{rewriter: w, parents: p}
		trial.test(e)
		return len(trial.columns) > 0
	})
	if len(own) == 0 {
		return p, rest
	}
	b := existsBuilder{rewriter: w, parents: p}
	r := b.build(b.test(expr.NewAnd(own...)))
	return b.parents.under(r), rest
}

// existsColumns adds the subquery first as a column, or reports that it is no EXISTS that can be decorrelated.
// Any EXISTS among later becomes a column of the same operator, with two exceptions: one that reads another
// subquery's value, and one that would bring a parameter into an operator that views could otherwise share.
func (w *rewriter) existsColumns(p placed, first expr.ColumnID, later []expr.ColumnID) (placed, bool) {
	b := existsBuilder{rewriter: w, parents: p}
	if !b.addChild(first, first) {
		return p, false
	}
	independent := func(id expr.ColumnID) bool { return w.ready(p, logical.ColumnExprs(w.Get(id).Subquery.Free)...) }
	if varies := w.Varies(expr.NewColumn(first)); independent(first) {
		for _, id := range later {
			if !p.computed.Has(id) && independent(id) && w.Varies(expr.NewColumn(id)) == varies {
				b.addChild(id, id)
			}
		}
	}
	r := b.build(nil)
	return b.parents.under(r, b.columns...), true
}

// addChild makes a subquery a child whose answer is in a column, or reports that it cannot.
func (b *existsBuilder) addChild(id, column expr.ColumnID) bool {
	sub := b.Get(id).Subquery
	if sub == nil || sub.Value != nil {
		return false
	}
	c := b.pullUp(sub, sub.Input)
	if c == nil {
		return false
	}
	// With no key, a changed child is tested against every parent. If those are few, or each has a list of its children,
	// each is better off with an Apply. If a child has a list of its parents, the elements are keys.
	if !c.condition.Keyed() && !c.condition.Empty() {
		at, _, _ := b.findList([2]logical.Set{c.enclosing, logical.Produces(c.input)}, c.condition.Residual)
		if at >= 0 || b.MaxRows(b.parents.Rel) <= logical.Limited {
			return false
		}
		if rows, correlated := b.unnestList(c.input, c.enclosing, c.condition.Residual); rows != nil {
			c = b.pullUp(sub, logical.Filtered(rows, slices.Concat(c.filter, correlated)...))
		}
	}
	b.columns = append(b.columns, column)
	b.correlations = append(b.correlations, c)
	return true
}

// test returns e with a child's column in place of each EXISTS that can become a child. In an AND or an OR it puts the
// operands that need no probe first, since they may decide the answer.
func (b *existsBuilder) test(e *expr.Expr) *expr.Expr {
	switch {
	case b.ready(b.parents, e):
	case e.Op == expr.Column:
		// The column is new, since the subquery's own may be computed as well, for some other use.
		if column := b.Add(logical.Column{Name: b.Get(e.Column).Name}); b.addChild(e.Column, column) {
			return expr.NewColumn(column)
		}
	case e.Op == expr.Not || e.Op == expr.And || e.Op == expr.Or:
		cheap, probing := partition(e.Args, func(arg *expr.Expr) bool { return b.ready(b.parents, arg) })
		test := &expr.Expr{Op: e.Op}
		for _, arg := range slices.Concat(cheap, probing) {
			test.Args = append(test.Args, b.test(arg))
		}
		return test
	}
	b.plain = append(b.plain, e)
	return e
}

// build makes the operator, and first adds to the parents all that it needs of them.
func (b *existsBuilder) build(test *expr.Expr) *logical.Exists {
	exprs, keys := b.plain, []logical.Key(nil)
	for _, c := range b.correlations {
		exprs = append(exprs, b.residualSubqueries(c.condition, c.enclosing)[0]...)
		keys = append(keys, c.condition.Columns(0)...)
	}
	b.parents = b.provide(b.parents, exprs, keys)

	r := &logical.Exists{Input: b.parents.Rel, Test: test}
	for i, c := range b.correlations {
		rows := b.rewriteRows(c, nil, nil)
		if c.condition.Empty() && b.MaxRows(rows) > logical.AtMostOne { // every parent asks the same, so keep one row as the answer
			rows = &logical.Limit{Input: rows, Count: logical.One, AnyTie: true}
		}
		r.Children = append(r.Children, logical.Child{Column: b.columns[i], Input: rows, Condition: c.condition})
	}
	return r
}
