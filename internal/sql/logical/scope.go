package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// Scope is the context in which a tree is planned: the query's, or that of the subquery of an Apply.
// Its methods say what expressions read. They look through a lazy column to the columns of its definition.
type Scope struct {
	*Columns
	// Outer lists the columns of enclosing queries, which are constants here.
	Outer []expr.ColumnID

	interrupted func() error
}

// Subquery returns the scope of a subquery that has some outer columns.
func (s Scope) Subquery(outer []expr.ColumnID) Scope {
	s.Outer = outer
	return s
}

// abandoned is the panic by which planning ends early.
type abandoned struct{ cause error }

// Unsupported ends planning, and so leaves the query to SQLite. hint says how the user can avoid that, and may be empty.
func Unsupported(what, hint string) {
	panic(abandoned{sqlexpr.Unsupported{What: what, Hint: hint}})
}

// CheckTime ends planning if the plan is no longer wanted.
func (s Scope) CheckTime() {
	if err := s.interrupted(); err != nil {
		panic(abandoned{err})
	}
}

// Recover turns an end by Unsupported or CheckTime into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abandoned:
		*err = cause.cause
	default:
		panic(cause)
	}
}

// IsOuter reports whether a column belongs to an enclosing query.
func (s Scope) IsOuter(id expr.ColumnID) bool { return slices.Contains(s.Outer, id) }

// ReadsAny reports whether exprs read a column that some Rel of this scope makes, and that satisfies test.
func (s Scope) ReadsAny(test func(expr.ColumnID) bool, exprs ...*expr.Expr) (found bool) {
	s.Visit(exprs, func(id expr.ColumnID) bool {
		local := !s.IsOuter(id)
		found = found || local && !s.Get(id).Lazy() && test(id)
		return local && !found
	})
	return found
}

// Within reports whether e can be evaluated from the given columns.
func (s Scope) Within(columns Set, e *expr.Expr) bool {
	return !s.ReadsAny(func(id expr.ColumnID) bool { return !columns.Has(id) }, e)
}

// Touches reports whether exprs read any of the given columns.
func (s Scope) Touches(columns Set, exprs ...*expr.Expr) bool {
	return s.ReadsAny(columns.Has, exprs...)
}

// Belongs reports whether e reads some of the given columns, and no others.
func (s Scope) Belongs(columns Set, e *expr.Expr) bool {
	return s.Touches(columns, e) && s.Within(columns, e)
}

// Needs returns the columns that exprs read, the lazy ones and all that they are computed from.
func (s Scope) Needs(exprs ...*expr.Expr) Set {
	return SetOf(s.Read(exprs, func(id expr.ColumnID) bool { return !s.IsOuter(id) })...)
}

// Subqueries returns the subqueries in exprs themselves, and not those nested in them.
func (s Scope) Subqueries(exprs ...*expr.Expr) []expr.ColumnID { return s.Missing(Set{}, exprs...) }

// HasSubquery reports whether there is any.
func (s Scope) HasSubquery(exprs ...*expr.Expr) bool { return len(s.Subqueries(exprs...)) > 0 }

// Missing returns those of the subqueries that are still needed, given the lazy columns that have been computed.
func (s Scope) Missing(computed Set, exprs ...*expr.Expr) (ids []expr.ColumnID) {
	s.Visit(exprs, func(id expr.ColumnID) bool {
		if s.IsOuter(id) || computed.Has(id) {
			return false
		}
		if s.Get(id).Subquery != nil {
			ids = append(ids, id)
		}
		return s.Get(id).Subquery == nil
	})
	return ids
}

// Constant reports whether e has one value for as long as the scope's operators are open.
func (s Scope) Constant(e *expr.Expr) bool { return s.Within(Set{}, e) && !s.HasSubquery(e) }

// Correlated reports whether exprs themselves name an outer column.
func (s Scope) Correlated(exprs ...*expr.Expr) bool {
	return slices.ContainsFunc(s.Read(exprs, nil), s.IsOuter)
}

// Varies reports whether exprs read a parameter or an outer column, even inside a subquery.
// What does not vary is the same in every view of the query.
func (s Scope) Varies(exprs ...*expr.Expr) (found bool) {
	seen := map[expr.ColumnID]bool{}
	var visit func(*expr.Expr) bool
	visit = func(e *expr.Expr) bool {
		found = found || e.Op == expr.Param || e.Op == expr.Column && s.IsOuter(e.Column)
		if e.Op != expr.Column || found || seen[e.Column] {
			return !found
		}
		seen[e.Column] = true
		column := s.Get(e.Column)
		expr.Walk(column.Expr, visit)
		if sub := column.Subquery; sub != nil {
			for _, part := range append(sub.exprs(), ColumnExprs(sub.Free)...) {
				expr.Walk(part, visit)
			}
		}
		return !found
	}
	for _, e := range exprs {
		expr.Walk(e, visit)
	}
	return found
}

// Fixes reports whether e holds a column, with no conversion, equal to a constant. It returns the constant converted.
func (s Scope) Fixes(e *expr.Expr) (key Key, constant *expr.Expr, ok bool) {
	for first := 0; first < 2 && e.Op == expr.Eq; first++ {
		column, other := e.Args[first], e.Args[1-first]
		if column.Op == expr.Column && s.Constant(other) && s.Converted(column, e.Affinity) {
			return Key{Column: column.Column, Collation: e.Collation}, s.Convert(other, e.Affinity), true
		}
	}
	return key, nil, false
}

// Convert returns e as a comparison under affinity a sees it.
func (c *Columns) Convert(e *expr.Expr, a value.Affinity) *expr.Expr {
	switch {
	case c.Converted(e, a):
		return e
	case e.Op == expr.Const:
		return expr.NewConst(a.Convert(e.Value))
	}
	return &expr.Expr{Op: expr.Coerce, Affinity: value.ComparisonAffinity(a, value.NoAffinity), Args: []*expr.Expr{e}}
}

// Mirrored gives, for each comparison, the one that has the same meaning with its operands swapped.
var Mirrored = map[expr.Op]expr.Op{
	expr.Eq: expr.Eq, expr.Ne: expr.Ne, expr.Is: expr.Is, expr.IsNot: expr.IsNot,
	expr.Lt: expr.Gt, expr.Le: expr.Ge, expr.Gt: expr.Lt, expr.Ge: expr.Le,
}

// Disjuncts returns the branches of an OR or an IN list, or nil for anything else.
func Disjuncts(e *expr.Expr) (branches []*expr.Expr) {
	switch e.Op {
	case expr.Or:
		for _, arg := range e.Args {
			if arg.Op == expr.Or {
				branches = append(branches, Disjuncts(arg)...)
			} else {
				branches = append(branches, arg)
			}
		}
	case expr.In:
		for _, arg := range e.Args[1:] {
			equal := &expr.Expr{Op: expr.Eq, Affinity: e.Affinity, Collation: e.Collation, Args: []*expr.Expr{e.Args[0], arg}}
			branches = append(branches, equal)
		}
	}
	return branches
}
