package op

import (
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Filing is a place in the router: a route, and the value that each of its terms must have.
type Filing struct {
	source.Route
	Key []expr.Func
	// When, if set, is a test that reads no row. The filing is void unless it passes.
	When expr.Func
}

// narrower is the connections that stand in for a scan's own, because only their keys can matter.
type narrower interface {
	connections(visit func(*source.Route, *source.Connection))
}

// connectionFor returns the connection of a filing. It has no listener if no row can match, as when its key has a NULL.
func (s *scan) connectionFor(f *Filing) source.Connection {
	if !s.scope.passes(f.When, nil) {
		return source.Connection{}
	}
	var buf [64]byte
	key := buf[:0]
	for i, part := range f.Key {
		v := part(&s.scope.Env, nil)
		if v.IsNull() && !f.Terms[i].MatchesNull {
			return source.Connection{}
		}
		key = f.Terms[i].AppendKey(key, v)
	}
	return source.Connection{Listener: s, Key: string(key)}
}

func (s *scan) file(filings []Filing) []source.Connection {
	connections := make([]source.Connection, len(filings))
	for i := range filings {
		connections[i] = s.connectionFor(&filings[i])
	}
	return connections
}

func eachFiled(filings []Filing, connections []source.Connection, visit func(*source.Route, *source.Connection)) {
	for i := range connections {
		if connections[i].Listener != nil {
			visit(&filings[i].Route, &connections[i])
		}
	}
}

// connections visits those by which the scan is to be reached now.
func (s *scan) connections(visit func(*source.Route, *source.Connection)) {
	switch {
	case s.connection.Listener == nil:
	case s.narrowed != nil:
		s.narrowed.connections(visit)
	case s.either != nil:
		eachFiled(s.Either, *s.either, visit)
	default:
		visit(&s.Filing.Route, &s.connection)
	}
}

func (s *scan) connect() {
	if router := s.scope.run.router; router != nil {
		s.connections(router.Connect)
	}
}

func (s *scan) disconnect() {
	if router := s.scope.run.router; router != nil {
		s.connections(router.Disconnect)
	}
}

func (s *scan) mayNarrow() bool {
	return s.connection.Listener != nil && s.narrowed == nil && !s.pinned
}

// narrow has the scan reached by the connections of n, or if that is nil by its own again. rank is that of n's operator.
//
// Until a narrowed scan has pushed, it shows old rows for the changes that it was offered and new ones for
// the rest, which together can break a UNIQUE constraint. So it goes before all that could bring a new
// key to that operator: the other scans, and those narrowed by operators further down. No merge on the way may delay it.
func (s *scan) narrow(n narrower, rank int) {
	s.disconnect()
	s.narrowed, s.rank = n, int32(-1-rank)
	s.connect()
}

// narrowerRank returns the rank of the operator that narrowed a scan, given the scan's. It is negative if none did.
func narrowerRank(rank int) int { return -1 - rank }

// watch connects what the scan's narrower has just gained. It does nothing to a nil scan.
func (s *scan) watch(route *source.Route, c *source.Connection) {
	if s != nil {
		if c.Listener = s; s.scope.run.router != nil {
			s.scope.run.router.Connect(route, c)
		}
	}
}

// unwatch is the opposite of watch.
func (s *scan) unwatch(route *source.Route, c *source.Connection) {
	if s != nil && s.scope.run.router != nil {
		s.scope.run.router.Disconnect(route, c)
	}
}

// opened returns the scan that was opened for n in this scope. The newest scans come first.
func (s *Scope) opened(n *Scan) *scan {
	found := s.run.scans
	for found.Scan != n || found.scope != s {
		found = found.next
	}
	return found
}
