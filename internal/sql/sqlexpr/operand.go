// Package sqlexpr binds the syntax tree of a SQL expression: it resolves names through a
// Scope, and settles affinities and collations by SQLite's rules. The query must be one
// that SQLite has prepared, since nothing here checks that it is valid.
package sqlexpr

import (
	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Operand is a bound expression, with the affinity and the collation that decide how it is compared.
type Operand struct {
	Expr      *expr.Expr
	Affinity  value.Affinity
	Collation value.Collation
	Origin    Origin
	// Loose means that SQLite may or may not apply Affinity, which Expr's values already conform to.
	// With BlobAffinity, it may apply any.
	// A comparison then fails with expr.ErrAmbiguous on values for which that matters.
	Loose bool
	// hollow is set if Origin is Explicit but leads to no collation. See whole.
	hollow bool
}

// Origin says where an operand's collation comes from. The greater one wins a comparison.
type Origin uint8

// The origins of a collation.
const (
	NoCollation Origin = iota
	Implicit           // a column's, even if that is the default
	Explicit           // a COLLATE somewhere inside
)

// Scope binds the parts of an expression that depend on the query around it.
type Scope interface {
	Library() schema.Library
	// Column resolves an *ast.Ident or an *ast.QualifiedRef. found is false if there is no such column.
	Column(ref ast.Expr) (op Operand, found bool, err error)
	// Subquery binds an *ast.SubqueryExpr, an *ast.ExistsExpr, or an
	// *ast.InExpr with a Select or a Table, including its NOT and its left side.
	Subquery(e ast.Expr) (Operand, error)
	// Row binds a subquery of several columns that stands for a row value.
	Row(e *ast.SubqueryExpr) ([]Operand, error)
	// Aggregate binds an aggregate or window call.
	Aggregate(call *ast.FuncCall) (Operand, error)
	// Opaque binds a function or an operator that only SQLite can evaluate. what is as in Unsupported.
	Opaque(name, what string, args []Operand) (Operand, error)
}

// Unsupported is the error for valid SQL that has no rule here, and so must be rerun by SQLite.
type Unsupported struct {
	What string // a noun phrase for users, such as "the collation foo"
	Hint string // what to do about it, if anything can be done
}

func (u Unsupported) Error() string { return "no incremental rule for " + u.What }

// Derive returns e as the result of an operator or a function over parts.
// It has no affinity, and no collation but the first explicit one among them.
func Derive(e *expr.Expr, parts ...Operand) Operand {
	for _, part := range parts {
		if part.Origin == Explicit {
			return Operand{Expr: e, Collation: part.Collation, Origin: Explicit, hollow: part.hollow}
		}
	}
	return Operand{Expr: e}
}

// whole returns what a row value hands on to the expression around it. A COLLATE in any
// part makes it explicit, yet the collation is the first part's, even if that has none.
func whole(parts []Operand) Operand {
	first := parts[0]
	if Derive(nil, parts...).Origin == Explicit {
		first.hollow = first.hollow || first.Origin == NoCollation
		first.Origin = Explicit
	}
	return first
}

// Compare returns the comparison x op y, under the affinity and the collation that SQLite would use.
func Compare(op expr.Op, x, y Operand) *expr.Expr {
	e := node(op, guarded(x, y), guarded(y, x))
	e.Affinity = value.ComparisonAffinity(x.Affinity, y.Affinity)
	e.Collation = x.Collation
	if y.Origin > x.Origin {
		e.Collation = y.Collation
	}
	return e
}

// guarded returns x, checked if need be to be beyond the reach of the affinity of other.
func guarded(x, other Operand) *expr.Expr {
	if !x.Loose && !other.Loose {
		return x.Expr
	}
	e := x.Expr
	for _, a := range []value.Affinity{value.TextAffinity, value.NumericAffinity} {
		class := func(o Operand) bool { return value.ComparisonAffinity(o.Affinity, value.NoAffinity) == a }
		anything := func(o Operand) bool { return o.Loose && o.Affinity == value.BlobAffinity }
		if (class(other) || anything(other)) && !class(x) {
			e = expr.Guard(expr.Compared, a, e)
		}
	}
	return e
}

func apply(op expr.Op, parts ...Operand) *expr.Expr {
	args := make([]*expr.Expr, len(parts))
	for i, part := range parts {
		args[i] = part.Expr
	}
	return node(op, args...)
}

func node(op expr.Op, args ...*expr.Expr) *expr.Expr { return &expr.Expr{Op: op, Args: args} }

// connect joins one or more truth values with And or Or, flattening nested ones.
func connect(op expr.Op, terms ...*expr.Expr) *expr.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	e := node(op)
	for _, term := range terms {
		if term.Op == op {
			e.Args = append(e.Args, term.Args...)
		} else {
			e.Args = append(e.Args, term)
		}
	}
	return e
}

func negateIf(not bool, e *expr.Expr) *expr.Expr {
	if not {
		return node(expr.Not, e)
	}
	return e
}

func constant(v value.Value) Operand { return Operand{Expr: expr.NewConst(v)} }
