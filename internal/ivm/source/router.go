package source

import (
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Router finds the scans that a change concerns. A scan connects with a routing key: the values that it requires of
// some columns, such as project = 7. A change costs one lookup for each such set of columns, however many scans there are.
// A scan may also give an Interval, and finding those that hold a row costs O(log n) more.
type Router struct {
	tables map[*schema.Table][]*directory
	deltas []*Delta // those of this step, and past its length some for reuse
	shared *sync.Mutex
	oldKey []byte
	newKey []byte
}

// Route names the columns of a routing key.
type Route struct {
	Table *schema.Table
	Terms []RouteTerm
	// Derived, if set, gives the rest of the key.
	Derived *DerivedKey
}

// DerivedKey is the end of a routing key that is no column. It has one of its two functions.
type DerivedKey struct {
	// Keys appends to prefix each such end that a row has, such as the elements of a JSON array, and visits the results.
	// If it reports false, the row is offered to every connection.
	Keys func(row value.Row, prefix []byte, visit func(key []byte)) bool
	// Ranges visits the keys that a change concerns, from one up to, but not including, another. The route has no Terms.
	Ranges func(c change.Change, visit func(from, to string))
}

// RouteTerm is a column as one comparison sees it.
type RouteTerm struct {
	Column    int
	Affinity  value.Affinity
	Collation value.Collation
	// MatchesNull means that NULL equals NULL, as under IS.
	MatchesNull bool
}

// AppendKey appends the key of v as the term sees it.
func (t RouteTerm) AppendKey(dst []byte, v value.Value) []byte {
	return value.Term{Collation: t.Collation}.AppendKey(dst, t.Affinity.Convert(v))
}

// Listener is offered every change whose old or new row has the key of one of its
// connections: once for each of them, with no other change in between.
type Listener interface {
	Offer(d *Delta, position int)
}

// Connection is a listener's place in a Router.
type Connection struct {
	Listener Listener
	Key      string

	prev, next *Connection // those with the same key
}

// HashKey implements keyed.Item.
func (c *Connection) HashKey() string { return c.Key }

type directory struct {
	terms   []RouteTerm
	derived *DerivedKey
	byKey   keyed.Set[*Connection]
	sorted  btree.Tree[struct{}] // the same keys, if they are found by ranges

	// With an order, the connections have intervals of that, and each key has a tree of them in place of byKey.
	order, until value.Order
	trees        keyed.Set[*interval]
}

// find returns the directory of a route and an order, which it starts if need be.
func (r *Router) find(route *Route, order, until value.Order) *directory {
	for _, d := range r.tables[route.Table] {
		sameKey := d.derived == route.Derived && slices.Equal(d.terms, route.Terms)
		if sameKey && slices.Equal(d.order, order) && slices.Equal(d.until, until) {
			return d
		}
	}
	if r.tables == nil {
		r.tables = map[*schema.Table][]*directory{}
	}
	d := &directory{terms: route.Terms, derived: route.Derived, order: order, until: until}
	r.tables[route.Table] = append(r.tables[route.Table], d)
	return d
}

func (r *Router) dropIfEmpty(t *schema.Table, d *directory) {
	if d.byKey.Len()+d.trees.Len() > 0 {
		return
	}
	r.tables[t] = slices.DeleteFunc(r.tables[t], func(other *directory) bool { return other == d })
	if len(r.tables[t]) == 0 {
		delete(r.tables, t)
	}
}

// Share has Connect and Disconnect take mu, so that several goroutines may call them, until it is called with nil.
func (r *Router) Share(mu *sync.Mutex) { r.shared = mu }

// Connect adds c, whose key has the columns of route. within may be nil, and is ignored if the key is derived.
func (r *Router) Connect(route *Route, c *Connection, within *Interval) {
	if r.shared != nil {
		r.shared.Lock()
		defer r.shared.Unlock()
	}
	if within != nil && route.Derived == nil {
		d := r.find(route, within.Order, within.Until)
		d.trees.Put(d.trees.Get([]byte(c.Key)).insert(newInterval(c, within)))
		return
	}
	d := r.find(route, nil, nil)
	c.next = d.byKey.Put(c)
	if c.next != nil {
		c.next.prev = c
	} else if d.byRanges() {
		d.sorted.Set(c.Key, struct{}{})
	}
}

// Disconnect removes c, which must be connected with the same route and interval.
func (r *Router) Disconnect(route *Route, c *Connection, within *Interval) {
	if r.shared != nil {
		r.shared.Lock()
		defer r.shared.Unlock()
	}
	if within != nil && route.Derived == nil {
		d := r.find(route, within.Order, within.Until)
		root := d.trees.Get([]byte(c.Key))
		if rest := root.remove(&interval{Connection: c, from: within.From, to: within.To}); rest != nil {
			d.trees.Put(rest)
		} else {
			d.trees.Delete(root)
			r.dropIfEmpty(route.Table, d)
		}
		return
	}
	prev, next := c.prev, c.next
	c.prev, c.next = nil, nil
	if next != nil {
		next.prev = prev
	}
	if prev != nil {
		prev.next = next
		return
	}
	d := r.find(route, nil, nil)
	if next != nil {
		d.byKey.Put(next)
		return
	}
	d.byKey.Delete(c)
	d.sorted.Delete(c.Key)
	r.dropIfEmpty(route.Table, d)
}

// Deliver makes a Delta of a table's changes, and offers each to the connections that it concerns. The delta is charged
// to budget, and is valid until EndStep. After each change, Deliver tells progress how many offers that took.
func (r *Router) Deliver(t *TableBatch, budget *Budget, progress func(offers int64)) {
	if len(t.Changes) == 0 || len(r.tables[t.Table]) == 0 {
		return
	}
	delta := r.newDelta(t, budget)
	for position, c := range t.Changes {
		var offers int64
		for _, d := range r.tables[t.Table] { // progress may have disconnected some
			if d.derived != nil {
				offers += d.offerDerived(delta, position)
				continue
			} else if d.order != nil {
				offers += r.offerWithin(d, delta, position)
				continue
			}
			if c.Old != nil {
				r.oldKey = d.appendKey(r.oldKey[:0], c.Old)
				offers += d.offer(r.oldKey, delta, position)
			}
			if c.New != nil {
				r.newKey = d.appendKey(r.newKey[:0], c.New)
				if c.Old == nil || string(r.oldKey) != string(r.newKey) {
					offers += d.offer(r.newKey, delta, position)
				}
			}
		}
		progress(offers)
	}
}

// offerWithin offers a change to the connections whose intervals hold its old or its new row.
func (r *Router) offerWithin(d *directory, delta *Delta, position int) (offers int64) {
	c := delta.Changes[position]
	var (
		oldTree *interval
		old     extent
	)
	if c.Old != nil {
		if oldTree, old = d.place(&r.oldKey, c.Old); oldTree != nil {
			offers = oldTree.offer(old, nil, delta, position)
		}
	}
	if c.New == nil {
		return offers
	}
	switch tree, own := d.place(&r.newKey, c.New); {
	case tree != oldTree:
		offers += tree.offer(own, nil, delta, position)
	case tree != nil && string(r.oldKey) != string(r.newKey):
		offers += tree.offer(own, &old, delta, position)
	}
	return offers
}

// place returns the tree of a row's key, or nil, and its extent there, which it writes to buf.
func (d *directory) place(buf *[]byte, row value.Row) (tree *interval, e extent) {
	*buf = d.appendKey((*buf)[:0], row)
	if tree = d.trees.Get(*buf); tree == nil {
		return nil, e
	}
	*buf = d.order.AppendKey((*buf)[:0], row)
	if d.until == nil {
		return tree, extent{*buf, *buf}
	}
	length := len(*buf)
	*buf = d.until.AppendKey(*buf, row)
	return tree, extent{(*buf)[:length], (*buf)[length:]}
}

func (r *Router) newDelta(t *TableBatch, budget *Budget) *Delta {
	n := len(r.deltas)
	r.deltas = slices.Grow(r.deltas, 1)[:n+1]
	if r.deltas[n] == nil {
		r.deltas[n] = new(Delta)
	}
	*r.deltas[n] = Delta{Changes: t.Changes, identity: t.Table.Identity, budget: budget}
	return r.deltas[n]
}

// EndStep frees the step's deltas. No listener may still have Offers.
func (r *Router) EndStep() {
	for _, d := range r.deltas {
		d.release()
		*d = Delta{}
	}
	r.deltas = r.deltas[:0]
}

func (d *directory) appendKey(dst []byte, row value.Row) []byte {
	for _, t := range d.terms {
		dst = t.AppendKey(dst, row[t.Column])
	}
	return dst
}

func (d *directory) offer(key []byte, delta *Delta, position int) int64 {
	return d.byKey.Get(key).offerAll(delta, position)
}

// offerAll offers a change to c, which may be nil, and to the later connections with its key.
func (c *Connection) offerAll(delta *Delta, position int) (offers int64) {
	for ; c != nil; c = c.next {
		c.Listener.Offer(delta, position)
		offers++
	}
	return offers
}

func (d *directory) byRanges() bool { return d.derived != nil && d.derived.Ranges != nil }

func (d *directory) offerDerived(delta *Delta, position int) (offers int64) {
	c := delta.Changes[position]
	offer := func(key []byte) { offers += d.offer(key, delta, position) }
	if d.byRanges() {
		cursor := d.sorted.Cursor()
		defer cursor.Close()
		d.derived.Ranges(c, func(from, to string) {
			for ok := cursor.SeekGE(from); ok && cursor.Key() < to; ok = cursor.Next() {
				offer([]byte(cursor.Key()))
			}
		})
		return offers
	}
	for _, row := range [...]value.Row{c.Old, c.New} {
		if row != nil && !d.derived.Keys(row, d.appendKey(make([]byte, 0, 64), row), offer) {
			for first := range d.byKey.All() {
				offers += first.offerAll(delta, position)
			}
			break
		}
	}
	return offers
}

// Measure counts the directories. Connections belong to their listeners.
func (r *Router) Measure(m *footprint.Meter) {
	for _, directories := range r.tables {
		for _, d := range directories {
			footprint.Of(m, d)
			d.byKey.Measure(m)
			d.sorted.Measure(m, nil)
			d.trees.Measure(m)
			for tree := range d.trees.All() {
				tree.measure(m)
			}
		}
	}
}
