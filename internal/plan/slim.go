package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
	"github.com/freshet/freshet/internal/op"
)

// A row gains columns at each level of a query, and its identity has a part for each table, so that it can be
// fetched in the order of any. Where every level holds its rows, that would cost the square of their number.

// slim returns s without the columns that nothing will read again, if it has computed several of those.
func (p *planner) slim(s *stream) *stream { return p.without(s, set{}) }

// slimmest is slim for rows that are about to be held, whose identity then needs no part that the others imply.
func (p *planner) slimmest(s *stream) *stream { return p.without(s, s.implied) }

func (p *planner) without(s *stream, implied set) *stream {
	const worthACopy = 3
	// A table's own columns do not count, since the next join drops them.
	droppable := func(id expr.ColumnID) bool { return id != unread && (p.Get(id).Scan == nil || implied.Has(id)) }
	if count(s.columns, droppable) < worthACopy {
		return s
	}
	identity := s.identity(nil)
	least := slices.DeleteFunc(slices.Clone(identity), func(k logical.Key) bool { return implied.Has(k.Column) })
	live := p.live(s).Union(columnsOf(least))
	shorter := len(identity)-len(least) >= worthACopy
	if !shorter {
		live = live.Union(columnsOf(identity))
	}
	if !shorter && count(s.columns, func(id expr.ColumnID) bool { return droppable(id) && !live.Has(id) }) < worthACopy {
		return s
	}
	kept := slices.DeleteFunc(slices.Clone(s.columns), func(id expr.ColumnID) bool { return !live.Has(id) })
	info := &Operator{Name: "compute", Detail: "only the columns that are still needed", Reason: "each row is computed on its own"}
	slim := p.projection(s, info, p.compileAll(s.columns, info, columnExprs(kept)))
	if slim.columns = kept; shorter {
		slim.identity, slim.implied = fixedIdentity(slices.Clip(least)), set{}
	}
	return slim
}

func count(l layout, test func(expr.ColumnID) bool) (n int) {
	for _, id := range l {
		if test(id) {
			n++
		}
	}
	return n
}

// impliedColumns returns the parts of the join's identity that tell no rows apart, as for a side in which the other has at most one match.
func (j *joiner) impliedColumns(node *op.Join) set {
	implied, first := j.sides[0].implied.Union(j.sides[1].implied), j.driver(access{})
	if node.Sides[first].Probe.Single && !j.preserved[1-first] && j.sides[first].size != single {
		implied = implied.Union(columnsOf(j.sides[1-first].identity(nil)))
	}
	return implied
}
