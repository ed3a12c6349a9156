package engine

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Query is what is prepared once, for all subscribers and arguments.
type Query struct {
	SQL string
	// Refresh, if positive, lets the query read the clock, which then moves in steps of this length.
	Refresh time.Duration
	// HasTime says that an argument is a time in the default format, which the query's tables must not contradict.
	HasTime bool
	// Gate may be that of SQL. In a statement, it is the one of which that is a part, if the part cannot stand alone.
	Gate *query.Gate
}

// keptQueries bounds the prepared queries that outlive their views.
const keptQueries = 64

// statement is a Query and its views. The engine's lock guards it.
type statement struct {
	Query
	engine *Engine
	once   bool // it is answered once, and shared with nobody

	preparing sync.Mutex   // taken before the engine's lock
	query     *query.Query // nil if it has not been prepared, or cannot be
	outdated  bool         // the data has broken an assumption of query
	reads     query.Reads  // as registered
	now       time.Time    // zero unless it ticks
	// hidesClock means that SQLite has read the clock for its operators, as it does for a 'now' in the data or in a piece.
	hidesClock atomic.Bool

	views  keyed.Set[*view]
	active int                // how many of the views are wanted
	reruns map[*view]struct{} // the current views that have no operators

	shared      []*sharedPlan   // those that are built, for the query as it is fitted to each view
	sharedBuild *sharedSnapshot // the hydration of those that is in progress, if any
	failure     error           // why the last shared subplans were discarded, if their operators failed
}

// viewOf returns the view of a query with some arguments, which is stale if it is new.
func (e *Engine) viewOf(q Query, args sqlite.Args, once bool) *view {
	s := e.statements[q]
	if s == nil || once {
		s = &statement{Query: q, engine: e, once: once}
	}
	if s.views.Len() == 0 && !once {
		e.statements[q] = s
		s.query = e.prepared[q]
		delete(e.prepared, q)
		e.startClock(s)
	}
	var buf [64]byte
	key := appendArgs(buf[:0], args)
	v := s.views.Get(key)
	if v == nil {
		v = &view{statement: s, key: string(key), args: args, history: newHistory(&e.retention)}
		s.views.Put(v)
		e.open.Add(1)
	}
	return v
}

func appendArgs(dst []byte, args sqlite.Args) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(args.Positional)))
	for _, v := range args.Positional {
		dst = value.AppendExactKey(dst, v)
	}
	if len(args.Named) > 0 {
		for _, name := range slices.Sorted(maps.Keys(args.Named)) {
			dst = value.AppendExactKey(value.AppendExactKey(dst, value.NewText(name)), args.Named[name])
		}
	}
	return dst
}

// drop ends a view that has no subscribers. If it was its statement's last, the statement ends too.
func (e *Engine) drop(v *view) {
	s, shared := v.statement, v.shared
	e.endIdleness(v)
	e.setBytes(v, 0, 0)
	delete(e.retries, v)
	e.setKeptByReader(v, false)
	e.discard(v)
	v.state = dropped
	v.outcome = Outcome{}
	v.history.end()
	e.open.Add(-1)
	s.views.Delete(v)
	if shared != nil && shared.readers == 0 && shared.query != s.query {
		e.dropShared(s, shared, Idled)
	}
	if s.views.Len() > 0 || s.once {
		return
	}
	e.invalidateStatement(s, Idled)
	e.register(s, query.Reads{})
	delete(e.ticking, s)
	delete(e.statements, s.Query)
	if len(e.statements) == 0 {
		e.statements = map[Query]*statement{} // a map never shrinks
	}
	for other := range e.prepared {
		if len(e.prepared) < keptQueries {
			break
		}
		delete(e.prepared, other)
	}
	if s.query != nil && !s.outdated {
		e.prepared[s.Query] = s.query
	}
}

func (e *Engine) invalidateStatement(s *statement, why Reason) {
	for len(s.shared) > 0 {
		e.dropShared(s, s.shared[0], why)
	}
	for v := range s.views.All() {
		e.invalidate(v, why)
	}
}

func (e *Engine) invalidateAll(why Reason) {
	e.journal.abandonMarks(why)
	for _, s := range e.statements {
		e.invalidateStatement(s, why)
	}
}
