package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// decorrelate gives each lazy column a place in the tree, just below the first operator that reads it. A computed key
// becomes a Compute. A subquery becomes the first of these that fits:
//
//   - an Exists, if it is an EXISTS or an IN that reads the enclosing row only in its WHERE (exists.go)
//   - a GroupJoin, if it is one aggregate or one row, found by equalities with the enclosing row (groupjoin.go)
//   - a SortedWindow, if it is a rank or a running total (countranks.go)
//   - an Apply, which stays correlated (apply.go)
func (w *rewriter) decorrelate(r logical.Rel) logical.Rel { return w.place(r).Rel }

// placed is a tree in which the lazy columns have their places.
type placed struct {
	logical.Rel
	// computed has the lazy columns that are in its rows.
	computed logical.Set
}

// under returns p with an operator on top of it, which adds some lazy columns.
func (p placed) under(r logical.Rel, adds ...expr.ColumnID) placed {
	return placed{r, p.computed.With(adds...)}
}

// place handles most operators through its Parts.
func (w *rewriter) place(r logical.Rel) placed {
	w.CheckTime()
	w.countOperator()
	switch r := r.(type) {
	case *logical.Filter:
		return w.placeInFilter(w.place(r.Input), r.Predicates)
	case *logical.Join:
		return w.placeInJoin(r)
	case *logical.Piece:
		return placed{Rel: logical.MapInputs(r, w.decorrelate)}
	case *logical.Union:
		return placed{Rel: r.MapArms(func(_ int, arm logical.Arm) logical.Arm {
			arm.Input = w.provide(w.place(arm.Input), arm.Exprs, arm.Order).Rel
			return arm
		})}
	}
	parts := r.Parts()
	if len(parts.Inputs) == 0 {
		return placed{Rel: r}
	}
	input := w.provide(w.place(parts.Inputs[0]), parts.Exprs, parts.Keys)
	switch r.(type) {
	case *logical.Group, *logical.Dedupe: // which carry no lazy column
		input.computed = logical.Set{}
	}
	if len(parts.Inputs) > 1 {
		return input.under(r.WithInputs(input.Rel, w.provide(w.place(parts.Inputs[1]), nil, parts.SideKeys).Rel))
	}
	return input.under(r.WithInputs(input.Rel))
}

// placeInFilter tests the cheap predicates first, and runs the subqueries only for the rows that pass those.
func (w *rewriter) placeInFilter(input placed, predicates []*expr.Expr) placed {
	cheap, rest := partition(predicates, func(e *expr.Expr) bool { return w.ready(input, e) })
	input = input.under(logical.Filtered(input.Rel, cheap...))
	input, rest = w.existsFilter(input, rest)
	input = w.provide(input, rest, nil)
	return input.under(logical.Filtered(input.Rel, rest...))
}

func (w *rewriter) placeInJoin(r *logical.Join) placed {
	var (
		sides    [2]logical.Rel
		computed logical.Set
	)
	subqueries := w.residualSubqueries(r.Condition, logical.Produces(r.Sides[0]))
	for side, input := range r.Sides {
		own := w.provide(w.place(input), subqueries[side], r.Condition.Columns(side))
		sides[side] = own.Rel
		if !r.Padded(side) { // otherwise they have to be computed again, since they need not be NULL for a padded row
			computed = computed.Union(own.computed)
		}
	}
	return placed{r.WithInputs(sides[:]...), computed}
}

// ready reports whether p has the value of every subquery in exprs.
func (w *rewriter) ready(p placed, exprs ...*expr.Expr) bool {
	return len(w.Missing(p.computed, exprs...)) == 0
}

// provide returns p with the subqueries that exprs read, and with each of keys as a column of its rows.
func (w *rewriter) provide(p placed, exprs []*expr.Expr, keys []logical.Key) placed {
	p = w.addSubqueries(p, w.Missing(p.computed, slices.Concat(exprs, logical.KeyExprs(keys))...))
	compute := &logical.Compute{Input: p.Rel}
	for _, id := range logical.KeyColumns(keys) {
		definition := w.Expr(id)
		if w.IsOuter(id) {
			definition = expr.NewColumn(id)
		}
		if (w.Get(id).Expr != nil || w.IsOuter(id)) && !p.computed.Has(id) && !slices.Contains(compute.Columns, id) {
			compute.Columns = append(compute.Columns, id)
			compute.Exprs = append(compute.Exprs, definition)
		}
	}
	if len(compute.Columns) == 0 {
		return p
	}
	return p.under(compute, compute.Columns...)
}

// addSubqueries adds the columns of some subqueries to p.
func (w *rewriter) addSubqueries(p placed, ids []expr.ColumnID) placed {
	for i, id := range ids {
		if p.computed.Has(id) { // along with an earlier one
			continue
		}
		if marked, ok := w.existsColumns(p, id, ids[i+1:]); ok {
			p = marked
		} else if joined, ok := w.groupJoin(p, id); ok {
			p = joined
		} else if ranked, ok := w.rankSubquery(p, id); ok {
			p = ranked
		} else {
			p = w.apply(p, id)
		}
	}
	return p
}

// correlation is a subquery's rows, with the predicates that read the enclosing row taken out.
type correlation struct {
	// input and filter are the rows that are left.
	input  logical.Rel
	filter []*expr.Expr
	// condition is between the enclosing row, on side 0, and those.
	condition logical.Condition
	// enclosing has the columns that the subquery reads of the enclosing row.
	enclosing logical.Set
}

// pullUp takes the correlation out of rows, which are those of a subquery.
// It returns nil unless all that they read of the enclosing row is in their WHERE.
func (w *rewriter) pullUp(sub *logical.Subquery, rows logical.Rel) *correlation {
	if sub.Names != nil {
		return nil
	}
	c := &correlation{enclosing: w.Needs(logical.ColumnExprs(sub.Free)...)}
	var predicates, correlated, twoSided []*expr.Expr
	c.input, predicates = logical.Unfiltered(rows)
	if w.Touches(c.enclosing, logical.Exprs(c.input)...) {
		return nil
	}
	correlated, c.filter = partition(predicates, func(e *expr.Expr) bool { return w.Touches(c.enclosing, e) })
	own := logical.Produces(c.input)
	c.condition, twoSided = w.condition([2]logical.Set{c.enclosing, own}, correlated)
	if len(twoSided) > 0 {
		return nil
	}
	c.filter = append(c.filter, w.oneSided(own, correlated)...)
	return c
}

// rewriteRows returns the rewritten rows of a correlation, with all that its condition, exprs and keys need of them.
func (w *rewriter) rewriteRows(c *correlation, exprs []*expr.Expr, keys []logical.Key) logical.Rel {
	own := logical.Produces(c.input)
	columns := slices.DeleteFunc(w.Read(c.condition.Residual, nil), func(id expr.ColumnID) bool { return !own.Has(id) })
	inner := &rewriter{w.Scope, w.effort, true}
	return inner.rewriteSubquery(c.input, &logical.Output{
		Input: logical.Filtered(c.input, c.filter...),
		Exprs: slices.Concat(w.residualSubqueries(c.condition, c.enclosing)[1], logical.ColumnExprs(columns), exprs),
		Order: slices.Concat(c.condition.Columns(1), keys),
	}).Input
}
