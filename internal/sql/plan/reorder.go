package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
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
			} else {
				inputs = append(inputs, r)
			}
			return
		}
		inputs = append(inputs, r)
	}
	flatten(r)

	// Each join hears only of rows that match the inputs before it, so those that differ from view to view come first.
	if i := slices.IndexFunc(inputs, func(input logical.Rel) bool { return p.picked(input, predicates) }); i > 0 && len(inputs) > 2 {
		inputs = slices.Concat(inputs[i:i+1], inputs[:i], inputs[i+1:])
	}
	ties := p.ties(inputs, predicates)
	order, crossed := joinOrder(ties, len(inputs), 0)
	// A large input that is found only by a key from several others has to come after them. A small one costs less to cross.
	// A wrong guess of large may hold their join, but one of small costs its product with a table.
	if slices.ContainsFunc(ties, func(t tie) bool { return t.keyed && len(t.inputs) > 2 }) && p.large(inputs[0], predicates) {
		for first := 1; first < len(inputs) && crossed > 0; first++ {
			p.checkTime()
			if other, fewer := joinOrder(ties, len(inputs), first); fewer < crossed {
				order, crossed = other, fewer
			}
		}
	}
	joined := inputs[order[0]]
	for _, i := range order[1:] {
		joined = &logical.Join{Sides: [2]logical.Rel{joined, inputs[i]}, Ordered: true}
	}
	return joined.(*logical.Join), predicates
}

// joinOrder returns an order of n inputs that starts with first, and how many of them cannot be looked up from earlier ones.
func joinOrder(ties []tie, n, first int) (order []int, crossed int) {
	done := make([]bool, n)
	for order, done[first] = []int{first}, true; len(order) < n; {
		best, strength := slices.Index(done, false), 0
		for _, t := range ties {
			if i := t.next(done); i >= 0 && (t.strength > strength || t.strength == strength && i < best) {
				best, strength = i, t.strength
			}
		}
		if !slices.ContainsFunc(ties, func(t tie) bool { return slices.Contains(t.finds, best) && t.next(done) == best }) {
			crossed++
		}
		order, done[best] = append(order, best), true
	}
	return order, crossed
}

// large reports whether input has a row for each of a table's that passes predicates, none of which looks those up.
func (p *planner) large(input logical.Rel, predicates []*expr.Expr) bool {
	switch r := input.(type) {
	case *logical.Scan:
		return !p.picked(r, predicates) && !slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return p.seeks(r, e) })
	case *logical.Filter:
		return p.large(r.Input, slices.Concat(expr.Conjuncts(r.Predicate), predicates))
	case *logical.Compute:
		return p.large(r.Input, predicates)
	case *logical.Group:
		return len(r.Keys) > 0 && p.large(r.Input, predicates)
	case *logical.Join:
		return r.Preserved[0] && p.large(r.Sides[0], predicates) || r.Preserved[1] && p.large(r.Sides[1], predicates)
	}
	return false
}

// seeks reports whether e holds the first column of one of a table's indexes to some constants.
func (p *planner) seeks(r *logical.Scan, e *expr.Expr) bool {
	if branches := disjuncts(e); branches != nil {
		return !slices.ContainsFunc(branches, func(branch *expr.Expr) bool { return !p.seeks(r, branch) })
	}
	return (e.Op == expr.Eq || e.Op == expr.Is) && slices.ContainsFunc(r.Table.Indexes, func(x schema.Index) bool {
		fixes := func(column, to *expr.Expr) bool {
			return len(x.Order) > 0 && column.Op == expr.Column && column.Column == r.Columns[x.Order[0].Column] && p.within(set{}, to)
		}
		return fixes(e.Args[0], e.Args[1]) || fixes(e.Args[1], e.Args[0])
	})
}

// picked reports whether one of predicates looks up the rows of input by a parameter or by the enclosing query.
func (p *planner) picked(input logical.Rel, predicates []*expr.Expr) bool {
	columns := logical.Produces(input)
	return slices.ContainsFunc(predicates, func(e *expr.Expr) bool {
		lookup := e.Op == expr.Eq || disjuncts(e) != nil || len(p.subqueries(e)) > 0
		return lookup && p.belongs(columns, e) && p.varies(e)
	})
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
