package logical

import (
	"iter"
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Set is an immutable set of columns. The zero value is empty.
type Set struct{ ids change.Columns }

// SetOf returns the set of the given columns.
func SetOf(ids ...expr.ColumnID) Set { return Set{change.ColumnsOf(ids...)} }

// Has reports whether id is in the set.
func (s Set) Has(id expr.ColumnID) bool { return id >= 0 && s.ids.Has(int(id)) }

// Union returns the columns in either set.
func (s Set) Union(other Set) Set { return Set{s.ids.Union(other.ids)} }

// With returns the set with more columns.
func (s Set) With(ids ...expr.ColumnID) Set { return s.Union(SetOf(ids...)) }

// All yields the columns in ascending order.
func (s Set) All() iter.Seq[expr.ColumnID] {
	return func(yield func(expr.ColumnID) bool) {
		s.ids.All()(func(id int) bool { return yield(expr.ColumnID(id)) })
	}
}

// Key is a column to sort, group or match by.
type Key struct {
	Column    expr.ColumnID
	Collation value.Collation
	Desc      bool
	NullsHigh bool
}

// KeyColumns returns the keys' columns.
func KeyColumns(keys []Key) []expr.ColumnID {
	ids := make([]expr.ColumnID, len(keys))
	for i, k := range keys {
		ids[i] = k.Column
	}
	return ids
}

// KeyExprs returns the keys' columns as expressions.
func KeyExprs(keys []Key) []*expr.Expr { return ColumnExprs(KeyColumns(keys)) }

// ColumnExprs returns some columns as expressions.
func ColumnExprs(ids []expr.ColumnID) []*expr.Expr {
	exprs := make([]*expr.Expr, len(ids))
	for i, id := range ids {
		exprs[i] = expr.NewColumn(id)
	}
	return exprs
}

// Covers reports whether rows that agree in keys also agree in all of others.
func Covers(keys []Key, others ...Key) bool {
	for _, other := range others {
		if !slices.ContainsFunc(keys, func(k Key) bool { return k.Column == other.Column && k.Collation == other.Collation }) {
			return false
		}
	}
	return true
}

// Positions returns keys as terms on rows that have the given columns. A key that is not among them has the position -1.
func Positions(columns []expr.ColumnID, keys []Key) value.Order {
	order := make(value.Order, len(keys))
	for i, k := range keys {
		order[i] = value.Term{Column: slices.Index(columns, k.Column), Collation: k.Collation, Desc: k.Desc, NullsHigh: k.NullsHigh}
	}
	return order
}

// TieBreak returns an identity as it settles the ties of an order. It takes the direction
// of the order's last term, so that one index can serve both.
func TieBreak(order, identity []Key) []Key {
	identity = slices.Clone(identity)
	if len(order) > 0 && order[len(order)-1].Desc {
		for i := range identity {
			identity[i].Desc = !identity[i].Desc
		}
	}
	return identity
}

// Appended returns order, followed by those of some more keys that could still settle a tie.
func Appended(order []Key, more ...[]Key) []Key {
	order = slices.Clone(order)
	for _, k := range slices.Concat(more...) {
		if !Covers(order, k) {
			order = append(order, k)
		}
	}
	return order
}

// TotalOrder returns the shortest order that agrees with order, and in which no two rows with different identities tie.
func TotalOrder(order, identity []Key) (total []Key) {
	for _, k := range slices.Concat(order, TieBreak(order, identity)) {
		if !Covers(total, identity...) && !Covers(total, k) {
			total = append(total, k)
		}
	}
	return total
}
