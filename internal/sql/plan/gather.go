package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/sql/logical"
)

// gatherer plans a subquery that is opened only once.
type gatherer struct {
	grouper
	*child
	sub *logical.Subquery
	// call is the subquery's aggregate. If it has none, call has no name, and stands for the value of its one row.
	call  *logical.Call
	limit *logical.Limit // on the children of each key; may be nil
}

// gather plans a subquery that is one aggregate or one row, if columns of one table tie its rows to the outer
// row by equality, and, where only the first rows count, an index of that table alone finds them. It returns nil for any other subquery.
func (p *planner) gather(s *stream, id expr.ColumnID) *stream {
	g := p.newGatherer(id)
	if g == nil {
		return nil
	}
	keys := g.keys[1]
	scanners := g.stream.scanners()
	i := slices.IndexFunc(scanners, func(sc *scanner) bool { return sc.columns.holds(keys) })
	// Only the target is filed under the keys, so every view would hear of each row of the other tables.
	if i < 0 || len(scanners) > 1 && s.personal {
		return nil
	}
	target := scanners[i]
	if g.call.Name == "" && g.sub.Input == g.Input && g.stream.scanner != nil &&
		unique(target.table, slices.Concat(target.fixed, target.normal(target.columns.order(keys)))) {
		g.limit = nil
	}

	info := &Operator{Name: "gather", Detail: g.name + " " + p.formatLink(&g.link), Reason: "a changed row adjusts the value for its key", State: "a value for each key"}
	node := &op.Gather{ChildKey: g.stream.columns.order(keys), Target: target.node}
	if !g.fetch(node, info) {
		return nil
	}
	node.Route, _ = target.route(keys)
	g.compute(node, info)

	var key []*expr.Expr
	for _, k := range g.keys[0] {
		key = append(key, p.Expr(k.Column))
	}
	s = p.extensible(s, key)
	node.Key = p.compileAll(s.columns, info, key)
	return p.extend(s, id, key, info, g.stream, func(child op.Node) op.Subquery {
		node.Child = child
		return node
	})
}

// newGatherer plans the children of all keys together, or returns nil if the subquery has not the form for that.
func (p *planner) newGatherer(id expr.ColumnID) *gatherer {
	sub := p.Get(id).Subquery
	if sub.Value == nil {
		return nil
	}
	g := &gatherer{grouper: grouper{planner: p, Group: &logical.Group{Input: sub.Input}}, sub: sub}
	if group, aggregated := sub.Input.(*logical.Group); !aggregated {
		g.call, g.limit = &logical.Call{Args: []*expr.Expr{sub.Value}}, firstRow(sub)
		g.Input = g.limit.Input
	} else if !g.useGroup(group) {
		return nil
	}
	input, order := g.Input, logical.KeyExprs(g.orderOf(g.call))
	if g.call.Name == "" {
		order = nil
	}
	if g.limit != nil {
		input, order = g.limit.Input, append(order, logical.KeyExprs(g.limit.Order)...)
	}
	exprs := slices.Concat(g.call.Exprs(), order)
	if g.child = p.childOf(id, input); g.child == nil || len(g.keys[1]) == 0 || len(g.residual) > 0 || logical.Holds(g.input) ||
		len(p.subqueries(exprs...)) > 0 || p.touches(p.needs(wants{}, columnExprs(sub.Free)).set, exprs...) {
		return nil
	}
	// A nest hears only of the rows in its window, where a join or a subquery below a gather would hear of all.
	if _, oneTable := g.input.(*logical.Scan); g.limit != nil && (!oneTable || len(p.subqueries(slices.Concat(g.filter, logical.KeyExprs(g.keys[1]))...)) > 0) {
		return nil
	}
	g.plan(p, exprs...)
	g.stream = p.provide(g.stream, nil, order)
	return g
}

// useGroup reports false unless the subquery's value depends on one aggregate alone, over all its rows.
func (g *gatherer) useGroup(group *logical.Group) bool {
	if len(group.Keys) > 0 || len(group.Aggregates) != 1 || group.NeedsRows {
		return false
	}
	g.Group, g.call = group, group.Aggregates[0]
	g.limit, _ = group.Input.(*logical.Limit)
	if f := function(g.call); g.limit == nil && (f == op.Min || f == op.Max) { // which would otherwise hold every value
		order := g.extremeOrder(g.call)
		if order == nil {
			return false
		}
		g.limit = &logical.Limit{Input: group.Input, Order: order, Count: one}
		g.call = &logical.Call{Column: g.call.Column, Args: g.call.Args}
	}
	return g.within(logical.SetOf(g.call.Column), g.sub.Value) && len(g.planner.subqueries(g.sub.Value)) == 0
}

// fetch plans how the children of a key are found, or reports that there is no good way.
func (g *gatherer) fetch(node *op.Gather, info *Operator) bool {
	a, least := access{match: g.keys[1], partial: true}, scanning
	if g.limit != nil {
		a, least = access{match: g.keys[1], order: g.stream.total(g.limit.Order)}, seeking
	}
	if g.stream.answers(a) < least {
		return false
	}
	if node.Path = g.pathFor(g.stream, a); g.limit != nil {
		node.Limit = g.takeNode(g.stream, g.limit, a.order, info)
		node.Limit.Path = node.Path
		info.Detail += " " + g.formatLimit(g.limit)
		info.State = "a value and a window for each key"
	}
	return true
}

// compute plans what is made of the children.
func (g *gatherer) compute(node *op.Gather, info *Operator) {
	if g.call.Name == "" {
		node.Aggregate = &op.Aggregate{Function: op.Only, Args: g.compileAll(g.stream.columns, info, g.call.Args)}
	} else {
		detail := info.Detail
		node.Aggregate = g.aggregate(g.call, g.stream, info)
		info.Detail = detail
	}
	if result := g.sub.Value; len(g.Aggregates) > 0 && (result.Op != expr.Column || result.Column != g.call.Column) {
		node.Result = g.compile(layout{g.call.Column}, info, result)
	}
}
