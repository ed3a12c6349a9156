package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

var functions = map[string]op.Function{
	"count": op.Count, "sum": op.Sum, "total": op.Total, "avg": op.Avg, "min": op.Min, "max": op.Max,
	"json_group_array": op.JSONArray, "json_group_object": op.JSONObject,
}

func function(call *logical.Call) op.Function {
	if f, native := functions[call.Name]; native {
		return f
	}
	return op.Rerun
}

// grouper plans one Group.
type grouper struct {
	*planner
	*logical.Group
	calls   []*logical.Call // the aggregates that are needed
	carried []expr.ColumnID
}

func (p *planner) group(r *logical.Group, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	g := &grouper{planner: p, Group: r}
	for _, k := range r.Keys {
		if !slices.Contains(g.carried, k.Column) {
			g.carried = append(g.carried, k.Column)
		}
	}
	keys := len(g.carried)
	for id := range logical.Produces(r.Input).All() {
		if need.Has(id) && !slices.Contains(g.carried[:keys], id) {
			g.carried = append(g.carried, id)
		}
	}
	choose, byRow := g.variation(need)
	witness := g.witness(byRow || choose && r.SpelledInOrder)

	var exprs []*expr.Expr
	sortKeys := logical.KeyExprs(witness)
	for _, call := range r.Aggregates {
		if need.Has(call.Column) {
			g.calls = append(g.calls, call)
			exprs = append(append(exprs, call.Args...), call.Filter)
			sortKeys = append(sortKeys, logical.KeyExprs(g.orderOf(call))...)
		}
	}
	below, above := p.byKeys(r.Keys, predicates)
	input := p.build(r.Input, below, p.needs(wants{}, columnExprs(g.carried), exprs, sortKeys))
	input = g.narrowToExtreme(p.provide(input, exprs, sortKeys))

	info := &Operator{Name: "aggregate", Reason: "a changed row adjusts its group", State: "one row"}
	node := &op.Group{Keys: input.columns.order(r.Keys), Choose: choose, NeedsRows: r.NeedsRows}
	s := &stream{shape: shape{columns: slices.Clone(g.carried), identity: fixedIdentity(r.Keys)}, inputs: []*stream{input}, info: info}
	s.node = func(inputs []op.Node, rank int) op.Node {
		node.Input, node.Rank = inputs[0], rank
		return node
	}
	if len(r.Keys) > 0 {
		info.Name, info.State, s.size = strings.ToLower(r.Name), "a row for each group", input.size
		info.Detail, s.personal = p.formatKeys(r.Keys), input.personal
	}
	for _, id := range g.carried {
		node.Carry = append(node.Carry, slices.Index(input.columns, id))
	}
	if node.ChooseBy = input.columns.order(witness); byRow {
		node.ChooseBy = append(node.ChooseBy, input.columns.order(input.identity(nil))...)
		info.State = "every input row, since the rows of a group may differ in a column that is shown"
	}
	for _, call := range g.calls {
		node.Aggregates, s.columns = append(node.Aggregates, g.aggregate(call, input, info)), append(s.columns, call.Column)
	}
	node.Tallies = len(g.carried) == keys && !slices.ContainsFunc(r.Keys, func(k logical.Key) bool { return !p.oneSpelling(k) }) &&
		!slices.ContainsFunc(g.calls, func(call *logical.Call) bool { return !countsRows(call) })
	return s, above
}

func countsRows(call *logical.Call) bool {
	return call.Name == "count" && len(call.Args) == 0 && call.Filter == nil
}

// byKeys splits off the predicates that can be tested before rows are gathered by keys.
func (p *planner) byKeys(keys []logical.Key, predicates []*expr.Expr) (below, above []*expr.Expr) {
	var ids []expr.ColumnID
	for _, k := range keys {
		if p.oneSpelling(k) {
			ids = append(ids, k.Column)
		}
	}
	uniform := logical.SetOf(ids...)
	return partition(predicates, func(e *expr.Expr) bool { return len(keys) > 0 && p.within(uniform, e) })
}

