package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// tie is a predicate that reads several inputs of a join. An equality has a strength of 2, and any other of 1.
type tie struct {
	inputs   []int
	strength int
	keyed    bool  // it is an equality, or an OR that may be of those
	finds    []int // the inputs that it can look up, given the others
}

func (p *planner) ties(inputs []logical.Rel, predicates []*expr.Expr) (ties []tie) {
	columns := make([]set, len(inputs))
	for i, input := range inputs {
		columns[i] = logical.Produces(input)
	}
	for _, e := range predicates {
		t := tie{strength: 1, keyed: e.Op == expr.Eq || disjuncts(e) != nil}
		if e.Op == expr.Eq {
			t.strength = 2
		}
		elsewhere := p.reads(func(id expr.ColumnID) bool {
			i := slices.IndexFunc(columns, func(own set) bool { return own.Has(id) })
			if !slices.Contains(t.inputs, i) {
				t.inputs = append(t.inputs, i)
			}
			return i < 0
		}, e)
		if !elsewhere && len(t.inputs) > 1 {
			t.finds = slices.DeleteFunc(slices.Clone(t.inputs), func(i int) bool { return !p.finds(e, columns[i]) })
			ties = append(ties, t)
		}
	}
	return ties
}

// finds reports whether e compares something of the columns alone with something of none, whichever of its branches holds.
func (p *planner) finds(e *expr.Expr, columns set) bool {
	switch e.Op {
	case expr.Eq, expr.Is, expr.Lt, expr.Le, expr.Gt, expr.Ge:
		alone := func(own, other *expr.Expr) bool { return p.belongs(columns, own) && !p.touches(columns, other) }
		return alone(e.Args[0], e.Args[1]) || alone(e.Args[1], e.Args[0])
	case expr.And:
		return slices.ContainsFunc(e.Args, func(part *expr.Expr) bool { return p.finds(part, columns) })
	}
	branches := disjuncts(e)
	return branches != nil && !slices.ContainsFunc(branches, func(branch *expr.Expr) bool { return !p.finds(branch, columns) })
}

// next returns the input that t ties to those that are done, or -1 unless it lacks just one.
func (t tie) next(done []bool) (input int) {
	input = -1
	for _, i := range t.inputs {
		if !done[i] && input >= 0 {
			return -1
		} else if !done[i] {
			input = i
		}
	}
	return input
}
