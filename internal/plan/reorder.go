package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
)

// simplify turns outer joins into inner ones where the predicates reject the padding.
func simplify(r *logical.Join, predicates []*expr.Expr) *logical.Join {
	simpler := *r
	for side, input := range r.Sides {
		if !r.Preserved[1-side] {
			continue
		}
		if columns := logical.Produces(input); slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return rejectsNulls(e, columns) }) {
			simpler.Preserved[1-side] = false
		}
	}
	return &simpler
}

// rejectsNulls reports whether e is never true when all of columns are NULL.
func rejectsNulls(e *expr.Expr, columns set) bool {
	isColumn := func(arg *expr.Expr) bool { return arg.Op == expr.Column && columns.Has(arg.Column) }
	switch e.Op {
	case expr.Eq, expr.Ne, expr.Lt, expr.Le, expr.Gt, expr.Ge, expr.NotNull:
		return slices.ContainsFunc(e.Args, isColumn)
	case expr.In:
		return isColumn(e.Args[0])
	}
	return isColumn(e)
}

// reorder rearranges a tree of inner joins so that each input is tied to an
// earlier one, by an equality if possible. It moves their conditions into predicates.
func (p *planner) reorder(r *logical.Join, predicates []*expr.Expr) (*logical.Join, []*expr.Expr) {
	var inputs []logical.Rel
	var flatten func(r logical.Rel)
	flatten = func(r logical.Rel) {
		switch r := r.(type) {
		case *logical.Filter:
			if _, isJoin := r.Input.(*logical.Join); isJoin {
				predicates = slices.Concat(expr.Conjuncts(r.Predicate), predicates)
				flatten(r.Input)
				return
			}
		case *logical.Join:
			if r = simplify(r, predicates); r.Preserved == [2]bool{} {
				predicates = slices.Concat(expr.Conjuncts(r.On), predicates)
				flatten(r.Sides[0])
				flatten(r.Sides[1])
				return
			}
		}
		inputs = append(inputs, r)
	}
	flatten(r)

	// Each join hears only of rows that match the inputs before it, so those that differ from view to view come first.
	if i := slices.IndexFunc(inputs, func(input logical.Rel) bool { return p.picked(input, predicates) }); i > 0 && len(inputs) > 2 {
		inputs = slices.Concat(inputs[i:i+1], inputs[:i], inputs[i+1:])
	}
	joined, columns := inputs[0], logical.Produces(inputs[0])
	for inputs = inputs[1:]; len(inputs) > 0; {
		best, bestTie := 0, 0
		for i := 0; i < len(inputs) && bestTie < 2; i++ {
			if tie := p.tie(columns, logical.Produces(inputs[i]), predicates); tie > bestTie {
				best, bestTie = i, tie
			}
		}
		joined = &logical.Join{Sides: [2]logical.Rel{joined, inputs[best]}, Ordered: true}
		columns = columns.Union(logical.Produces(inputs[best]))
		inputs = slices.Delete(inputs, best, best+1)
	}
	return joined.(*logical.Join), predicates
}

// picked reports whether one of predicates looks up the rows of input by a parameter or by the enclosing query.
func (p *planner) picked(input logical.Rel, predicates []*expr.Expr) bool {
	columns := logical.Produces(input)
	return slices.ContainsFunc(predicates, func(e *expr.Expr) bool {
		lookup := e.Op == expr.Eq || disjuncts(e) != nil || len(p.subqueries(e)) > 0
		return lookup && p.touches(columns, e) && p.within(columns, e) && p.varies(e)
	})
}

// tie returns 2 if an equality relates two sets of columns, 1 if another predicate does, and otherwise 0.
func (p *planner) tie(a, b set, predicates []*expr.Expr) (tie int) {
	for _, e := range predicates {
		if p.touches(b, e) && p.touches(a, e) && !p.reads(func(id expr.ColumnID) bool { return !a.Has(id) && !b.Has(id) }, e) {
			if e.Op == expr.Eq {
				return 2
			}
			tie = 1
		}
	}
	return tie
}

// joinScalars turns each uncorrelated scalar subquery in predicates into an input
// of one row. When its value changes, the join then fetches the rows concerned,
// and nothing has to hold them all.
func (p *planner) joinScalars(r logical.Rel, predicates []*expr.Expr) (logical.Rel, []*expr.Expr) {
	for _, id := range p.subqueries(predicates...) {
		column := expr.NewColumn(id)
		if p.Get(id).Subquery.Value == nil || !p.within(set{}, column) {
			continue
		}
		own := p.Add(logical.Column{Name: p.Get(id).Name})
		r = &logical.Join{Sides: [2]logical.Rel{r, &logical.Compute{Input: logical.Unit(), Columns: []expr.ColumnID{own}, Exprs: []*expr.Expr{column}}}}
		for i, e := range predicates {
			predicates[i] = substitute(e, []expr.ColumnID{id}, []*expr.Expr{expr.NewColumn(own)})
		}
	}
	return r, predicates
}
