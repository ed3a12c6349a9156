package logical

import (
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Columns describes every column of a query, by ID.
type Columns struct {
	all []*Column
	// Assumed lists the columns that the tree takes to hold no text.
	Assumed []Untyped
	Statistics
	// Params is how many parameters the query has.
	Params int
	// Advise, if set, returns the statement that makes an index, where that is not SQLite's.
	Advise Advisor
}

// Advisor returns the statement that makes an index on some columns of a table.
type Advisor func(table *schema.Table, terms value.Order) string

// Column is what is known of one column.
type Column struct {
	Name string
	// Stored is an affinity that the column's values have already been converted by.
	Stored  value.Affinity
	NotNull bool
	// NeverReal means that no value is a REAL, and so that none is equal to another of a different type.
	NeverReal bool
	// Scan is the table that the column comes straight from, if any.
	Scan *Scan

	// A column with Expr or Subquery is lazy: no Rel makes it until a rewrite puts one where it is needed.
	Expr     *expr.Expr
	Subquery *Subquery

	// IsBranchKey marks the BranchKey of a Union.
	IsBranchKey bool

	json    bool // may carry the JSON subtype
	element elementState
}

// Subquery is a scalar subquery, or with no Value an EXISTS.
type Subquery struct {
	Input Rel
	Value *expr.Expr
	// Order decides which row is the first.
	Order []Key
	// Free lists the columns of enclosing queries that it reads.
	Free []expr.ColumnID
	// Names is set once a rewrite has made it read other columns than it names. See OuterColumns.
	Names []expr.ColumnID
}

// OuterColumns returns the ID by which the subquery knows each of Free.
func (sub *Subquery) OuterColumns() []expr.ColumnID {
	if sub.Names != nil {
		return sub.Names
	}
	return sub.Free
}

// exprs returns everything that the subquery evaluates. Some entries may be nil.
func (sub *Subquery) exprs() []*expr.Expr {
	return slices.Concat(Exprs(sub.Input), KeyExprs(sub.Order), []*expr.Expr{sub.Value})
}

// Get returns the column with that ID.
func (c *Columns) Get(id expr.ColumnID) *Column { return c.all[id] }

// Add makes a new column.
func (c *Columns) Add(column Column) expr.ColumnID {
	c.all = append(c.all, &column)
	return c.next() - 1
}

func (c *Columns) next() expr.ColumnID { return expr.ColumnID(len(c.all)) }

// Define returns a column that holds e: e's own, or a new lazy one.
func (c *Columns) Define(e *expr.Expr) expr.ColumnID {
	if e.Op == expr.Column {
		return e.Column
	}
	return c.Add(Column{Name: c.Format(e), Expr: e})
}

// Expr returns the expression that a column stands for: its definition, or else itself.
func (c *Columns) Expr(id expr.ColumnID) *expr.Expr {
	if e := c.all[id].Expr; e != nil {
		return e
	}
	return expr.NewColumn(id)
}

// Format returns e as text for people.
func (c *Columns) Format(e *expr.Expr) string {
	return expr.Format(e, func(id expr.ColumnID) string { return c.all[id].Name })
}

// FormatAll returns a list of expressions as text.
func (c *Columns) FormatAll(exprs []*expr.Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = c.Format(e)
	}
	return strings.Join(texts, ", ")
}

// FormatKeys returns a list of keys as text.
func (c *Columns) FormatKeys(keys []Key) string {
	texts := make([]string, len(keys))
	for i, k := range keys {
		texts[i] = c.Get(k.Column).Name
		if k.Collation != value.Binary {
			texts[i] += " COLLATE " + k.Collation.String()
		}
		texts[i] += value.Term{Desc: k.Desc, NullsHigh: k.NullsHigh}.Direction()
	}
	return strings.Join(texts, ", ")
}

// FormatClause is FormatKeys after some words, or "" if there are no keys.
func (c *Columns) FormatClause(words string, keys []Key) string {
	if len(keys) == 0 {
		return ""
	}
	return words + c.FormatKeys(keys)
}

