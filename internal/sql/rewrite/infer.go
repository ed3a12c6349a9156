package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// inferPredicates gives each side of a join the predicates that follow for it from others:
//
//   - a.x = b.x AND a.x = ? gives b.x = ?.
//   - (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4) gives a.x = 1 OR a.x = 3, and the like for b.
//   - a.x < b.x OR a.x = b.x AND …, as in a comparison of row values, gives a.x <= b.x, by which either can be sought.
//   - json_each(a.tags).value = ? gives that a.tags has such an element, by which a is routed. So does a subquery
//     that looks for one. See documents.go.
func (w *rewriter) inferPredicates(r logical.Rel) logical.Rel {
	input, where := logical.Unfiltered(w.push(r, w.subqueryTests(r)))
	if unnest, ok := input.(*logical.Unnest); ok {
		below := w.push(unnest.Input, expr.Conjuncts(w.documentTest(unnest, where, nil)))
		return logical.Filtered(unnest.WithInputs(w.inferPredicates(below)), where...)
	}
	join, ok := input.(*logical.Join)
	if !ok {
		return logical.Filtered(logical.MapInputs(input, w.inferPredicates), where...)
	}
	w.CheckTime()
	if bounds := leadingBounds(join.On); join.Inner() && len(withNew(join.On, bounds)) > len(join.On) {
		join = w.pushIntoJoin(join, bounds).(*logical.Join)
	}
	sides, columns := join.Sides, sideColumns(join)
	for side := range sides {
		if !join.Padded(side) {
			sides[side] = w.push(sides[side], w.oneSided(columns[side], where))
		}
		if !join.Preserved[side] {
			sides[side] = w.push(sides[side], w.oneSided(columns[side], join.On))
		}
	}
	for from := range sides {
		if to := 1 - from; !join.Preserved[to] {
			sides[to] = w.push(sides[to], w.equalConstants(sides[from], sides[to], join.On))
		}
	}
	return logical.Filtered(join.WithInputs(w.inferPredicates(sides[0]), w.inferPredicates(sides[1])), where...)
}

// leadingBounds returns what each comparison of row values among predicates requires of their first parts.
func leadingBounds(predicates []*expr.Expr) (implied []*expr.Expr) {
	for _, e := range predicates {
		if e.Op != expr.Or || len(e.Args) != 2 {
			continue
		}
		bound, tie := *e.Args[0], *expr.Conjuncts(e.Args[1])[0]
		orEqual, strict := map[expr.Op]expr.Op{expr.Lt: expr.Le, expr.Gt: expr.Ge}[bound.Op]
		if bound.Op = expr.Eq; strict && expr.Equal(&bound, &tie) {
			bound.Op = orEqual
			implied = append(implied, &bound)
		}
	}
	return implied
}

// oneSided returns what each OR among predicates requires of some columns, whichever branch holds.
func (w *rewriter) oneSided(columns logical.Set, predicates []*expr.Expr) (implied []*expr.Expr) {
	for _, e := range predicates {
		either := &expr.Expr{Op: expr.Or}
		branches := logical.Disjuncts(e)
		for _, branch := range branches {
			own, _ := partition(expr.Conjuncts(branch), func(e *expr.Expr) bool { return w.Within(columns, e) && !w.HasSubquery(e) })
			if len(own) == 0 {
				break
			}
			either.Args = append(either.Args, expr.NewAnd(own...))
		}
		if len(branches) > 1 && len(either.Args) == len(branches) {
			implied = append(implied, either)
		}
	}
	return implied
}

// fixedColumn is a column that is equal to a constant in every row, or else NULL.
type fixedColumn struct {
	logical.Key
	constant *expr.Expr
}

// fixedColumns returns those that the filters in r have fixed.
func (w *rewriter) fixedColumns(r logical.Rel) (fixed []fixedColumn) {
	switch r := r.(type) {
	case *logical.Union:
		return w.fixedInEveryArm(r)
	case *logical.Dedupe:
		return slices.DeleteFunc(w.fixedColumns(r.Input), func(f fixedColumn) bool { return w.Get(f.Column).Scan != r.Table })
	case *logical.Filter:
		for _, e := range r.Predicates {
			// A lazy column does not count, since it is computed again for a padded row.
			if key, constant, ok := w.Fixes(e); ok && !w.Get(key.Column).Lazy() {
				fixed = append(fixed, fixedColumn{key, constant})
			}
		}
	}
	for _, input := range r.Parts().Inputs {
		fixed = append(fixed, w.fixedColumns(input)...)
	}
	return fixed
}

func (w *rewriter) fixedInEveryArm(r *logical.Union) (fixed []fixedColumn) {
	for i, arm := range r.Arms {
		var own []fixedColumn
		for _, f := range w.fixedColumns(arm.Input) {
			column := expr.NewColumn(f.Column)
			if at := slices.IndexFunc(arm.Exprs, func(e *expr.Expr) bool { return expr.Equal(e, column) }); at >= 0 {
				f.Column = r.Columns[at]
				own = append(own, f)
			}
		}
		if i > 0 {
			own = slices.DeleteFunc(own, func(f fixedColumn) bool { return !slices.ContainsFunc(fixed, f.equal) })
		}
		fixed = own
	}
	return fixed
}

func (f fixedColumn) equal(other fixedColumn) bool {
	return f.Key == other.Key && expr.Equal(f.constant, other.constant)
}

// equalConstants returns a predicate for each column of one side that an equality in on joins to a fixed column of
// the other, unless it is fixed already.
func (w *rewriter) equalConstants(from, to logical.Rel, on []*expr.Expr) (implied []*expr.Expr) {
	fixed := w.fixedColumns(from)
	if len(fixed) == 0 {
		return nil
	}
	columns, known := logical.Produces(to), w.fixedColumns(to)
	for _, e := range on {
		plain := func(arg *expr.Expr) bool { return arg.Op == expr.Column && w.Converted(arg, e.Affinity) }
		if e.Op != expr.Eq || !plain(e.Args[0]) || !plain(e.Args[1]) {
			continue
		}
		own, other := e.Args[0], e.Args[1]
		if !columns.Has(own.Column) {
			own, other = other, own
		}
		for _, f := range fixed {
			follows := fixedColumn{logical.Key{Column: own.Column, Collation: e.Collation}, f.constant}
			related := f.Column == other.Column && f.Collation == e.Collation
			if !related || !columns.Has(own.Column) || slices.ContainsFunc(known, follows.equal) {
				continue
			}
			known = append(known, follows)
			args := []*expr.Expr{own, f.constant}
			implied = append(implied, &expr.Expr{Op: expr.Eq, Affinity: value.NoAffinity, Collation: e.Collation, Args: args})
		}
	}
	return implied
}
