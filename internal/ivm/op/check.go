package op

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Check holds its input to the contract at the top of op.go, so that a fault is reported by the operator that has it,
// and not as a wrong result further up. Tests have the planner put one on every edge.
//
// It keeps a shadow copy of the input's rows, updates that by each push, and compares each fetch with it. It leaves
// no trace in the counted work or memory, so tests can assert on those too.
type Check struct {
	Input Node
	// Name describes the input in a failure.
	Name     string
	Identity value.Order
	// Columns lists those that are read. The others may hold anything.
	Columns []int
	// Asked describes each path that is used on this edge, in the positions of the input's rows.
	Asked map[*Path]Access
	// Restricted means that rows may come and go with no push, so that there can be no shadow.
	Restricted bool
}

// Access is the columns that a request must match, and the order in which its rows must arrive.
type Access struct {
	Match, Order value.Order
}

// ContractError is the failure of a dataflow in which a Check has found a fault.
type ContractError struct {
	Operator, Fault string
}

func (e *ContractError) Error() string {
	return fmt.Sprintf("the operator %q broke its contract: %s", e.Operator, e.Fault)
}

// An input that starts with more rows, or takes more work to read, gets no shadow. Only each fetch and batch is then checked.
const maxShadowRows, maxShadowWork = 200, 2000

type check struct {
	unary
	*Check
	shadow map[string]value.Row // by identity; may be nil
	closed bool
}

// unchecked returns the operator behind any Check, for those who have a quicker way with one kind of input.
func unchecked(o Operator) Operator {
	if c, ok := o.(*check); ok {
		return c.input
	}
	return o
}

// Open implements Node.
func (n *Check) Open(s *Scope, out Edge) Operator {
	c := &check{unary: unary{scope: s, out: out}, Check: n}
	c.input = n.Input.Open(s, Edge{To: c})
	if n.Restricted || s.Err != nil {
		return c
	}
	if rows, whole := c.peek(); whole {
		c.shadow = map[string]value.Row{}
		for _, row := range rows {
			c.add(row)
		}
	}
	return c
}

// peek reads the input, and then takes back the work that was counted, and any failure. The query might never have read those rows.
func (c *check) peek() (rows []value.Row, whole bool) {
	d := c.scope.dataflow
	work, rowsLeft, allowance := *d.resources.Work, d.rowsLeft, d.resources.allowance
	d.rowsLeft, d.resources.allowance = maxShadowWork, nil
	c.input.Fetch(Request{}, func(row value.Row) bool {
		rows = append(rows, row)
		return len(rows) <= maxShadowRows
	})
	whole = c.scope.Err == nil && len(rows) <= maxShadowRows
	if _, broken := c.scope.Err.(*ContractError); !broken { //nolint:errorlint // nothing wraps a scope's error
		c.scope.Err = nil
	}
	*d.resources.Work, d.rowsLeft, d.resources.allowance = work, rowsLeft, allowance
	return rows, whole
}

func (c *check) fail(format string, args ...any) {
	c.scope.Fail(&ContractError{c.Name, fmt.Sprintf(format, args...)})
}

func (c *check) Close() {
	if c.closed {
		c.fail("it was closed twice")
	}
	c.closed = true
	c.input.Close()
}

func (c *check) measure(m *footprint.Meter) { c.input.measure(m) }

// inShadow reports whether the shadow has a row, with the same values.
func (c *check) inShadow(row value.Row) bool {
	known, found := c.shadow[c.Identity.Key(row)]
	return found && !slices.ContainsFunc(c.Columns, func(i int) bool { return !value.Identical(known[i], row[i]) })
}

func (c *check) add(row value.Row) {
	key := c.Identity.Key(row)
	if other, found := c.shadow[key]; found {
		c.fail("the rows %v and %v have one identity", other, row)
	}
	c.shadow[key] = slices.Clone(row) // so that a later write to the row shows
}

func (c *check) Push(_ int, changes []change.Change) {
	if c.closed {
		c.fail("it pushed after it was closed")
	}
	c.checkBatch(changes)
	if c.shadow != nil {
		c.follow(changes)
	}
	if c.scope.Err == nil {
		c.out.To.Push(c.out.Port, changes)
	}
	// Neither the sender nor the receiver may read the slice again.
	for i := range changes {
		changes[i] = change.Change{Old: value.Row{}, New: value.Row{}}
	}
}

func (c *check) checkBatch(changes []change.Change) {
	var seen [2]map[string]bool
	for side := range seen {
		seen[side] = make(map[string]bool, len(changes))
	}
	for _, ch := range changes {
		if ch.Row() == nil {
			c.fail("it pushed a change with no row")
		}
		for side, row := range [...]value.Row{ch.Old, ch.New} {
			if row == nil {
				continue
			}
			key := c.Identity.Key(row)
			if seen[side][key] {
				c.fail("it pushed the identity of %v twice in one batch", row)
			}
			seen[side][key] = true
		}
	}
}

func (c *check) follow(changes []change.Change) {
	for _, ch := range changes {
		if ch.Old == nil {
			continue
		}
		if !c.inShadow(ch.Old) {
			c.fail("it removed the row %v, which it did not have", ch.Old)
		}
		delete(c.shadow, c.Identity.Key(ch.Old))
	}
	for _, ch := range changes {
		if ch.New != nil {
			c.add(ch.New)
		}
	}
}

func (c *check) Fetch(req Request, yield func(value.Row) bool) {
	access, planned := c.Asked[req.Path]
	if req.Path != nil && !planned {
		c.fail("it was asked by a path that was not planned")
		return
	}
	var last value.Row
	seen, more := map[string]bool{}, true
	c.input.Fetch(req, func(row value.Row) bool {
		if c.scope.Err != nil {
			return false
		}
		switch key := c.Identity.Key(row); {
		case !more:
			c.fail("it went on yielding after it was told to stop")
		case seen[key]:
			c.fail("it yielded the identity of %v twice", row)
		case !access.admits(req, row):
			c.fail("it yielded %v, which was not asked for", row)
		case last != nil && access.Order.Compare(last, row) > 0:
			c.fail("it yielded %v after %v", row, last)
		case c.shadow != nil && !c.inShadow(row):
			c.fail("it yielded %v, which it had not pushed", row)
		default:
			seen[key], last = true, row
			more = yield(row)
		}
		return more && c.scope.Err == nil
	})
	if c.scope.Err != nil || !more && len(access.Order) == 0 {
		return
	}
	for key, row := range c.shadow {
		if !seen[key] && access.admits(req, row) && (more || access.Order.Compare(row, last) < 0) {
			c.fail("it did not yield %v, which it had pushed", row)
		}
	}
}

// admits reports whether a row belongs in the answer to a request.
func (a Access) admits(req Request, row value.Row) bool {
	hasKey := func(key value.Row) bool { return source.Constraint{Columns: a.Match, Values: key}.Holds(row) }
	if req.Keys != nil {
		return slices.ContainsFunc(req.Keys, hasKey)
	}
	return hasKey(req.Key) && req.Start.Admits(a.Order, row)
}