// EqualMeansIdentical reports whether values that are equal under a key are always identical.
// 1 and 1.0 are equal but not identical, and so are 'a' and 'A' under NOCASE.
func (c *Columns) EqualMeansIdentical(k Key) bool {
	return k.Collation == value.Binary && c.Get(k.Column).Stored > value.BlobAffinity
}

// Lazy reports whether the column is computed where it is needed.
func (c *Column) Lazy() bool { return c.Expr != nil || c.Subquery != nil }

// Visit calls visit once for each column that exprs read, skipping nil entries.
// If the column is lazy and visit returns true, it goes on to those that the column reads.
func (c *Columns) Visit(exprs []*expr.Expr, visit func(expr.ColumnID) bool) {
	seen := map[expr.ColumnID]bool{}
	var column func(id expr.ColumnID)
	expression := func(e *expr.Expr) {
		if e == nil {
			return
		}
		expr.Walk(e, func(e *expr.Expr) bool {
			if e.Op == expr.Column {
				column(e.Column)
			}
			return true
		})
	}
	column = func(id expr.ColumnID) {
		if seen[id] {
			return
		}
		seen[id] = true
		if !visit(id) {
			return
		}
		expression(c.all[id].Expr)
		if sub := c.all[id].Subquery; sub != nil {
			for _, free := range sub.Free {
				column(free)
			}
		}
	}
	for _, e := range exprs {
		expression(e)
	}
}

// Read returns the columns that exprs read, and those that a lazy one reads if through, which may be nil, accepts it.
func (c *Columns) Read(exprs []*expr.Expr, through func(expr.ColumnID) bool) []expr.ColumnID {
	var read []expr.ColumnID
	c.Visit(exprs, func(id expr.ColumnID) bool {
		read = append(read, id)
		return through != nil && through(id)
	})
	return read
}

// Plain returns e without the JSON subtype, which no value keeps on its way out of a subquery.
func (c *Columns) Plain(e *expr.Expr) *expr.Expr {
	switch e.Op {
	case expr.Column:
		if !c.all[e.Column].json {
			return e
		}
	case expr.Call, expr.Hosted, expr.Case, expr.Cast, expr.Coerce:
	default:
		return e
	}
	return &expr.Expr{Op: expr.Plain, Args: []*expr.Expr{e}}
}

// neverNull reports whether e is certain not to be NULL.
func (c *Columns) neverNull(e *expr.Expr) bool {
	return e.Op == expr.Column && c.all[e.Column].NotNull || e.Op == expr.Const && !e.Value.IsNull()
}

// neverReal reports whether e is certain not to be a REAL.
func (c *Columns) neverReal(e *expr.Expr) bool {
	return e.Op == expr.Column && c.all[e.Column].NeverReal || e.Op == expr.Const && e.Value.Kind() != value.Real
}

// storedAffinity returns the Stored of e if that is a column.
func (c *Columns) storedAffinity(e *expr.Expr) value.Affinity {
	if e.Op != expr.Column {
		return value.NoAffinity
	}
	return c.all[e.Column].Stored
}

// Converted reports whether a comparison under affinity a would leave every value of e as it is.
func (c *Columns) Converted(e *expr.Expr, a value.Affinity) bool {
	var stored value.Affinity
	switch e.Op {
	case expr.Const:
		return value.Identical(a.Convert(e.Value), e.Value)
	case expr.Column:
		stored = c.all[e.Column].Stored
	case expr.Cast, expr.Coerce, expr.Stored, expr.Compared:
		stored = e.Affinity
	case expr.Concat:
		stored = value.TextAffinity
	case expr.Add, expr.Subtract, expr.Multiply, expr.Divide, expr.Remainder:
		stored = value.NumericAffinity
	}
	return a <= value.BlobAffinity || a == stored || a.IsNumeric() && stored.IsNumeric()
}

// nullable records that every column of r can be NULL from here on.
func (c *Columns) nullable(r Rel) {
	for id := range Produces(r).All() {
		c.all[id].NotNull = false
	}
}
