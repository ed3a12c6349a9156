package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/jsonscan"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A row is routed by the elements of its JSON document if its scan has a predicate that says which it must have. These
// functions infer such predicates. They are Lenient, and the json_each that they come from stays in the plan.

// documentTest returns what predicates require of the document of an Unnest, or nil: that some expression of an element
// equals a constant, or the like of an element of one of lists, whose documents are constants.
func (w *rewriter) documentTest(r *logical.Unnest, predicates []*expr.Expr, lists []*logical.Unnest) (best *expr.Expr) {
	if r.Preserved || w.Constant(r.Args[0]) {
		return nil
	}
	bestRank := -1
	for i, e := range predicates {
		own, others := w.SplitEquality(e, func(arg *expr.Expr) bool { return w.ofElement(r, arg) })
		if own == nil {
			continue
		}
		for _, list := range lists {
			if w.ofElement(list, others[0]) {
				others[0] = w.elements(list, others[0], predicates)
			}
		}
		args := append([]*expr.Expr{w.elements(r, own, slices.Delete(slices.Clone(predicates), i, i+1))}, others...)
		if !w.Constant(expr.NewAnd(others...)) || w.HasSubquery(args...) {
			continue
		}
		// Only a parameter tells views apart, and values tend to do so better than keys or types.
		rank := 0
		if w.Varies(others...) {
			rank = 2
		}
		if w.Touches(logical.SetOf(r.Columns[jsonscan.Value], r.Columns[jsonscan.Atom]), own) {
			rank++
		}
		if rank > bestRank {
			best = &expr.Expr{Op: expr.AnyEqual, Name: expr.Lenient, Affinity: e.Affinity, Collation: e.Collation, Args: args}
			bestRank = rank
		}
	}
	return best
}

// ofElement reports whether the router could compute e from one element of r.
func (w *rewriter) ofElement(r *logical.Unnest, e *expr.Expr) bool {
	foreign := func(e *expr.Expr) bool {
		return e.Op == expr.Param || e.Op == expr.Hosted || e.Op == expr.Column && !slices.Contains(r.Columns, e.Column)
	}
	return !expr.Fixed(e) && !contains(e, foreign)
}

// elements returns the values of e for the elements of r, under those of predicates that read only the element.
// Those may guard e from failing, as type = 'object' guards value ->> 'id'.
func (w *rewriter) elements(r *logical.Unnest, e *expr.Expr, predicates []*expr.Expr) *expr.Expr {
	guards, _ := partition(predicates, func(p *expr.Expr) bool { return w.ofElement(r, p) })
	return r.Elements(e, guards...)
}

// subqueryTests returns what follows from the predicates at the top of r whose subqueries all look for an element. Either
// a document has such an element, or the predicate holds with subqueries that find nothing. That covers EXISTS and counts alike.
func (w *rewriter) subqueryTests(r logical.Rel) (implied []*expr.Expr) {
	_, predicates := logical.Unfiltered(r)
	for _, e := range predicates {
		var branches []*expr.Expr
		for _, id := range w.Subqueries(e) {
			rows, ifEmpty := splitEmpty(w.Get(id).Subquery)
			if test := w.rowsTest(rows); test != nil && w.Get(id).Subquery.Names == nil {
				branches, e = append(branches, test), substitute(e, []expr.ColumnID{id}, []*expr.Expr{ifEmpty})
			}
		}
		if len(branches) == 0 || w.HasSubquery(e) {
			continue
		}
		switch holds, known := truth(e); {
		case holds:
			continue
		case !known:
			branches = slices.Insert(branches, 0, e)
		}
		if len(branches) > 1 {
			branches = []*expr.Expr{{Op: expr.Or, Args: branches}}
		}
		implied = append(implied, branches[0])
	}
	return implied
}

// splitEmpty returns some rows of a subquery, and its value if there are none of those.
func splitEmpty(sub *logical.Subquery) (rows logical.Rel, ifEmpty *expr.Expr) {
	zero := expr.NewConst(value.NewInt(0))
	if sub.Value == nil {
		return sub.Input, zero
	}
	if group, ok := sub.Input.(*logical.Group); ok && len(group.Keys) == 0 {
		for _, call := range group.Aggregates {
			if call.Name == "count" && expr.Equal(sub.Value, expr.NewColumn(call.Column)) {
				return group.Input, zero
			}
		}
	}
	return firstRow(sub).Input, expr.NewConst(value.Value{})
}

// rowsTest returns a test of a document of the enclosing row, without which a subquery has no rows. It may return nil.
func (w *rewriter) rowsTest(rows logical.Rel) *expr.Expr {
	var (
		predicates     []*expr.Expr
		unnests, lists []*logical.Unnest
	)
	for pending := []logical.Rel{rows}; len(pending) > 0; pending = pending[1:] {
		switch r := pending[0].(type) {
		case *logical.Filter:
			predicates, pending = slices.Concat(r.Predicates, predicates), append(pending, r.Input)
		case *logical.Join:
			if r.Inner() {
				predicates, pending = slices.Concat(r.On, predicates), append(pending, r.Sides[:]...)
			}
		case *logical.Unnest:
			unnests, pending = append(unnests, r), append(pending, r.Input)
			if !r.Preserved && w.Constant(expr.NewAnd(r.Args...)) {
				lists = append(lists, r)
			}
		}
	}
	for _, r := range unnests {
		test := w.documentTest(r, predicates, lists)
		if test != nil && !w.Touches(logical.Produces(rows), test) {
			return test
		}
		predicates = append(predicates, expr.Conjuncts(test)...) // its document may be an element of another
	}
	return nil
}

// truth evaluates a condition that has only literals and operators.
func truth(e *expr.Expr) (holds, known bool) {
	needsView := func(e *expr.Expr) bool {
		return slices.Contains([]expr.Op{expr.Column, expr.Param, expr.Call, expr.Hosted, expr.AnyEqual}, e.Op)
	}
	if contains(e, needsView) {
		return false, false
	}
	env := &expr.Env{Context: new(expr.Context)}
	holds = expr.CompileCondition(e, nil)(env, nil).True()
	return holds, env.Err == nil
}

// contains reports whether any node of e satisfies test.
func contains(e *expr.Expr, test func(*expr.Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return contains(arg, test) })
}
