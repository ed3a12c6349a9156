package engine

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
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
	reads     query.Reads  // as registered
	now       time.Time    // zero unless it ticks

	views  keyed.Set[*view]
	active int                // those of them that have a member or a reader
	reruns map[*view]struct{} // those that are current with no operators

	flow    *flow
	shaping *shaping
	failure error // why the last flow was discarded, if its operators failed
}

// viewOf returns the view of a query with some arguments, which is stale if it is new.
func (e *Engine) viewOf(q Query, args sqlite.Args, once bool) *view {
	s := e.statements[q]
	if s == nil || once {
		s = &statement{Query: q, engine: e, once: once}
	}
	if s.views.Len() == 0 && !once {
		e.statements[q], s.query = s, e.prepared[q]
		delete(e.prepared, q)
		e.startClock(s)
	}
	var buf [64]byte
	key := appendArgs(buf[:0], args)
	v := s.views.Get(key)
	if v == nil {
		v = &view{statement: s, key: string(key), args: args, history: newHistory(&e.keeping)}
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

// drop ends a view that has no members, and with its last view the statement.
func (e *Engine) drop(v *view) {
	s := v.statement
	e.idle.Remove(&v.idle)
	e.setReader(v, false)
	e.discard(v)
	v.state, v.outcome = dropped, Outcome{}
	v.history.end()
	e.open.Add(-1)
	if s.views.Delete(v); s.views.Len() > 0 || s.once {
		return
	}
	e.dropFlow(s, Idled)
	e.register(s, query.Reads{})
	delete(e.ticking, s)
	if delete(e.statements, s.Query); len(e.statements) == 0 {
		e.statements = map[Query]*statement{} // a map never shrinks
	}
	for other := range e.prepared {
		if len(e.prepared) < keptQueries {
			break
		}
		delete(e.prepared, other)
	}
	if s.query != nil {
		e.prepared[s.Query] = s.query
	}
}

func (e *Engine) invalidateStatement(s *statement, why Reason) {
	e.dropFlow(s, why)
	for v := range s.views.All() {
		e.invalidate(v, why)
	}
}

func (e *Engine) invalidateAll(why Reason) {
	e.journal.spoil(why)
	for _, s := range e.statements {
		e.invalidateStatement(s, why)
	}
}
