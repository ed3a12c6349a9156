package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// GroupJoin is a decorrelated Subquery: it aggregates the rows of Child that have the input row's key, as in
// (SELECT count(*) FROM comment WHERE issue = issue.id). Unlike an Apply it is opened only once, and keeps
// one accumulator for each key that an input row has. A change to a child costs one lookup.
type GroupJoin struct {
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
	// Target, if set, is the scan that the children's key comes from. It is offered only the keys in use.
	// Route is its own route, followed by that key.
	Target *Scan
	Route  source.Route
}

type groupJoin struct {
	*GroupJoin
	owner   *extend
	child   Operator
	target  *scan // nil unless it is restricted to the buckets' keys
	buckets keyed.Set[*bucket]
	changed []*bucket
	limiter *limiter // nil until there is a bucket to limit
}

// bucket is the input rows that have one key, and the aggregate of their children.
type bucket struct {
	source.Connection
	family
	children accumulator
}

// outdated is the value of a bucket whose children have changed, until it is needed. Only its address matters.
var outdated = value.NewDoc(value.NewOwnDoc(value.Array, nil, nil))

func (n *GroupJoin) open(x *extend) openSubquery {
	g := &groupJoin{GroupJoin: n, owner: x}
	g.child = n.Child.Open(x.scope, Edge{To: g})
	if n.Target == nil {
		return g
	}
	if target := x.scope.opened(n.Target); target.mayRestrict() {
		g.target = target
		target.restrict(g, x.Rank)
	}
	return g
}

func (g *groupJoin) Close() { g.child.Close() }

func (g *groupJoin) measure(m *footprint.Meter) {
	footprint.Of(m, g)
	footprint.Slice(m, g.changed)
	g.child.measure(m)
	g.buckets.Measure(m)
	if footprint.Of(m, g.limiter) {
		footprint.Of(m, g.limiter.take)
	}
	for b := range g.buckets.All() {
		footprint.Of(m, b)
		m.String(b.Key)
		b.measureRows(m, g.owner.outputWidth())
		b.children.measure(m)
	}
}

func (g *groupJoin) connections(visit func(*source.Route, *source.Connection)) {
	for b := range g.buckets.All() {
		visit(&g.Route, &b.Connection)
	}
}

// appendPrefix starts the key of a bucket, which is also its key in the router.
func (g *groupJoin) appendPrefix(dst []byte) []byte {
	if g.target == nil {
		return dst
	}
	return append(dst, g.target.connection.Key...)
}

// appendKey appends the key of an input row.
func (g *groupJoin) appendKey(dst []byte, row value.Row) []byte {
	dst = g.appendPrefix(dst)
	for i, f := range g.Key {
		dst = g.ChildKey[i].AppendKey(dst, f(&g.owner.scope.Env, row))
	}
	return dst
}

// bucketOf returns nil if no input row has the key of a child.
func (g *groupJoin) bucketOf(child value.Row) *bucket {
	if child == nil || g.ChildKey.HasNull(child) {
		return nil
	}
	var buf [64]byte
	return g.buckets.Get(g.ChildKey.AppendKey(g.appendPrefix(buf[:0]), child))
}

func (g *groupJoin) familyOf(row value.Row) *family {
	var buf [64]byte
	key := g.appendKey(buf[:0], row)
	b := g.buckets.Get(key)
	if b == nil {
		b = &bucket{family: family{value: outdated}, children: g.Aggregate.newAccumulator()}
		b.Key = string(key)
		g.owner.scope.charge(operatorBytes + len(key))
		g.fill(b, row)
		g.buckets.Put(b)
		g.target.addKey(&g.Route, &b.Connection)
	}
	return g.current(b)
}

// current returns the family of b with its latest value.
func (g *groupJoin) current(b *bucket) *family {
	if value.Same(b.value, outdated) {
		v := b.children.result(g.owner.scope, g.Aggregate)
		if g.Result != nil {
			v = g.Result(&g.owner.scope.Env, value.Row{v})
		}
		b.value = v.Plain()
	}
	return &b.family
}

func (g *groupJoin) release(row value.Row) {
	var buf [64]byte
	if b := g.buckets.Get(g.appendKey(buf[:0], row)); b != nil && b.empty() {
		g.buckets.Delete(b)
		g.target.removeKey(&g.Route, &b.Connection)
	}
}

func (g *groupJoin) nextChanged() *family {
	for b := pop(&g.changed); b != nil; b = pop(&g.changed) {
		if !b.empty() {
			return g.current(b)
		}
	}
	return nil
}

// fill reads the children of a new bucket, which is for an input row.
func (g *groupJoin) fill(b *bucket, row value.Row) {
	key := g.owner.scope.evaluate(g.Key, row)
	if g.Limit != nil {
		g.fillLimited(b, key)
		return
	}
	if source.HasNull(key) {
		return
	}
	table, isScan := unchecked(g.child).(*scan)
	if isScan && g.Aggregate.countsRows() {
		if n, ok := table.count(g.Path, key); ok {
			b.children.update(g.owner.scope, g.Aggregate, nil, int(n))
			return
		}
	}
	// A direct call, unlike one through Operator, lets the closure stay on the stack.
	req := Request{Path: g.Path, Key: key}
	if !isScan || !table.fetchInMemory(req, func(child value.Row) bool { return g.update(b, child, 1) }) {
		g.child.Fetch(req, func(child value.Row) bool { return g.update(b, child, 1) })
	}
}

// update adds a child to its bucket, or with a sign of -1 takes it out. Either may be nil.
// It returns true, so as to serve in a fetch.
func (g *groupJoin) update(b *bucket, child value.Row, sign int) bool {
	if b == nil || child == nil || !g.owner.scope.passes(g.Aggregate.Filter, child) {
		return true
	}
	b.children.update(g.owner.scope, g.Aggregate, child, sign)
	if !value.Same(b.value, outdated) {
		b.value = outdated
		g.changed = append(g.changed, b)
		g.owner.valueChanged()
	}
	return true
}

// Push takes the changes of the children.
func (g *groupJoin) Push(_ int, changes []change.Change) {
	if g.Limit != nil {
		g.pushLimited(changes)
		return
	}
	for _, c := range changes {
		g.update(g.bucketOf(c.Old), c.Old, -1)
	}
	for _, c := range changes {
		g.update(g.bucketOf(c.New), c.New, 1)
	}
}
