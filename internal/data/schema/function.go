package schema

import "github.com/freshet/freshet/internal/data/value"

// Function describes a SQL function that has been added to SQLite's.
type Function struct {
	Name string
	// Args is how many arguments it takes, or -1 for any number.
	Args          int
	Deterministic bool
	Aggregate     bool
	// Eval, if set, lets operators call a scalar function by themselves. It does not panic, and does not keep args. An argument may
	// have the JSON subtype or be a Doc, which the result must not depend on.
	Eval func(args value.Row) (value.Value, error)
	// New starts a group of an aggregate. It is nil if only SQLite can call that.
	New func() (Accumulator, error)
	// Removes says that an Accumulator can take back any row, and give its Result any number of times.
	Removes bool
}

// ValueError is the error of a function that has no result for some values. Operators may come to a row that SQLite would pass
// over, so it is no sign of a fault in them.
type ValueError struct{ Err error }

func (e ValueError) Error() string { return e.Err.Error() }

func (e ValueError) Unwrap() error { return e.Err }

// Accumulator is one group of an aggregate. Its methods do not panic.
type Accumulator interface {
	Add(args value.Row) error
	Remove(args value.Row) error
	Result() (value.Value, error)
}

// Library finds the functions and the collations of a database.
type Library interface {
	// Function returns the one that a call with so many arguments means, or nil if that is SQLite's own, or there is none.
	Function(name string, args int) *Function
	// Collation reports false if there is none of that name, or if it has no sort key.
	Collation(name string) (value.Collation, bool)
}
