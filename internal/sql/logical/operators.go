package logical

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Output is the root of a query or a subquery: what it shows of its input's rows, and their order.
type Output struct {
	Input Rel
	Exprs []*expr.Expr
	Order []Key
}

// Parts implements Rel.
func (r *Output) Parts() Parts { return Parts{Inputs: []Rel{r.Input}, Exprs: r.Exprs, Keys: r.Order} }

// WithInputs implements Rel.
func (r *Output) WithInputs(inputs ...Rel) Rel { return &Output{inputs[0], r.Exprs, r.Order} }

// Describe implements Rel.
func (r *Output) Describe(c *Columns) string {
	return "output " + c.FormatAll(r.Exprs) + c.FormatClause(" ORDER BY ", r.Order)
}

// Scan is a table. Columns has one ID for each of its columns.
type Scan struct {
	Table   *schema.Table
	Alias   string
	Columns []expr.ColumnID
	// Conditions holds the WHERE of each partial index that could be bound, by the index's name.
	Conditions map[string]*expr.Expr
	Indexed    []Indexed
}

// Indexed is an expression or a virtual column that is a term of some index.
type Indexed struct {
	SQL       string
	Expr      *expr.Expr
	Affinity  value.Affinity
	Collation value.Collation
}

// Identity returns the columns that tell the table's rows apart.
func (r *Scan) Identity() (keys []Key) {
	for _, term := range r.Table.Identity {
		keys = append(keys, Key{Column: r.Columns[term.Column], Collation: term.Collation, Desc: term.Desc})
	}
	return keys
}

// KeyedBy reports whether rows that agree in keys come from one row of the table. It reports false for a nil Scan.
func (r *Scan) KeyedBy(keys []Key) bool {
	if r == nil {
		return false
	}
	open := func(term value.Term) bool {
		return !r.Table.Columns[term.Column].NotNull || !Covers(keys, Key{Column: r.Columns[term.Column], Collation: term.Collation})
	}
	return Covers(keys, r.Identity()...) || slices.ContainsFunc(r.Table.Indexes, func(x schema.Index) bool {
		return !x.Partial && x.Unique > 0 && !slices.ContainsFunc(x.Order[:x.Unique], open)
	})
}

// Name returns the table's name, and its alias if it has one.
func (r *Scan) Name() string {
	if value.Fold(r.Alias) == value.Fold(r.Table.Name) {
		return r.Table.Name
	}
	return r.Table.Name + " AS " + r.Alias
}

// Parts implements Rel.
func (r *Scan) Parts() Parts { return Parts{Adds: r.Columns} }

// WithInputs implements Rel.
func (r *Scan) WithInputs(...Rel) Rel { return r }

// Describe implements Rel.
func (r *Scan) Describe(*Columns) string { return "scan " + r.Name() }

// Values is literal rows.
type Values struct {
	Columns []expr.ColumnID
	Rows    [][]*expr.Expr
	// Number is a column for each row's position, which tells them apart if there are several.
	Number expr.ColumnID
}

// Unit returns one row of no columns, which is what a SELECT with no FROM reads.
func Unit() Rel { return &Values{Rows: [][]*expr.Expr{{}}} }

// Parts implements Rel.
func (r *Values) Parts() Parts { return Parts{Exprs: slices.Concat(r.Rows...), Adds: r.Columns} }

// WithInputs implements Rel.
func (r *Values) WithInputs(...Rel) Rel { return r }

// Describe implements Rel.
func (r *Values) Describe(c *Columns) string {
	text := "values"
	for _, row := range r.Rows {
		text += " (" + c.FormatAll(row) + ")"
	}
	return text
}

// Filter keeps the rows for which all of Predicates are true. They are tested in order.
type Filter struct {
	Input      Rel
	Predicates []*expr.Expr
}

// Filtered returns the rows of input that pass the predicates, of which there may be none, and any may be nil.
func Filtered(input Rel, predicates ...*expr.Expr) Rel {
	var conjuncts []*expr.Expr
	for _, p := range predicates {
		conjuncts = append(conjuncts, expr.Conjuncts(p)...)
	}
	if len(conjuncts) == 0 {
		return input
	}
	return &Filter{input, conjuncts}
}

// Unfiltered returns what is under any Filters at the top of r, and their predicates, the innermost first.
func Unfiltered(r Rel) (input Rel, predicates []*expr.Expr) {
	for filter, ok := r.(*Filter); ok; filter, ok = r.(*Filter) {
		r, predicates = filter.Input, slices.Concat(filter.Predicates, predicates)
	}
	return r, predicates
}

// Parts implements Rel.
func (r *Filter) Parts() Parts { return Parts{Inputs: []Rel{r.Input}, Exprs: r.Predicates} }

// WithInputs implements Rel.
func (r *Filter) WithInputs(inputs ...Rel) Rel { return &Filter{inputs[0], r.Predicates} }

// Describe implements Rel.
func (r *Filter) Describe(c *Columns) string {
	return "filter " + c.Format(expr.NewAnd(r.Predicates...))
}

