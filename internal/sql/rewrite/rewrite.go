// Package rewrite turns a bound query into a logical tree that is cheap to maintain. Each rewrite is a function from
// tree to tree that keeps the query's meaning. It has a file of its own here, and cases in testdata under its name.
package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// rule is a named rewrite. It is given the root of a tree, and walks the tree itself.
type rule struct {
	name  string
	apply func(*rewriter, logical.Rel) logical.Rel
}

// rules returns the rewrites of one SELECT, in order. Decorrelate runs them all again on each of its subqueries.
func rules() []rule {
	return []rule{
		{"give-cursors", (*rewriter).giveCursors},
		{"limit-early", (*rewriter).limitEarly},
		{"prune-columns", (*rewriter).pruneColumns},
		{"limit-groups", (*rewriter).limitGroups},
		{"sort-windows", (*rewriter).sortWindows},
		{"join-scalars", (*rewriter).joinScalars},
		{"push-predicates", (*rewriter).pushPredicates},
		{"simplify-outer-joins", (*rewriter).simplifyOuterJoins},
		{"defer-windows", (*rewriter).deferWindows},
		{"unnest-lists", (*rewriter).unnestLists},
		{"order-joins", (*rewriter).orderJoins},
		{"infer-predicates", (*rewriter).inferPredicates},
		{"prune-columns", (*rewriter).pruneColumns}, // for the columns that only a pushed predicate read
		{"bound-ranks", (*rewriter).boundRanks},
		{"find-join-keys", (*rewriter).findJoinKeys},
		{"simplify-groups", (*rewriter).simplifyGroups},
		{"count-ranks", (*rewriter).countRanks},
		{"sink-scalars", (*rewriter).sinkScalars},
		{"mark-crossings", (*rewriter).markCrossings},
		{"drop-limits", (*rewriter).dropLimits},
		{"merge-windows", (*rewriter).mergeWindows},
		{"decorrelate", (*rewriter).decorrelate},
	}
}

// Query rewrites a query. Its caller must defer logical.Recover.
func Query(q *logical.Query) *logical.Output {
	w := newRewriter(q.Scope)
	return w.share(w.rewrite(q.Root)).(*logical.Output)
}

// rewriter rewrites the trees of one scope.
type rewriter struct {
	logical.Scope
	*effort
	// wantsColumns means that the root only lists what another operator reads, so that its expressions must stay as they are.
	wantsColumns bool
}

func newRewriter(scope logical.Scope) *rewriter {
	return &rewriter{Scope: scope, effort: &effort{copies: 1, notGroupJoins: map[expr.ColumnID]bool{}}}
}

// rewrite applies all the rules.
func (w *rewriter) rewrite(root *logical.Output) *logical.Output {
	var r logical.Rel = root
	for _, rule := range rules() {
		w.CheckTime()
		r = rule.apply(w, r)
	}
	return r.(*logical.Output)
}

// partition splits exprs into those that satisfy test and the rest.
func partition(exprs []*expr.Expr, test func(*expr.Expr) bool) (yes, no []*expr.Expr) {
	for _, e := range exprs {
		if test(e) {
			yes = append(yes, e)
		} else {
			no = append(no, e)
		}
	}
	return yes, no
}

// substitute replaces each of ids by the expression at its position.
func substitute(e *expr.Expr, ids []expr.ColumnID, exprs []*expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.Column {
			return nil
		}
		if i := slices.Index(ids, e.Column); i >= 0 {
			return exprs[i]
		}
		return nil
	})
}

// substituteAll is substitute for a list, which it copies.
func substituteAll(list []*expr.Expr, ids []expr.ColumnID, exprs []*expr.Expr) []*expr.Expr {
	substituted := make([]*expr.Expr, len(list))
	for i, e := range list {
		substituted[i] = substitute(e, ids, exprs)
	}
	return substituted
}

// replaceColumn makes a list of expressions read one column in place of another.
func replaceColumn(list []*expr.Expr, old, replacement expr.ColumnID) []*expr.Expr {
	return substituteAll(list, []expr.ColumnID{old}, []*expr.Expr{expr.NewColumn(replacement)})
}

// sideColumns returns the columns that each side of a join makes.
func sideColumns(r *logical.Join) [2]logical.Set {
	return [2]logical.Set{logical.Produces(r.Sides[0]), logical.Produces(r.Sides[1])}
}
