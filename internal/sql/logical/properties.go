package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
)

// Produces returns the columns that r and its inputs make.
func Produces(r Rel) Set {
	return SetOf(appendProduced(nil, r)...)
}

func appendProduced(made []expr.ColumnID, r Rel) []expr.ColumnID {
	if dedupe, ok := r.(*Dedupe); ok {
		r = dedupe.Table
	}
	parts := r.Parts()
	if window, ok := r.(*SortedWindow); ok && window.Bounds != nil {
		parts.Inputs = parts.Inputs[:1]
	}
	for _, input := range parts.Inputs {
		made = appendProduced(made, input)
	}
	return append(made, parts.Adds...)
}

// Pads reports whether a join in r can put NULLs in place of a row of a table.
func Pads(r Rel, table *Scan) (pads bool) {
	Walk(r, func(r Rel, _ Parts) {
		join, ok := r.(*Join)
		for side := 0; ok && side < len(join.Sides); side++ {
			pads = pads || join.Padded(side) && Produces(join.Sides[side]).Has(table.Columns[0])
		}
	})
	return pads
}

// Exprs returns everything that r and its inputs read. Some entries may be nil.
func Exprs(r Rel) (all []*expr.Expr) {
	Walk(r, func(_ Rel, parts Parts) { all = append(all, parts.Reads()...) })
	return all
}

// walkAll is Walk for a tree whose lazy columns have no place yet. It also visits each subquery once, as an Output.
func (c *Columns) walkAll(root Rel, visit func(Rel, Parts)) {
	seen := map[expr.ColumnID]bool{}
	for pending := []Rel{root}; len(pending) > 0; pending = pending[1:] {
		Walk(pending[0], func(r Rel, parts Parts) {
			visit(r, parts)
			c.Visit(parts.Reads(), func(id expr.ColumnID) bool {
				if sub := c.all[id].Subquery; sub != nil && !seen[id] {
					seen[id], pending = true, append(pending, &Output{sub.Input, []*expr.Expr{sub.Value}, sub.Order})
				}
				return true
			})
		})
	}
}

// ReadsNoTable reports whether a tree whose lazy columns have their places is a function of its parameters and outer columns.
func ReadsNoTable(r Rel) bool {
	switch r.(type) {
	case *Values, *Working:
		return true
	case *Piece:
		return false
	}
	inputs := r.Parts().Inputs
	return len(inputs) > 0 && !slices.ContainsFunc(inputs, func(input Rel) bool { return !ReadsNoTable(input) })
}

// RowBound is what is certain about the number of a relation's rows.
type RowBound uint8

// The bounds, from the tightest.
const (
	AtMostOne RowBound = iota
	Limited            // by the text of the query, or by a parameter
	Unlimited
)

// MaxRows returns the bound on the rows of a tree whose joins have their Condition.
func (s Scope) MaxRows(r Rel) RowBound {
	switch r := r.(type) {
	case *Values:
		if len(r.Rows) == 1 {
			return AtMostOne
		}
		return Limited
	case *Clock:
		return AtMostOne
	case *Virtual:
		if r.OnlyRowid != nil {
			return AtMostOne
		}
	case *Unnest:
		return max(s.MaxRows(r.Input), Limited)
	case *Filter:
		if scan, ok := r.Input.(*Scan); ok && s.Lookup(scan, r.Predicates).Unique(nil) {
			return AtMostOne
		}
		return s.MaxRows(r.Input)
	case *Limit:
		if r.KeepsOne() {
			return AtMostOne
		}
		return min(s.MaxRows(r.Input), Limited)
	case *Group:
		if len(r.Keys) == 0 {
			return AtMostOne
		}
		return s.MaxRows(r.Input)
	case *Union:
		bound := Limited
		for _, arm := range r.Arms {
			bound = max(bound, s.MaxRows(arm.Input))
		}
		return bound
	case *Join:
		bound := max(s.MaxRows(r.Sides[0]), s.MaxRows(r.Sides[1]))
		if r.Preserved == [2]bool{true, true} || r.Condition.Keyed() && bound != AtMostOne {
			return Unlimited
		}
		return bound
	case *Output, *Compute, *Window, *SortedWindow, *Exists, *GroupJoin, *Apply, *Shared, *Dedupe:
		return s.MaxRows(r.Parts().Inputs[0])
	}
	return Unlimited
}
