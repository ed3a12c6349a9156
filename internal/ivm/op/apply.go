package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// Apply is a Subquery that stays correlated: its plan is opened once for each distinct set of outer values among
// the input rows. Each such instance has its own scans, so the router takes a change straight to those that it concerns.
type Apply struct {
	// Subquery has at most one row. Column holds the value, which is NULL if there is no row,
	// and loses its JSON subtype on the way out.
	Subquery Node
	Column   int
	// Outer gives the subquery's outer values.
	Outer []expr.Func
}

type apply struct {
	*Apply
	owner     *extend
	instances keyed.Set[*instance] // by outer values
	changed   []*instance
}

// instance is one opening of the subquery.
type instance struct {
	family
	owner *apply
	key   string
	scope Scope
	root  Operator
}

// HashKey implements keyed.Item.
func (in *instance) HashKey() string { return in.key }

func (n *Apply) open(x *extend) openSubquery { return &apply{Apply: n, owner: x} }

func (a *apply) Close() {
	for in := range a.instances.All() {
		in.close()
	}
}

func (in *instance) close() {
	in.root.Close()
	in.scope.dataflow = nil // which cancels the flushes that its operators have scheduled
}

func (a *apply) measure(m *footprint.Meter) {
	footprint.Of(m, a)
	footprint.Slice(m, a.changed)
	a.instances.Measure(m)
	for in := range a.instances.All() {
		footprint.Of(m, in)
		m.String(in.key)
		in.scope.Outer.Measure(m)
		in.measureRows(m, a.owner.outputWidth())
		in.root.measure(m)
	}
}

func (a *apply) appendKey(dst []byte, row value.Row) []byte {
	for _, f := range a.Outer {
		dst = value.AppendExactKey(dst, f(&a.owner.scope.Env, row))
	}
	return dst
}

func (a *apply) familyOf(row value.Row) *family {
	var buf [64]byte
	key := a.appendKey(buf[:0], row)
	if in := a.instances.Get(key); in != nil {
		return &in.family
	}
	in := &instance{owner: a, key: string(key), scope: *a.owner.scope}
	in.scope.Outer = a.owner.scope.evaluate(a.Outer, row)
	in.scope.keep(in.scope.Outer, len(key))
	in.root = a.Subquery.Open(&in.scope, Edge{To: in})
	in.root.Fetch(Request{}, func(row value.Row) bool {
		in.value = row[a.Column].Plain()
		return false
	})
	a.instances.Put(in)
	return &in.family
}

func (a *apply) release(row value.Row) {
	var buf [64]byte
	if in := a.instances.Get(a.appendKey(buf[:0], row)); in != nil && in.empty() {
		in.close()
		a.instances.Delete(in)
	}
}

func (a *apply) nextChanged() *family {
	if in := pop(&a.changed); in != nil {
		return &in.family
	}
	return nil
}

// Push takes the subquery's changes.
func (in *instance) Push(_ int, changes []change.Change) {
	a := in.owner
	in.value = value.Value{}
	for _, c := range changes {
		if c.New != nil {
			in.value = c.New[a.Column].Plain()
		}
	}
	a.changed = append(a.changed, in)
	a.owner.valueChanged()
}
