package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// withSubqueries adds the columns of some subqueries to s.
func (p *planner) withSubqueries(s *stream, ids []expr.ColumnID) *stream {
	wanted := s.wanted // what a subquery adds to this is of no use once it has its value
	for i, id := range ids {
		if s.columns.has(id) {
			continue
		}
		if p.Get(id).Subquery.Value == nil {
			if marked := p.existsMarks(s, id, ids[i+1:]); marked != nil {
				s = marked
				s.wanted = wanted
				continue
			}
		}
		var extended *stream
		if !p.declined[id] {
			extended = p.gather(s, id)
		}
		if extended == nil {
			p.declined[id] = true
			extended = p.nest(s, id)
		}
		// One shared part serves a run of them.
		later := ids[i+1:]
		next := slices.IndexFunc(later, func(id expr.ColumnID) bool { return !extended.columns.has(id) })
		more := next >= 0 && p.Get(later[next]).Subquery.Value != nil && !p.varies(expr.NewColumn(later[next]))
		if s.size > bounded && !more {
			p.share(extended)
		}
		s = extended
		s.wanted = wanted
	}
	return s
}

// holdsFor reports whether rows have to be held for the subqueries of some predicates.
func (p *planner) holdsFor(predicates []*expr.Expr) bool {
	return slices.ContainsFunc(p.subqueries(predicates...), func(id expr.ColumnID) bool {
		c := p.decorrelate(id)
		return c == nil || p.computes(&c.link, 0)
	})
}

// extensible returns s as the input of a subquery that reads some expressions of its rows.
func (p *planner) extensible(s *stream, reads []*expr.Expr) *stream {
	if s = p.provide(s, reads, nil); s.extensions > 0 { // the operator that holds its rows will take this subquery too
		return s
	}
	return p.slim(s)
}

// extend adds the column of a subquery, whose own rows are inner and which evaluates reads over those of s.
// Neighbours become one operator, which holds each row once.
func (p *planner) extend(s *stream, id expr.ColumnID, reads []*expr.Expr, info *Operator, inner *stream, subquery func(op.Node) op.Subquery) *stream {
	width, joins, chained := len(s.columns), s.extensions > 0, false
	p.Visit(reads, func(read expr.ColumnID) bool {
		chained = chained || s.columns[width-s.extensions:].has(read)
		return false
	})
	if !joins {
		s, info.State = p.merged(s), "its input rows, and "+info.State
	}
	identity := s.columns.order(s.identity(nil))
	extended := over(s, info, func(inputs []op.Node, rank int) op.Node {
		x := &op.Extend{Input: inputs[0], Identity: identity, Width: width}
		if below, ok := inputs[0].(*op.Extend); ok && joins {
			x, below.Chained = below, below.Chained || chained
		}
		x.Subqueries, x.Rank = append(x.Subqueries, subquery(inputs[1])), rank
		return x
	}, id)
	extended.inputs, extended.stateless, extended.extensions = append(extended.inputs, inner), 0, 1
	if joins {
		extended.extensions += s.extensions
	} else {
		extended.repeats++
	}
	return extended
}

// nest opens a subquery for each set of outer values.
func (p *planner) nest(s *stream, id expr.ColumnID) *stream {
	sub := p.Get(id).Subquery
	outer := columnExprs(sub.Free)
	s = p.extensible(s, outer)
	names := sub.Names
	if names == nil {
		names = sub.Free
	}
	inner, column := (&planner{shared: p.shared, outer: names, once: p.once && len(names) == 0}).scalar(sub)
	inner.nested = true

	info := &Operator{
		Name: "nest", Detail: p.Get(id).Name, Reason: "a change edits the value in place, in the rows that it belongs to",
		State: "the subquery's state",
	}
	if len(outer) > 0 {
		info.Detail += " for each " + p.formatAll(outer)
		info.State += " for each"
	}
	node := &op.Nest{Column: column, Outer: p.compileAll(s.columns, info, outer)}
	return p.extend(s, id, outer, info, inner, func(subquery op.Node) op.Subquery {
		node.Subquery = subquery
		return node
	})
}

// firstRow returns a limit that leaves only the row whose value a scalar subquery has.
func firstRow(sub *logical.Subquery) *logical.Limit {
	limit, limited := sub.Input.(*logical.Limit)
	switch {
	case !limited:
		return &logical.Limit{Input: sub.Input, Order: sub.Order, Count: one}
	case isOne(limit.Count):
		return limit
	}
	count := &expr.Expr{Op: expr.Ne, Affinity: value.NumericAffinity, Args: []*expr.Expr{limit.Count, expr.NewConst(value.NewInt(0))}}
	return &logical.Limit{Input: limit.Input, Order: limit.Order, Count: count, Offset: limit.Offset} // any LIMIT but 0 means 1
}

// scalar plans a subquery as at most one row, and returns the position of its value.
func (p *planner) scalar(sub *logical.Subquery) (s *stream, column int) {
	defer p.enter(sub.Input)()
	input, result := sub.Input, sub.Value
	if result == nil { // EXISTS is whether the first row counts
		count := &logical.Call{Column: p.Add(logical.Column{Name: "count(*)"}), Name: "count"}
		input = &logical.Group{Input: &logical.Limit{Input: input, Count: one}, Aggregates: []*logical.Call{count}}
		result = expr.NewColumn(count.Column)
	}
	_, limited := input.(*logical.Limit)
	if limited {
		input = firstRow(sub)
	}
	exprs := []*expr.Expr{result}
	s = p.build(input, nil, p.needs(wants{}, exprs, logical.KeyExprs(sub.Order)))
	if !limited {
		s = p.first(s, sub.Order)
	}
	if s = p.provide(s, exprs, nil); result.Op == expr.Column && s.columns.has(result.Column) {
		return s, slices.Index(s.columns, result.Column)
	}
	info := &Operator{Name: "compute", Detail: p.Format(result), Reason: "each row is computed on its own"}
	return p.projection(s, info, p.compileAll(s.columns, info, exprs)), 0
}

// level is the query, or a subquery while it is being planned.
type level struct {
	// copies is the product of the uses so far of it and of those around it.
	copies int
	uses   map[logical.Rel]int // of its own subqueries
}

// enter starts to plan one use of a subquery's rows, and returns what ends that.
// An IN has up to three uses, so with no limit each level of them would triple the plan.
func (p *planner) enter(rows logical.Rel) (leave func()) {
	const maxCopies = 100
	for filter, ok := rows.(*logical.Filter); ok; filter, ok = rows.(*logical.Filter) {
		rows = filter.Input
	}
	if p.level.uses == nil {
		p.level.uses = map[logical.Rel]int{}
	}
	around := p.level
	around.uses[rows]++
	if p.level = (level{copies: around.copies * around.uses[rows]}); p.level.copies > maxCopies {
		unsupported("declare NOT NULL the columns that they compare, or use EXISTS", "so many levels of IN on values that may be NULL")
	}
	return func() { p.level = around }
}
