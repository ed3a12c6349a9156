package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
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
}

// routing is a scan's connections to the router.
type routing struct {
	connection   source.Connection // for Scan.RoutingKey
	alternatives *[]source.Connection
	// restriction, if set, has the connections that are used in place of those.
	restriction restriction
	// unrestrictable means that a dynamic filter takes its keys from this scan, and so needs all its changes.
	unrestrictable bool
	rank           int32
}

// restriction is an operator that knows which keys of a scan below it can matter: a dynamic filter or a group join.
type restriction interface {
	connections(visit func(*source.Route, *source.Connection))
}

func (r *routing) measure(m *footprint.Meter) {
	m.String(r.connection.Key)
	if footprint.Of(m, r.alternatives) {
		measureConnections(m, *r.alternatives)
	}
}

func measureConnections(m *footprint.Meter, connections []source.Connection) {
	footprint.Slice(m, connections)
	for _, c := range connections {
		m.String(c.Key)
	}
}

func (s *scan) startRouting() {
	s.rank = int32(s.Rank)
	s.connection = s.connectionFor(&s.RoutingKey)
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

func (s *scan) connectionsFor(keys []RoutingKey) []source.Connection {
	connections := make([]source.Connection, len(keys))
	for i := range keys {
		connections[i] = s.connectionFor(&keys[i])
	}
	return connections
}

// eachConnection visits those of the connections for some keys that have a listener.
func eachConnection(keys []RoutingKey, connections []source.Connection, visit func(*source.Route, *source.Connection)) {
	for i := range connections {
		if connections[i].Listener != nil {
			visit(&keys[i].Route, &connections[i])
		}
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
		eachConnection(s.Alternatives, *s.alternatives, visit)
	default:
		visit(&s.RoutingKey.Route, &s.connection)
	}
}

func (s *scan) connect() {
	if router := s.scope.dataflow.router; router != nil {
		s.connections(router.Connect)
	}
}

func (s *scan) disconnect() {
	if router := s.scope.dataflow.router; router != nil {
		s.connections(router.Disconnect)
	}
}

func (s *scan) mayRestrict() bool {
	return !s.matchesNothing() && s.restriction == nil && !s.unrestrictable
}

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
		router.Connect(route, c)
	}
}

// removeKey is the opposite of addKey.
func (s *scan) removeKey(route *source.Route, c *source.Connection) {
	if s != nil && s.scope.dataflow.router != nil {
		s.scope.dataflow.router.Disconnect(route, c)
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
