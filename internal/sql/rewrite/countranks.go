package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// A rank is often spelled as a count of the rows above one of them, and a running total as the sum of those before it.
// When that row moves, a subquery would read all that it passes. Sorted partitions give the answer in O(log n).
//
// They keep every row, so this is only for a value that is compared with others of its own kind. The count of the messages
// after a reader's mark is better off as it is: the mark moves a little at a time.

// countRanks makes a SortedWindow of an aggregate over a join of a single row with those on one side of it, as in
// SELECT count(*) FROM user WHERE points > (SELECT points FROM user WHERE id = ?). The join may preserve that row.
func (w *rewriter) countRanks(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.countRanks)
	group, ok := r.(*logical.Group)
	if !ok || group.NeedsRows {
		return r
	}
	join, ok := group.Input.(*logical.Join)
	if !ok || logical.InLoop(join) {
		return r
	}
	for side, one := range join.Sides {
		if join.Padded(side) || w.MaxRows(one) != logical.AtMostOne || w.MaxRows(join.Sides[1-side]) != logical.Unlimited {
			continue
		}
		if ranked := w.countRank(group, join, side); ranked != nil {
			return ranked
		}
	}
	return r
}

// countRank is given the side of the join that has the single row. It returns nil if the group has not the form for a window.
func (w *rewriter) countRank(group *logical.Group, join *logical.Join, side int) logical.Rel {
	one, calls, padded := join.Sides[side], slices.Clone(group.Aggregates), join.Preserved[side]
	shown := slices.Concat(logical.KeyExprs(group.Keys), logical.ColumnExprs(group.Carry))
	if w.Touches(logical.Produces(join.Sides[1-side]), shown...) {
		return nil
	}
	if padded && slices.ContainsFunc(calls, func(c *logical.Call) bool { return !w.plainCall(c) }) {
		return nil
	}
	needsMatch := !padded && len(shown) > 0
	if needsMatch {
		calls = append(calls, &logical.Call{Column: w.Add(logical.Column{Name: "count(*)"}), Name: "count"})
	}
	window := w.rankWindow(one, join.Sides[1-side], &join.Condition, side, calls)
	if window == nil {
		return nil
	}
	// The row may be missing, so its values go through a group again.
	outer := &logical.Group{Input: window, Name: group.Name, Keys: group.Keys, Carry: group.Carry, Variation: group.Variation}
	if needsMatch {
		outer.Input = logical.Filtered(window, expr.NewColumn(calls[len(calls)-1].Column))
	}
	result := &logical.Compute{Input: outer}
	for i, call := range group.Aggregates {
		own := window.Calls[i]
		own.Column = w.Add(logical.Column{Name: w.Get(call.Column).Name})
		only := &logical.Call{Column: w.Add(logical.Column{Name: w.Get(call.Column).Name}), Name: "max"}
		only.Args = []*expr.Expr{expr.NewColumn(own.Column)}
		if padded && len(call.Args) == 0 { // count(*) counts the padding
			only.Args[0] = &expr.Expr{Op: expr.Call, Name: "max", Args: []*expr.Expr{only.Args[0], logical.One}}
		}
		outer.Aggregates = append(outer.Aggregates, only)
		ofNoRows := map[string]value.Value{"count": value.NewInt(0), "total": value.NewReal(0)}[call.Name]
		args := []*expr.Expr{expr.NewColumn(only.Column), expr.NewConst(ofNoRows)}
		result.Columns = append(result.Columns, call.Column)
		result.Exprs = append(result.Exprs, &expr.Expr{Op: expr.Call, Name: "coalesce", Args: args})
	}
	return result
}

// plainCall reports whether an aggregate is count(*), or is of a table's column and so passes over a padded row.
func (w *rewriter) plainCall(c *logical.Call) bool {
	if c.Filter != nil || len(c.Args) == 0 {
		return c.Filter == nil
	}
	arg := c.Args[0]
	return arg.Op == expr.Column && w.Get(arg.Column).Scan != nil && !w.IsOuter(arg.Column)
}

