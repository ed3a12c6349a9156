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

// group's rows are the keys, the other columns that it carries, and the aggregates.
type group struct {
	base
	rel     *logical.Group
	carried []expr.ColumnID
}

func (s scope) lowerGroup(r *logical.Group) node {
	input := s.lower(r.Input, s.needing(logical.Set{}, r.Parts().Reads()...))
	n := &group{rel: r}
	for _, id := range slices.Concat(logical.KeyColumns(r.Keys), r.Carry) {
		if !slices.Contains(n.carried, id) {
			n.carried = append(n.carried, id)
		}
	}
	n.base = making(input, slices.Concat(n.carried, r.Parts().Adds), identity{r.Keys})
	if len(r.Keys) == 0 {
		n.identity, n.size, n.personal = nil, single, false
	}
	return n
}

func (n *group) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

// planFetches feeds a lone min or max only the first row of an index, so that it need not keep every value.
func (n *group) planFetches(p *pathPlanner) {
	if len(n.carried) > 0 || len(n.rel.Aggregates) != 1 || n.input(0).size == single {
		return
	}
	order := n.ExtremeOrder(n.rel.Aggregates[0])
	if order == nil {
		return
	}
	if _, q := bestTotalOrder(n.inputs[0], order); q == seeking {
		p.insert(&n.inputs[0], newTake(n.inputs[0], &logical.Limit{Order: order, Count: logical.One, AnyTie: true}))
	}
}

func (n *group) compile(c *compiler, inputs []op.Node) op.Node {
	r, input := n.rel, n.input(0)
	compiled := &op.Group{
		Input:      inputs[0],
		Keys:       input.positions(r.Keys),
		Choose:     r.Variation != logical.Identical,
		ChooseBy:   input.positions(r.ChooseBy),
		NeedsRows:  r.NeedsRows,
		OnlyCounts: n.onlyCounts(),
		Rank:       c.rank,
	}
	if r.Variation == logical.InValue {
		compiled.ChooseBy = append(compiled.ChooseBy, input.identityOrder()...)
	}
	if compiled.OnlyCounts {
		compiled.Counts = selectCounts(n.inputs[0], r.Keys)
	}
	for _, id := range n.carried {
		n.require(input.columns.has(id), id)
		compiled.Carry = append(compiled.Carry, slices.Index(input.columns, id))
	}
	for _, call := range r.Aggregates {
		compiled.Aggregates = append(compiled.Aggregates, compileAggregate(call, input))
	}
	return compiled
}

func (n *group) onlyCounts() bool {
	keys := n.rel.Keys
	needsValues := func(c *logical.Call) bool { return c.Name != "count" || len(c.Args) > 0 || c.Filter != nil }
	return !slices.ContainsFunc(n.carried, func(id expr.ColumnID) bool { return !logical.Covers(keys, logical.Key{Column: id}) }) &&
		!slices.ContainsFunc(keys, func(k logical.Key) bool { return !n.EqualMeansIdentical(k) }) &&
		!slices.ContainsFunc(n.rel.Aggregates, needsValues)
}

func (n *group) describe() *Operator {
	r := n.rel
	o := &Operator{Name: "aggregate", Reason: "a changed row adjusts its group", State: "one row"}
	if len(r.Keys) > 0 {
		o.Name, o.Detail, o.State = strings.ToLower(r.Name), n.FormatKeys(r.Keys), "a row for each group"
	}
	if r.Variation == logical.InValue {
		o.State = "every input row, since the rows of a group may differ in a column that is shown"
	}
	for _, call := range r.Aggregates {
		o.addDetail(n.Get(call.Column).Name)
		n.describeAggregate(o, call)
	}
	return o
}

// functions has the aggregates that have a delta rule. The one with no name is that of a group join's only row.
var functions = map[string]op.Function{
	"count": op.Count, "sum": op.Sum, "total": op.Total, "avg": op.Avg, "min": op.Min, "max": op.Max,
	"json_group_array": op.JSONArray, "json_group_object": op.JSONObject, "": op.Only,
}

func function(call *logical.Call) op.Function {
	if f, known := functions[call.Name]; known {
		return f
	} else if call.Removes() {
		return op.Added
	}
	return op.Rerun
}

func compileAggregate(call *logical.Call, input *base) *op.Aggregate {
	a := &op.Aggregate{
		Function:  function(call),
		Args:      input.compileAll(input.columns, call.Args),
		Filter:    input.compileTest(input.columns, call.Filter),
		Distinct:  call.Distinct,
		Collation: call.Collation,
	}
	if a.Function.Ordered() {
		a.Order = input.listOrder(call.Order)
	}
	switch a.Function {
	case op.JSONArray:
		a.Layout.Form = value.ArrayList
		if keys, members, ok := expr.ObjectOf(call.Args); ok && !a.Distinct {
			a.Layout.Keys, a.Members = keys, expr.CompileMembers(members, input.locate(input.columns))
		}
	case op.JSONObject:
		a.Layout.Form = value.ObjectList
	case op.Added:
		a.New = call.Added.New
	case op.Rerun:
		a.SQL = fmt.Sprintf("SELECT %s FROM %s", new(hostTable).call(call), expr.HostTable)
	}
	return a
}

// describeAggregate adds what a call keeps, and whether SQLite reruns it.
func (s scope) describeAggregate(o *Operator, call *logical.Call) {
	switch f := function(call); {
	case f.Ordered():
		o.State += ", the rows of " + call.Name + "()"
	case call.Distinct || call.IsExtreme():
		o.State += ", the distinct values of " + s.Get(call.Column).Name
	}
	if function(call) == op.Rerun {
		o.rerun(fmt.Sprintf("SQLite reruns %s() over each touched group", call.Name))
	}
}
