package logical

import (
	"iter"

	"github.com/freshet/freshet/internal/data/change"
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

// All yields the columns in ascending order.
func (s Set) All() iter.Seq[expr.ColumnID] {
	return func(yield func(expr.ColumnID) bool) {
		s.ids.All()(func(id int) bool { return yield(expr.ColumnID(id)) })
	}
}
