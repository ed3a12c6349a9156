package op

import (
	"math"
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Crossing adds a column with the outcome of an inequality between each row and some moving values, such as the time.
// It keeps only those values. When they move, it fetches the band of rows between the old boundary and the new.
// It hands each request on to its input.
type Crossing struct {
	// Values has one row.
	Input, Values Node
	// Keep lists the input's columns that go into the output.
	Keep []int
	// Test reads the value of the input's column Operand, followed by that row. Band fetches in the order of Operand.
	Test    expr.Func
	Operand value.Term
	Band    *Path
	// Threshold reads the same, and is the boundary. If it is nil, the boundary is found by bisection.
	Threshold expr.Func
	// Whole may be nil. See Select.
	Whole *Select
}

type crossing struct {
	unary
	*Crossing
	values Operator
	// args is what Test reads. Its first value is scratch.
	args value.Row
}

const valuesPort = 1

// Open implements Node.
func (n *Crossing) Open(s *Scope, out Edge) Operator {
	c := &crossing{unary: unary{scope: s, out: out}, Crossing: n}
	c.input, c.values = n.Input.Open(s, Edge{To: c}), n.Values.Open(s, Edge{c, valuesPort})
	c.values.Fetch(Request{}, func(row value.Row) bool {
		c.args = slices.Concat(value.Row{{}}, row)
		return false
	})
	return c
}

func (c *crossing) Close() {
	c.input.Close()
	c.values.Close()
}

func (c *crossing) measure(m *footprint.Meter) {
	measureUnary(m, c, &c.unary)
	c.values.measure(m)
	c.args.Measure(m)
}

func (c *crossing) test(operand value.Value, args value.Row) value.Value {
	if c.scope.Err != nil {
		return value.Value{}
	}
	args[0] = operand
	return c.Test(&c.scope.Env, args)
}

func (c *crossing) mark(row, args value.Row) value.Row {
	return c.markInto(make(value.Row, len(c.Keep)+1), row, args)
}

func (c *crossing) markInto(marked, row, args value.Row) value.Row {
	place(marked, row, c.Keep)
	marked[len(c.Keep)] = c.test(row[c.Operand.Column], args)
	return marked
}

func (c *crossing) Fetch(req Request, yield func(value.Row) bool) {
	c.input.Fetch(req, func(row value.Row) bool { return yield(c.mark(row, c.args)) })
}

func (c *crossing) Push(port int, changes []change.Change) {
	if port != valuesPort {
		c.scope.push(c.out, transform(changes, func(row value.Row) value.Row { return c.mark(row, c.args) }))
		return
	}
	before := c.args
	for _, ch := range changes {
		if ch.New != nil {
			c.args = slices.Concat(value.Row{{}}, ch.New)
		}
	}
	var out []change.Change
	for _, b := range c.bands(before) {
		b.Term = c.Operand
		c.input.Fetch(Request{Path: c.Band, Start: b.Start(source.Start{})}, func(row value.Row) bool {
			if kind := row[c.Operand.Column].Kind(); b.least <= kind && kind <= b.most {
				out = appendChange(out, c.mark(row, before), c.mark(row, c.args))
			}
			return !b.Passed(row) && c.scope.spend()
		})
	}
	c.scope.push(c.out, out)
}

// band is the rows within a span whose operand is of some kinds.
type band struct {
	source.Span
	least, most value.Kind
}

// bands returns some that have every row whose outcome may differ from what it was under the old values, and none twice.
func (c *crossing) bands(before value.Row) []band {
	all := []band{{most: value.Blob}}
	between := func(least, most value.Kind, bounds ...value.Value) band {
		low, high := slices.MinFunc(bounds, c.Operand.Compare), slices.MaxFunc(bounds, c.Operand.Compare)
		return band{source.Span{From: value.Row{low}, To: value.Row{high}}, least, most}
	}
	if slices.EqualFunc(before[1:], c.args[1:], value.Unchanged) {
		return nil
	}
	if c.Threshold != nil {
		b := between(value.Integer, value.Blob, c.Threshold(&c.scope.Env, before), c.Threshold(&c.scope.Env, c.args))
		if b.Empty() { // to or from NULL
			return all
		}
		return []band{b}
	}
	// Integers and reals divide differently, so each has its own boundary. Text is made a number of, in no order.
	bands := []band{{source.Span{From: value.Row{value.NewText("")}}, value.Text, value.Blob}}
	for _, nth := range [...]func(int64) value.Value{value.NewInt, nthReal} {
		was, oldFirst := c.boundary(nth, before)
		is, first := c.boundary(nth, c.args)
		if !value.Same(oldFirst, first) || first.IsNull() {
			return all
		}
		// A band reads the numbers of both kinds, so it must be tight: between two integers lies a day of Julian dates.
		if kind := nth(0).Kind(); was != is {
			bands = append(bands, between(kind, kind, nth(min(was, is)+1), nth(max(was, is))))
		}
	}
	return bands
}

// boundary returns the last of some ascending numbers whose outcome is that of the first, and that outcome.
// The outcome is NULL if there is no such boundary.
func (c *crossing) boundary(nth func(int64) value.Value, args value.Row) (last int64, first value.Value) {
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	first = c.test(nth(low), args)
	if end := c.test(nth(high), args); end.IsNull() || value.Same(first, end) {
		return 0, value.Value{}
	}
	for low+1 < high {
		if middle := low + int64((uint64(high)-uint64(low))/2); value.Same(c.test(nth(middle), args), first) {
			low = middle
		} else {
			high = middle
		}
	}
	return low, first
}

// nthReal numbers the reals in ascending order. It gives an infinity for all the numbers beyond them.
func nthReal(n int64) value.Value {
	const infinity = 0x7ff << 52
	if n < 0 {
		return value.NewReal(-math.Float64frombits(uint64(min(^n, infinity))))
	}
	return value.NewReal(math.Float64frombits(uint64(min(n, infinity))))
}

func (c *crossing) stream(yield func(value.Row) bool) bool {
	if c.Whole.streamAll(c.scope, yield) {
		return true
	}
	marked := make(value.Row, len(c.Keep)+1)
	c.scope.stream(c.input, func(row value.Row) bool { return yield(c.markInto(marked, row, c.args)) })
	return true
}
