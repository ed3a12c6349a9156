// Package logical has the logical tree of a query, the binder that makes one from the syntax tree of a SELECT,
// and the properties that are derived from it.
//
// The binder resolves names, expands views and CTEs, and reduces SQL's many forms to a few relational operators.
// Every column of a query has its own expr.ColumnID, so an expression keeps its meaning wherever it is moved.
// IDs grow in the order of the FROM clause.
//
// A select list makes no operator: its expressions are substituted where they are used. A subquery in an expression,
// or a sort key that has to be computed, is a lazy column: it has a definition, but no place in the tree. A rewrite
// gives it one where it is first needed, and so after any LIMIT that does not depend on it.
package logical

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/ivm/expr"
)

// Rel is a relational operator, and the root of a logical tree. It is a pointer to a struct, which
// is not changed once it is in a tree.
type Rel interface {
	Parts() Parts
	// WithInputs returns a copy that has other inputs.
	WithInputs(inputs ...Rel) Rel
	// Describe returns one line for people, without the inputs.
	Describe(c *Columns) string
}

// Parts is what a rewrite needs to know of a Rel that it has no rule for.
type Parts struct {
	Inputs []Rel
	// Exprs lists what it evaluates. Some entries may be nil.
	Exprs []*expr.Expr
	// Keys lists what it sorts, groups or matches by. Unlike Exprs, those have to be columns of its input's rows.
	Keys []Key
	// SideKeys is the same for a second input whose columns go no further.
	SideKeys []Key
	// Adds lists the columns that it makes.
	Adds []expr.ColumnID
	// KeepsRows means that it must keep rows in memory to follow changes, which makes it worth sharing among views.
	KeepsRows bool
}

// Reads returns Exprs, and the keys as expressions.
func (p Parts) Reads() []*expr.Expr {
	return slices.Concat(p.Exprs, KeyExprs(p.Keys), KeyExprs(p.SideKeys))
}

// Walk visits r, and then the trees of its inputs.
func Walk(r Rel, visit func(Rel, Parts)) {
	parts := r.Parts()
	visit(r, parts)
	for _, input := range parts.Inputs {
		Walk(input, visit)
	}
}

// MapInputs returns r with f applied to each of its inputs. That is r itself if f changes none.
func MapInputs(r Rel, f func(Rel) Rel) Rel {
	before := r.Parts().Inputs
	after := make([]Rel, len(before))
	for i, input := range before {
		after[i] = f(input)
	}
	if slices.Equal(before, after) {
		return r
	}
	return r.WithInputs(after...)
}

// Format returns a tree as indented lines.
func Format(r Rel, c *Columns) string {
	var text strings.Builder
	var write func(r Rel, indent string)
	write = func(r Rel, indent string) {
		text.WriteString(indent + strings.TrimSpace(r.Describe(c)) + "\n")
		for _, input := range r.Parts().Inputs {
			write(input, indent+"  ")
		}
	}
	write(r, "")
	return text.String()
}
