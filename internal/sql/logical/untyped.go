package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// A foreign key is often declared with no type, as in reporter REFERENCES user. Compared with an INTEGER key, its text '7' would
// equal 7, which its index cannot find. But such a column seldom holds any text. So a plan may assume that it holds none,
// and is given up if some ever arrives.

// Untyped is a column of a table that a plan assumes to hold no text.
type Untyped struct {
	Table  *schema.Table
	Column int
}

// ConvertKey is Convert for an operand by which rows are looked up. It may add to Assumed.
func (c *Columns) ConvertKey(e *expr.Expr, a value.Affinity) *expr.Expr {
	converted := c.Convert(e, a)
	if converted == e || e.Op != expr.Column || !a.IsNumeric() || c.Get(e.Column).Scan == nil {
		return converted
	}
	scan := c.Get(e.Column).Scan
	column := Untyped{scan.Table, slices.Index(scan.Columns, e.Column)}
	leads := func(x schema.Index) bool { return !x.Partial && len(x.Order) > 0 && x.Order[0].Column == column.Column }
	if !slices.Contains(c.Assumed, column) {
		if c.Get(e.Column).Stored > value.BlobAffinity || scan.Table.InMemory || !slices.ContainsFunc(scan.Table.Indexes, leads) ||
			scan.Table.Columns[column.Column].Collation.Keyed() || c.HoldsText(column) {
			return converted
		}
		c.Assumed = append(c.Assumed, column)
	}
	return e
}

// TextIn returns the rows that break the assumption.
func (c *Columns) TextIn(u Untyped) Rel {
	scan := &Scan{Table: u.Table, Alias: u.Table.Name}
	for _, column := range u.Table.Columns {
		scan.Columns = append(scan.Columns, c.Add(Column{Name: u.Table.Name + "." + column.Name, Stored: column.Affinity, Scan: scan}))
	}
	compare := func(op expr.Op, bound value.Value) *expr.Expr {
		args := []*expr.Expr{expr.NewColumn(scan.Columns[u.Column]), expr.NewConst(bound)}
		return &expr.Expr{Op: op, Collation: u.Table.Columns[u.Column].Collation, Args: args}
	}
	return Filtered(scan, compare(expr.Ge, value.NewText("")), compare(expr.Lt, value.NewBlob("")))
}
