package logical

import (
	"github.com/freshet/freshet/internal/expr"
)

// A subquery's expressions are substituted where they are used. If each of many levels builds on the last, the
// whole has to be evaluated again at each, and all that it reads has to be kept. So a deep one becomes a column.

// maxLayers is the number of nested subqueries, or of full joins with USING, that may add to one expression.
const maxLayers = 4

// layer notes that the expressions are built on at a further level. It returns rel with a column for each that is too deep,
// and points them at those columns.
func (b *binder) layer(rel Rel, columns ...*output) Rel {
	deep := &Compute{Input: rel}
	for _, c := range columns {
		if b.layersOf(c.Expr) > maxLayers && !b.readsLazy(c.Expr) {
			id := b.Add(Column{Name: c.name, stands: true})
			deep.Columns, deep.Exprs = append(deep.Columns, id), append(deep.Exprs, c.Expr)
			c.Expr = expr.NewColumn(id)
		}
	}
	if len(deep.Columns) == 0 {
		return rel
	}
	return deep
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

// readsLazy reports whether e reads a subquery, which should not be computed before it has to be.
func (b *binder) readsLazy(e *expr.Expr) (found bool) {
	b.Visit([]*expr.Expr{e}, func(id expr.ColumnID) bool {
		found = found || b.Get(id).Lazy()
		return false
	})
	return found
}
