package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// unnestLists gives keys to a join ON b.id IN (SELECT value FROM json_each(a.list)). It pairs each row of a with the
// distinct elements of its list, and joins those by equality. A preserved row would be padded once for each, so a must not be.
func (w *rewriter) unnestLists(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.unnestLists)
	join, ok := r.(*logical.Join)
	if !ok || len(join.On) == 0 {
		return r
	}
	for side, input := range join.Sides {
		if join.Preserved[side] {
			continue
		}
		if rows, on := w.unnestList(input, logical.Produces(join.Sides[1-side]), join.On); rows != nil {
			keyed := *join
			keyed.Sides[side], keyed.On = rows, on
			return &keyed
		}
	}
	return r
}

// unnestList does that for some rows, and the predicates between them and some other columns. It returns nil if there is no list.
func (w *rewriter) unnestList(rows logical.Rel, other logical.Set, predicates []*expr.Expr) (logical.Rel, []*expr.Expr) {
	if !slices.ContainsFunc(predicates, func(e *expr.Expr) bool { return e.Op == expr.AnyEqual }) {
		return nil, nil
	}
	if join, ok := rows.(*logical.Join); ok && join.Inner() { // go down to the list's table, so that the joins can still be ordered
		for side, input := range join.Sides {
			if unnested, keyed := w.unnestList(input, other, predicates); unnested != nil {
				sides := join.Sides
				sides[side] = unnested
				return join.WithInputs(sides[:]...), keyed
			}
		}
		return nil, nil
	}
	at, list, member := w.findList([2]logical.Set{logical.Produces(rows), other}, predicates)
	if at < 0 {
		return nil, nil
	}
	by := logical.Equality{Affinity: predicates[at].Affinity, Collation: predicates[at].Collation}
	unnest, keyed := w.UnnestOf(rows, list, by), slices.Clone(predicates)
	element := expr.NewColumn(unnest.Columns[jsonscan.Value])
	keyed[at] = &expr.Expr{Op: expr.Eq, Affinity: by.Affinity, Collation: by.Collation, Args: []*expr.Expr{member, element}}
	return unnest, keyed
}

// findList returns the position of a predicate by which a list of the first side has a member of the second.
// It returns -1 if there is none, or if an equality relates the sides already.
func (w *rewriter) findList(sides [2]logical.Set, predicates []*expr.Expr) (at int, list, member *expr.Expr) {
	relates := func(e *expr.Expr) bool { return e.Op == expr.Eq && w.Touches(sides[0], e) && w.Touches(sides[1], e) }
	if slices.ContainsFunc(predicates, relates) {
		return -1, nil, nil
	}
	isList := func(e *expr.Expr) bool { return e.Op == expr.Elements && len(e.Args) == 2 && w.Belongs(sides[0], e) }
	for i, e := range predicates {
		list, others := w.SplitEquality(e, isList)
		if len(others) == 1 && others[0].Op != expr.Elements && w.Belongs(sides[1], others[0]) && !w.HasSubquery(e) {
			return i, list, others[0]
		}
	}
	return -1, nil, nil
}
