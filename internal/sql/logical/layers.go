package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
)

// A subquery's expressions are substituted where they are used. If each of many outer joins adds to one, as with a chain
// of defaults, every column that it reads has to be kept to the end. So a deep one becomes a column.

// maxLayers is the number of nested subqueries, or of full joins with USING, that may add to one expression.
const maxLayers = 4

// layer notes that the expressions are built on at a further level. It returns rel with a column for each that is too deep,
// and points them at those columns. An expression that could fail is left alone, since the query may never reach its row.
func (b *binder) layer(rel Rel, columns ...*output) Rel {
	deep := &Compute{Input: rel}
	for _, c := range columns {
		if b.layersOf(c.Expr) > maxLayers && b.spans(rel, c.Expr) && !expr.MayFail(c.Expr) {
			id := b.Add(Column{Name: c.name, early: true})
			deep.Columns, deep.Exprs = append(deep.Columns, id), append(deep.Exprs, c.Expr)
			c.Expr = expr.NewColumn(id)
		}
	}
	if len(deep.Columns) == 0 {
		return rel
	}
	return deep
}

// spans reports whether r is an outer join, and e reads both of its sides and no subquery. Otherwise a Compute
// would keep inner joins from being reordered, a test of e from going below the join, or a subquery from coming last.
func (b *binder) spans(r Rel, e *expr.Expr) bool {
	if filter, ok := r.(*Filter); ok {
		return b.spans(filter.Input, e)
	}
	join, ok := r.(*Join)
	if !ok || join.Preserved == [2]bool{} {
		return false
	}
	read := b.Read([]*expr.Expr{e}, nil)
	return slices.ContainsFunc(read, Produces(join.Sides[0]).Has) && slices.ContainsFunc(read, Produces(join.Sides[1]).Has) &&
		!slices.ContainsFunc(read, func(id expr.ColumnID) bool { return b.Get(id).Lazy() })
}

// layersOf returns the number of levels that have added to e, and remembers it.
func (b *binder) layersOf(e *expr.Expr) int {
	if _, known := b.layers[e]; known || len(e.Args) == 0 {
		return b.layers[e]
	}
	below := 0
	expr.Walk(e, func(part *expr.Expr) bool {
		below = max(below, b.layers[part])
		return b.layers[part] == 0
	})
	b.layers[e] = below + 1
	return below + 1
}
