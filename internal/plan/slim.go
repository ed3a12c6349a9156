package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
	"github.com/freshet/freshet/internal/op"
)

// The identity of a joined row has a part for each table, so that it can be fetched in the order of any.
// Where every link of a chain holds its rows, that would cost the square of its length.

// slim returns s with no other columns but those in need and the least identity, if that is much shorter.
func (p *planner) slim(s *stream, need set) *stream {
	const worthACopy = 3
	identity := s.identity(nil)
	least := slices.DeleteFunc(slices.Clone(identity), func(k logical.Key) bool { return s.implied.Has(k.Column) })
	if len(identity)-len(least) < worthACopy {
		return s
	}
	need = need.Union(columnsOf(least))
	kept := slices.DeleteFunc(slices.Clone(s.columns), func(id expr.ColumnID) bool { return id == unread || !need.Has(id) })
	info := &Operator{Name: "compute", Detail: "only the columns that are still needed", Reason: "each row is computed on its own"}
	slim := p.projection(s, info, p.compileAll(s.columns, info, columnExprs(kept)))
	slim.columns, slim.identity, slim.implied = kept, fixedIdentity(slices.Clip(least)), set{}
	return slim
}

// impliedColumns returns the parts of the join's identity that tell no rows apart, as for a side in which the other has at most one match.
func (j *joiner) impliedColumns(node *op.Join) set {
	implied, first := j.sides[0].implied.Union(j.sides[1].implied), j.driver(access{})
	if node.Sides[first].Probe.Single && !j.preserved[1-first] && j.sides[first].size != single {
		implied = implied.Union(columnsOf(j.sides[1-first].identity(nil)))
	}
	return implied
}
