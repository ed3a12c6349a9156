package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// locate returns how expressions find their columns in rows of a layout.
func (p *planner) locate(l layout) func(expr.ColumnID) expr.Slot {
	return func(id expr.ColumnID) expr.Slot {
		if i := slices.Index(l, id); i >= 0 {
			return expr.Slot{Index: i}
		}
		i := slices.Index(p.outer, id)
		if i < 0 {
			unsupported("", "a use of "+p.Get(id).Name+" before its table is joined")
		}
		return expr.Slot{Index: i, Outer: true}
	}
}

// compile compiles e, which may be nil, and notes in info if SQLite evaluates part of it.
func (p *planner) compile(l layout, info *Operator, e *expr.Expr) expr.Func {
	if e == nil {
		return nil
	}
	info.note(e, l)
	return expr.Compile(e, p.locate(l))
}

func (p *planner) compileAll(l layout, info *Operator, exprs []*expr.Expr) []expr.Func {
	funcs := make([]expr.Func, len(exprs))
	for i, e := range exprs {
		funcs[i] = p.compile(l, info, e)
	}
	return funcs
}

// compileTest compiles a conjunction. It returns nil for an empty one.
func (p *planner) compileTest(l layout, info *Operator, predicates ...*expr.Expr) expr.Func {
	if len(predicates) == 0 {
		return nil
	}
	e := expr.NewAnd(predicates...)
	info.note(e, l)
	return expr.CompileCondition(e, p.locate(l))
}

// provide returns s with every lazy column that exprs read, and with every column of keys in its rows.
// They stay wanted until the operator that reads them has been planned.
func (p *planner) provide(s *stream, exprs, keys []*expr.Expr) *stream {
	p.checkTime()
	s.wanted = s.wanted.Union(p.readBy(exprs, keys))
	var (
		ids     []expr.ColumnID
		defined []*expr.Expr
	)
	for _, key := range keys {
		id := key.Column
		switch {
		case s.columns.has(id) || slices.Contains(ids, id):
		case p.Get(id).Expr != nil:
			ids, defined = append(ids, id), append(defined, p.Get(id).Expr)
		case p.isOuter(id):
			ids, defined = append(ids, id), append(defined, key)
		default:
			exprs = append(slices.Clip(exprs), key)
		}
	}
	s = p.project(p.withSubqueries(s, p.lacking(s.columns, slices.Concat(exprs, defined)...)), ids, defined)
	for _, key := range keys {
		p.locate(s.columns)(key.Column)
	}
	return s
}

// project adds computed columns to s, and drops its unread positions.
func (p *planner) project(s *stream, ids []expr.ColumnID, exprs []*expr.Expr) *stream {
	if len(ids) == 0 {
		return s
	}
	kept := slices.DeleteFunc(slices.Clone(s.columns), isUnread)
	info := &Operator{Name: "compute", Detail: p.formatAll(exprs), Reason: "each row is computed on its own"}
	projected := p.projection(s, info, p.compileAll(s.columns, info, slices.Concat(columnExprs(kept), exprs)))
	projected.columns = append(kept, ids...)
	return projected
}

// projection returns a Project over s. The caller sets its layout.
func (p *planner) projection(s *stream, info *Operator, columns []expr.Func) *stream {
	return over(s, info, func(inputs []op.Node, _ int) op.Node { return &op.Project{Input: inputs[0], Columns: columns} })
}

func columnExprs(ids []expr.ColumnID) []*expr.Expr {
	exprs := make([]*expr.Expr, len(ids))
	for i, id := range ids {
		exprs[i] = expr.NewColumn(id)
	}
	return exprs
}

func (p *planner) compute(r *logical.Compute, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	var (
		ids   []expr.ColumnID
		exprs []*expr.Expr
	)
	own := logical.SetOf(r.Columns...)
	for i, id := range r.Columns {
		if need.Has(id) {
			ids, exprs = append(ids, id), append(exprs, r.Exprs[i])
		}
	}
	above, below := partition(predicates, func(e *expr.Expr) bool { return p.touches(own, e) })
	s := p.provide(p.build(r.Input, below, p.needs(need, exprs)), exprs, nil)
	return p.project(s, ids, exprs), above
}
