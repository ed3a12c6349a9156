package rewrite

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A subquery is rewritten again for each use, so a short text can have a vast plan. Past these limits SQLite reruns the query.
const (
	maxOperators = 20_000
	// maxCopies bounds the uses of a subquery, multiplied by those of the subqueries around it.
	// An IN on values that may be NULL has three uses, so this allows four levels of those.
	maxCopies = 100
)

// effort tracks the size of one query's plan.
type effort struct {
	// inSubquery means that the whole query has had its first rewrite, so that any later root is a subquery's.
	inSubquery bool
	operators  int
	// copies is that product for the subquery being rewritten, and uses counts the uses so far of each of its own.
	copies int
	uses   map[logical.Rel]int
	// notGroupJoins has the subqueries that were tried as a group join in vain. Trying again would double the cost at each level.
	notGroupJoins map[expr.ColumnID]bool
}

func (e *effort) countOperator() {
	e.operators++
	if e.operators > maxOperators {
		logical.Unsupported("a query of this size", "")
	}
}

// rewriteSubquery rewrites one use of a subquery. bound is its rows as the binder made them, by which its uses are counted.
func (w *rewriter) rewriteSubquery(bound logical.Rel, root *logical.Output) *logical.Output {
	bound, _ = logical.Unfiltered(bound)
	if w.uses == nil {
		w.uses = map[logical.Rel]int{}
	}
	w.uses[bound]++
	copies, uses := w.copies, w.uses
	defer func() { w.copies, w.uses = copies, uses }()

	w.copies, w.uses = copies*uses[bound], nil
	if w.copies > maxCopies {
		logical.Unsupported("so many levels of IN on values that may be NULL",
			"declare NOT NULL the columns that they compare, or use EXISTS")
	}
	return w.rewrite(root)
}
