package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// limitGroups handles a page of groups that each come from one row of a table, and are sorted by that, as in
// SELECT DISTINCT issue.* FROM issue JOIN label … ORDER BY issue.created LIMIT 20. It finds the page among the table's
// rows that have a match, which keeps no groups. If those have aggregates, it joins and groups again for the page alone.
func (w *rewriter) limitGroups(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.limitGroups)
	limit, ok := r.(*logical.Limit)
	if !ok {
		return r
	}
	input, having := logical.Unfiltered(limit.Input)
	group, ok := input.(*logical.Group)
	if !ok || logical.InLoop(group) {
		return r
	}
	for _, table := range requiredTables(group.Input) {
		own := logical.SetOf(table.Columns...)
		if !table.KeyedBy(group.Keys) || !w.Within(own, expr.NewAnd(slices.Concat(having, logical.KeyExprs(limit.Order))...)) {
			continue
		}
		matched := logical.Filtered(&logical.Dedupe{Input: group.Input, Table: table}, having...)
		shown := slices.Concat(logical.KeyColumns(group.Keys), group.Carry)
		if len(group.Aggregates) == 0 && !slices.ContainsFunc(shown, func(id expr.ColumnID) bool { return !own.Has(id) }) {
			return limit.WithInputs(matched)
		}
		page := w.replaceTable(group.Input, table, firstRows(limit, matched, limit.Order))
		return limit.WithInputs(tyingAs(group, table).WithInputs(page))
	}
	return r
}

// requiredTables returns those that have a row in each row of a tree of joins.
func requiredTables(r logical.Rel) (tables []*logical.Scan) {
	switch r := r.(type) {
	case *logical.Scan:
		return []*logical.Scan{r}
	case *logical.Filter, *logical.Compute, *logical.Unnest:
		return requiredTables(r.Parts().Inputs[0])
	case *logical.Join:
		for side, input := range r.Sides {
			if !r.Padded(side) {
				tables = append(tables, requiredTables(input)...)
			}
		}
	}
	return tables
}

// replaceTable puts some of the rows of a required table in its place. They have passed the filters that read only it.
func (w *rewriter) replaceTable(r logical.Rel, table *logical.Scan, rows logical.Rel) logical.Rel {
	if !slices.Contains(requiredTables(r), table) {
		return r
	} else if r == logical.Rel(table) {
		return rows
	}
	if filter, ok := r.(*logical.Filter); ok {
		_, rest := partition(filter.Predicates, func(e *expr.Expr) bool { return w.Within(logical.SetOf(table.Columns...), e) })
		return logical.Filtered(w.replaceTable(filter.Input, table, rows), rest...)
	}
	return logical.MapInputs(r, func(input logical.Rel) logical.Rel { return w.replaceTable(input, table, rows) })
}
