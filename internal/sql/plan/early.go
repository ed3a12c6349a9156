package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// limitEarly returns a limit's input with further limits inside it, wherever that
// keeps a page from holding, and first reading, a whole table.
func (p *planner) limitEarly(r *logical.Limit) logical.Rel {
	input, predicates := r.Input, []*expr.Expr(nil)
	for filter, ok := input.(*logical.Filter); ok; filter, ok = input.(*logical.Filter) {
		input, predicates = filter.Input, append(predicates, expr.Conjuncts(filter.Predicate)...)
	}
	if union, ok := input.(*logical.Union); ok && len(p.subqueries(slices.Concat(predicates, logical.KeyExprs(r.Order))...)) == 0 {
		return p.limitArms(r, union, predicates)
	}
	if limited := p.limitFirstTable(r, r.Input, nil, false); limited != nil {
		return limited
	}
	return r.Input
}

// firstRows returns a limit that keeps the rows of r's window and those before it.
func firstRows(r *logical.Limit, input logical.Rel, predicates []*expr.Expr, order []logical.Key) logical.Rel {
	if len(predicates) > 0 {
		input = &logical.Filter{Input: input, Predicate: expr.NewAnd(predicates...)}
	}
	count := r.Count
	if r.Offset != nil {
		const plenty = 1 << 60
		integer := func(e *expr.Expr) *expr.Expr {
			return &expr.Expr{Op: expr.Cast, Affinity: value.IntegerAffinity, Args: []*expr.Expr{{Op: expr.Cast, Affinity: value.NumericAffinity, Args: []*expr.Expr{e}}}}
		}
		call := func(name string, e *expr.Expr, n int64) *expr.Expr {
			return &expr.Expr{Op: expr.Call, Name: name, Args: []*expr.Expr{e, expr.NewConst(value.NewInt(n))}}
		}
		unlimited := &expr.Expr{Op: expr.Lt, Args: []*expr.Expr{integer(count), expr.NewConst(value.NewInt(0))}}
		both := &expr.Expr{Op: expr.Add, Args: []*expr.Expr{call("min", integer(count), plenty), call("min", call("max", integer(r.Offset), 0), plenty)}}
		count = &expr.Expr{Op: expr.Case, Args: []*expr.Expr{unlimited, count, both}}
	}
	return &logical.Limit{Input: input, Order: order, Count: count, Early: true}
}

// limitArms limits each arm of a UNION ALL, since the first rows of all are among the first of each.
func (p *planner) limitArms(r *logical.Limit, union *logical.Union, predicates []*expr.Expr) logical.Rel {
	limited := &logical.Union{Columns: union.Columns}
	for _, arm := range union.Arms {
		var filter []*expr.Expr
		for _, e := range predicates {
			filter = append(filter, substitute(e, union.Columns, arm.Exprs))
		}
		order := slices.Clone(r.Order)
		for i, k := range order {
			order[i].Column = p.Define(substitute(p.Expr(k.Column), union.Columns, arm.Exprs))
		}
		order = slices.DeleteFunc(order, func(k logical.Key) bool { return p.constant(expr.NewColumn(k.Column)) })
		arm.Input = firstRows(r, arm.Input, filter, append(order, arm.Order...))
		limited.Arms = append(limited.Arms, arm)
	}
	return limited
}

// limitFirstTable limits the table that starts a chain of left joins, if it alone decides the
// order and each of its rows yields at least one. That pays only if something between would hold
// every row. It returns nil if it does not apply.
func (p *planner) limitFirstTable(limit *logical.Limit, r logical.Rel, predicates []*expr.Expr, pays bool) logical.Rel {
	switch r := r.(type) {
	case *logical.Filter:
		return p.limitFirstTable(limit, r.Input, slices.Concat(predicates, expr.Conjuncts(r.Predicate)), pays)
	case *logical.Group:
		// HAVING may drop a group, and other keys may merge two rows.
		if len(predicates) > 0 || len(r.Keys) == 0 || r.Order != nil || !keyedByRow(r.Keys, firstTable(r.Input)) {
			return nil
		}
		if input := p.limitFirstTable(limit, r.Input, nil, true); input != nil {
			limited := *r
			limited.Input = input
			return &limited
		}
	case *logical.Join:
		if r.Preserved != [2]bool{true, false} {
			return nil
		}
		if left := p.limitFirstTable(limit, r.Sides[0], predicates, pays || len(p.subqueries(r.On)) > 0); left != nil {
			limited := *r
			limited.Sides[0] = left
			return &limited
		}
	case *logical.Scan:
		own := logical.Produces(r)
		if pays && !slices.ContainsFunc(slices.Concat(predicates, logical.KeyExprs(limit.Order)), func(e *expr.Expr) bool { return !p.within(own, e) }) {
			return firstRows(limit, r, predicates, limit.Order)
		}
	}
	return nil
}

// firstTable returns the table that starts a chain of joins, or nil.
func firstTable(r logical.Rel) *logical.Scan {
	switch r := r.(type) {
	case *logical.Filter:
		return firstTable(r.Input)
	case *logical.Join:
		return firstTable(r.Sides[0])
	}
	scan, _ := r.(*logical.Scan)
	return scan
}

// keyedByRow reports whether rows that agree in keys come from one row of a table, which may be nil.
func keyedByRow(keys []logical.Key, scan *logical.Scan) bool {
	return scan != nil && !slices.ContainsFunc(scan.Table.Identity, func(t value.Term) bool {
		return !covers(keys, logical.Key{Column: scan.Columns[t.Column], Collation: t.Collation})
	})
}
