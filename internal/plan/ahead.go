package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
)

// Rows can be found by a computed key only where they are held. If each join of a chain held the rows joined so far, that
// would cost the square of its length. So the first join to hold the columns of such a key holds the key as well.
// No table is held just for that, since it may have far more rows than will ever be joined.

// fewHeld is how many of a chain's last joins on computed keys hold their own rows, which is the quickest way to find them.
const fewHeld = 2

// ahead is what the later joins of a chain will ask of some rows.
type ahead struct {
	joins int // that fetch them by a computed key
	keys  [][]logical.Key
}

// aheadOf returns the part of later that one side of a join can compute before the join. Unless all its rows
// go on, that leaves out a key which could fail on one that does not.
func (p *planner) aheadOf(later ahead, columns set, padded, allGoOn bool) ahead {
	misplaced := func(k logical.Key) bool {
		e := p.Expr(k.Column)
		return !p.within(columns, e) || padded && !p.survivesPadding(e) || !allGoOn && expr.MayFail(e)
	}
	later.keys = slices.DeleteFunc(slices.Clone(later.keys), func(keys []logical.Key) bool { return slices.ContainsFunc(keys, misplaced) })
	return later
}

// withLink returns a with the computed keys by which a link fetches one side.
func (p *planner) withLink(a ahead, l *link, side int) ahead {
	computed := slices.DeleteFunc(l.ways(side), func(keys []logical.Key) bool {
		return !slices.ContainsFunc(keys, func(k logical.Key) bool { return p.Get(k.Column).Expr != nil }) ||
			len(p.subqueries(logical.KeyExprs(keys)...)) > 0
	})
	if len(computed) == 0 {
		return a
	}
	if a.joins++; a.joins > fewHeld {
		a.keys = slices.Concat(a.keys, computed)
	}
	return a
}

// survivesPadding reports whether e is NULL for a padded row, as it would be if it had been computed before the join.
func (p *planner) survivesPadding(e *expr.Expr) bool {
	if e.Op != expr.Column {
		return slices.ContainsFunc(expr.NullsFrom(e), p.survivesPadding)
	}
	column := p.Get(e.Column)
	return !p.isOuter(e.Column) && column.Subquery == nil && (column.Expr == nil || p.survivesPadding(column.Expr))
}
