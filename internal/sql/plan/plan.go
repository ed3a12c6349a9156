// Package plan turns a bound query into operators. It pushes predicates down,
// computes each lazy column at the last moment, and gives every fetch a path:
// to a table where one can reach it, and otherwise to an arrangement.
package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Plan is immutable, and serves any values of the query's parameters.
type Plan struct {
	Output *op.Output
	// Parts lists what the views share, each before those that read it.
	Parts []Part
	// Scans lists what the plan and its parts read of each table.
	Scans   []*op.Scan
	Explain *Operator
}

// Build plans a query. It fails with sqlexpr.Unsupported if there is no rule for some part, and with the first error of interrupted.
func Build(q *logical.Query, interrupted func() error) (plan *Plan, err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case abandoned:
			err = fault.cause
		default:
			panic(fault)
		}
	}()
	p := &planner{shared: &shared{Columns: q.Columns, interrupted: interrupted, level: level{copies: 1}, declined: map[expr.ColumnID]bool{}}}
	p.bundles = bundles{members: map[expr.ColumnID]layout{}, identities: map[expr.ColumnID][]logical.Key{}}
	keys := logical.KeyExprs(q.Order)
	p.once = !p.varies(slices.Concat(logical.Exprs(q.Input), q.Exprs, keys)...)
	s := p.build(q.Input, nil, p.needs(wants{}, q.Exprs, keys))
	s = p.provide(s, q.Exprs, keys)

	info := &Operator{Name: "result", Detail: p.formatAll(q.Exprs), Reason: "a change to a row is an edit of a tree", State: "the result"}
	if len(q.Order) > 0 {
		info.Detail += " ORDER BY " + p.formatKeys(q.Order)
	}
	output := &op.Output{Width: len(q.Exprs), Order: p.listOrder(s, q.Order)}
	if len(s.columns) < len(q.Exprs) || !slices.EqualFunc(columnExprs(s.columns[:len(q.Exprs)]), q.Exprs, expr.Equal) {
		output.Columns = p.compileAll(s.columns, info, q.Exprs)
	}
	output.Input, info.Inputs = p.finish(s), []*Operator{s.info}
	return &Plan{Output: output, Parts: p.parts, Scans: p.scans, Explain: info}, nil
}

// maxStreams bounds a plan, since a subquery is planned again for each use.
const maxStreams = 20_000

// shared is the state of one Build.
type shared struct {
	*logical.Columns
	interrupted func() error
	scans       []*op.Scan
	parts       []Part
	streams     int
	level       level
	// declined holds the subqueries that were planned for a gather in vain. To try again would double the cost at each level.
	declined map[expr.ColumnID]bool
	rank     int
	bundles  bundles
	origins  set
	sources  int64 // of origins
	// replaced counts the streams that became an arrangement or a Part, which may change what those above them can answer.
	replaced int
}

// planner plans the query, or one subquery that is opened for each set of outer values.
type planner struct {
	*shared
	// outer lists the columns of enclosing queries, which are constants here.
	outer []expr.ColumnID
	// once means that its operators are opened once, and not for each set of parameters or outer values.
	once bool
}

// abandoned is the panic that returns from Build.
type abandoned struct{ cause error }

func unsupported(hint, what string) {
	panic(abandoned{sqlexpr.Unsupported{What: what, Hint: hint}})
}

// checkTime abandons the plan if it is no longer wanted.
func (p *shared) checkTime() {
	if err := p.interrupted(); err != nil {
		panic(abandoned{err})
	}
}

// set is a set of columns.
type set = logical.Set

// build returns the rows of r that pass the predicates, with at least the columns of r that are in need.
func (p *planner) build(r logical.Rel, predicates []*expr.Expr, need wants) *stream {
	p.checkTime()
	if p.streams++; p.streams > maxStreams {
		unsupported("", "a query of this size")
	}
	if filter, ok := r.(*logical.Filter); ok {
		r, predicates = p.joinScalars(filter.Input, slices.Concat(expr.Conjuncts(filter.Predicate), predicates))
		return p.build(r, predicates, need)
	}
	s, rest := p.operator(r, predicates, need)
	return p.filter(s, rest, need.direct)
}

