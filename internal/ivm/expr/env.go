package expr

import "github.com/freshet/freshet/internal/data/value"

// Func is a compiled expression. It keeps no state, so views and goroutines share it.
// On failure it calls Context.Fail and returns NULL.
type Func func(env *Env, row value.Row) value.Value

// Env is what an expression reads besides its row.
type Env struct {
	*Context
	// Outer holds the columns of enclosing queries that a correlated subquery reads.
	Outer value.Row
}

// Context is shared by all the expressions of one view.
type Context struct {
	// Params holds the query's parameters: ?1 is Params[0].
	Params value.Row
	Host   Host
	// MaxBytes, unless it is 0, lowers SQLite's limit on the length of a value.
	MaxBytes int64
	// Err is the first failure. Whatever was computed since is to be discarded.
	Err error
	// Fleeting means that the rows are written over afterwards, so that no value may share their memory.
	Fleeting bool

	sets  map[*inList]paramSet
	fixed map[*Expr]value.Value // the outcomes of costly calls that read no column
}

// SetParams replaces the parameters, and forgets what was computed from them.
func (c *Context) SetParams(params value.Row) { c.Params, c.sets, c.fixed = params, nil, nil }

// Fail records err, unless there was an earlier failure.
func (c *Context) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
}

// Host evaluates what has no implementation in Go.
type Host interface {
	// Eval runs a SELECT of one value, with args as ?1, ?2 and so on. The result keeps its JSON subtype.
	Eval(sql string, args value.Row) (value.Value, error)
	// Over runs a SELECT that may read the table HostTable, whose rowids count from 0 and whose columns are c0, c1 and so on.
	Over(sql string, args value.Row, table []value.Row) ([]value.Row, error)
}

// HostTable is the name by which SQL given to Host.Over reads its rows.
const HostTable = `"sqlite_freshet_rows"`

// Slot is where a column is found at run time.
type Slot struct {
	Index int
	Outer bool // in Env.Outer, not in the row
}
