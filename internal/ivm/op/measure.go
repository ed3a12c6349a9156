package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Measure counts the run's operators and all that they hold, but not their plan.
func (r *Run) Measure(m *footprint.Meter) {
	footprint.Of(m, r)
	footprint.Slice(m, r.queue.tasks)
	r.Params.Measure(m)
	r.root.measure(m)
}

// measureUnary counts an operator that starts with u, and its input.
func measureUnary[T any](m *footprint.Meter, operator *T, u *unary) {
	footprint.Of(m, operator)
	u.input.measure(m)
}

func measureFiled(m *footprint.Meter, connections []source.Connection) {
	footprint.Slice(m, connections)
	for _, c := range connections {
		m.String(c.Key)
	}
}

func (v *values) measure(m *footprint.Meter)    { footprint.Of(m, v) }
func (f *filtering) measure(m *footprint.Meter) { measureUnary(m, f, &f.unary) }
func (p *project) measure(m *footprint.Meter)   { measureUnary(m, p, &p.unary) }
func (g *merging) measure(m *footprint.Meter)   { measureUnary(m, g, &g.unary) }
func (e *emit) measure(m *footprint.Meter)      { measureUnary(m, e, &e.unary) }

func (s *scan) measure(m *footprint.Meter) {
	footprint.Of(m, s)
	footprint.Slice(m, s.pending)
	if m.String(s.connection.Key); footprint.Of(m, s.either) {
		measureFiled(m, *s.either)
	}
}

func (o *output) measure(m *footprint.Meter) {
	measureUnary(m, o, &o.unary)
	o.rows.Measure(m, func(item value.Item) { item.Row().Measure(m) })
}

func (u *union) measure(m *footprint.Meter) {
	footprint.Of(m, u)
	measureAll(m, u.inputs)
}

func measureAll(m *footprint.Meter, inputs []Operator) {
	footprint.Slice(m, inputs)
	for _, input := range inputs {
		input.measure(m)
	}
}

func (t *take) measure(m *footprint.Meter) {
	measureUnary(m, t, &t.unary)
	t.rows.measure(m)
	t.bound.Measure(m)
}

func (a *arrange) measure(m *footprint.Meter) {
	measureUnary(m, a, &a.unary)
	a.rows.Measure(m)
}

func (j *join) measure(m *footprint.Meter) {
	footprint.Of(m, j)
	j.inputs[0].measure(m)
	j.inputs[1].measure(m)
	j.demands.measure(m)
}

func (e *exists) measure(m *footprint.Meter) {
	measureUnary(m, e, &e.unary)
	measureAll(m, e.children)
	e.demands.measure(m)
}

func (x *extending) measure(m *footprint.Meter) {
	footprint.Of(m, x)
	footprint.Slice(m, x.subqueries)
	for _, sub := range x.subqueries { // first, since a take below may hold the starts of their rows
		sub.measure(m)
	}
	x.input.measure(m)
}

func (n *nesting) measure(m *footprint.Meter) {
	footprint.Of(m, n)
	footprint.Slice(m, n.dirty)
	n.nests.Measure(m)
	for one := range n.nests.All() {
		footprint.Of(m, one)
		m.String(one.key)
		one.scope.Outer.Measure(m)
		one.measureRows(m, n.owner.width())
		one.root.measure(m)
	}
}

func (g *gather) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	footprint.Slice(m, g.dirty)
	g.child.measure(m)
	g.byKey.Measure(m)
	if footprint.Of(m, g.limiter) {
		footprint.Of(m, g.limiter.take)
	}
	for f := range g.byKey.All() {
		footprint.Of(m, f)
		m.String(f.Key)
		f.measureRows(m, g.owner.width())
		f.children.measure(m)
	}
}

func (w *windowed) measure(m *footprint.Meter) {
	footprint.Of(m, w)
	w.rows.measure(m)
	w.accumulator.measure(m)
}

func (w *window) measure(m *footprint.Meter) {
	measureUnary(m, w, &w.unary)
	w.rows.Measure(m, func(r *windowRow) {
		footprint.Of(m, r)
		r.pushed.Measure(m)
	})
	footprint.Slice(m, w.partitions)
	for i := range w.partitions {
		w.partitions[i].Measure(m, func(p *partition) {
			footprint.Of(m, p)
			p.rows.Measure(m, nil)
		})
	}
}

func (o *grouping) measure(m *footprint.Meter) {
	measureUnary(m, o, &o.unary)
	if o.groups.Measure(m, func(g *group) { g.measure(m) }); o.whole != nil {
		o.whole.measure(m)
	}
}

func (g *group) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	footprint.Slice(m, g.accumulators)
	g.carried.Measure(m)
	g.row.Measure(m)
	if footprint.Of(m, g.candidates) {
		measureRows(m, g.candidates)
	}
	for _, a := range g.accumulators {
		a.measure(m)
	}
}

func measureRows(m *footprint.Meter, b *bag[value.Row]) {
	b.entries.Measure(m, func(e bagEntry[value.Row]) { e.item.Measure(m) })
}

func (o *only) measure(m *footprint.Meter)  { footprint.Of(m, o) }
func (c *count) measure(m *footprint.Meter) { footprint.Of(m, c) }

func (t *sum) measure(m *footprint.Meter) {
	if footprint.Of(m, t); footprint.Of(m, t.reals.Finite) {
		m.Add(uintptr(t.reals.Finite.MinPrec()/8 + 8))
	}
}

func (e *extreme) measure(m *footprint.Meter) {
	footprint.Of(m, e)
	e.values.entries.Measure(m, func(e bagEntry[value.Value]) { e.item.Measure(m) })
}

func (d *distinct) measure(m *footprint.Meter) {
	footprint.Of(m, d)
	measureRows(m, &d.rows)
	d.inner.measure(m)
}

func (l *list) measure(m *footprint.Meter) {
	footprint.Of(m, l)
	l.items.Measure(m, func(item value.Item) { item.Row().Measure(m) })
}
