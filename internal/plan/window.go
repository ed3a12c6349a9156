package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/expr"
	"github.com/freshet/freshet/internal/logical"
	"github.com/freshet/freshet/internal/op"
	"github.com/freshet/freshet/internal/value"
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

func (p *planner) window(r *logical.Window, predicates []*expr.Expr, need set) *stream {
	var (
		table   hostTable
		columns []expr.ColumnID
	)
	info := &Operator{Name: "window", State: "every input row"}
	selected, keys := []string{"rowid"}, slices.Concat(r.Partition, r.Order)
	for _, call := range r.Calls {
		if need.Has(call.Column) {
			selected, columns, keys = append(selected, table.windowCall(call)), append(columns, call.Column), append(keys, call.Order...)
			info.addDetail(p.Get(call.Column).Name)
		}
	}
	if len(columns) == 0 {
		return p.build(r.Input, predicates, need)
	}
	below, above := p.byKeys(r.Partition, predicates)
	input := p.build(r.Input, below, p.needs(need, table.columns, logical.KeyExprs(keys)))
	input = p.provide(input, nil, logical.KeyExprs(keys))
	input = p.provide(input, table.columns, nil)

	info.rerun("SQLite reruns each touched partition")
	if len(r.Partition) == 0 {
		if input.size > narrow && !grouped(r.Input) && !p.correlated(logical.Exprs(r.Input)) {
			unsupported("add a PARTITION BY, or put a LIMIT or an indexed WHERE on its input", "a window with no PARTITION BY over a whole table")
		}
		info.Reason = "with no PARTITION BY, SQLite reruns the window over its whole input"
	}
	node := &op.Window{
		Partition: input.columns.order(r.Partition), Order: input.columns.order(input.total(r.Order)),
		SQL:     fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), op.HostTable),
		Columns: p.compileAll(input.columns, info, table.columns), Args: p.compileAll(nil, info, table.params),
	}
	s := &stream{shape: input.shape, inputs: []*stream{input}, info: info, node: func(inputs []op.Node, rank int) op.Node {
		node.Input, node.Rank = inputs[0], rank
		return node
	}}
	s.columns = slices.Concat(input.columns, columns)
	return p.filter(s, above)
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
