// Package source stands between stored rows and operators. It nets a step's
// commits into one batch, routes each change to the connections that it
// concerns, and defines the requests by which operators fetch rows.
package source

import (
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Leaf reads tables at one version.
type Leaf interface {
	// Fetch yields the rows of a scan that match req, lazily, until yield returns
	// false. It may also yield rows that fail scan.Where. args fills the
	// condition's arguments. Fetches may nest, and rows stay valid.
	Fetch(scan *Scan, args value.Row, req *Request, yield func(value.Row) bool) error
	// InMemory returns the scan's table if it is in memory, and otherwise nil. Fetching from that directly allocates nothing.
	InMemory(scan *Scan) *Set
	// Tally counts the rows that meet c and the scan's conditions, for each set of values in the columns of by, which
	// it yields in a row of the table. It reports false, having yielded nothing, if it has no better way than Fetch.
	Tally(scan *Scan, args value.Row, c Constraint, by []int, yield func(row value.Row, count int64) bool) (bool, error)
	// Select yields the rows of a statement on tables that are not in memory. If into is not nil, it writes each row over that.
	Select(s *Select, args, into value.Row, yield func(value.Row) bool) error
}

// Select is a statement, and the rows to make of its results.
type Select struct {
	SQL string
	// Positions has the place of each result column in a row of some Width.
	Positions []int
	Width     int
}

// Scan is the part of a fetch that is known when planning.
type Scan struct {
	Table *schema.Table
	// Columns are those that must be filled. The others may hold anything.
	Columns change.Columns
	// Where lets a leaf skip rows early. All of its conditions must hold.
	Where []Condition
	// Texts may be nil.
	Texts *Texts
}

// Texts is where a leaf keeps the SQL that it has written for a scan, so that it lasts as long as the plan.
type Texts struct {
	mu      sync.Mutex
	byShape map[string]string
}

// Get returns the text for a shape, which write gives the first time.
func (t *Texts) Get(shape []byte, write func() string) string {
	if t == nil {
		return write()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	text, found := t.byShape[string(shape)]
	if !found {
		text = write()
		if t.byShape == nil {
			t.byShape = map[string]string{}
		}
		t.byShape[string(shape)] = text
	}
	return text
}

// Request asks for rows. The zero Request asks for all of them, in any order.
type Request struct {
	Constraint Constraint
	Multi      MultiConstraint
	Order      value.Order
	Start      Start
	// Reverse runs through Order backwards, from Start if there is one.
	Reverse bool
	// Unindexed says that no stored index serves the request.
	Unindexed bool
	// Expect, if not 0, is how many rows the caller is likely to take, for a leaf
	// that may have to sort. Order must then be total, and not empty.
	Expect int
}

// Constraint requires each column to equal its value under the column's
// collation, with no conversion. NULL matches nothing.
type Constraint struct {
	Columns value.Order
	Values  value.Row
}

// MultiConstraint requires one of several distinct alternatives, if it has columns.
type MultiConstraint struct {
	Columns value.Order
	Values  []value.Row
}

// Start skips the rows that come before Values, which stand for the leading terms of the order.
type Start struct {
	Values value.Row
	After  bool // skip the rows that equal Values too
}

// Admits reports whether row is at or beyond the start.
func (s Start) Admits(order value.Order, row value.Row) bool {
	c := order.CompareTo(row, s.Values)
	return c > 0 || c == 0 && (!s.After || len(s.Values) == 0)
}

// Direction returns the order in which rows arrive.
func (r *Request) Direction() value.Order {
	if r.Reverse {
		return r.Order.Reversed()
	}
	return r.Order
}

// Holds reports whether row meets the constraint.
func (c Constraint) Holds(row value.Row) bool {
	return !HasNull(c.Values) && c.Columns.CompareTo(row, c.Values) == 0
}

// HasNull reports whether a key holds a NULL, and so matches nothing.
func HasNull(key value.Row) bool { return slices.ContainsFunc(key, value.Value.IsNull) }

// Condition is a test that a leaf may apply itself. It compares a column with
// arguments the way SQLite compares a column with parameters.
type Condition struct {
	Op     ConditionOp
	Column int
	// Computed, if set, is the SQL of an indexed expression, which takes the place of Column and Collation. Column is then -1.
	Computed  string
	Collation value.Collation
	Args      []Argument
	Parts     []Condition
}

// Argument is a constant, or one of the values given to Fetch.
type Argument struct {
	Index    int // into args, or -1
	Constant value.Value
}

// Value returns what the argument stands for.
func (a Argument) Value(args value.Row) value.Value {
	if a.Index < 0 {
		return a.Constant
	}
	return args[a.Index]
}

// ConditionOp is the kind of a Condition.
type ConditionOp uint8

// The kinds of condition.
const (
	All ConditionOp = iota // of Parts
	Any
	Flag // Args[0] is true
	Truthy
	IsNull
	NotNull
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	Is
	IsNot
	In
	InElements // of the JSON document Args[0], at the path Args[1]
	Like
	Glob
)

// IsList reports whether the condition holds a column to one of a list of values.
func (op ConditionOp) IsList() bool { return op == In || op == InElements }

// Work counts what was done, in units that do not depend on the machine.
type Work struct {
	Offers   int64 `json:"offers"`   // changes that the router offered to scans
	Fetches  int64 `json:"fetches"`  // requests that reached a leaf
	RowsRead int64 `json:"rowsRead"` // rows that leaves and arrangements yielded
	VMSteps  int64 `json:"vmSteps"`  // instructions that SQLite ran
	Changes  int64 `json:"changes"`  // changes that operators received
}

// Add adds other to w.
func (w *Work) Add(other Work) {
	w.Offers += other.Offers
	w.Fetches += other.Fetches
	w.RowsRead += other.RowsRead
	w.VMSteps += other.VMSteps
	w.Changes += other.Changes
}

// Since returns the work done after w was earlier.
func (w Work) Since(earlier Work) Work {
	return Work{
		Offers:   w.Offers - earlier.Offers,
		Fetches:  w.Fetches - earlier.Fetches,
		RowsRead: w.RowsRead - earlier.RowsRead,
		VMSteps:  w.VMSteps - earlier.VMSteps,
		Changes:  w.Changes - earlier.Changes,
	}
}

// StepsPerRow is how many of SQLite's instructions cost about as much as reading a row.
const StepsPerRow = 16

// Cost returns the work as a number of rows read.
func (w Work) Cost() int64 { return w.RowsRead + w.VMSteps/StepsPerRow }
