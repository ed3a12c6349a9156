package op

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// RoutingKey tells the router which changes a scan wants: those with given values in the columns of a route.
// For WHERE project = ?1, the route is (project) and the value is ?1.
type RoutingKey struct {
	source.Route
	Values []expr.Func
	// When, if set, is a test that reads no row. The key is used only if that passes.
	When expr.Func
	// Listed, if set, makes a key for each of its values, which follows Values as Last sees it.
	Listed expr.Values
	Last   source.RouteTerm
}

// DeriveKey returns the end of a routing key that is computed from a row with no help from SQLite, and may have many values.
func DeriveKey(values expr.Values, term source.RouteTerm) *source.DerivedKey {
	return &source.DerivedKey{Keys: func(row value.Row, prefix []byte, visit func([]byte)) bool {
		env := expr.Env{Context: &expr.Context{Host: NoHost{}}}
		values(&env, row, func(v value.Value) bool {
			visit(term.AppendKey(prefix, v))
			return true
		})
		return env.Err == nil
	}}
}

// NoHost is an expr.Host for those who have no connection, such as the router. It fails.
type NoHost struct{}

// Eval implements expr.Host.
func (NoHost) Eval(string, value.Row) (value.Value, error) {
	return value.Value{}, errors.ErrUnsupported
}

// Over implements expr.Host.
func (NoHost) Over(string, value.Row, []value.Row) ([]value.Row, error) {
	return nil, errors.ErrUnsupported
}

// routed is a connection with its route.
type routed struct {
	source.Connection
	route *source.Route
}

// routing is a scan's connections to the router.
type routing struct {
	connection   source.Connection // for Scan.RoutingKey
	alternatives *[]routed
	// restriction, if set, has the connections that are used in place of those.
	restriction restriction
	// unrestrictable means that a dynamic filter takes its keys from this scan, and so needs all its changes.
	unrestrictable bool
	rank           int32
	within         *source.Interval // nil unless it has a Range
	// paged means that a horizon keeps changes from it that may come to matter in the same step. So a fetch must not undo those.
	paged bool
}

// restriction is an operator that knows which keys of a scan below it can matter: a dynamic filter or a group join.
type restriction interface {
	connections(visit func(*source.Route, *source.Connection))
}

func (r *routing) measure(m *footprint.Meter) {
	m.String(r.connection.Key)
	if footprint.Of(m, r.within) {
		m.String(r.within.From)
		m.String(r.within.To)
	}
	if footprint.Of(m, r.alternatives) {
		measureConnections(m, *r.alternatives)
	}
}

func measureConnections(m *footprint.Meter, connections []routed) {
	footprint.Slice(m, connections)
	for _, c := range connections {
		m.String(c.Key)
	}
}

func (s *scan) startRouting() {
	s.rank = int32(s.Rank)
	s.connection, s.within = s.connectionFor(&s.RoutingKey), s.filterInterval()
	if s.Alternatives != nil {
		s.alternatives = new(s.connectionsFor(s.Alternatives))
	}
	s.connect()
}

// connectionFor returns a connection with a key. It has no listener if no row can match, as when a value is NULL.
func (s *scan) connectionFor(k *RoutingKey) source.Connection {
	if !s.scope.passes(k.When, nil) {
		return source.Connection{}
	}
	var buf [64]byte
	key := buf[:0]
	for i, f := range k.Values {
		v := f(&s.scope.Env, nil)
		if v.IsNull() && !k.Terms[i].MatchesNull {
			return source.Connection{}
		}
		key = k.Terms[i].AppendKey(key, v)
	}
	return source.Connection{Listener: s, Key: string(key)}
}

// connectionsFor returns those that have a listener.
func (s *scan) connectionsFor(keys []RoutingKey) []routed {
	connections := make([]routed, 0, len(keys))
	for i := range keys {
		k := &keys[i]
		switch c := s.connectionFor(k); {
		case c.Listener == nil:
		case k.Listed == nil:
			connections = append(connections, routed{c, &k.Route})
		default:
			connections = append(connections, s.listedConnections(k, c.Key)...)
		}
	}
	return connections
}

// listedConnections returns one for each different value of a list.
func (s *scan) listedConnections(k *RoutingKey, prefix string) (connections []routed) {
	k.Listed(&s.scope.Env, nil, func(v value.Value) bool {
		key := string(k.Last.AppendKey([]byte(prefix), v))
		connections = append(connections, routed{source.Connection{Listener: s, Key: key}, &k.Route})
		s.scope.charge(len(key) + EntryBytes)
		return s.scope.Err == nil
	})
	slices.SortFunc(connections, func(a, b routed) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(connections, func(a, b routed) bool { return a.Key == b.Key })
}

func eachConnection(connections []routed, visit func(*source.Route, *source.Connection)) {
	for i := range connections {
		visit(connections[i].route, &connections[i].Connection)
	}
}

// matchesNothing reports whether the routing key shows that no row can pass the filter.
func (s *scan) matchesNothing() bool { return s.connection.Listener == nil }

// connections visits those by which the router is to reach the scan now.
func (s *scan) connections(visit func(*source.Route, *source.Connection)) {
	switch {
	case s.matchesNothing():
	case s.restriction != nil:
		s.restriction.connections(visit)
	case s.alternatives != nil:
		eachConnection(*s.alternatives, visit)
	default:
		visit(&s.RoutingKey.Route, &s.connection)
	}
}

// connect returns how many connections it made.
func (s *scan) connect() (count int) {
	if router := s.scope.dataflow.router; router != nil {
		s.connections(func(route *source.Route, c *source.Connection) {
			router.Connect(route, c, s.within)
			count++
		})
	}
	return count
}

func (s *scan) disconnect() {
	if router := s.scope.dataflow.router; router != nil {
		s.connections(func(route *source.Route, c *source.Connection) { router.Disconnect(route, c, s.within) })
	}
}

func (s *scan) mayRestrict() bool {
	return !s.matchesNothing() && s.restriction == nil && !s.unrestrictable
}

// restrictedAbove reports whether an operator of at least some rank restricts the scan.
func (s *scan) restrictedAbove(rank int) bool { return s.restriction != nil && int(-1-s.rank) >= rank }

// restrict has the router reach the scan by the connections of r, or if that is nil by its own again.
// rank is that of r's operator.
//
// The operator may add keys while it handles a push, and the scan was not offered this step's changes to those.
// It must then read the new version, which it does only once it has pushed. So it pushes before everything that can bring
// that operator a new key: before the ordinary scans, and before those that lower operators have restricted.
func (s *scan) restrict(r restriction, rank int) {
	s.disconnect()
	s.restriction = r
	s.rank = int32(-1 - rank)
	s.connect()
}

// addKey connects a key that the scan's restriction has just gained. It does nothing to a nil scan.
func (s *scan) addKey(route *source.Route, c *source.Connection) {
	if s == nil {
		return
	}
	c.Listener = s
	if router := s.scope.dataflow.router; router != nil {
		router.Connect(route, c, s.within)
	}
}

// removeKey is the opposite of addKey.
func (s *scan) removeKey(route *source.Route, c *source.Connection) {
	if s != nil && s.scope.dataflow.router != nil {
		s.scope.dataflow.router.Disconnect(route, c, s.within)
	}
}

// opened returns the scan that was opened for n in this scope. It is near the front of the list, where the newest are.
func (s *Scope) opened(n *Scan) *scan {
	found := s.dataflow.scans
	for found.Scan != n || found.scope != s {
		found = found.next
	}
	return found
}
