package rewrite

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/sql/logical"
)

// Crossing adds a column with the outcome of an inequality between each row and some values that move.
type Crossing struct {
	// Values has one row.
	Input, Values logical.Rel
	Column        expr.ColumnID
	// Test reads the input only through Operand, and changes at most once as that grows.
	Test    *expr.Expr
	Operand logical.Key
	// Threshold is what Test compares Operand with. If it is nil, Test does arithmetic on it first.
	Threshold *expr.Expr
}

// Parts implements logical.Rel.
func (r *Crossing) Parts() logical.Parts {
	return logical.Parts{
		Inputs: []logical.Rel{r.Input, r.Values},
		Exprs:  []*expr.Expr{r.Test},
		Keys:   []logical.Key{r.Operand},
		Adds:   []expr.ColumnID{r.Column},
	}
}

// WithInputs implements logical.Rel.
func (r *Crossing) WithInputs(inputs ...logical.Rel) logical.Rel {
	copied := *r
	copied.Input, copied.Values = inputs[0], inputs[1]
	return &copied
}

// Describe implements logical.Rel.
func (r *Crossing) Describe(c *logical.Columns) string { return "crossing " + c.Format(r.Test) }

// markCrossings makes a column of each inequality with a moving value that a join cannot serve: one under an OR, in an
// aggregate or the select list, or with arithmetic between the two, as in julianday('now') - julianday(due) > 7.
// When the value moves, only the rows that cross it are edited.
func (w *rewriter) markCrossings(r logical.Rel) logical.Rel {
	r = logical.MapInputs(r, w.markCrossings)
	inputs := r.Parts().Inputs
	if len(inputs) != 1 || w.MaxRows(inputs[0]) != logical.Unlimited {
		return r
	}
	input := inputs[0]
	mark := func(exprs ...*expr.Expr) []*expr.Expr {
		marked := make([]*expr.Expr, len(exprs))
		for i, e := range exprs {
			marked[i] = expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
				crossing := w.newCrossing(e)
				if crossing == nil {
					return nil
				}
				input = w.sink(crossing, input)
				return expr.NewColumn(crossing.Column)
			})
		}
		return marked
	}
	switch r := r.(type) {
	case *logical.Filter:
		own, others := partition(r.Predicates, w.hasCrossing)
		input = logical.Filtered(input, others...)
		own = mark(own...)
		return logical.Filtered(input, own...)
	case *logical.Compute:
		exprs := mark(r.Exprs...)
		return &logical.Compute{Input: input, Columns: r.Columns, Exprs: exprs}
	case *logical.Output:
		if w.wantsColumns { // whoever asked for these has its own copy of them
			return r
		}
		exprs := mark(r.Exprs...)
		return &logical.Output{Input: input, Exprs: exprs, Order: r.Order}
	case *logical.Group:
		group := *r
		group.Aggregates = nil
		for _, call := range r.Aggregates {
			own := *call
			own.Args, own.Filter = mark(call.Args...), mark(call.Filter)[0]
			group.Aggregates = append(group.Aggregates, &own)
		}
		return group.WithInputs(input)
	}
	return r
}

// sink puts a crossing on the lowest input of r that has its operand, where an index may find the rows.
func (w *rewriter) sink(crossing *Crossing, r logical.Rel) logical.Rel {
	if join, ok := r.(*logical.Join); ok {
		for side, columns := range sideColumns(join) {
			if !join.Padded(side) && w.Within(columns, expr.NewColumn(crossing.Operand.Column)) {
				sides := join.Sides
				sides[side] = w.sink(crossing, sides[side])
				return join.WithInputs(sides[:]...)
			}
		}
	}
	return crossing.WithInputs(r, crossing.Values)
}

// moves reports whether e reads no row, but only constants and uncorrelated scalar subqueries.
func (w *rewriter) moves(e *expr.Expr) bool { return w.Within(logical.Set{}, e) && w.HasSubquery(e) }

// operandOf returns the one part of an inequality that reads the row, if the rest moves and its outcome is monotonic in that part.
func (w *rewriter) operandOf(e *expr.Expr) (operand *expr.Expr, direct bool) {
	if e.Op < expr.Lt || e.Op > expr.Ge || !w.HasSubquery(e) {
		return nil, false
	}
	for operand, direct = e, true; w.HasSubquery(operand); {
		reading, others := partition(operand.Args, func(arg *expr.Expr) bool { return !w.Within(logical.Set{}, arg) })
		if len(reading) != 1 || operand != e && !monotonic(operand, reading[0]) {
			return nil, false
		}
		// Until the last step, the arithmetic may be on constants.
		direct, operand = operand == e, reading[0]
		if !w.HasSubquery(operand) && !slices.ContainsFunc(others, w.moves) {
			return nil, false
		}
	}
	if !direct && e.Affinity == value.TextAffinity {
		return nil, false
	}
	return operand, direct
}

// monotonic reports whether e only grows, or only shrinks, as one of its arguments grows.
func monotonic(e, arg *expr.Expr) bool {
	switch e.Op {
	case expr.Add, expr.Subtract, expr.Multiply, expr.Plain:
		return true
	case expr.Cast:
		return e.Affinity.IsNumeric()
	}
	return arg == e.Args[0] && (e.Op == expr.Divide || e.Op == expr.Call && e.Name == "round")
}

func (w *rewriter) hasCrossing(e *expr.Expr) (found bool) {
	expr.Walk(e, func(e *expr.Expr) bool {
		operand, _ := w.operandOf(e)
		found = found || operand != nil
		return !found
	})
	return found
}

// newCrossing returns the operator for an inequality, with no Input, or nil if it has not the form for one.
func (w *rewriter) newCrossing(e *expr.Expr) *Crossing {
	operand, direct := w.operandOf(e)
	if operand == nil {
		return nil
	}
	r := &Crossing{Column: w.Add(logical.Column{Name: "(" + w.Format(e) + ")", NeverReal: true})}
	key := operand
	if direct {
		key = w.Convert(operand, e.Affinity)
	} else if operand.Op != expr.Column || !w.Get(operand.Column).Stored.IsNumeric() { // arithmetic would make a number of it
		key = &expr.Expr{Op: expr.Add, Args: []*expr.Expr{operand, expr.NewConst(value.NewInt(0))}}
	}
	r.Operand = logical.Key{Column: w.Define(key), Collation: e.Collation}

	values := &logical.Compute{Input: logical.Unit()}
	r.Test = expr.Rewrite(e, func(part *expr.Expr) *expr.Expr {
		switch {
		case part == operand:
			return expr.NewColumn(r.Operand.Column)
		case w.moves(part):
			values.Columns, values.Exprs = append(values.Columns, w.Add(logical.Column{Name: w.Format(part)})), append(values.Exprs, part)
			return expr.NewColumn(values.Columns[len(values.Columns)-1])
		}
		return nil
	})
	if r.Values = values; direct {
		r.Threshold = w.Convert(expr.NewColumn(values.Columns[0]), e.Affinity)
	}
	return r
}
