package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Clock has one row, which Value computes from a row that has the time. It must be the input of an Emit,
// and answers only the zero Request.
type Clock struct {
	Value expr.Func
}

type clock struct {
	*Clock
	scope *Scope
	out   Edge
	row   value.Row
}

// Open implements Node.
func (n *Clock) Open(s *Scope, out Edge) Operator {
	c := &clock{Clock: n, scope: s, out: out}
	c.row = c.read()
	return c
}

// read spells the time so that a date function takes it exactly as it takes 'now'.
func (c *clock) read() value.Row {
	now := c.scope.dataflow.resources.Host.Now().UTC().Format("2006-01-02 15:04:05.000Z")
	return value.Row{c.Value(&c.scope.Env, value.Row{value.NewText(now)})}
}

func (c *clock) flush() {
	before := c.row
	c.row = c.read()
	c.scope.pushPooled(c.out, appendChange(c.scope.newBatch(), before, c.row))
}

func (c *clock) Fetch(_ Request, yield func(value.Row) bool) { yield(c.row) }

func (c *clock) Close() {}

func (c *clock) measure(m *footprint.Meter) {
	footprint.Of(m, c)
	c.row.Measure(m)
}

// Tick has the next Drain read the time again, if the dataflow is that of a Clock. It must be attached.
func (d *Dataflow) Tick() {
	if root, ok := d.root.(*emit); ok {
		if c, ok := unchecked(root.input).(*clock); ok {
			c.scope.schedule(0, c)
		}
	}
}
