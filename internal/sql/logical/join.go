package logical

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/expr"
)

// Join pairs rows. A row of a side that is preserved is padded with NULLs if it has no match.
type Join struct {
	Sides     [2]Rel
	Preserved [2]bool
	// On has the predicates until a rewrite turns them into Condition.
	On        []*expr.Expr
	Condition Condition
}

// Inner reports whether neither side is preserved.
func (r *Join) Inner() bool { return r.Preserved == [2]bool{} }

// Padded reports whether NULLs can stand in for the rows of a side.
func (r *Join) Padded(side int) bool { return r.Preserved[1-side] }

var joinNames = map[[2]bool]string{
	{false, false}: "join", {true, false}: "left join", {false, true}: "right join", {true, true}: "full join",
}

// Name returns the kind of join.
func (r *Join) Name() string { return joinNames[r.Preserved] }

// Parts implements Rel.
func (r *Join) Parts() Parts {
	return Parts{
		Inputs: r.Sides[:],
		Exprs:  slices.Concat(r.On, r.Condition.Residual),
		Keys:   slices.Concat(r.Condition.Columns(0), r.Condition.Columns(1)),
	}
}

// WithInputs implements Rel.
func (r *Join) WithInputs(inputs ...Rel) Rel {
	copied := *r
	copied.Sides = [2]Rel(inputs)
	return &copied
}

// Describe implements Rel.
func (r *Join) Describe(c *Columns) string {
	if len(r.On) > 0 {
		return r.Name() + " ON " + c.Format(expr.NewAnd(r.On...))
	}
	return r.Name() + r.Condition.describe(c)
}

// Condition is the predicates between two inputs, of a join or of an EXISTS, sorted by how they can find rows.
type Condition struct {
	// Keys holds, for each side, the columns that must be equal.
	Keys [2][]Key
	// Residual is the other predicates. Each pair that the keys find is tested by them.
	Residual []*expr.Expr
	// Inequalities lists the residual's comparisons of one side with the other.
	Inequalities []Inequality
	// Alternatives, if there are no keys, may hold those of each branch of an OR in the residual.
	Alternatives [][2][]Key
}

// Inequality says that the operand of one side is at most that of the other.
type Inequality struct {
	Operands [2]Key
	Lesser   int
}

// Keyed reports whether a row can find its partners by equalities.
func (c *Condition) Keyed() bool { return len(c.Keys[0]) > 0 || c.Alternatives != nil }

// Empty reports whether every row matches every other.
func (c *Condition) Empty() bool { return len(c.Keys[0]) == 0 && len(c.Residual) == 0 }

// AllKeys returns the columns of a side in Keys and in Alternatives.
func (c *Condition) AllKeys(side int) []Key {
	keys := slices.Clone(c.Keys[side])
	for _, alternative := range c.Alternatives {
		keys = append(keys, alternative[side]...)
	}
	return keys
}

// Columns returns all those by which the rows of a side may be looked up.
func (c *Condition) Columns(side int) []Key {
	keys := c.AllKeys(side)
	for _, q := range c.Inequalities {
		keys = append(keys, q.Operands[side])
	}
	return keys
}

// Clause returns the condition much as SQL has it, or "" if it is empty.
func (c *Condition) Clause(columns *Columns) string {
	if c.Empty() {
		return ""
	}
	var all []*expr.Expr
	for i, k := range c.Keys[0] {
		all = append(all, &expr.Expr{Op: expr.Eq, Collation: k.Collation, Args: KeyExprs([]Key{k, c.Keys[1][i]})})
	}
	return "ON " + columns.Format(expr.NewAnd(append(all, c.Residual...)...))
}

func (c *Condition) describe(columns *Columns) (text string) {
	pair := func(word string, keys [2][]Key) string {
		return " " + word + " (" + columns.FormatKeys(keys[0]) + "; " + columns.FormatKeys(keys[1]) + ")"
	}
	if len(c.Keys[0]) > 0 {
		text += pair("KEYS", c.Keys)
	}
	for _, alternative := range c.Alternatives {
		text += pair("ALTERNATIVE", alternative)
	}
	for _, q := range c.Inequalities {
		text += pair("ASCENDING", [2][]Key{{q.Operands[q.Lesser]}, {q.Operands[1-q.Lesser]}})
	}
	if len(c.Residual) > 0 {
		text += " RESIDUAL " + columns.Format(expr.NewAnd(c.Residual...))
	}
	return text
}
