// Package logical binds the syntax tree of a SELECT: it resolves names, expands
// views and CTEs, and reduces SQL's many forms to a few relational operators.
//
// Every column of a query has its own expr.ColumnID. A select list makes no
// operator: its expressions are substituted where they are used. A subquery in
// an expression is a lazy column, which the planner computes where it is first
// needed, and so after any LIMIT that does not depend on it.
package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Rel is a relational operator: a pointer to one of the structs below.
type Rel interface {
	// parts returns the inputs, the expressions that it evaluates, and the columns that it adds.
	parts() (inputs []Rel, exprs []*expr.Expr, adds []expr.ColumnID)
}

// Key is a column to sort, group or match by.
type Key struct {
	Column    expr.ColumnID
	Collation value.Collation
	Desc      bool
	NullsHigh bool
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

// Values is literal rows. A SELECT with no FROM reads one row of no columns.
type Values struct {
	Columns []expr.ColumnID
	Rows    [][]*expr.Expr
}

// Filter keeps the rows for which Predicate is true.
type Filter struct {
	Input     Rel
	Predicate *expr.Expr
}

// Compute adds columns that must be evaluated here and no later.
type Compute struct {
	Input   Rel
	Columns []expr.ColumnID
	Exprs   []*expr.Expr
}

// Join pairs rows. A side that is preserved is padded where it has no match.
type Join struct {
	Sides     [2]Rel
	Preserved [2]bool
	On        *expr.Expr // may be nil
	// Ordered marks an inner join whose inputs the planner has put in order.
	Ordered bool
}

// Group aggregates. Its input's columns stay visible, and come from one row of each group.
type Group struct {
	Input      Rel
	Keys       []Key
	Aggregates []*Call
	// Order is the order in which the input's rows reach an aggregate that has none of its own.
	Order []Key
	// NeedsRows means that with no keys and no input, SQLite's plan decides what a
	// column computed by the input comes to: NULL, or its expression over NULLs.
	NeedsRows bool
	// SpelledInOrder means that a key which is 1 in one row and 1.0 in another is chosen as any other column is: by a min or max, then by Order.
	SpelledInOrder bool
	// Name is the SQL that it stands for, such as DISTINCT.
	Name string
}

// Call is an aggregate or window call.
type Call struct {
	Column    expr.ColumnID
	Name      string
	Args      []*expr.Expr
	Collation value.Collation // of the first argument
	Distinct  bool
	Filter    *expr.Expr // may be nil
	Order     []Key
	// Frame is a window's frame in SQL, with a %s for each of Bounds.
	Frame  string
	Bounds []*expr.Expr
}

// Window adds the window calls that share a partition.
type Window struct {
	Input     Rel
	Partition []Key
	Calls     []*Call
	// Order is the order in which the input's rows arrive, which settles ties.
	Order []Key
}

// Limit keeps a run of rows by rank. Count and Offset may be nil.
type Limit struct {
	Input         Rel
	Order         []Key
	Count, Offset *expr.Expr
	// Early marks one that the planner added to serve a later one.
	Early bool
}

// Union is UNION ALL.
type Union struct {
	Columns []expr.ColumnID
	Arms    []Arm
}

// Arm is one input of a Union, with an expression for each of the union's columns.
type Arm struct {
	Input Rel
	Exprs []*expr.Expr
	Order []Key
}

// KeyExprs returns the keys' columns as expressions.
func KeyExprs(keys []Key) []*expr.Expr {
	exprs := make([]*expr.Expr, len(keys))
	for i, k := range keys {
		exprs[i] = expr.NewColumn(k.Column)
	}
	return exprs
}

// Exprs returns everything that the call evaluates. Some entries may be nil.
func (c *Call) Exprs() []*expr.Expr {
	return append(append(append(KeyExprs(c.Order), c.Args...), c.Bounds...), c.Filter)
}

func callParts(input Rel, calls []*Call, exprs []*expr.Expr) (inputs []Rel, all []*expr.Expr, adds []expr.ColumnID) {
	for _, c := range calls {
		exprs, adds = append(exprs, c.Exprs()...), append(adds, c.Column)
	}
	return []Rel{input}, exprs, adds
}

func (r *Scan) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) { return nil, nil, r.Columns }

func (r *Values) parts() (inputs []Rel, exprs []*expr.Expr, adds []expr.ColumnID) {
	for _, row := range r.Rows {
		exprs = append(exprs, row...)
	}
	return nil, exprs, r.Columns
}

func (r *Filter) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return []Rel{r.Input}, []*expr.Expr{r.Predicate}, nil
}

func (r *Compute) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return []Rel{r.Input}, r.Exprs, r.Columns
}

func (r *Join) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return r.Sides[:], []*expr.Expr{r.On}, nil
}

func (r *Group) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return callParts(r.Input, r.Aggregates, append(KeyExprs(r.Keys), KeyExprs(r.Order)...))
}

func (r *Window) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return callParts(r.Input, r.Calls, append(KeyExprs(r.Partition), KeyExprs(r.Order)...))
}

func (r *Limit) parts() ([]Rel, []*expr.Expr, []expr.ColumnID) {
	return []Rel{r.Input}, append(KeyExprs(r.Order), r.Count, r.Offset), nil
}

func (r *Union) parts() (inputs []Rel, exprs []*expr.Expr, adds []expr.ColumnID) {
	for _, arm := range r.Arms {
		inputs, exprs = append(inputs, arm.Input), append(append(exprs, arm.Exprs...), KeyExprs(arm.Order)...)
	}
	return inputs, exprs, r.Columns
}

// Unit returns one row of no columns.
func Unit() Rel { return &Values{Rows: [][]*expr.Expr{{}}} }

// Produces returns the columns that r and its inputs make.
func Produces(r Rel) Set {
	var made []expr.ColumnID
	walk(r, func(_ []*expr.Expr, adds []expr.ColumnID) { made = append(made, adds...) })
	return SetOf(made...)
}

// Exprs returns every expression in r and its inputs. Some entries may be nil.
func Exprs(r Rel) (all []*expr.Expr) {
	walk(r, func(exprs []*expr.Expr, _ []expr.ColumnID) { all = append(all, exprs...) })
	return all
}

func walk(r Rel, visit func(exprs []*expr.Expr, adds []expr.ColumnID)) {
	inputs, exprs, adds := r.parts()
	visit(exprs, adds)
	for _, input := range inputs {
		walk(input, visit)
	}
}

// Holds reports whether r has a group, a window or a limit, which must keep rows to follow changes.
func Holds(r Rel) bool {
	switch r.(type) {
	case *Group, *Window, *Limit:
		return true
	}
	inputs, _, _ := r.parts()
	return slices.ContainsFunc(inputs, Holds)
}