// rankSubquery adds such a subquery to p as a SortedWindow, or reports that it has not the form for one.
func (w *rewriter) rankSubquery(p placed, id expr.ColumnID) (placed, bool) {
	sub := w.Get(id).Subquery
	if _, aggregated := sub.Input.(*logical.Group); !aggregated || logical.InLoop(p.Rel) {
		return p, false
	}
	scalar, rows := w.splitScalar(sub)
	if scalar == nil || scalar.Limit != nil {
		return p, false
	}
	c := w.pullUp(sub, rows)
	if c == nil {
		return p, false
	}
	peers := logical.Filtered(c.input, slices.Concat(c.filter, w.fixedPartitions(p.Rel, &c.condition))...)
	window := w.rankWindow(p.Rel, peers, &c.condition, 0, []*logical.Call{scalar.Call})
	if window == nil || w.countsLittle(p.Rel, window) {
		return p, false
	}
	window.Peers = w.rewriteSubquery(c.input, &logical.Output{Input: window.Peers, Order: window.PeerKeys()}).Input
	p = w.provide(p, nil, window.Probe.Keys())
	window.Input = p.Rel
	result := scalar.Result
	if result == nil {
		result = expr.NewColumn(scalar.Call.Column)
	}
	return p.under(&logical.Compute{Input: window, Columns: []expr.ColumnID{id}, Exprs: []*expr.Expr{w.Plain(result)}}, id), true
}

// fixedPartitions returns a predicate on side 1 of a condition for each key that the rows of side 0 have fixed.
func (w *rewriter) fixedPartitions(rows logical.Rel, c *logical.Condition) (implied []*expr.Expr) {
	for _, fixed := range w.fixedColumns(rows) {
		if i := slices.Index(c.Keys[0], fixed.Key); i >= 0 {
			args := []*expr.Expr{w.Expr(c.Keys[1][i].Column), fixed.constant}
			implied = append(implied, &expr.Expr{Op: expr.Eq, Collation: fixed.Collation, Args: args})
		}
	}
	return implied
}

// countsLittle reports whether rows is a page whose subqueries read little: it has the first rows in the window's
// order, or each of its rows has a partition of its own.
func (w *rewriter) countsLittle(rows logical.Rel, window *logical.SortedWindow) bool {
	for {
		switch r := rows.(type) {
		case *logical.Limit:
			return len(window.Partition) > 0 || len(r.Order) > 0 && r.Order[0].Desc == window.Probe.Order[0].Desc &&
				expr.Equal(w.Expr(r.Order[0].Column), w.Expr(window.Probe.Order[0].Column))
		case *logical.Compute, *logical.Apply, *logical.GroupJoin, *logical.Exists:
			rows = r.Parts().Inputs[0]
		default:
			return false
		}
	}
}

// rankWindow returns a window that aggregates, for each of rows, the peers that meet a condition with it, or nil if it
// cannot. side is that of rows in the condition.
func (w *rewriter) rankWindow(rows, peers logical.Rel, c *logical.Condition, side int, calls []*logical.Call) *logical.SortedWindow {
	if len(withNew(leadingBounds(c.Residual), c.Residual)) != len(leadingBounds(c.Residual))+1 {
		return nil
	}
	own := logical.Produces(peers)
	order, end := w.before(own, c.Residual[0])
	if order[0] == nil || !w.sameKind(rows, order[0][0].Column, order[1][0].Column) {
		return nil
	}
	if slices.ContainsFunc(order[1][1:], func(k logical.Key) bool { return !w.neverNull(peers, k.Column) }) {
		return nil
	}
	window := &logical.SortedWindow{
		Input:   rows,
		Sorting: logical.Sorting{Partition: c.Keys[1-side], Order: order[1]},
		Probe:   logical.Sorting{Partition: c.Keys[side], Order: order[0]},
	}
	for _, call := range calls {
		sorted := w.frameAggregate(call)
		if sorted == nil || call.IsExtreme() || !w.Within(own, expr.NewAnd(call.Exprs()...)) {
			return nil
		}
		if call.Distinct { // which is a dense rank, if it counts the values of the order
			counted := logical.Key{Column: sorted.Args[0].Column, Collation: call.Collation}
			sorts := logical.Key{Column: order[1][0].Column, Collation: order[1][0].Collation}
			if call.Name != "count" || len(order[1]) > 1 || !w.sameKeys([]logical.Key{counted}, []logical.Key{sorts}) {
				return nil
			}
			sorted.Function, sorted.Args = op.PeerGroups, nil
		}
		sorted.Frame = op.Frame{ByValue: true, End: end}
		window.Calls = append(window.Calls, sorted)
	}
	// A NULL passes no comparison. So no peer has one, and it sorts first in a row that looks for its own.
	var known []*expr.Expr
	for _, k := range append(slices.Clone(window.Partition), window.Order[0]) {
		if !w.neverNull(peers, k.Column) {
			known = append(known, &expr.Expr{Op: expr.NotNull, Args: []*expr.Expr{w.Expr(k.Column)}})
		}
	}
	input, predicates := logical.Unfiltered(peers)
	window.Peers = logical.Filtered(input, append(predicates, known...)...)
	return window
}

