package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Group makes one row of each set of input rows that agree in Keys: the carried columns, then the aggregates.
// With no Keys it has exactly one row, even for no input. It keeps the groups and what their aggregates need,
// and a change costs O(log n). It answers only the zero Request.
type Group struct {
	Input Node
	Keys  value.Order
	// Carry lists the input columns that appear in the output.
	Carry []int
	// If Choose is set, the rows of a group may differ in those columns. They then come from the first row by
	// ChooseBy. Among rows that tie in that, their exact values decide, so that 1 and 1.0 are told apart.
	Choose     bool
	ChooseBy   value.Order
	Aggregates []*Aggregate
	// NeedsRows makes an empty input a failure with expr.ErrAmbiguous.
	NeedsRows bool
	// OnlyCounts means that it only counts rows, and that those of one group are identical in the columns of Carry.
	// The leaf may then do the counting.
	OnlyCounts bool
	// Counts may then be set. It gives a row of the input for each group, followed by its count.
	Counts *Select
	Rank   int
}

type grouping struct {
	unary
	*Group
	only    *group // if there are no keys
	groups  btree.Tree[*group]
	last    *group // to be looked up, or nil; rows often arrive by group
	changed []*group
}

type group struct {
	key          string
	size         int
	carried      value.Row
	candidates   *bag[value.Row] // for the carried columns, if they have to be chosen
	accumulators []accumulator
	row          value.Row // as last pushed, or nil
	changed      bool
}

// Open implements Node.
func (n *Group) Open(s *Scope, out Edge) Operator {
	o := &grouping{unary: unary{scope: s, out: out}, Group: n}
	if len(n.Keys) == 0 {
		o.only = o.newGroup("")
	}
	o.input = n.Input.Open(s, Edge{To: o})
	add := func(row value.Row, count int64) bool {
		if count > 0 {
			o.update(row, int(count))
		}
		return s.spend()
	}
	switch table, isScan := unchecked(o.input).(*scan); {
	case isScan && n.OnlyCounts && table.countBy(table.All, nil, n.Carry, add):
	case n.Counts.streamAll(s, func(row value.Row) bool { return add(row, row[len(row)-1].Int()) }):
	default:
		s.stream(o.input, func(row value.Row) bool { return add(row, 1) })
	}
	o.each(func(g *group) bool {
		g.row = o.compute(g)
		return s.Err == nil
	})
	return o
}

func (o *grouping) measure(m *footprint.Meter) {
	measureUnary(m, o, &o.unary)
	o.groups.Measure(m, func(g *group) { g.measure(m) })
	if o.only != nil {
		o.only.measure(m)
	}
}

func (g *group) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	footprint.Slice(m, g.accumulators)
	g.carried.Measure(m)
	g.row.Measure(m)
	if footprint.Of(m, g.candidates) {
		g.candidates.measure(m, value.Row.Measure)
	}
	for _, a := range g.accumulators {
		a.measure(m)
	}
}

func (o *grouping) newGroup(key string) *group {
	g := &group{key: key, accumulators: make([]accumulator, len(o.Aggregates))}
	for i, a := range o.Aggregates {
		g.accumulators[i] = a.newAccumulator()
	}
	if o.Choose {
		g.candidates = new(bag[value.Row])
	}
	return g
}

func (o *grouping) each(visit func(*group) bool) {
	if o.only != nil {
		visit(o.only)
		return
	}
	for g := range o.groups.Values() {
		if !visit(g) {
			return
		}
	}
}

func (o *grouping) Fetch(_ Request, yield func(value.Row) bool) {
	o.each(func(g *group) bool { return g.row == nil || yield(g.row) })
}

// groupOf returns a row's group, which it starts if need be.
func (o *grouping) groupOf(row value.Row) *group {
	if o.only != nil {
		return o.only
	}
	var buf [64]byte
	key := o.Keys.AppendKey(buf[:0], row)
	if o.last != nil && o.last.key == string(key) {
		return o.last
	}
	g, found := o.groups.Get(btree.Borrow(key))
	if !found {
		g = o.newGroup(string(key))
		o.groups.Set(g.key, g)
		o.scope.charge(operatorBytes + len(key))
	}
	o.last = g
	return g
}

// update adds a row to its group, or with a sign of -1 takes it out. With OnlyCounts, the sign may be any count.
// It keeps only values of the row.
func (o *grouping) update(row value.Row, sign int) *group {
	g := o.groupOf(row)
	if o.Choose {
		var buf [64]byte
		key := o.ChooseBy.AppendKey(buf[:0], row)
		for _, position := range o.Carry {
			key = value.AppendExactKey(key, row[position])
		}
		g.candidates.update(o.scope, key, pick(row, o.Carry), sign)
	} else if g.size == 0 {
		g.carried = pick(row, o.Carry)
		o.scope.keep(g.carried, 0)
	}
	g.size += sign
	for i, a := range o.Aggregates {
		if o.scope.passes(a.Filter, row) {
			g.accumulators[i].update(o.scope, a, row, sign)
		}
	}
	return g
}

// compute returns a group's row, or nil if it has none.
func (o *grouping) compute(g *group) value.Row {
	if g.size == 0 && g != o.only {
		return nil
	}
	if g.size == 0 && o.NeedsRows {
		o.scope.Fail(expr.ErrAmbiguous)
	}
	row := make(value.Row, len(o.Carry), len(o.Carry)+len(o.Aggregates))
	if g.size > 0 && o.Choose {
		copy(row, g.candidates.at(0))
	} else if g.size > 0 {
		copy(row, g.carried)
	}
	for i, a := range o.Aggregates {
		row = append(row, g.accumulators[i].result(o.scope, a))
	}
	return row
}

func (o *grouping) Push(_ int, changes []change.Change) {
	for _, c := range changes {
		if c.Old != nil {
			o.markChanged(o.update(c.Old, -1))
		}
	}
	for _, c := range changes {
		if c.New != nil {
			o.markChanged(o.update(c.New, 1))
		}
	}
}

func (o *grouping) markChanged(g *group) {
	if g.changed {
		return
	}
	g.changed = true
	o.changed = append(o.changed, g)
	if len(o.changed) == 1 {
		o.scope.schedule(o.Rank, o)
	}
}

func (o *grouping) flush() {
	changes := o.scope.newBatch()
	for _, g := range o.changed {
		row := o.compute(g)
		changes = appendChange(changes, g.row, row)
		g.row, g.changed = row, false
		if row == nil {
			o.groups.Delete(g.key)
			o.last = nil
		}
	}
	o.changed = emptied(o.changed)
	o.scope.pushPooled(o.out, changes)
}
