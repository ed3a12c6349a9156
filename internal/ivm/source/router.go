package source

import (
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Router finds the scans that a change concerns. A scan connects with a routing key: the values that it requires of
// some columns, such as project = 7. A change costs one lookup for each such set of columns, however many scans there are.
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
	terms []RouteTerm
	byKey keyed.Set[*Connection]
}

func (r *Router) find(route *Route) *directory {
	for _, d := range r.tables[route.Table] {
		if slices.Equal(d.terms, route.Terms) {
			return d
		}
	}
	return nil
}

// Share has Connect and Disconnect take mu, so that several goroutines may call them, until it is called with nil.
func (r *Router) Share(mu *sync.Mutex) { r.shared = mu }

// Connect adds c, whose key has the columns of route.
func (r *Router) Connect(route *Route, c *Connection) {
	if r.shared != nil {
		r.shared.Lock()
		defer r.shared.Unlock()
	}
	d := r.find(route)
	if d == nil {
		if r.tables == nil {
			r.tables = map[*schema.Table][]*directory{}
		}
		d = &directory{terms: route.Terms}
		r.tables[route.Table] = append(r.tables[route.Table], d)
	}
	c.next = d.byKey.Put(c)
	if c.next != nil {
		c.next.prev = c
	}
}

// Disconnect removes c, which must be connected with route.
func (r *Router) Disconnect(route *Route, c *Connection) {
	if r.shared != nil {
		r.shared.Lock()
		defer r.shared.Unlock()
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
	d := r.find(route)
	if next != nil {
		d.byKey.Put(next)
		return
	}
	d.byKey.Delete(c)
	if d.byKey.Len() > 0 {
		return
	}
	r.tables[route.Table] = slices.DeleteFunc(r.tables[route.Table], func(other *directory) bool { return other == d })
	if len(r.tables[route.Table]) == 0 {
		delete(r.tables, route.Table)
	}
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

func (d *directory) offer(key []byte, delta *Delta, position int) (offers int64) {
	for connection := d.byKey.Get(key); connection != nil; connection = connection.next {
		connection.Listener.Offer(delta, position)
		offers++
	}
	return offers
}

// Measure counts the directories. Connections belong to their listeners.
func (r *Router) Measure(m *footprint.Meter) {
	for _, directories := range r.tables {
		for _, d := range directories {
			footprint.Of(m, d)
			d.byKey.Measure(m)
		}
	}
}
