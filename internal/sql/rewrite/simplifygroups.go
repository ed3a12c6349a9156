package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// simplifyGroups drops the work that a key makes needless: a DISTINCT over rows that differ already, and the DISTINCT in
// count(DISTINCT id). A count of what is never NULL becomes count(*), which SQLite can do for it.
func (w *rewriter) simplifyGroups(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.simplifyGroups)
	switch r := r.(type) {
	case *logical.Dedupe:
		if input, _ := logical.Unfiltered(r.Input); input == logical.Rel(r.Table) {
			return r.Input
		}
	case *logical.Group:
		known := slices.DeleteFunc(slices.Clone(r.Keys), func(k logical.Key) bool { return !w.neverNull(r.Input, k.Column) })
		if len(r.Aggregates) == 0 && len(r.Keys) > 0 && w.unique(r.Input, known) {
			return r.Input
		}
		simpler := *r
		simpler.Aggregates = nil
		for _, call := range r.Aggregates {
			simpler.Aggregates = append(simpler.Aggregates, w.simplifyCall(*call, r.Input, known))
		}
		return w.countRows(&simpler)
	}
	return r
}

// countRows has a lone count(DISTINCT id) over a join count the table's rows that have a match, which keeps none of them.
func (w *rewriter) countRows(r *logical.Group) logical.Rel {
	if len(r.Keys)+len(r.Carry) > 0 || len(r.Aggregates) != 1 || logical.InLoop(r) {
		return r
	}
	call := r.Aggregates[0]
	if call.Name != "count" || !call.Distinct || call.Filter != nil || call.Args[0].Op != expr.Column {
		return r
	}
	key := logical.Key{Column: call.Args[0].Column, Collation: call.Collation}
	if table := w.Get(key.Column).Scan; slices.Contains(requiredTables(r.Input), table) && table.KeyedBy([]logical.Key{key}) {
		r.Input, r.ChooseBy, call.Args, call.Distinct = &logical.Dedupe{Input: r.Input, Table: table}, nil, nil, false
	}
	return r
}

// simplifyCall is for an aggregate over groups of rows that agree in keys.
func (w *rewriter) simplifyCall(call logical.Call, rows logical.Rel, keys []logical.Key) *logical.Call {
	if len(call.Args) != 1 || call.Args[0].Op != expr.Column {
		return &call
	}
	arg := logical.Key{Column: call.Args[0].Column, Collation: call.Collation}
	skipsNulls := slices.Contains([]string{"count", "sum", "total", "avg", "group_concat"}, call.Name)
	if call.Distinct && (skipsNulls || w.neverNull(rows, arg.Column)) && w.unique(rows, append(slices.Clip(keys), arg)) {
		call.Distinct = false
	}
	if call.Name == "count" && !call.Distinct && w.neverNull(rows, arg.Column) {
		call.Args = nil
	}
	return &call
}

// unique reports whether at most one row of r has any given values in keys, none of which is NULL.
func (w *rewriter) unique(r logical.Rel, keys []logical.Key) bool {
	input, predicates := logical.Unfiltered(r)
	switch r := input.(type) {
	case *logical.Scan:
		match := slices.DeleteFunc(logical.Positions(r.Columns, keys), func(t value.Term) bool { return t.Column < 0 })
		return w.Lookup(r, predicates).Unique(match)
	case *logical.Compute:
		return w.unique(r.Input, keys)
	case *logical.Join:
		w.CheckTime()
		for side, own := range r.Sides {
			if !r.Padded(side) && w.unique(r.Sides[1-side], slices.Concat(keys, r.Condition.Keys[1-side])) && w.unique(own, keys) {
				return true
			}
		}
	}
	return false
}

// neverNull reports whether a column has a value in all of rows, though an operator above them may give it a NULL.
func (w *rewriter) neverNull(rows logical.Rel, id expr.ColumnID) bool {
	column := w.Get(id)
	if t := column.Scan; t != nil && slices.Contains(requiredTables(rows), t) {
		return t.Table.Columns[slices.Index(t.Columns, id)].NotNull
	}
	return column.NotNull
}
