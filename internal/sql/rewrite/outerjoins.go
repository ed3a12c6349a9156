package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// simplifyOuterJoins makes an outer join inner where a predicate above it rejects the padded rows anyway, as in
// a LEFT JOIN b … WHERE b.x = 1. That predicate can then be pushed down, which may simplify more joins.
func (w *rewriter) simplifyOuterJoins(r logical.Rel) logical.Rel {
	for {
		w.CheckTime()
		simpler := simplify(r, nil)
		if simpler == r {
			return r
		}
		r = w.pushPredicates(simpler)
	}
}

// simplify is given predicates that every row of r has to pass to be of use. It returns r itself if it changes nothing.
func simplify(r logical.Rel, predicates []*expr.Expr) logical.Rel {
	switch r := r.(type) {
	case *logical.Filter:
		predicates = slices.Concat(r.Predicates, predicates)
	case *logical.Compute, *logical.Unnest:
	case *logical.Join:
		return simplifyJoin(r, predicates)
	default:
		predicates = nil
	}
	return logical.MapInputs(r, func(input logical.Rel) logical.Rel { return simplify(input, predicates) })
}

func simplifyJoin(r *logical.Join, predicates []*expr.Expr) logical.Rel {
	simpler := *r
	for side, input := range r.Sides {
		if r.Padded(side) && len(predicates) > 0 {
			columns := logical.Produces(input)
			simpler.Preserved[1-side] = !slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return rejectsNulls(e, columns) })
		}
	}
	for side, input := range r.Sides {
		if simpler.Preserved[side] {
			simpler.Sides[side] = simplify(input, predicates)
		} else {
			simpler.Sides[side] = simplify(input, slices.Concat(r.On, predicates))
		}
	}
	if simpler.Preserved == r.Preserved && simpler.Sides == r.Sides {
		return r
	}
	return &simpler
}

// rejectsNulls reports whether e is never true when all of columns are NULL.
func rejectsNulls(e *expr.Expr, columns logical.Set) bool {
	isColumn := func(arg *expr.Expr) bool { return arg.Op == expr.Column && columns.Has(arg.Column) }
	switch e.Op {
	case expr.Eq, expr.Ne, expr.Lt, expr.Le, expr.Gt, expr.Ge, expr.NotNull:
		return slices.ContainsFunc(e.Args, isColumn)
	case expr.In:
		return isColumn(e.Args[0])
	}
	return isColumn(e)
}
