package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Scan is a connection to a table: its rows that pass a filter. It keeps no rows.
// A change that misses its route costs it nothing.
type Scan struct {
	source.Scan
	// Args gives the arguments of the conditions in Where.
	Args []expr.Func
	// Filter is the whole predicate, or nil.
	Filter expr.Func
	// Exact means that Filter asks no more than Fixed does.
	Exact bool
	// Filing holds for every row that passes the filter. So does one of Either, if there are any.
	Filing Filing
	Either []Filing
	// Fixed gives the values of the columns that start the Match of each path.
	Fixed []expr.Func
	// Paths lists every path that was planned, and All answers the zero Request.
	Paths []*Path
	All   *Path
	Rank  int
}

type scan struct {
	*Scan
	scope      *Scope
	out        Edge
	connection source.Connection // of Filing; with no listener, no row can pass
	either     *[]source.Connection
	narrowed   narrower
	pinned     bool // a demand relies on all its changes
	rank       int32
	prev, next *scan

	// pending holds the step's changes until they are pushed. The leaf has them
	// already, so until then a fetch has to undo them.
	pending []change.Change
	undo    *source.Delta
}

// Open implements Node.
func (n *Scan) Open(scope *Scope, out Edge) Operator {
	s := &scan{Scan: n, rank: int32(n.Rank), scope: scope, out: out, next: scope.run.scans}
	if s.next != nil {
		s.next.prev = s
	}
	scope.run.scans = s
	scope.run.take(operatorBytes)
	if s.connection = s.connectionFor(&n.Filing); n.Either != nil {
		either := s.file(n.Either)
		s.either = &either
	}
	s.connect()
	return s
}

func (s *scan) Close() {
	run := s.scope.run
	s.disconnect()
	if s.next != nil {
		s.next.prev = s.prev
	}
	if s.prev != nil {
		s.prev.next = s.next
	} else {
		run.scans = s.next
	}
	s.pending, s.undo = nil, nil
}

// Offer implements source.Listener.
func (s *scan) Offer(c change.Change) {
	if !c.Affects(s.Columns) {
		return
	}
	if n := len(s.pending); n == 0 {
		s.pending = s.scope.run.router.Pool.Get()
		s.scope.run.schedule(int(s.rank), s)
	} else if &s.pending[n-1].Row()[0] == &c.Row()[0] { // it came by another connection too
		return
	}
	s.pending = append(s.pending, c)
	s.scope.run.offered++
}

func (s *scan) settle() {
	changes := s.filtered()
	s.pending, s.undo = nil, nil
	s.out.pushBorrowed(s.scope.run, changes)
}

// filtered cuts pending down to the rows that pass the filter.
func (s *scan) filtered() []change.Change {
	if s.undo == nil && s.Filter != nil {
		s.pending = filter(s.scope, s.Filter, s.pending)
	}
	return s.pending
}

func (s *scan) Fetch(req Request, yield func(value.Row) bool) {
	if req.Path == nil {
		req.Path = s.All
	}
	if s.fetchHeld(req, yield) {
		return
	}
	key := append(s.scope.evaluate(s.Fixed, nil), req.Key...)
	if start, more := req.Path.start(req.Start, key); more {
		s.scope.run.Work.Fetches++
		r := s.request(req, key, start)
		s.fetchFromLeaf(req.Path, &r, s.scope.evaluate(s.Args, nil), yield)
	}
}

// fetchHeld answers a request, with no allocation, if the table is in memory and there is nothing to undo.
func (s *scan) fetchHeld(req Request, yield func(value.Row) bool) (answered bool) {
	run := s.scope.run
	if s.connection.Listener == nil || run.Err != nil {
		return true
	}
	rows := run.world.Leaf.Held(&s.Scan.Scan)
	if rows == nil || len(s.pending) > 0 {
		return false
	}
	var keyBuf, argBuf [4]value.Value
	key := append(s.scope.appendValues(keyBuf[:0], s.Fixed), req.Key...)
	if start, more := req.Path.start(req.Start, key); more {
		run.Work.Fetches++
		r := s.request(req, key, start)
		rows.Scan(&s.Scan.Scan, s.scope.appendValues(argBuf[:0], s.Args), &r, func(row value.Row) bool {
			return run.read() && (!s.Exact && !s.scope.passes(s.Filter, row) || yield(row))
		})
	}
	return true
}

