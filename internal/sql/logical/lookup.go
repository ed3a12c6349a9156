package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Lookup is what a table's indexes can do for a scan that has some predicates.
// Its orders are by position in the table's rows.
type Lookup struct {
	*Scan
	// Equalities lists the predicates that hold a column equal to a constant, by column.
	Equalities []Comparison
	// Fixed lists the columns of those that need no conversion, and so can be sought in an index.
	Fixed value.Order
	// Indexes lists those that have every row that passes the predicates.
	Indexes []schema.Index

	scope Scope
}

// Comparison is a predicate of the form: a column of a scan, an operator, a constant.
type Comparison struct {
	Op     expr.Op
	Column int
	// Value has been converted by the affinity.
	Value     *expr.Expr
	Affinity  value.Affinity
	Collation value.Collation
	// Converts means that the affinity may change the column's value too.
	Converts bool
}

// Lookup analyses the predicates of a scan.
func (s Scope) Lookup(scan *Scan, predicates []*expr.Expr) *Lookup {
	l := &Lookup{Scan: scan, scope: s}
	for _, e := range predicates {
		if c, ok := l.Comparison(e); ok && c.Op == expr.Eq {
			l.Equalities = append(l.Equalities, c)
		}
	}
	slices.SortStableFunc(l.Equalities, func(a, b Comparison) int { return a.Column - b.Column })
	for _, c := range l.Equalities {
		if !c.Converts {
			l.Fixed = append(l.Fixed, value.Term{Column: c.Column, Collation: c.Collation})
		}
	}
	for _, x := range scan.Table.Indexes {
		if !x.Partial || l.implies(predicates, x) {
			l.Indexes = append(l.Indexes, x)
		}
	}
	return l
}

// implies reports whether each part of a partial index's condition is among the predicates.
func (l *Lookup) implies(predicates []*expr.Expr, x schema.Index) bool {
	missing := func(e *expr.Expr) bool {
		// A fetch by a column, like a comparison of it, passes over its NULLs.
		leads := e.Op == expr.NotNull && len(x.Order) > 0 && l.Position(e.Args[0]) == x.Order[0].Column
		return !leads && !slices.ContainsFunc(predicates, func(own *expr.Expr) bool { return expr.Equal(e, own) })
	}
	condition := l.Conditions[x.Name]
	return condition != nil && !slices.ContainsFunc(expr.Conjuncts(condition), missing)
}

// Position returns the position of e in the scan's rows, or -1 if it is no column of them.
func (l *Lookup) Position(e *expr.Expr) int {
	if e.Op != expr.Column {
		return -1
	}
	return slices.Index(l.Columns, e.Column)
}

// Comparison returns e as one, if it is.
func (l *Lookup) Comparison(e *expr.Expr) (Comparison, bool) {
	if _, compares := Mirrored[e.Op]; !compares {
		return Comparison{}, false
	}
	op, column, constant := e.Op, e.Args[0], e.Args[1]
	if l.Position(column) < 0 {
		op, column, constant = Mirrored[op], constant, column
	}
	if l.Position(column) < 0 || !l.scope.Constant(constant) {
		return Comparison{}, false
	}
	c := Comparison{
		Op:        op,
		Column:    l.Position(column),
		Value:     l.scope.Convert(constant, e.Affinity),
		Affinity:  e.Affinity,
		Collation: e.Collation,
		Converts:  !l.scope.Converted(column, e.Affinity),
	}
	if c.Column == l.Table.Rowid {
		c.Collation = value.Binary
	}
	return c, true
}

// Terms returns keys by position. It drops distinctions that a column's values cannot show,
// since they would keep SQLite from an index.
func (l *Lookup) Terms(keys []Key) value.Order {
	terms := Positions(l.Columns, keys)
	for i, term := range terms {
		if term.Column == l.Table.Rowid {
			terms[i].Collation = value.Binary
		}
		terms[i].NullsHigh = term.NullsHigh && !l.Table.Columns[term.Column].NotNull
	}
	return terms
}

// Access returns the Terms of a fetch that matches some keys and has an order. The order leaves out
// the terms that are constant within one fetch, since SQLite would scan to find a start on one of those.
func (l *Lookup) Access(matchKeys, orderKeys []Key) (match, order value.Order) {
	match = l.Terms(matchKeys)
	return match, slices.DeleteFunc(l.Terms(orderKeys), func(term value.Term) bool {
		return hasTerm(match, term) || hasTerm(l.Fixed, term)
	})
}

// Unique reports whether at most one row passes the predicates and has given values in the columns of match.
func (l *Lookup) Unique(match value.Order) bool {
	equal := slices.Concat(l.Fixed, match)
	return slices.ContainsFunc(l.Table.Indexes, func(x schema.Index) bool {
		return !x.Partial && x.Unique > 0 && Leading(x, equal) >= x.Unique
	})
}

// Seeks reports whether a fetch can seek to its rows, and find them in order.
func (l *Lookup) Seeks(match, order value.Order) bool {
	equal := slices.Concat(l.Fixed, match)
	if l.Table.InMemory || len(equal)+len(order) == 0 || l.Unique(match) {
		return true
	}
	// The index has to narrow the fetch by what differs from fetch to fetch, or failing that by some constant.
	selective := match
	if len(match) == 0 {
		selective = l.Fixed
	}
	return slices.ContainsFunc(l.Indexes, func(x schema.Index) bool {
		n := Leading(x, equal)
		narrows := len(selective) == 0 || slices.ContainsFunc(x.Order[:n], func(t value.Term) bool { return hasTerm(selective, t) })
		return (narrows || x.Partial && len(match) == 0) && sorts(x, n, equal, order)
	})
}

// Walks reports whether an index has rows in the first term of an order, and no other finds just those that are wanted.
func (l *Lookup) Walks(order value.Order) bool {
	return !l.Seeks(nil, nil) && slices.ContainsFunc(l.Indexes, func(x schema.Index) bool { return sorts(x, 0, l.Fixed, order[:1]) })
}

func hasTerm(terms value.Order, term value.Term) bool { return terms.Index(term) >= 0 }

// Leading returns how many of an index's first terms are in equal.
func Leading(x schema.Index, equal value.Order) (n int) {
	for n < len(x.Order) && hasTerm(equal, x.Order[n]) {
		n++
	}
	return n
}

// sorts reports whether an index, from its nth term on, has rows in order or in reverse.
func sorts(x schema.Index, n int, equal, order value.Order) bool {
	var reversed bool
	for i, term := range order {
		for n < len(x.Order) && hasTerm(equal, x.Order[n]) {
			n++
		}
		if x.Unique > 0 && n >= x.Unique {
			return true
		}
		if n == len(x.Order) || !hasTerm(x.Order[n:n+1], term) {
			return false
		}
		opposite := term.Desc != x.Order[n].Desc
		if i > 0 && (term.NullsHigh || opposite != reversed) {
			return false
		}
		reversed = opposite
		n++
	}
	return true
}
