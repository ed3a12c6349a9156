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

// hostTable gathers the columns and parameters of SQL that runs over rows handed to SQLite.
type hostTable struct {
	columns, params []*expr.Expr
}

func (t *hostTable) column(e *expr.Expr, c value.Collation) string {
	t.columns = append(t.columns, e)
	return fmt.Sprintf("c%d COLLATE %s", len(t.columns)-1, c)
}

// call returns a call's name and arguments.
func (t *hostTable) call(call *logical.Call) string {
	var args []string
	for _, arg := range call.Args {
		args = append(args, t.column(arg, call.Collation))
	}
	return call.Name + "(" + strings.Join(args, ", ") + ")"
}

func (t *hostTable) windowCall(call *logical.Call) string {
	sql := t.call(call)
	if call.Filter != nil {
		sql += " FILTER (WHERE " + t.column(call.Filter, value.Binary) + ")"
	}
	var terms []string
	for _, k := range call.Order {
		terms = append(terms, t.column(expr.NewColumn(k.Column), k.Collation)+value.Term{Desc: k.Desc, NullsHigh: k.NullsHigh}.Direction())
	}
	if sql += " OVER ("; len(terms) > 0 {
		sql += "ORDER BY " + strings.Join(terms, ", ")
	}
	var bounds []any
	for _, bound := range call.Bounds {
		t.params = append(t.params, bound)
		bounds = append(bounds, fmt.Sprintf("?%d", len(t.params)))
	}
	return sql + " " + fmt.Sprintf(call.Frame, bounds...) + ")"
}

// windowCalls is the needed calls of one logical Window.
type windowCalls struct {
	*logical.Window
	table hostTable
	calls []*logical.Call
	sql   string
	keys  []logical.Key // its own, and not those that settle ties
}

func neededCalls(r *logical.Window, need wants) *windowCalls {
	o := &windowCalls{Window: r, keys: slices.Clone(r.Partition)}
	selected := []string{"rowid"}
	for _, call := range r.Calls {
		if need.Has(call.Column) {
			selected, o.calls, o.keys = append(selected, o.table.windowCall(call)), append(o.calls, call), append(o.keys, call.Order...)
		}
	}
	o.sql = fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), op.HostTable)
	return o
}

// window plans r, and with it the Windows beneath that can be the same operator.
func (p *planner) window(r *logical.Window, predicates []*expr.Expr, need wants) (*stream, []*expr.Expr) {
	top := neededCalls(r, need)
	if len(top.calls) == 0 {
		return p.build(r.Input, predicates, need), nil
	}
	below, above := p.byKeys(r.Partition, predicates)
	overs, source := []*windowCalls{top}, r.Input
	reads := p.needs(wants{}, top.table.columns, logical.KeyExprs(top.keys), logical.KeyExprs(r.Order))
	for {
		lower, ok := source.(*logical.Window)
		if !ok || !p.sameRows(r, lower, below, reads.set) {
			break
		}
		if o := neededCalls(lower, need); len(o.calls) > 0 {
			overs, reads = append(overs, o), p.needs(reads, o.table.columns, logical.KeyExprs(o.keys))
		}
		source = lower.Input
	}
	var columns, keys []*expr.Expr
	for _, o := range overs {
		columns, keys = append(columns, o.table.columns...), append(keys, logical.KeyExprs(o.keys)...)
	}
	input := p.windowInput(source, below, need, columns, keys, r.Order)

	info := &Operator{Name: "window", State: "every input row"}
	info.rerun("SQLite reruns each touched partition")
	node := p.windowNode(input, r.Order)
	s := &stream{shape: input.shape, inputs: []*stream{input}, info: info, node: func(inputs []op.Node, rank int) op.Node {
		node.Input, node.Rank = inputs[0], rank
		return node
	}}
	s.columns, s.repeats = slices.Clone(input.columns), 0
	for _, o := range slices.Backward(overs) {
		if len(o.Partition) == 0 {
			if input.size > narrow && !grouped(source) && !p.correlated(logical.Exprs(o.Input)) {
				unsupported("add a PARTITION BY, or put a LIMIT or an indexed WHERE on its input", "a window with no PARTITION BY over a whole table")
			}
			info.Reason = "with no PARTITION BY, SQLite reruns the window over its whole input"
		}
		at := len(s.columns)
		for _, call := range o.calls {
			s.columns = append(s.columns, call.Column)
			info.addDetail(p.Get(call.Column).Name)
		}
		node.Overs = append(node.Overs, &op.Over{
			Partition: input.columns.order(o.Partition), SQL: o.sql, At: at,
			Columns: p.compileAll(input.columns, info, o.table.columns), Args: p.compileAll(nil, info, o.table.params),
		})
	}
	node.Width = len(s.columns)
	return s, above
}

// windowInput plans the rows that a window holds. It reads some columns and keys, and settles ties by an order, which may be in bundles.
func (p *planner) windowInput(r logical.Rel, predicates []*expr.Expr, need wants, columns, keys []*expr.Expr, order []logical.Key) *stream {
	own := p.needs(need, columns, keys, logical.KeyExprs(order))
	own.run = run{length: need.run.length + 1}
	s := p.build(r, predicates, own)

	hidden := p.hidden(s.columns)
	keys = append(keys, slices.DeleteFunc(logical.KeyExprs(order), func(key *expr.Expr) bool { return s.columns.has(key.Column) || hidden.Has(key.Column) })...)
	if need.run.length == 0 {
		s = p.unbundled(s)
	}
	at := run{length: own.run.length, near: p.withRead(need.run.near, columns, keys)}
	return p.bundled(p.slimmest(p.provide(p.provide(p.exposed(s, at.near), nil, keys), columns, nil)), at)
}

// windowNode returns a window on s, with no functions yet.
func (p *planner) windowNode(s *stream, order []logical.Key) *op.Window {
	whole := &stream{shape: shape{identity: func(order []logical.Key) []logical.Key { return p.wholeIdentity(s.identity(order)) }}}
	total := whole.total(order)
	if s.columns.holds(total) {
		return &op.Window{Order: s.columns.order(total)}
	}
	return &op.Window{Order: s.columns.order(s.identity(nil)), Deep: p.deepOrder(s.columns, total)}
}

// sameRows reports whether lower has the rows that pass the predicates as its input, just as upper does, and makes
// nothing that the calls above it read. One that all views can share stays apart.
func (p *planner) sameRows(upper, lower *logical.Window, predicates []*expr.Expr, reads set) bool {
	_, between := p.byKeys(lower.Partition, predicates)
	return len(between) == 0 && slices.Equal(upper.Order, lower.Order) && !p.shares(lower, predicates) &&
		!slices.ContainsFunc(lower.Calls, func(call *logical.Call) bool { return reads.Has(call.Column) })
}

// grouped reports whether r has a row for each group, and so is smaller than what it reads.
func grouped(r logical.Rel) bool {
	switch r := r.(type) {
	case *logical.Filter:
		return grouped(r.Input)
	case *logical.Window:
		return grouped(r.Input)
	}
	_, isGroup := r.(*logical.Group)
	return isGroup
}
