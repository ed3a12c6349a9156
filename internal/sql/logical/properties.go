package logical

import "github.com/freshet/freshet/internal/ivm/expr"

// Produces returns the columns that r and its inputs make.
func Produces(r Rel) Set {
	var made []expr.ColumnID
	Walk(r, func(_ Rel, parts Parts) { made = append(made, parts.Adds...) })
	return SetOf(made...)
}

// Exprs returns everything that r and its inputs read. Some entries may be nil.
func Exprs(r Rel) (all []*expr.Expr) {
	Walk(r, func(_ Rel, parts Parts) { all = append(all, parts.Reads()...) })
	return all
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
	case *Output, *Compute, *Window, *SortedWindow, *Exists, *GroupJoin, *Apply, *Shared:
		return s.MaxRows(r.Parts().Inputs[0])
	}
	return Unlimited
}