// oneSpelling reports whether values that are equal under a key are identical.
func (p *planner) oneSpelling(k logical.Key) bool {
	return k.Collation == value.Binary && p.Get(k.Column).Stored > value.BlobAffinity
}

// variation reports whether a group's rows may differ in a column that is
// needed, and if so whether in more than the type of a number.
func (g *grouper) variation(need wants) (differ, beyondType bool) {
	for _, id := range g.carried {
		key := logical.Key{Column: id}
		switch {
		case !need.Has(id) || keyedByRow(g.Keys, g.Get(id).Scan) || covers(g.Keys, key) && (g.oneSpelling(key) || g.Get(id).NeverReal):
		case covers(g.Keys, key):
			differ = true
		default:
			return true, true
		}
	}
	return differ, false
}

// witness returns the order whose first row gives a group its other columns.
// SQLite takes them from a row that holds the last min or max, or else from the first.
func (g *grouper) witness(wanted bool) []logical.Key {
	if !wanted {
		return nil
	}
	for _, call := range slices.Backward(g.Aggregates) {
		if f, arg := function(call), call.Args; f == op.Min || f == op.Max {
			if call.Filter != nil {
				arg = []*expr.Expr{{Op: expr.Case, Args: []*expr.Expr{call.Filter, arg[0]}}}
			}
			extreme := logical.Key{Column: g.Define(arg[0]), Collation: call.Collation, Desc: f == op.Max, NullsHigh: f == op.Min}
			return append([]logical.Key{extreme}, g.Order...)
		}
	}
	return g.Order
}

func (g *grouper) orderOf(call *logical.Call) []logical.Key {
	switch {
	case !function(call).Ordered():
		return nil
	case len(call.Order) > 0:
		return call.Order
	}
	return g.Order
}

// narrowToExtreme feeds a lone min or max only the first row of an index, so that it need not hold every value.
func (g *grouper) narrowToExtreme(input *stream) *stream {
	if len(g.carried) > 0 || len(g.calls) != 1 {
		return input
	}
	order := g.extremeOrder(g.calls[0])
	if order == nil || !input.columns.holds(order) || input.answers(access{order: input.total(order)}) != seeking {
		return input
	}
	return g.first(input, order)
}

// extremeOrder returns the order whose first row decides a call, or nil unless that is a plain min or max of a column.
func (g *grouper) extremeOrder(call *logical.Call) []logical.Key {
	f := function(call)
	if f != op.Min && f != op.Max || call.Filter != nil || call.Args[0].Op != expr.Column {
		return nil
	}
	key := logical.Key{Column: call.Args[0].Column, Collation: call.Collation, Desc: f == op.Max, NullsHigh: f == op.Min}
	if !g.oneSpelling(key) {
		return nil
	}
	return []logical.Key{key}
}

func (g *grouper) aggregate(call *logical.Call, input *stream, info *Operator) *op.Aggregate {
	a := &op.Aggregate{Function: function(call), Args: g.compileAll(input.columns, info, call.Args), Distinct: call.Distinct, Collation: call.Collation}
	if call.Filter != nil {
		a.Filter = g.compileTest(input.columns, info, call.Filter)
	}
	name := g.Get(call.Column).Name
	info.addDetail(name)
	switch {
	case a.Function.Ordered():
		a.Order = g.listOrder(input, g.orderOf(call))
		info.State += ", the rows of " + call.Name + "()"
	case a.Distinct || a.Function == op.Min || a.Function == op.Max:
		info.State += ", the distinct values of " + name
	}
	if a.Layout.Form = value.ArrayList; a.Function == op.JSONObject {
		a.Layout.Form = value.ObjectList
	}
	if keys, members, ok := expr.ObjectOf(call.Args); ok && a.Function == op.JSONArray && !a.Distinct {
		a.Layout.Keys, a.Members = keys, expr.CompileMembers(members, g.locate(input.columns))
	}
	if a.Function == op.Rerun {
		var table hostTable
		a.SQL = fmt.Sprintf("SELECT %s FROM %s", table.call(call), op.HostTable)
		info.rerun(fmt.Sprintf("SQLite reruns %s() over each touched group", call.Name))
	}
	return a
}
