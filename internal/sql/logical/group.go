package logical

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/op"
)

// Group aggregates. As in SQLite, its input's columns stay visible, and come from one row of each group.
type Group struct {
	Input      Rel
	Keys       []Key
	Aggregates []*Call
	// Name is the SQL that it stands for, such as DISTINCT.
	Name string
	// ChooseBy is the order whose first row gives a group its other columns.
	ChooseBy []Key
	// ChoosesKeys means that ChooseBy also decides between keys that are equal but not identical, such as 1 and 1.0.
	ChoosesKeys bool
	// NeedsRows means that with no keys and no input, SQLite's plan decides what a
	// column computed by the input comes to: NULL, or its expression over NULLs.
	NeedsRows bool

	// Carry lists the input's columns that are read above, and Variation says how they can differ within a group.
	// Pruning sets both.
	Carry     []expr.ColumnID
	Variation Variation
}

// Variation is how the rows of one group can differ in some columns.
type Variation uint8

// The kinds of variation.
const (
	Identical  Variation = iota
	OnlyInType           // as 1 and 1.0 do
	InValue
)

// Call is an aggregate or window call.
type Call struct {
	Column    expr.ColumnID
	Name      string
	Added     *schema.Function // nil for one of SQLite's own
	Args      []*expr.Expr
	Collation value.Collation // of the first argument
	Distinct  bool
	Filter    *expr.Expr // may be nil
	// Order is that in which the rows reach the function. An aggregate has one only if its result can depend on it.
	Order []Key
	// Frame is a window's frame in SQL, with a %s for each of Bounds.
	Frame  string
	Bounds []*expr.Expr
	// Sliding is the same frame, or nil if it has an EXCLUDE or an offset in GROUPS.
	Sliding *op.Frame
}

// Exprs returns what the call evaluates, apart from its order. Some entries may be nil.
func (c *Call) Exprs() []*expr.Expr { return append(slices.Concat(c.Args, c.Bounds), c.Filter) }

// Reads returns Exprs, and the order as expressions.
func (c *Call) Reads() []*expr.Expr { return append(KeyExprs(c.Order), c.Exprs()...) }

// Removes reports whether the call is to an added aggregate that is kept by taking rows back.
func (c *Call) Removes() bool { return c.Added != nil && c.Added.Removes && !c.Distinct }

// IsExtreme reports whether the call is a min or a max.
func (c *Call) IsExtreme() bool { return c.Name == "min" || c.Name == "max" }

// extremeKey returns the order of a column in which the row that decides a min or a max comes first.
func (c *Call) extremeKey(column expr.ColumnID) Key {
	return Key{Column: column, Collation: c.Collation, Desc: c.Name == "max", NullsHigh: c.Name == "min"}
}

// ExtremeOrder returns the order whose first row has the value of a call, or nil unless that is a plain min or max of a column.
func (c *Columns) ExtremeOrder(call *Call) []Key {
	if !call.IsExtreme() || call.Filter != nil || call.Args[0].Op != expr.Column {
		return nil
	}
	if key := call.extremeKey(call.Args[0].Column); c.EqualMeansIdentical(key) {
		return []Key{key}
	}
	return nil
}

// setAggregates gives a group its calls. ChooseBy must hold the order in which the input's rows arrive.
func (c *Columns) setAggregates(group *Group, calls []*Call) {
	for _, call := range calls {
		own := *call
		switch {
		case slices.Contains([]string{"count", "sum", "total", "avg", "min", "max"}, call.Name), call.Removes():
			own.Order = nil
		case len(call.Order) == 0:
			own.Order = group.ChooseBy
		}
		group.Aggregates = append(group.Aggregates, &own)
	}
	// SQLite takes the other columns from a row that has the last min or max, or else from the first row.
	for _, call := range slices.Backward(calls) {
		if call.IsExtreme() {
			arg := call.Args[0]
			if call.Filter != nil {
				arg = &expr.Expr{Op: expr.Case, Args: []*expr.Expr{call.Filter, arg}}
			}
			group.ChooseBy = append([]Key{call.extremeKey(c.Define(arg))}, group.ChooseBy...)
			break
		}
	}
}

func (p *Parts) addCalls(calls []*Call) {
	for _, call := range calls {
		p.Exprs = append(p.Exprs, call.Exprs()...)
		p.Keys = append(p.Keys, call.Order...)
		p.Adds = append(p.Adds, call.Column)
	}
}

// Parts implements Rel.
func (r *Group) Parts() Parts {
	parts := Parts{Inputs: []Rel{r.Input}, Exprs: ColumnExprs(r.Carry), Keys: slices.Concat(r.Keys, r.ChooseBy), KeepsRows: true}
	parts.addCalls(r.Aggregates)
	return parts
}

// WithInputs implements Rel.
func (r *Group) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Input = inputs[0]
	return &copied
}

// Describe implements Rel.
func (r *Group) Describe(c *Columns) string {
	text := "group" + c.FormatClause(" BY ", r.Keys)
	if len(r.Aggregates) > 0 {
		text += " WITH " + c.FormatAll(ColumnExprs(r.Parts().Adds))
	}
	if slices.ContainsFunc(r.Aggregates, func(call *Call) bool { return call.Distinct }) {
		text += " KEEPING VALUES"
	}
	if len(r.Carry) > 0 {
		text += " CARRYING " + c.FormatAll(ColumnExprs(r.Carry))
	}
	if r.Variation != Identical {
		text += " OF THE FIRST ROW" + c.FormatClause(" BY ", r.ChooseBy)
	}
	return text
}

// Window adds the columns of window functions.
type Window struct {
	Input Rel
	Overs []Over
	// Order is the order in which the input's rows arrive, which settles ties.
	Order []Key
	// Grouped means that the input has a row for each group of a GROUP BY, and so is smaller than what it reads.
	Grouped bool
}

// Over is the calls that share a partition.
type Over struct {
	Partition []Key
	Calls     []*Call
}

// Parts implements Rel.
func (r *Window) Parts() Parts {
	parts := Parts{Inputs: []Rel{r.Input}, KeepsRows: true}
	for _, over := range r.Overs {
		parts.Keys = append(parts.Keys, over.Partition...)
		parts.addCalls(over.Calls)
	}
	parts.Keys = append(parts.Keys, r.Order...)
	return parts
}

// WithInputs implements Rel.
func (r *Window) WithInputs(inputs ...Rel) Rel {
	return &Window{inputs[0], r.Overs, r.Order, r.Grouped}
}

// Describe implements Rel.
func (r *Window) Describe(c *Columns) string {
	var overs []string
	for _, over := range r.Overs {
		var calls []string
		for _, call := range over.Calls {
			calls = append(calls, call.Name+"()")
		}
		overs = append(overs, strings.Join(calls, ", ")+c.FormatClause(" PARTITION BY ", over.Partition))
	}
	return "window " + strings.Join(overs, "; ")
}
