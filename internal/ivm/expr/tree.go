package expr

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// NewConst returns the constant v.
func NewConst(v value.Value) *Expr { return &Expr{Op: Const, Value: v} }

// NewColumn returns a reference to a column.
func NewColumn(id ColumnID) *Expr { return &Expr{Op: Column, Column: id} }

// NewAnd returns the conjunction of args, with nested ones flattened and nil ones left out.
// No argument gives the constant 1, and one gives that argument.
func NewAnd(args ...*Expr) *Expr {
	var terms []*Expr
	for _, arg := range args {
		terms = appendConjuncts(terms, arg)
	}
	switch len(terms) {
	case 0:
		return NewConst(value.NewInt(1))
	case 1:
		return terms[0]
	}
	return &Expr{Op: And, Args: terms}
}

// Conjuncts returns the terms that must all be true for e to be, in a slice that the caller owns.
func Conjuncts(e *Expr) []*Expr { return appendConjuncts(nil, e) }

func appendConjuncts(terms []*Expr, e *Expr) []*Expr {
	switch {
	case e == nil:
		return terms
	case e.Op != And:
		return append(terms, e)
	}
	for _, arg := range e.Args {
		terms = appendConjuncts(terms, arg)
	}
	return terms
}

// Walk visits e, which may be nil, and then the arguments of each node for which visit returns true.
func Walk(e *Expr, visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		Walk(arg, visit)
	}
}

// Rewrite offers each node to replace, from the top down. An answer other than nil takes
// the node's place and is not looked into. The result shares unchanged subtrees with e.
func Rewrite(e *Expr, replace func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	if r := replace(e); r != nil {
		return r
	}
	result := e
	for i, arg := range e.Args {
		r := Rewrite(arg, replace)
		if r == arg {
			continue
		}
		if result == e {
			clone := *e
			clone.Args = slices.Clone(e.Args)
			result = &clone
		}
		result.Args[i] = r
	}
	return result
}

// Equal reports whether a and b are the same tree.
func Equal(a, b *Expr) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.Op == b.Op && a.Column == b.Column && a.Param == b.Param && a.Name == b.Name &&
		a.Affinity == b.Affinity && a.Collation == b.Collation &&
		value.Identical(a.Value, b.Value) && a.Value.IsJSON() == b.Value.IsJSON() &&
		slices.EqualFunc(a.Args, b.Args, Equal)
}

// contains reports whether any node of e satisfies match.
func contains(e *Expr, match func(*Expr) bool) bool {
	return match(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return contains(arg, match) })
}
