package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// groupJoin adds a scalar subquery to p as a GroupJoin, or reports that it has not the form for one. It must be one
// aggregate or one row, of rows that equalities on the columns of one table join to the enclosing row. If only
// the first of those rows count, they must be that table's alone, and an index must find them.
func (w *rewriter) groupJoin(p placed, id expr.ColumnID) (placed, bool) {
	if w.notGroupJoins[id] {
		return p, false
	}
	r := w.newGroupJoin(id, w.personal(p.Rel))
	if r == nil {
		w.notGroupJoins[id] = true
		return p, false
	}
	p = w.provide(p, logical.KeyExprs(r.Condition.Keys[0]), nil)
	r.Input = p.Rel
	return p.under(r, id), true
}

// newGroupJoin returns the operator with no Input yet, or nil. personal is said of that input.
func (w *rewriter) newGroupJoin(id expr.ColumnID, personal bool) *logical.GroupJoin {
	sub := w.Get(id).Subquery
	r, rows := w.splitScalar(sub)
	if r == nil {
		return nil
	}
	c := w.pullUp(sub, rows)
	if c == nil || len(c.condition.Keys[1]) == 0 || len(c.condition.Residual) > 0 || hasState(c.input) {
		return nil
	}
	r.Column, r.Condition = id, c.condition

	exprs, order := r.Call.Exprs(), r.Call.Order
	if r.Limit != nil {
		order = slices.Concat(order, r.Limit.Order)
	}
	reads := slices.Concat(exprs, logical.KeyExprs(order))
	table := w.tableOf(c.condition.Keys[1])
	if table == nil || w.HasSubquery(reads...) || w.Touches(c.enclosing, reads...) || r.Limit != nil && !w.limitByIndex(r, c) {
		return nil
	}
	if r.Limit == nil { // limitByIndex may have dropped it
		order = r.Call.Order
	}
	r.Children = w.rewriteRows(c, exprs, order)

	// Only that table is routed by the keys. With others, every view would be offered each change to those.
	if tables := streamedTables(w.Columns, r.Children); !slices.Contains(tables, table) || len(tables) > 1 && personal {
		return nil
	}
	return r
}

// splitScalar divides a scalar subquery into some rows, and what a group join makes of them. It returns nil if it cannot.
func (w *rewriter) splitScalar(sub *logical.Subquery) (*logical.GroupJoin, logical.Rel) {
	if sub.Value == nil {
		return nil, nil
	}
	group, aggregated := sub.Input.(*logical.Group)
	if !aggregated {
		limit := firstRow(sub)
		return &logical.GroupJoin{Call: &logical.Call{Args: []*expr.Expr{sub.Value}}, Limit: limit}, limit.Input
	}
	if len(group.Keys) > 0 || len(group.Aggregates) != 1 || group.NeedsRows {
		return nil, nil
	}
	r := &logical.GroupJoin{Call: group.Aggregates[0]}
	if !w.Within(logical.SetOf(r.Call.Column), sub.Value) || w.HasSubquery(sub.Value) {
		return nil, nil
	}
	if !expr.Equal(sub.Value, expr.NewColumn(r.Call.Column)) {
		r.Result = sub.Value
	}
	if limit, ok := group.Input.(*logical.Limit); ok {
		r.Limit = limit
		return r, limit.Input
	}
	if r.Call.IsExtreme() { // read as the first row of an index, since the aggregate would keep every value
		order := w.ExtremeOrder(r.Call)
		if order == nil {
			return nil, nil
		}
		r.Limit = &logical.Limit{Order: order, Count: logical.One}
		r.Call = &logical.Call{Column: r.Call.Column, Args: r.Call.Args}
	}
	return r, group.Input
}

// tableOf returns the table that has all of some keys as its own columns, or nil.
func (w *rewriter) tableOf(keys []logical.Key) *logical.Scan {
	table := w.Get(keys[0].Column).Scan
	if slices.ContainsFunc(keys, func(k logical.Key) bool { return w.Get(k.Column).Scan != table }) {
		return nil
	}
	return table
}

// limitByIndex reports whether an index gives the first children of each key. It drops a limit that a unique key makes needless.
// For a join or a subquery under the limit an Apply is better, since that is offered only changes near its first rows.
func (w *rewriter) limitByIndex(r *logical.GroupJoin, c *correlation) bool {
	table, ok := c.input.(*logical.Scan)
	if !ok || w.HasSubquery(c.filter...) {
		return false
	}
	lookup, keys := w.Lookup(table, c.filter), c.condition.Keys[1]
	if r.Limit.KeepsFirst() && lookup.Unique(lookup.Terms(keys)) {
		r.Limit = nil
		return true
	}
	if slices.ContainsFunc(r.Limit.Order, func(k logical.Key) bool { return w.Get(k.Column).Scan != table }) {
		return false
	}
	return lookup.Seeks(lookup.Access(keys, logical.TotalOrder(r.Limit.Order, table.Identity())))
}

// hasState reports whether any operator in r keeps rows.
func hasState(r logical.Rel) bool {
	return r.Parts().KeepsRows || slices.ContainsFunc(r.Parts().Inputs, hasState)
}

// streamedTables returns the tables whose rows reach the top of r without being kept on the way.
func streamedTables(c *logical.Columns, r logical.Rel) (tables []*logical.Scan) {
	// Rows that are looked up by a computed key have to be kept in an index.
	stored := func(keys []logical.Key) bool {
		return !slices.ContainsFunc(keys, func(k logical.Key) bool { return c.Get(k.Column).Lazy() })
	}
	switch r := r.(type) {
	case *logical.Scan:
		return []*logical.Scan{r}
	case *logical.Filter, *logical.Compute, *logical.Unnest:
		return streamedTables(c, r.Parts().Inputs[0])
	case *Crossing:
		if stored([]logical.Key{r.Operand}) {
			return streamedTables(c, r.Input)
		}
	case *logical.Apply:
		if logical.ReadsNoTable(r.Subquery) {
			return streamedTables(c, r.Input)
		}
	case *logical.Exists:
		if !slices.ContainsFunc(r.Children, func(child logical.Child) bool { return !stored(child.Condition.AllKeys(0)) }) {
			return streamedTables(c, r.Input)
		}
	case *logical.Join:
		for side, input := range r.Sides {
			if stored(r.Condition.AllKeys(side)) {
				tables = append(tables, streamedTables(c, input)...)
			}
		}
	}
	return tables
}
