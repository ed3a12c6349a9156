package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/sql/logical"
)

// Rows can be found by a computed key only where they are held. If each join of a chain held the rows joined so far, that
// would cost the square of its length. So the first join to hold the columns of such a key holds the key as well.
//
// A key moves only through joins that keep every row. Any other may keep few of very many, which would then all be
// fetched for a change to one match, and on which the key could fail.

// fewHeld is how many of a chain's last joins on computed keys hold their own rows, which is the quickest way to find them.
const fewHeld = 2

// ahead is what the later joins of a chain will ask of some rows.
type ahead struct {
	joins int // that fetch them by a computed key
	keys  [][]logical.Key
}

// aheadOf returns the part of later that can be computed from some columns.
func (p *planner) aheadOf(later ahead, columns set) ahead {
	later.keys = slices.DeleteFunc(slices.Clone(later.keys), func(keys []logical.Key) bool {
		return slices.ContainsFunc(keys, func(k logical.Key) bool { return !p.within(columns, p.Expr(k.Column)) })
	})
	return later
}

// withLink returns a with the computed keys by which a link fetches one side.
// It leaves out those that vary, since the rows that held them could not be shared.
func (p *planner) withLink(a ahead, l *link, side int) ahead {
	computed := slices.DeleteFunc(l.ways(side), func(keys []logical.Key) bool {
		exprs := logical.KeyExprs(keys)
		return !slices.ContainsFunc(keys, func(k logical.Key) bool { return p.Get(k.Column).Expr != nil }) ||
			len(p.subqueries(exprs...)) > 0 || p.varies(exprs...)
	})
	if len(computed) == 0 {
		return a
	}
	if a.joins++; a.joins > fewHeld {
		a.keys = slices.Concat(a.keys, computed)
	}
	return a
}
