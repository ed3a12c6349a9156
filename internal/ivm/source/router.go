package source

import (
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Router finds the connections that a change concerns. Connections are filed
// under the values that they require of some columns, so a change costs one
// probe for each such set of columns, however many connections there are.
type Router struct {
	// Pool is for the listeners to gather their changes in.
	Pool change.Pool

	tables map[*schema.Table][]*directory
	shared *sync.Mutex
	oldKey []byte
	newKey []byte
}

// Route names the columns under which a connection is filed.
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
	Offer(c change.Change)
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

// Connect files c under route.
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
	if c.next = d.byKey.Put(c); c.next != nil {
		c.next.prev = c
	}
}

// Disconnect removes c, which must be filed under route.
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
	} else if d.byKey.Delete(c); d.byKey.Len() == 0 {
		rest := slices.DeleteFunc(r.tables[route.Table], func(other *directory) bool { return other == d })
		if r.tables[route.Table] = rest; len(rest) == 0 {
			delete(r.tables, route.Table)
		}
	}
}

// Deliver offers a table's changes to the connections that they concern. It stops between
// two changes once it has made enough offers, and returns how many, and the changes that are left.
func (r *Router) Deliver(table *schema.Table, changes []change.Change, enough int64) (offers int64, rest []change.Change) {
	directories := r.tables[table]
	for i, c := range changes {
		if offers >= enough {
			return offers, changes[i:]
		}
		for _, d := range directories {
			if c.Old != nil {
				r.oldKey = d.appendKey(r.oldKey[:0], c.Old)
				offers += d.offer(r.oldKey, c)
			}
			if c.New != nil {
				r.newKey = d.appendKey(r.newKey[:0], c.New)
				if c.Old == nil || string(r.oldKey) != string(r.newKey) {
					offers += d.offer(r.newKey, c)
				}
			}
		}
	}
	return offers, nil
}

func (d *directory) appendKey(dst []byte, row value.Row) []byte {
	for _, t := range d.terms {
		dst = t.AppendKey(dst, row[t.Column])
	}
	return dst
}

func (d *directory) offer(key []byte, c change.Change) (offers int64) {
	for connection := d.byKey.Get(key); connection != nil; connection = connection.next {
		connection.Listener.Offer(c)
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
