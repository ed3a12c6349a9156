package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A row gains columns at each level of a query, and its identity has a part for each table, so that it can be
// fetched in the order of any. Where every level holds its rows, that would cost the square of their number.

const (
	// worthACopy is the least number of columns to drop.
	worthACopy = 3
	// manyHolders is how many operators may hold a long identity before it is shortened, at some cost to the order of ties.
	manyHolders = 12
)

// slim returns s as it is to be held: without the columns that nothing will read again, if it has computed several, and after many holders with a short origin.
func (p *planner) slim(s *stream) *stream { return p.held(p.without(s, set{})) }

// slimmest is slim for rows that will be fetched only from their holder. Their identity needs no part that the others imply.
func (p *planner) slimmest(s *stream) *stream {
	if len(s.parts) >= worthACopy {
		return p.held(p.byOrigin(s, p.firstOrigin(s)))
	}
	return p.held(p.without(s, s.implied))
}

// held counts one more holder of s. After many, it gives the rows a short origin, and does so again every few.
func (p *planner) held(s *stream) *stream {
	identity := s.identity(nil)
	long := len(identity) >= worthACopy || slices.ContainsFunc(identity, func(k logical.Key) bool { return p.origins.Has(k.Column) })
	if !long || s.size == single || p.hasDigest(s) {
		return s
	}
	if s.holders++; s.holders > manyHolders {
		s = p.byOrigin(s, shortened(p.firstOrigin(s)))
		s.holders -= worthACopy
	}
	return s
}

func (p *planner) without(s *stream, implied set) *stream {
	// A table's own columns do not count, since the next join drops them.
	droppable := func(id expr.ColumnID) bool { return id != unread && (p.Get(id).Scan == nil || implied.Has(id)) }
	if count(s.columns, droppable) < worthACopy {
		return s
	}
	identity, least, live := s.identity(nil), s.identityWithout(implied), p.live(s)
	if len(identity)-len(least) >= worthACopy {
		slim := p.keeping(s, live.Union(columnsOf(least)))
		slim.identity, slim.implied = fixedIdentity(slices.Clip(least)), set{}
		return slim
	}
	live = live.Union(columnsOf(identity))
	if count(s.columns, func(id expr.ColumnID) bool { return droppable(id) && !live.Has(id) }) < worthACopy {
		return s
	}
	return p.keeping(s, live)
}

// byOrigin returns the live columns of s, with an origin for their whole identity.
func (p *planner) byOrigin(s *stream, of expr.Func) *stream {
	origin := p.newOrigin()
	slim := p.keeping(s, p.live(s), of)
	slim.columns, slim.identity = append(slim.columns, origin), fixedIdentity([]logical.Key{{Column: origin}})
	slim.implied, slim.parts, slim.marked = set{}, nil, true
	return slim
}

// keeping returns some columns of s, and then more, which the caller adds to the layout.
func (p *planner) keeping(s *stream, columns set, more ...expr.Func) *stream {
	kept := slices.DeleteFunc(slices.Clone(s.columns), func(id expr.ColumnID) bool { return !columns.Has(id) })
	info := &Operator{Name: "compute", Detail: "only the columns that are still needed", Reason: "each row is computed on its own"}
	slim := p.projection(s, info, append(p.compileAll(s.columns, info, columnExprs(kept)), more...))
	slim.columns = kept
	return slim
}

func (s *stream) identityWithout(columns set) []logical.Key {
	return slices.DeleteFunc(slices.Clone(s.identity(nil)), func(k logical.Key) bool { return columns.Has(k.Column) })
}

// identityParts returns the parts of the identity, of which there is just one unless s is a full join.
func (s *stream) identityParts() [][]logical.Key {
	if s.parts != nil {
		return slices.Clip(s.parts)
	}
	return [][]logical.Key{s.identityWithout(s.implied)}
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