// Compute adds columns that must be evaluated here and no later.
type Compute struct {
	Input   Rel
	Columns []expr.ColumnID
	Exprs   []*expr.Expr
}

// Parts implements Rel.
func (r *Compute) Parts() Parts {
	return Parts{Inputs: []Rel{r.Input}, Exprs: r.Exprs, Adds: r.Columns}
}

// WithInputs implements Rel.
func (r *Compute) WithInputs(inputs ...Rel) Rel { return &Compute{inputs[0], r.Columns, r.Exprs} }

// Describe implements Rel.
func (r *Compute) Describe(c *Columns) string { return "compute " + c.FormatAll(r.Exprs) }

// Limit is LIMIT and OFFSET. Offset may be nil.
type Limit struct {
	Input         Rel
	Order         []Key
	Count, Offset *expr.Expr
	// Early marks one that a rewrite added to serve a later one.
	Early bool
	// AnyTie means that nothing can tell which of the rows that tie in Order are kept.
	AnyTie bool
	// Given, if set, is one row whose GivenColumns are further parameters of Input, after the query's own.
	Given        Rel
	GivenColumns []expr.ColumnID
}

// One is the constant 1.
var One = expr.NewConst(value.NewInt(1))

// KeepsOne reports whether the count is the constant 1.
func (r *Limit) KeepsOne() bool { return expr.Equal(r.Count, One) }

// KeepsFirst reports whether the limit is certain to keep the first row of its input.
func (r *Limit) KeepsFirst() bool {
	return r.Offset == nil && r.Count.Op == expr.Const && r.Count.Value.Kind() == value.Integer && r.Count.Value.Int() != 0
}

// Clause returns the limit much as SQL has it.
func (r *Limit) Clause(c *Columns) string {
	text := "LIMIT " + c.Format(r.Count)
	if r.Early {
		text = "LIMIT as many as the take above may need"
	}
	if r.Offset != nil {
		text += " OFFSET " + c.Format(r.Offset)
	}
	if len(r.Order) > 0 {
		text = "ORDER BY " + c.FormatKeys(r.Order) + " " + text
	}
	return text
}

// Parts implements Rel.
func (r *Limit) Parts() Parts {
	parts := Parts{Inputs: []Rel{r.Input}, Exprs: []*expr.Expr{r.Count, r.Offset}, Keys: r.Order, KeepsRows: true}
	if r.Given != nil {
		parts.Inputs = append(parts.Inputs, r.Given)
		for _, id := range r.GivenColumns {
			parts.SideKeys = append(parts.SideKeys, Key{Column: id})
		}
	}
	return parts
}

// WithInputs implements Rel.
func (r *Limit) WithInputs(inputs ...Rel) Rel {
	copied := *r
	if copied.Input = inputs[0]; len(inputs) > 1 {
		copied.Given = inputs[1]
	}
	return &copied
}

// Describe implements Rel.
func (r *Limit) Describe(c *Columns) string { return "limit " + r.Clause(c) }

// Union is UNION ALL.
type Union struct {
	Columns []expr.ColumnID
	Arms    []Arm
	// BranchKey is a column that tells the rows apart, by their arm and their identity there.
	BranchKey expr.ColumnID
}

// Arm is one input of a Union, with an expression for each of the union's columns.
type Arm struct {
	Input Rel
	Exprs []*expr.Expr
	Order []Key
}

// Parts implements Rel.
func (r *Union) Parts() Parts {
	parts := Parts{Adds: r.Columns}
	for _, arm := range r.Arms {
		parts.Inputs = append(parts.Inputs, arm.Input)
		parts.Exprs = append(parts.Exprs, arm.Exprs...)
		parts.Keys = append(parts.Keys, arm.Order...)
	}
	return parts
}

// WithInputs implements Rel.
func (r *Union) WithInputs(inputs ...Rel) Rel {
	return r.MapArms(func(i int, arm Arm) Arm { return Arm{inputs[i], arm.Exprs, arm.Order} })
}

// MapArms returns a copy with f applied to each arm.
func (r *Union) MapArms(f func(i int, arm Arm) Arm) *Union {
	copied := &Union{Columns: r.Columns, BranchKey: r.BranchKey}
	for i, arm := range r.Arms {
		copied.Arms = append(copied.Arms, f(i, arm))
	}
	return copied
}

// Describe implements Rel.
func (r *Union) Describe(c *Columns) string {
	text := "union all"
	for _, arm := range r.Arms {
		text += fmt.Sprintf(" (%s%s)", c.FormatAll(arm.Exprs), c.FormatClause(" ORDER BY ", arm.Order))
	}
	return text
}

// Shared marks a subplan that reads no parameter, and so is run once for all of a query's views.
type Shared struct {
	Input Rel
}

// Parts implements Rel.
func (r *Shared) Parts() Parts { return Parts{Inputs: []Rel{r.Input}} }

// WithInputs implements Rel.
func (r *Shared) WithInputs(inputs ...Rel) Rel { return &Shared{inputs[0]} }

// Describe implements Rel.
func (r *Shared) Describe(*Columns) string { return "shared" }
