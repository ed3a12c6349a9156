package plan

import (
	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/op"
)

// filter returns the rows of s that pass the predicates, with the columns that are wanted afterwards.
//
// Subqueries that read one another may each hold the rows. So a long chain of them is tested a few links at a time,
// or the last would hold the values of all the others.
func (p *planner) filter(s *stream, predicates []*expr.Expr, wanted set) *stream {
	for len(predicates) > 0 {
		s.wanted = wanted.Union(p.readBy(predicates))
		var next []*expr.Expr
		next, predicates = p.nextLinks(s, predicates)
		s = p.filterAtOnce(s, next)
	}
	s.wanted = wanted
	return s
}

// nextLinks splits off the predicates to test next. One with a subquery keeps its turn, since those before it may guard it from failing.
func (p *planner) nextLinks(s *stream, predicates []*expr.Expr) (next, later []*expr.Expr) {
	known, reach := map[expr.ColumnID]int{}, 0
	for _, e := range predicates {
		n := p.links(s, e, known)
		if reach == 0 && n > 0 {
			reach = max(n, 1+leastRun)
		}
		if n == 0 || n <= reach && later == nil {
			next = append(next, e)
		} else {
			later = append(later, e)
		}
	}
	return next, later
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

// filterAtOnce puts the cheap tests first.
func (p *planner) filterAtOnce(s *stream, predicates []*expr.Expr) *stream {
	plain, rest := partition(predicates, func(e *expr.Expr) bool { return p.ready(s, e) })
	s = p.plainFilter(s, plain)
	s, rest = p.existsFilter(s, rest)
	return p.plainFilter(p.provide(s, rest, nil), rest)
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