// operator plans any r but a Filter, and returns the predicates that it has not applied.
func (p *planner) operator(r logical.Rel, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	all := p.needs(need, predicates)
	if p.shares(r, predicates) {
		return p.part(r, predicates, all.plainly())
	}
	switch r := r.(type) {
	case *logical.Scan:
		return p.scan(r, predicates, all)
	case *logical.Join:
		return p.join(r, predicates, need)
	case *logical.Compute:
		return p.compute(r, predicates, all)
	case *logical.Group:
		return p.group(r, predicates, all)
	case *logical.Window:
		return p.window(r, predicates, all)
	case *logical.Union:
		return p.union(r, predicates, need)
	case *logical.Limit:
		return p.take(p.build(p.limitEarly(r), nil, p.needs(all.plainly(), logical.KeyExprs(r.Order))), r), predicates
	}
	return p.values(r.(*logical.Values)), predicates
}

// finish makes the operators, ranking each above its inputs.
func (p *shared) finish(s *stream) op.Node {
	p.checkTime()
	inputs := make([]op.Node, len(s.inputs))
	for i, input := range s.inputs {
		inputs[i] = p.finish(input)
		s.info.Inputs = append(s.info.Inputs, input.info)
	}
	p.rank++
	return s.node(inputs, p.rank)
}

func (p *planner) isOuter(id expr.ColumnID) bool { return slices.Contains(p.outer, id) }

// reads reports whether exprs read a column that some Rel makes and that satisfies test.
func (p *planner) reads(test func(expr.ColumnID) bool, exprs ...*expr.Expr) (found bool) {
	p.Visit(exprs, func(id expr.ColumnID) bool {
		local := !p.isOuter(id)
		found = found || local && !p.Get(id).Lazy() && test(id)
		return local && !found
	})
	return found
}

// within reports whether e can be evaluated from the given columns.
func (p *planner) within(columns set, e *expr.Expr) bool {
	return !p.reads(func(id expr.ColumnID) bool { return !columns.Has(id) }, e)
}

// touches reports whether exprs read any of the given columns.
func (p *planner) touches(columns set, exprs ...*expr.Expr) bool {
	return p.reads(columns.Has, exprs...)
}

// belongs reports whether e reads some of the given columns, and no others.
func (p *planner) belongs(columns set, e *expr.Expr) bool {
	return p.touches(columns, e) && p.within(columns, e)
}

// subqueries returns the subqueries in exprs themselves, not those nested in them.
func (p *planner) subqueries(exprs ...*expr.Expr) []expr.ColumnID { return p.lacking(nil, exprs...) }

// lacking returns those of the subqueries that have yet to be computed, for exprs to be evaluated on a layout.
func (p *planner) lacking(l layout, exprs ...*expr.Expr) (ids []expr.ColumnID) {
	p.Visit(exprs, func(id expr.ColumnID) bool {
		if p.isOuter(id) || p.Get(id).Lazy() && l.has(id) {
			return false
		}
		if p.Get(id).Subquery != nil {
			ids = append(ids, id)
		}
		return p.Get(id).Subquery == nil
	})
	return ids
}

// constant reports whether e has one value for as long as the operators are open.
func (p *planner) constant(e *expr.Expr) bool { return p.within(set{}, e) && len(p.subqueries(e)) == 0 }

// partition splits predicates into those that satisfy test and the rest.
func partition(predicates []*expr.Expr, test func(*expr.Expr) bool) (yes, no []*expr.Expr) {
	for _, e := range predicates {
		if test(e) {
			yes = append(yes, e)
		} else {
			no = append(no, e)
		}
	}
	return yes, no
}

// substitute replaces each of ids by its expression.
func substitute(e *expr.Expr, ids []expr.ColumnID, exprs []*expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if i := slices.Index(ids, e.Column); e.Op == expr.Column && i >= 0 {
			return exprs[i]
		}
		return nil
	})
}