// before returns the order in which e says that a peer, which has some columns, comes before another row: as the
// keys of that row, and those of the peer. It returns none if e says something else.
func (w *rewriter) before(peer logical.Set, e *expr.Expr) (order [2][]logical.Key, end op.Bound) {
	comparison := e
	if e.Op == expr.Or && len(e.Args) == 2 { // a < b OR a = b AND …, which is also what a comparison of row values comes to
		comparison = e.Args[0]
	}
	others := logical.SetOf(slices.DeleteFunc(slices.Collect(w.Needs(e).All()), peer.Has)...)
	sides := [2]logical.Set{others, peer}
	keys, left, ok := w.operands(sides, comparison)
	if !ok || comparison.Op < expr.Lt || comparison.Op > expr.Ge || w.HasSubquery(e) {
		return order, end
	}
	desc := (comparison.Op >= expr.Gt) == (left == 1)
	for side, k := range keys {
		k.Desc, k.NullsHigh = desc, desc
		order[side] = []logical.Key{k}
	}
	strict := comparison.Op == expr.Lt || comparison.Op == expr.Gt
	if comparison == e {
		return order, map[bool]op.Bound{true: op.BeforePeers, false: op.CurrentRow}[strict]
	}

	tie := expr.Conjuncts(e.Args[1])
	tied, _, ok := w.operands(sides, tie[0])
	if !strict || len(tie) != 2 || !ok || tie[0].Op != expr.Eq || !w.sameKeys(tied[:], keys[:]) {
		return [2][]logical.Key{}, end
	}
	later, end := w.before(peer, tie[1])
	if later[1] == nil {
		return [2][]logical.Key{}, end
	}
	return [2][]logical.Key{append(order[0], later[0]...), append(order[1], later[1]...)}, end
}

// sameKind reports whether a column of rows and one of their peers are the same expression over the same tables,
// apart from a default for NULL.
func (w *rewriter) sameKind(rows logical.Rel, own, peer expr.ColumnID) bool {
	var spelling func(id expr.ColumnID) string
	spelling = func(id expr.ColumnID) string {
		column := w.Get(id)
		if compute, ok := rows.(*logical.Compute); ok && slices.Contains(compute.Columns, id) {
			return expr.Format(compute.Exprs[slices.Index(compute.Columns, id)], spelling)
		}
		switch {
		case column.Scan != nil:
			return column.Scan.Table.Name + "." + column.Scan.Table.Columns[slices.Index(column.Scan.Columns, id)].Name
		case column.Expr != nil:
			return expr.Format(withoutDefaults(column.Expr), spelling)
		case column.Subquery != nil && column.Subquery.Value != nil && !w.HasSubquery(logical.Exprs(column.Subquery.Input)...):
			return expr.Format(withoutDefaults(column.Subquery.Value), spelling)
		}
		return column.Name
	}
	return spelling(own) == spelling(peer)
}

// withoutDefaults returns e with x in place of each coalesce(x, 0).
func withoutDefaults(e *expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.Call && (e.Name == "coalesce" || e.Name == "ifnull") && expr.Fixed(e.Args[1]) {
			return withoutDefaults(e.Args[0])
		}
		return nil
	})
}
