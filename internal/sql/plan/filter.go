package plan

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
)

// filter returns the rows of s that pass the predicates, with the columns that are wanted afterwards. Cheap tests come first.
//
// Subqueries that read one another may each hold the rows. So a long chain of them is tested a few links at a time,
// or the last would hold the values of all the others. Each keeps its turn, since those before it may guard it from failing.
func (p *planner) filter(s *stream, predicates []*expr.Expr, wanted set) *stream {
	s.wanted = wanted.Union(p.readBy(predicates))
	plain, later := partition(predicates, func(e *expr.Expr) bool { return p.ready(s, e) })
	s = p.plainFilter(s, plain)
	for len(later) > 0 {
		n := p.fewLinks(s, later)
		var rest []*expr.Expr
		s, rest = p.existsFilter(s, later[:n:n])
		s, later = p.plainFilter(p.provide(s, rest, nil), rest), later[n:]
		s.wanted = wanted.Union(p.readBy(later))
	}
	s.wanted = wanted
	return s
}

// fewLinks returns how many of the first predicates lack only a few links, or no more than the very first.
func (p *planner) fewLinks(s *stream, predicates []*expr.Expr) (n int) {
	known := map[expr.ColumnID]int{}
	reach := max(p.links(s, predicates[0], known), 1+leastRun)
	for n < len(predicates) && p.links(s, predicates[n], known) <= reach {
		n++
	}
	return n
}

// links returns the length of the longest chain of subqueries, each of which reads the one before, that s lacks for e.
func (p *planner) links(s *stream, e *expr.Expr, known map[expr.ColumnID]int) (most int) {
	for _, id := range p.lacking(s.columns, e) {
		if known[id] == 0 {
			known[id] = 1 + p.links(s, expr.NewAnd(columnExprs(p.Get(id).Subquery.Free)...), known)
		}
		most = max(most, known[id])
	}
	return most
}

// ready reports whether s has the value of every subquery in e.
func (p *planner) ready(s *stream, e *expr.Expr) bool {
	return len(p.lacking(s.columns, e)) == 0
}

func (p *planner) plainFilter(s *stream, predicates []*expr.Expr) *stream {
	if len(predicates) == 0 {
		return s
	}
	info := &Operator{Name: "filter", Detail: p.Format(expr.NewAnd(predicates...)), Reason: "each changed row is tested"}
	predicate := p.compileTest(s.columns, info, predicates...)
	filtered := over(s, info, func(inputs []op.Node, _ int) op.Node { return &op.Filter{Input: inputs[0], Predicate: predicate} })
	filtered.size = min(s.size, narrowed)
	return filtered
}
