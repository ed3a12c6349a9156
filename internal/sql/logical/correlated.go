package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
)

// The binder leaves a subquery in an expression as a lazy column. Decorrelation puts it in the tree as one of these.

// Exists decides some EXISTS subqueries for each row of Input. It is a semijoin, an antijoin, or any mixture.
type Exists struct {
	Input    Rel
	Children []Child
	// Test is a condition on the input's columns and the children's. The rows for which it is true are kept.
	// If it is nil, all are kept, and the children's columns are added to them.
	Test *expr.Expr
}

// Child is the subquery of one EXISTS, with its correlation taken out. The input of the Exists is side 0 of Condition.
type Child struct {
	// Column stands for whether a row has a match.
	Column    expr.ColumnID
	Input     Rel
	Condition Condition
}

// Parts implements Rel.
func (r *Exists) Parts() Parts {
	parts := Parts{Inputs: []Rel{r.Input}, Exprs: []*expr.Expr{r.Test}}
	for _, child := range r.Children {
		parts.Inputs = append(parts.Inputs, child.Input)
		parts.Exprs = append(parts.Exprs, child.Condition.Residual...)
		parts.Keys = slices.Concat(parts.Keys, child.Condition.Columns(0), child.Condition.Columns(1))
		parts.Adds = append(parts.Adds, child.Column)
	}
	return parts
}

// WithInputs implements Rel.
func (r *Exists) WithInputs(inputs ...Rel) Rel {
	copied := &Exists{inputs[0], slices.Clone(r.Children), r.Test}
	for i := range copied.Children {
		copied.Children[i].Input = inputs[1+i]
	}
	return copied
}

// Describe implements Rel.
func (r *Exists) Describe(c *Columns) string {
	text := "exists as columns"
	if r.Test != nil {
		text = "exists " + c.Format(r.Test)
	}
	for _, child := range r.Children {
		text += "; " + c.Get(child.Column).Name + child.Condition.describe(c)
	}
	return text
}

// GroupJoin adds a column that aggregates, for each row of Input, the Children that have its key.
type GroupJoin struct {
	Input, Children Rel
	Column          expr.ColumnID
	// Condition has only keys. Those of Input, on side 0, may be lazy, and are then evaluated and not stored.
	Condition Condition
	// Limit, if set, picks the children that count among those of each key. It has no input.
	Limit *Limit
	// Call is the aggregate. If it has no name, there is at most one child for a key, and it gives its argument.
	Call *Call
	// Result, if set, computes the column from that of Call.
	Result *expr.Expr
}

// Parts implements Rel.
func (r *GroupJoin) Parts() Parts {
	parts := Parts{
		Inputs: []Rel{r.Input, r.Children},
		Exprs:  slices.Concat(KeyExprs(r.Condition.Keys[0]), r.Call.Exprs(), []*expr.Expr{r.Result}),
		Keys:   slices.Concat(r.Condition.Keys[1], r.Call.Order),
		Adds:   []expr.ColumnID{r.Column},
	}
	if r.Limit != nil {
		parts.Exprs = append(parts.Exprs, r.Limit.Count, r.Limit.Offset)
		parts.Keys = append(parts.Keys, r.Limit.Order...)
	}
	return parts
}

// WithInputs implements Rel.
func (r *GroupJoin) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Input, copied.Children = inputs[0], inputs[1]
	return &copied
}

// Describe implements Rel.
func (r *GroupJoin) Describe(c *Columns) string {
	text := "group join " + c.Get(r.Column).Name + " = " + r.Call.Name + "(" + c.FormatAll(r.Call.Args) + ")" + r.Condition.describe(c)
	if r.Limit != nil {
		text += " " + r.Limit.Clause(c)
	}
	return text
}

// Apply adds a column by running a subquery that is still correlated, once for each set of values that it reads of Input.
type Apply struct {
	Input  Rel
	Column expr.ColumnID
	// Subquery has one expression, and at most one row.
	Subquery *Output
	// Reads lists the columns that the subquery reads of the input. Outer gives the ID by which it knows each.
	Reads, Outer []expr.ColumnID
}

// Parts implements Rel.
func (r *Apply) Parts() Parts {
	return Parts{Inputs: []Rel{r.Input, r.Subquery}, Exprs: ColumnExprs(r.Reads), Adds: []expr.ColumnID{r.Column}}
}

// WithInputs implements Rel.
func (r *Apply) WithInputs(inputs ...Rel) Rel {
	return &Apply{inputs[0], r.Column, inputs[1].(*Output), r.Reads, r.Outer}
}

// Describe implements Rel.
func (r *Apply) Describe(c *Columns) string {
	text := "apply " + c.Get(r.Column).Name
	if len(r.Reads) > 0 {
		text += " for each " + c.FormatAll(ColumnExprs(r.Reads))
	}
	return text
}
