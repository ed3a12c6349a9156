package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// limitEarly puts a copy of a limit further down, wherever that keeps a page from reading and keeping a whole table:
// in each arm of a UNION ALL, and on the first table of left joins that are grouped by that table's rows.
func (w *rewriter) limitEarly(r logical.Rel) logical.Rel {
	if limit, ok := r.(*logical.Limit); ok {
		input, predicates := logical.Unfiltered(limit.Input)
		union, isUnion := input.(*logical.Union)
		if isUnion && !w.HasSubquery(slices.Concat(predicates, logical.KeyExprs(limit.Order))...) {
			r = limit.WithInputs(w.limitArms(limit, union, predicates))
		} else if limited := w.limitFirstTable(limit, limit.Input, nil, false); limited != nil {
			r = limit.WithInputs(limited)
		}
	}
	return logical.MapInputs(r, w.limitEarly)
}

// limitArms limits each arm of a union, since the first rows of all are among the first of each.
func (w *rewriter) limitArms(limit *logical.Limit, union *logical.Union, predicates []*expr.Expr) logical.Rel {
	return union.MapArms(func(_ int, arm logical.Arm) logical.Arm {
		var order []logical.Key
		for _, k := range limit.Order {
			if e := substitute(w.Expr(k.Column), union.Columns, arm.Exprs); !w.Constant(e) {
				k.Column = w.Define(e)
				order = append(order, k)
			}
		}
		rows := logical.Filtered(arm.Input, substituteAll(predicates, union.Columns, arm.Exprs)...)
		arm.Input = firstRows(limit, rows, append(order, arm.Order...))
		return arm
	})
}

// limitFirstTable limits the table that starts a chain of left joins, if it alone decides the order and each of its rows
// yields at least one. That pays only if something on the way would keep every row. It returns nil if it does not apply.
func (w *rewriter) limitFirstTable(limit *logical.Limit, r logical.Rel, predicates []*expr.Expr, pays bool) logical.Rel {
	switch r := r.(type) {
	case *logical.Filter:
		return w.limitFirstTable(limit, r.Input, slices.Concat(r.Predicates, predicates), pays)
	case *logical.Group:
		// HAVING may drop a group, and other keys may merge two rows.
		if len(predicates) > 0 || !firstTable(r.Input).KeyedBy(r.Keys) {
			return nil
		}
		if input := w.limitFirstTable(limit, r.Input, nil, true); input != nil {
			return tyingAs(r, firstTable(r.Input)).WithInputs(input)
		}
	case *logical.Join:
		if r.Preserved != [2]bool{true, false} {
			return nil
		}
		if left := w.limitFirstTable(limit, r.Sides[0], predicates, pays || w.HasSubquery(r.On...)); left != nil {
			return r.WithInputs(left, r.Sides[1])
		}
	case *logical.Unnest:
		if !r.Preserved {
			return nil
		}
		if input := w.limitFirstTable(limit, r.Input, predicates, pays || w.HasSubquery(r.Args...)); input != nil {
			return r.WithInputs(input)
		}
	case *logical.Scan:
		own, order := logical.Produces(r), limit.Order
		foreign := slices.IndexFunc(order, func(k logical.Key) bool { return !w.Within(own, expr.NewColumn(k.Column)) })
		if foreign > 0 && r.KeyedBy(order[:foreign]) { // the later terms only sort what each of its rows yields
			order = order[:foreign]
		}
		if pays && w.Within(own, expr.NewAnd(slices.Concat(predicates, logical.KeyExprs(order))...)) {
			return firstRows(limit, logical.Filtered(r, predicates...), order)
		}
	}
	return nil
}

// firstRows returns a limit on input that keeps as many rows as another limit skips and shows.
func firstRows(limit *logical.Limit, input logical.Rel, order []logical.Key) logical.Rel {
	early := &logical.Limit{Input: input, Order: order, Count: limit.Count, Early: true, AnyTie: limit.AnyTie}
	if limit.Offset == nil {
		return early
	}
	const plenty = 1 << 60 // so that the sum cannot overflow
	constant := func(n int64) *expr.Expr { return expr.NewConst(value.NewInt(n)) }
	cast := func(e *expr.Expr, to value.Affinity) *expr.Expr {
		return &expr.Expr{Op: expr.Cast, Affinity: to, Args: []*expr.Expr{e}}
	}
	call := func(name string, args ...*expr.Expr) *expr.Expr {
		return &expr.Expr{Op: expr.Call, Name: name, Args: args}
	}
	count := cast(cast(limit.Count, value.NumericAffinity), value.IntegerAffinity)
	offset := call("max", cast(cast(limit.Offset, value.NumericAffinity), value.IntegerAffinity), constant(0))

	unlimited := &expr.Expr{Op: expr.Lt, Args: []*expr.Expr{count, constant(0)}}
	sum := &expr.Expr{Op: expr.Add, Args: []*expr.Expr{call("min", count, constant(plenty)), call("min", offset, constant(plenty))}}
	early.Count = &expr.Expr{Op: expr.Case, Args: []*expr.Expr{unlimited, limit.Count, sum}}
	return early
}

// firstTable returns the table that starts a chain of joins, or nil.
func firstTable(r logical.Rel) *logical.Scan {
	r, _ = logical.Unfiltered(r)
	if join, ok := r.(*logical.Join); ok {
		return firstTable(join.Sides[0])
	}
	scan, _ := r.(*logical.Scan)
	return scan
}

// tyingAs returns a group of the rows of a table whose ties go as those of that table do, so that a page of one is a page of the other.
func tyingAs(group *logical.Group, table *logical.Scan) *logical.Group {
	regrouped := *group
	regrouped.Keys = logical.Appended(table.Identity(), group.Keys)
	return &regrouped
}
