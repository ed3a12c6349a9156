package op

import (
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Gather is a Subquery that aggregates the rows of Child which have the input row's key. Unlike a Nest
// it is opened only once, and holds one accumulator for each key. A change to a child costs one lookup.
type Gather struct {
	Child Node
	// Key gives the values that the columns of ChildKey must equal, and Path fetches by those.
	Key      []expr.Func
	ChildKey value.Order
	Path     *Path
	// Limit, if set, picks the children that count among those of each key. Its Path is the one above, and it has no Input.
	Limit     *Take
	Aggregate *Aggregate
	// Result, if set, computes the column from a row that holds just the aggregate.
	Result expr.Func
	// Target is the scan that the children's key comes from. Route is its own route, followed by that key.
	Target *Scan
	Route  source.Route
}

type gather struct {
	*Gather
	owner   *extending
	child   Operator
	target  *scan // nil if it could not be narrowed to the families' keys
	byKey   keyed.Set[*family]
	dirty   []*family
	limiter *limiter // nil until there is a family to limit
}

// family is the input rows that have one key, and what their children come to.
type family struct {
	source.Connection
	parents
	children accumulator
}

// outdated is the value of a family whose children have changed, until it is needed. Only its address matters.
var outdated = value.NewDoc(value.NewOwnDoc(value.Array, nil, nil))

func (n *Gather) open(x *extending) subquery {
	g := &gather{Gather: n, owner: x}
	g.child = n.Child.Open(x.scope, Edge{To: g})
	if target := x.scope.opened(n.Target); target.mayNarrow() {
		g.target = target
		target.narrow(g, x.Rank)
	}
	return g
}

func (g *gather) Close() { g.child.Close() }

func (g *gather) connections(visit func(*source.Route, *source.Connection)) {
	for f := range g.byKey.All() {
		visit(&g.Route, &f.Connection)
	}
}

// appendPrefix starts the key of a family, which is also its key in the router.
func (g *gather) appendPrefix(dst []byte) []byte {
	if g.target == nil {
		return dst
	}
	return append(dst, g.target.connection.Key...)
}

// appendKey appends the key of an input row.
func (g *gather) appendKey(dst []byte, row value.Row) []byte {
	dst = g.appendPrefix(dst)
	for i, f := range g.Key {
		dst = g.ChildKey[i].AppendKey(dst, f(&g.owner.scope.Env, row))
	}
	return dst
}

// familyOf returns nil if no input row has the key of a child.
func (g *gather) familyOf(child value.Row) *family {
	if child == nil || g.ChildKey.HasNull(child) {
		return nil
	}
	var buf [64]byte
	return g.byKey.Get(g.ChildKey.AppendKey(g.appendPrefix(buf[:0]), child))
}

func (g *gather) parentsOf(row value.Row) *parents {
	var buf [64]byte
	key := g.appendKey(buf[:0], row)
	f := g.byKey.Get(key)
	if f == nil {
		f = &family{Connection: source.Connection{Key: string(key)}, parents: parents{value: outdated}, children: g.Aggregate.newAccumulator()}
		g.owner.scope.run.take(operatorBytes + len(key))
		g.fill(f, row)
		g.byKey.Put(f)
		g.target.watch(&g.Route, &f.Connection)
	}
	return g.current(f)
}

// current returns the parents of f with their latest value.
func (g *gather) current(f *family) *parents {
	if value.Same(f.value, outdated) {
		v := f.children.result(g.owner.scope, g.Aggregate)
		if g.Result != nil {
			v = g.Result(&g.owner.scope.Env, value.Row{v})
		}
		f.value = v.Plain()
	}
	return &f.parents
}

func (g *gather) release(row value.Row) {
	var buf [64]byte
	if f := g.byKey.Get(g.appendKey(buf[:0], row)); f != nil && f.empty() {
		g.byKey.Delete(f)
		g.target.unwatch(&g.Route, &f.Connection)
	}
}

func (g *gather) nextChanged() *parents {
	for f := popped(&g.dirty); f != nil; f = popped(&g.dirty) {
		if !f.empty() {
			return g.current(f)
		}
	}
	return nil
}

func (g *gather) fill(f *family, parent value.Row) {
	key := g.owner.scope.evaluate(g.Key, parent)
	if g.Limit != nil {
		g.fillLimited(f, key)
		return
	} else if source.HasNull(key) {
		return
	}
	table, isScan := g.child.(*scan)
	if isScan && g.Aggregate.countsRows() {
		if n, ok := table.count(g.Path, key); ok {
			f.children.update(g.owner.scope, g.Aggregate, nil, int(n))
			return
		}
	}
	// Called directly, a scan of memory lets the function that it is given stay on the stack.
	req := Request{Path: g.Path, Key: key}
	if !isScan || !table.fetchHeld(req, func(row value.Row) bool { return g.update(f, row, 1) }) {
		g.child.Fetch(req, func(row value.Row) bool { return g.update(f, row, 1) })
	}
}

// update adds a child to its family, or with a sign of -1 takes it out. Either may be nil.
func (g *gather) update(f *family, child value.Row, sign int) bool {
	if f != nil && child != nil && g.owner.scope.passes(g.Aggregate.Filter, child) {
		f.children.update(g.owner.scope, g.Aggregate, child, sign)
		if !value.Same(f.value, outdated) {
			f.value, g.dirty = outdated, append(g.dirty, f)
			g.owner.touch()
		}
	}
	return true
}

// Push takes the changes of the children.
func (g *gather) Push(_ int, changes []change.Change) {
	if g.Limit != nil {
		g.pushLimited(changes)
		return
	}
	for _, c := range changes {
		g.update(g.familyOf(c.Old), c.Old, -1)
	}
	for _, c := range changes {
		g.update(g.familyOf(c.New), c.New, 1)
	}
}
