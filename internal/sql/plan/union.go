package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

func (p *planner) union(r *logical.Union, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	below, above := partition(predicates, func(e *expr.Expr) bool { return len(p.subqueries(e)) == 0 })
	need = p.needs(need, above)
	wanted := slices.DeleteFunc(slices.Clone(r.Columns), func(id expr.ColumnID) bool { return !need.Has(id) })
	origin := p.newOrigin()
	s := &stream{
		shape: shape{columns: append(slices.Clone(wanted), origin), identity: fixedIdentity([]logical.Key{{Column: origin}}), marked: true, size: bounded},
		info:  &Operator{Name: "union all", Reason: "each arm's changes pass through"},
		node:  func(inputs []op.Node, _ int) op.Node { return &op.Union{Inputs: inputs} },
	}

	// sources holds, for each arm, its rows and the expression for each wanted column.
	type source struct {
		rows  *stream
		exprs []*expr.Expr
	}
	var sources []source
	for i, arm := range r.Arms {
		var exprs, filter []*expr.Expr
		for _, id := range wanted {
			exprs = append(exprs, arm.Exprs[slices.Index(r.Columns, id)])
		}
		for _, e := range below {
			filter = append(filter, substitute(e, r.Columns, arm.Exprs))
		}
		keys := logical.KeyExprs(arm.Order)
		rows := p.provide(p.build(arm.Input, filter, p.needs(wants{}, exprs, keys)), exprs, keys)
		s.inputs, s.size = append(s.inputs, p.arm(rows, exprs, arm.Order)), max(s.size, rows.size)
		s.repeats, s.holders = s.repeats+rows.repeats+min(i, 1), max(s.holders, rows.holders)
		sources = append(sources, source{rows, exprs})
	}

	// inArm restates an access in an arm's own columns.
	inArm := func(src source, a access) (own access, ok bool) {
		for _, k := range a.match {
			i := slices.Index(wanted, k.Column)
			if i < 0 || src.exprs[i].Op != expr.Column || !src.rows.columns.has(src.exprs[i].Column) {
				return own, false
			}
			own.match = append(own.match, logical.Key{Column: src.exprs[i].Column, Collation: k.Collation})
		}
		return own, len(a.order) == 0
	}
	s.quality = func(a access) quality {
		worst := seeking
		for _, src := range sources {
			own, ok := inArm(src, a)
			if !ok {
				return impossible
			}
			worst = min(worst, src.rows.answers(own))
		}
		return worst
	}
	s.commit = func(a access) *op.Path {
		path := new(op.Path)
		for _, src := range sources {
			own, _ := inArm(src, a)
			via := src.rows.path(own)
			path.Via, path.Unindexed = append(path.Via, via), path.Unindexed || via.Unindexed
		}
		return path
	}
	return s, above
}

// arm returns rows as an input of a union: some expressions, and then their origin.
func (p *planner) arm(rows *stream, exprs []*expr.Expr, order []logical.Key) *stream {
	total := rows.total(order)
	if p.isOrigin(rows, total) && slices.EqualFunc(columnExprs(rows.columns), append(slices.Clip(exprs), expr.NewColumn(total[0].Column)), expr.Equal) {
		return rows
	}
	info := &Operator{Name: "compute", Detail: p.formatAll(exprs), Reason: "each row is computed on its own"}
	return p.projection(rows, info, append(p.compileAll(rows.columns, info, exprs), p.originOf(rows, total)))
}
