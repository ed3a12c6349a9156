package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// wants is what later operators read of some rows.
type wants struct {
	set // every such column, and all that the lazy ones are computed from
	// direct holds those that are read for themselves. Any other is of no use once what reads it has been computed.
	direct set
	// ahead passes only from one join to the next.
	ahead ahead
	// run is empty where the rows must have no bundle.
	run run
}

// needs returns need with the columns that the expressions read.
func (p *planner) needs(need wants, exprs ...[]*expr.Expr) wants {
	more := wants{set: p.withRead(need.set, exprs...), direct: need.direct.Union(p.readBy(exprs...)), run: need.run}
	if need.run.length > 0 {
		more.run.near = p.withRead(need.run.near, exprs...)
	}
	return more
}

// withRead returns known with the columns that the expressions read, and all that the lazy ones are computed from.
func (p *planner) withRead(known set, exprs ...[]*expr.Expr) set {
	return known.Union(logical.SetOf(p.Read(slices.Concat(exprs...), func(id expr.ColumnID) bool { return !p.isOuter(id) && !known.Has(id) })...))
}

// plainly returns need for rows that must have no bundle.
func (need wants) plainly() wants {
	need.run = run{}
	return need
}

// readBy returns the columns that the expressions read for themselves.
func (p *planner) readBy(exprs ...[]*expr.Expr) set {
	return logical.SetOf(p.Read(slices.Concat(exprs...), nil)...)
}

// live returns the columns that may still be read of s, for themselves or to compute one that it lacks.
func (p *planner) live(s *stream) set {
	lacked := func(id expr.ColumnID) bool { return !p.isOuter(id) && !s.columns.has(id) }
	return logical.SetOf(p.Read(columnExprs(slices.Collect(s.wanted.All())), lacked)...).Union(p.bundles.ids)
}
