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

type window struct {
	base
	rel *logical.Window
}

func (s scope) lowerWindow(r *logical.Window, reads logical.Set) node {
	n := &window{over(slim(s.lower(r.Input, reads), reads), r.Parts().Adds...), r}
	// Each change would rerun the window over the whole table, and in the step, where it delays other views.
	if n.unpartitioned() && n.size > sought && !r.Grouped && !s.Correlated(logical.Exprs(r.Input)...) {
		logical.Unsupported(logical.WholeWindow, "add a PARTITION BY, or do without EXCLUDE, offsets in GROUPS and group_concat")
	}
	return n
}

func (n *window) unpartitioned() bool {
	return slices.ContainsFunc(n.rel.Overs, func(over logical.Over) bool { return len(over.Partition) == 0 })
}

func (n *window) exprs() []*expr.Expr { return n.rel.Parts().Exprs }

func (n *window) compile(c *compiler, inputs []op.Node) op.Node {
	input := n.input(0)
	compiled := &op.Window{Input: inputs[0], Order: input.positions(input.totalOrder(n.rel.Order)), Width: len(n.columns), Rank: c.rank}
	at := len(input.columns)
	for _, over := range n.rel.Overs {
		var table hostTable
		selected := []string{"rowid"}
		for _, call := range over.Calls {
			selected = append(selected, table.windowCall(call))
		}
		compiled.Overs = append(compiled.Overs, &op.Over{
			Partition: input.positions(over.Partition),
			SQL:       fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), expr.HostTable),
			Columns:   n.compileAll(input.columns, table.columns),
			Args:      n.compileAll(nil, table.params),
			At:        at,
		})
		at += len(over.Calls)
	}
	return compiled
}

func (n *window) describe() *Operator {
	o := &Operator{Name: "window", State: "every input row"}
	if n.unpartitioned() {
		o.rerun("its function or frame has no rule, so SQLite reruns it over its whole input")
	} else {
		o.rerun("its function or frame has no rule, so SQLite reruns each touched partition")
	}
	for _, id := range n.rel.Parts().Adds {
		o.addDetail(n.Get(id).Name)
	}
	return o
}

// hostTable collects the columns and parameters of SQL that runs over rows which are handed to SQLite.
type hostTable struct {
	columns, params []*expr.Expr
}

// column adds one, and returns its SQL.
func (t *hostTable) column(e *expr.Expr, c value.Collation) string {
	t.columns = append(t.columns, e)
	return fmt.Sprintf("c%d COLLATE %s", len(t.columns)-1, c)
}

// call returns the SQL of a call's name and arguments.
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
		direction := value.Term{Desc: k.Desc, NullsHigh: k.NullsHigh}.Direction()
		terms = append(terms, t.column(expr.NewColumn(k.Column), k.Collation)+direction)
	}
	sql += " OVER ("
	if len(terms) > 0 {
		sql += "ORDER BY " + strings.Join(terms, ", ")
	}
	var bounds []any
	for _, bound := range call.Bounds {
		t.params = append(t.params, bound)
		bounds = append(bounds, fmt.Sprintf("?%d", len(t.params)))
	}
	return sql + " " + fmt.Sprintf(call.Frame, bounds...) + ")"
}
