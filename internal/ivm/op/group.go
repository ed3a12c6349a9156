package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Group makes one row of each set of input rows that agree in Keys: the carried
// columns, then the aggregates. With no Keys it has exactly one row, even for no input.
// It holds the groups and what their aggregates need, and a change costs O(log n).
// It answers only the zero Request.
type Group struct {
	Input Node
	Keys  value.Order
	// Carry lists the input columns that appear in the output.
	Carry []int
	// If Choose is set, the rows of a group may differ in those columns. They then
	// come from the first row by ChooseBy, and among ties by their spelling.
	Choose     bool
	ChooseBy   value.Order
	Aggregates []*Aggregate
	// NeedsRows makes an empty input a failure with expr.ErrAmbiguous.
	NeedsRows bool
	// Tallies means that it only counts rows, and that rows of one group are identical in the columns of Carry.
	Tallies bool
	Rank    int
}

type grouping struct {
	unary
	*Group
	whole  *group // the only group, if there are no keys
	groups btree.Tree[*group]
	dirty  []*group
}

type group struct {
	key          string
	size         int
	carried      value.Row
	candidates   *bag[value.Row]
	accumulators []accumulator
	row          value.Row // as last pushed, or nil
	dirty        bool
}

// Open implements Node.
func (n *Group) Open(s *Scope, out Edge) Operator {
	o := &grouping{unary: unary{scope: s, out: out}, Group: n}
	if len(n.Keys) == 0 {
		o.whole = o.newGroup("")
	}
	o.input = n.Input.Open(s, Edge{To: o})
	add := func(row value.Row, count int64) bool {
		if count > 0 {
			o.update(row, int(count))
		}
		return s.run.spend()
	}
	if table, ok := o.input.(*scan); !ok || !n.Tallies || !table.tally(table.All, nil, n.Carry, add) {
		o.input.Fetch(Request{}, func(row value.Row) bool { return add(row, 1) })
	}
	o.each(func(g *group) bool {
		g.row = o.compute(g)
		return s.Err == nil
	})
	return o
}

func (o *grouping) Close() {
	o.input.Close()
	o.dirty = nil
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
	if o.whole != nil {
		visit(o.whole)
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

// update adds a row to its group, or with a sign of -1 takes it out. If it only tallies, the sign may be any count.
func (o *grouping) update(row value.Row, sign int) *group {
	var buf [64]byte
	g := o.whole
	if g == nil {
		key := o.Keys.AppendKey(buf[:0], row)
		if g, _ = o.groups.Get(btree.Borrow(key)); g == nil {
			g = o.newGroup(string(key))
			o.groups.Set(g.key, g)
			o.scope.run.take(operatorBytes + len(key))
		}
	}
	if o.Choose {
		key := o.ChooseBy.AppendKey(buf[:0], row)
		for _, position := range o.Carry {
			key = value.AppendExactKey(key, row[position])
		}
		g.candidates.update(o.scope.run, key, row, sign)
	} else if g.size == 0 {
		g.carried = pick(row, o.Carry)
		o.scope.run.hold(g.carried, 0)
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
	if g.size == 0 && g != o.whole {
		return nil
	}
	if g.size == 0 && o.NeedsRows {
		o.scope.Fail(expr.ErrAmbiguous)
	}
	row := make(value.Row, len(o.Carry), len(o.Carry)+len(o.Aggregates))
	if g.size > 0 && o.Choose {
		copy(row, pick(g.candidates.at(0), o.Carry))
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
			o.touch(o.update(c.Old, -1))
		}
	}
	for _, c := range changes {
		if c.New != nil {
			o.touch(o.update(c.New, 1))
		}
	}
}

func (o *grouping) touch(g *group) {
	if !g.dirty {
		if g.dirty, o.dirty = true, append(o.dirty, g); len(o.dirty) == 1 {
			o.scope.run.schedule(o.Rank, o)
		}
	}
}

func (o *grouping) settle() {
	changes := o.scope.run.world.Pool.Get()
	for _, g := range o.dirty {
		row := o.compute(g)
		changes = appendChange(changes, g.row, row)
		if g.row, g.dirty = row, false; row == nil {
			o.groups.Delete(g.key)
		}
	}
	o.dirty = emptied(o.dirty)
	o.out.pushBorrowed(o.scope.run, changes)
}
