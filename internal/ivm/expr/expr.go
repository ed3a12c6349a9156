// Package expr evaluates scalar expressions exactly as SQLite does. Names,
// affinities and collations are settled before an expression gets here, so any
// part of one can be moved or substituted without changing its meaning.
package expr

import "github.com/freshet/freshet/internal/data/value"

// ColumnID names one column among all those of a query. Compile turns it into a position.
type ColumnID int

// Expr is an immutable expression tree. Op says which fields are in use.
type Expr struct {
	Op        Op
	Args      []*Expr
	Value     value.Value
	Column    ColumnID
	Param     int
	Name      string
	Affinity  value.Affinity
	Collation value.Collation
	// Eval is set in a Call of an added function. See schema.Function.
	Eval func(args value.Row) (value.Value, error)
}

// Op is the kind of an expression node.
type Op uint8

// The kinds of node.
const (
	Const  Op = iota // Value
	Param            // Env.Params[Param], which Name may describe
	Column           // Column

	And // two or more Args, in three-valued logic
	Or
	Not
	IsNull
	NotNull

	// Comparisons convert both Args by Affinity (none, text or numeric) and compare under Collation.
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	Is
	IsNot
	In // Args[0] against each later one, as by Eq

	Like // the text, the pattern and an optional escape
	Glob // the text and the pattern

	Coerce   // Args[0] as a column of this Affinity would store it
	Plain    // Args[0] without the JSON subtype
	Stored   // Args[0], or ErrAmbiguous if a column of this Affinity would convert it
	Compared // Args[0], or ErrAmbiguous if a comparison under this Affinity would convert it
	Call     // the function Name, evaluated in Go; min, max and nullif use Collation
	Hosted   // the function Name, evaluated by SQLite through Env.Host

	Add
	Subtract // also negation, as 0 - x
	Multiply
	Divide
	Remainder
	BitAnd
	BitOr
	ShiftLeft
	ShiftRight
	BitNot
	Concat

	IsTrue // never NULL
	IsFalse
	Cast // Args[0] to Affinity
	Case // pairs of a condition and its result, then an optional result for when none holds

	AnyEqual // whether some value of Args[0] equals some value of a later one, as by Eq; never NULL
	Elements // the values of json_each(Args[0], Args[1]), or see NewElements; only as an operand of AnyEqual
	Element  // the column Param, called Name, of an element of the Elements that has the same Column
	Unnested // Args[0], or ErrAmbiguous if it looks like a JSON array or object
	Opaque   // the function or operator Name, which only SQLite can evaluate, in its place in the query; it cannot be compiled
)
