package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
)

// wants is what later operators read of some rows.
type wants struct {
	set // every such column, and all that the lazy ones are computed from
	// direct holds those that are read for themselves. Any other is of no use once what reads it has been computed.
	direct set
	// ahead passes only from one join to the next.
	ahead ahead
}

// needs returns need with the columns that the expressions read.
func (p *planner) needs(need wants, exprs ...[]*expr.Expr) wants {
	all := p.Read(slices.Concat(exprs...), func(id expr.ColumnID) bool { return !p.isOuter(id) && !need.Has(id) })
	return wants{set: need.Union(logical.SetOf(all...)), direct: need.direct.Union(p.readBy(exprs...))}
}

// readBy returns the columns that the expressions read for themselves.
func (p *planner) readBy(exprs ...[]*expr.Expr) set {
	return logical.SetOf(p.Read(slices.Concat(exprs...), nil)...)
}

// live returns the columns that may still be read of s, for themselves or to compute one that it lacks.
func (p *planner) live(s *stream) set {
	lacked := func(id expr.ColumnID) bool { return !p.isOuter(id) && !s.columns.has(id) }
	return logical.SetOf(p.Read(columnExprs(slices.Collect(s.wanted.All())), lacked)...)
}