func (s *scan) request(req Request, key value.Row, start source.Start) source.Request {
	path := req.Path
	r := source.Request{
		Constraint: source.Constraint{Columns: path.Match, Values: key},
		Order:      path.Order, Start: start, Reverse: path.Reverse, Unindexed: path.Unindexed,
	}
	if len(path.Order) > 0 && (path.Unindexed || path.Walk != nil) {
		r.Expect = req.Expect
	}
	if req.Keys != nil {
		r.Constraint.Columns = path.Match[:len(s.Fixed)]
		r.Multi = source.MultiConstraint{Columns: path.Match[len(s.Fixed):], Values: req.Keys}
	}
	return r
}

// tally counts the rows with a key, by some columns, without reading them. It reports false if it cannot.
func (s *scan) tally(path *Path, key value.Row, by []int, yield func(row value.Row, count int64) bool) bool {
	run := s.scope.run
	if !s.Exact || len(s.pending) > 0 || path.Unindexed && len(key) > 0 || s.connection.Listener == nil {
		return false
	}
	c := source.Constraint{Columns: path.Match, Values: append(s.scope.evaluate(s.Fixed, nil), key...)}
	done, err := run.world.Leaf.Tally(&s.Scan.Scan, s.scope.evaluate(s.Args, nil), c, by, yield)
	if run.fetched(err); done {
		run.Work.Fetches++
	}
	return done
}

// count is tally by no columns.
func (s *scan) count(path *Path, key value.Row) (n int64, ok bool) {
	run := s.scope.run
	if rows := run.world.Leaf.Held(&s.Scan.Scan); rows != nil && s.Exact && len(s.pending) == 0 {
		var buf [4]value.Value
		run.Work.Fetches++
		return int64(rows.Count(source.Constraint{Columns: path.Match, Values: append(s.scope.appendValues(buf[:0], s.Fixed), key...)})), true
	}
	counted := new(int64)
	ok = s.tally(path, key, nil, func(_ value.Row, count int64) bool {
		*counted = count
		return true
	})
	return *counted, ok
}

func (s *scan) fetchFromLeaf(path *Path, r *source.Request, args value.Row, yield func(value.Row) bool) {
	run := s.scope.run
	base := func(yield func(value.Row) bool) error {
		visit := func(row value.Row) bool { return run.read() && (!s.scope.passes(s.Filter, row) || yield(row)) }
		if path.Walk != nil && r.Expect > 0 {
			return s.walk(path.Walk, args, *r, visit)
		}
		return run.world.Leaf.Fetch(&s.Scan.Scan, args, r, visit)
	}
	if len(s.pending) == 0 {
		run.fetched(base(yield))
		return
	}
	if s.undo == nil {
		s.undo = source.Undo(s.Table.Identity, s.filtered())
	}
	run.fetched(s.undo.Overlay(r, base, yield))
}

// walk follows the order's index for a while, which is enough if many rows pass. For the rest, SQLite chooses.
func (s *scan) walk(inOrder *source.Scan, args value.Row, req source.Request, visit func(value.Row) bool) error {
	const leastRows, rowsPerExpected = 128, 16
	var last value.Row
	leaf, first := s.scope.run.world.Leaf, req
	first.Expect = 0
	left := leastRows + rowsPerExpected*min(req.Expect, maxReadAhead)
	err := leaf.Fetch(inOrder, args, &first, func(row value.Row) bool {
		if !visit(row) {
			return false
		}
		if left--; left == 0 {
			last = row
		}
		return last == nil
	})
	if err != nil || last == nil {
		return err
	}
	req.Start = source.Start{Values: req.Order.Values(last), After: true}
	return leaf.Fetch(&s.Scan.Scan, args, &req, visit)
}

// start restates a start in the terms of Order, which leaves out those that key
// makes constant. It reports false if no row is at or beyond the start.
func (p *Path) start(given source.Start, key value.Row) (start source.Start, more bool) {
	if len(given.Values) == 0 || len(p.Asked) == len(p.Order) {
		return given, true
	}
	start.After = given.After
	for i, v := range given.Values {
		term := p.Asked[i]
		if k := p.Match.Index(term); k < 0 {
			start.Values = append(start.Values, v)
		} else if c := term.Compare(key[k], v); c != 0 { // the later terms no longer matter
			start.After = c < 0
			break
		}
	}
	return start, len(start.Values) > 0 || !start.After
}
