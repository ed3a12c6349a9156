package logical

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// countsAsExists makes an EXISTS of each (SELECT count(*) …) > 0 and its kin in a condition. A count would be kept for every row.
func (b *binder) countsAsExists(e *expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.And || e.Op == expr.Or || e.Op == expr.Not {
			return nil
		} else if _, compares := Mirrored[e.Op]; !compares || e.Args[1].Op != expr.Const || e.Args[1].Value.Kind() != value.Integer {
			return e
		}
		type test struct {
			op expr.Op
			to int64
		}
		some, known := map[test]bool{
			{expr.Gt, 0}: true, {expr.Ne, 0}: true, {expr.Ge, 1}: true, {expr.Eq, 0}: false, {expr.Lt, 1}: false,
		}[test{e.Op, e.Args[1].Value.Int()}]
		rows := b.countedRows(e.Args[0])
		if !known || rows == nil || ReadsNoTable(rows) {
			return e
		}
		count := b.Get(e.Args[0].Column)
		sub := &Subquery{Input: rows, Free: count.Subquery.Free}
		exists := expr.NewColumn(b.Add(Column{Name: count.Name, Subquery: sub, NotNull: true}))
		if some {
			return exists
		}
		return &expr.Expr{Op: expr.Not, Args: []*expr.Expr{exists}}
	})
}

// countedRows returns the rows that e counts, or nil unless it is a subquery that does only that.
func (b *binder) countedRows(e *expr.Expr) Rel {
	if e.Op != expr.Column || b.Get(e.Column).Subquery == nil {
		return nil
	}
	sub := b.Get(e.Column).Subquery
	group, ok := sub.Input.(*Group)
	if !ok || len(group.Keys) > 0 || len(group.Aggregates) != 1 {
		return nil
	}
	call := group.Aggregates[0]
	if call.Name == "count" && len(call.Args) == 0 && call.Filter == nil && expr.Equal(sub.Value, expr.NewColumn(call.Column)) {
		return group.Input
	}
	return nil
}
