package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
)

// tie is a predicate that reads several inputs of a join.
type tie struct {
	inputs    []int
	strengths []strength // for each input, if it comes after the others
}

// strength says how well a predicate finds the rows of one input.
type strength uint8

const (
	untied strength = iota
	tested
	byEitherKey
	byKey
)

func (p *planner) ties(inputs []logical.Rel, predicates []*expr.Expr) (ties []tie) {
	columns := make([]set, len(inputs))
	for i, input := range inputs {
		columns[i] = logical.Produces(input)
	}
	for _, e := range predicates {
		var t tie
		elsewhere := p.reads(func(id expr.ColumnID) bool {
			i := slices.IndexFunc(columns, func(own set) bool { return own.Has(id) })
			if !slices.Contains(t.inputs, i) {
				t.inputs = append(t.inputs, i)
			}
			return i < 0
		}, e)
		if elsewhere || len(t.inputs) < 2 {
			continue
		}
		for _, i := range t.inputs {
			t.strengths = append(t.strengths, p.strength(e, columns[i]))
		}
		ties = append(ties, t)
	}
	return ties
}

func (p *planner) strength(e *expr.Expr, columns set) strength {
	finds := func(own, other *expr.Expr) bool {
		return p.touches(columns, own) && p.within(columns, own) && !p.touches(columns, other)
	}
	keys := func(e *expr.Expr) bool {
		return e.Op == expr.Eq && (finds(e.Args[0], e.Args[1]) || finds(e.Args[1], e.Args[0]))
	}
	keyless := func(branch *expr.Expr) bool { return !slices.ContainsFunc(expr.Conjuncts(branch), keys) }
	if keys(e) {
		return byKey
	} else if branches := disjuncts(e); branches != nil && !slices.ContainsFunc(branches, keyless) {
		return byEitherKey
	}
	return tested
}

// next returns the input that t ties to those that are done, if it lacks just one.
func (t tie) next(done []bool) (input int, s strength) {
	for at, i := range t.inputs {
		if !done[i] && s > untied {
			return 0, untied
		} else if !done[i] {
			input, s = i, t.strengths[at]
		}
	}
	return input, s
}
