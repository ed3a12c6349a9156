package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// giveCursors makes further parameters of the subqueries that say where a page starts, or whether there is one at all:
//
//	WHERE (created, id) < (SELECT created, id FROM issue WHERE id = ?) ORDER BY created DESC, id DESC LIMIT 20
//	WHERE room = ?1 AND EXISTS (SELECT 1 FROM member WHERE room = ?1 AND user = ?2) ORDER BY id DESC LIMIT 20
//
// The page is then sought and routed as if it had been given their values. When one changes, it is read again.
// That is only for the limit of the whole query, since parameters belong to a view.
func (w *rewriter) giveCursors(root logical.Rel) logical.Rel {
	limit, ok := root.Parts().Inputs[0].(*logical.Limit)
	ok, w.inSubquery = ok && !w.inSubquery, true
	if !ok || hasWindow(limit) {
		return root
	}
	given := &logical.Compute{Input: logical.Unit()}
	var subqueries []expr.ColumnID
	var params []*expr.Expr
	var rewrite func(r logical.Rel) logical.Rel
	rewrite = func(r logical.Rel) logical.Rel {
		switch r := r.(type) {
		case *logical.Group, *logical.Compute:
			return logical.MapInputs(r, rewrite)
		case *logical.Filter:
			for _, e := range r.Predicates {
				for _, id := range w.cursors(e, limit.Order) {
					name := w.Get(id).Name
					subqueries = append(subqueries, id)
					params = append(params, &expr.Expr{Op: expr.Param, Param: w.Params + len(params), Name: name})
					given.Columns = append(given.Columns, w.Add(logical.Column{Name: name}))
					given.Exprs = append(given.Exprs, expr.NewColumn(id))
				}
			}
			return logical.Filtered(rewrite(r.Input), substituteAll(r.Predicates, subqueries, params)...)
		}
		return r
	}
	rewritten := *limit
	if rewritten.Input = rewrite(limit.Input); params == nil {
		return root
	}
	rewritten.Given, rewritten.GivenColumns = given, given.Columns
	return root.WithInputs(&rewritten)
}

func hasWindow(r logical.Rel) (found bool) {
	logical.Walk(r, func(r logical.Rel, _ logical.Parts) {
		_, is := r.(*logical.Window)
		found = found || is
	})
	return found
}

// cursors returns the subqueries of a predicate, if it is an EXISTS that reads no row, or if it bounds
// the first term of an order by the columns of single rows.
func (w *rewriter) cursors(e *expr.Expr, order []logical.Key) []expr.ColumnID {
	ids := w.Subqueries(e)
	if slices.ContainsFunc(ids, func(id expr.ColumnID) bool { return len(w.Get(id).Subquery.Free) > 0 }) {
		return nil
	} else if len(ids) == 1 && e.Op == expr.Column && w.Get(ids[0]).Subquery.Value == nil {
		return ids
	}
	bound := append(leadingBounds([]*expr.Expr{e}), e)[0]
	if len(order) == 0 || bound.Op < expr.Lt || bound.Op > expr.Ge {
		return nil
	}
	sorts := slices.ContainsFunc(bound.Args, func(arg *expr.Expr) bool { return expr.Equal(arg, w.Expr(order[0].Column)) })
	if !sorts || slices.ContainsFunc(ids, func(id expr.ColumnID) bool { return !w.looksUp(w.Get(id).Subquery) }) {
		return nil
	}
	return ids
}

// looksUp reports whether a subquery reads one row of a table, by a key.
func (w *rewriter) looksUp(sub *logical.Subquery) bool {
	rows := sub.Input
	if limit, ok := rows.(*logical.Limit); ok {
		rows = limit.Input
	}
	input, predicates := logical.Unfiltered(rows)
	table, ok := input.(*logical.Scan)
	return ok && w.Lookup(table, predicates).Unique(nil)
}
