package op

import (
	"cmp"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Scan is the rows of a table that pass a filter. It keeps no rows: it fetches them from the leaf,
// and the router offers it their changes. A change that misses its routing key costs it nothing.
type Scan struct {
	source.Scan
	// Args gives the arguments of the conditions in Where.
	Args []expr.Func
	// Filter is the whole predicate, or nil.
	Filter expr.Func
	// Fixed gives the values that the filter requires of the columns that start the Match of each path.
	Fixed []expr.Func
	// Exact means that Filter asks no more than Fixed does.
	Exact bool
	// RoutingKey holds for every row that passes the filter. So does one of Alternatives, if there are any.
	RoutingKey   RoutingKey
	Alternatives []RoutingKey
	Range        *Range // may be nil
	// Paths lists every path that was planned, and All answers the zero Request.
	Paths []*Path
	All   *Path
	// Whole may be nil. See Select.
	Whole *Select
	Rank  int
}

// ScanPath is the part of a Path that only a Scan uses.
type ScanPath struct {
	// Asked is the order that the scan was asked for. Path.Order leaves out the terms that are in Path.Match,
	// and puts NULLs first in a column that has none, as an index does.
	Asked value.Order
	// Stored means that SQLite answers the fetch.
	Stored bool
	// Total means that no two rows tie in that order, so that a fetch can be resumed after any row.
	Total bool
	// InOrder, if set, is the scan without those conditions for which SQLite might use another index than
	// the order's, and then sort. That is the better plan only if few rows pass.
	InOrder *source.Scan
	// Leaf, if set, is the scan with fewer conditions, which the leaf is given in place of the whole.
	Leaf *source.Scan
}

type scan struct {
	*Scan
	scope      *Scope
	out        Edge
	prev, next *scan // in the dataflow's list
	routing

	// offers is the step's changes, until they are pushed. The leaf has them already, so until then a fetch undoes them.
	offers source.Offers
}

// Open implements Node.
func (n *Scan) Open(scope *Scope, out Edge) Operator {
	s := &scan{Scan: n, scope: scope, out: out, next: scope.dataflow.scans}
	if s.next != nil {
		s.next.prev = s
	}
	scope.dataflow.scans = s
	scope.charge(operatorBytes)
	s.startRouting()
	return s
}

func (s *scan) Close() {
	s.disconnect()
	s.offers.Clear()
	if s.next != nil {
		s.next.prev = s.prev
	}
	if s.prev != nil {
		s.prev.next = s.next
	} else {
		s.scope.dataflow.scans = s.next
	}
}

func (s *scan) measure(m *footprint.Meter) {
	footprint.Of(m, s)
	s.routing.measure(m)
}

// Offer implements source.Listener.
func (s *scan) Offer(d *source.Delta, position int) {
	first := !s.pending()
	if !s.offers.Add(d, position, s.Columns) {
		return
	}
	s.scope.dataflow.offered++
	if first {
		s.scope.schedule(int(s.rank), s)
	}
}

// pending reports whether the scan has changes that it has not pushed.
func (s *scan) pending() bool { return s.offers.Delta() != nil }

func (s *scan) flush() {
	changes := s.scope.newBatch()
	s.offers.Each(func(c change.Change) {
		if !c.Affects(s.Columns) {
			return
		}
		c.Old, c.New = s.scope.admit(s.Filter, c.Old), s.scope.admit(s.Filter, c.New)
		if c.Row() != nil {
			changes = append(changes, c)
		}
	})
	s.offers.Clear()
	s.scope.pushPooled(s.out, changes)
}

func (s *scan) Fetch(req Request, yield func(value.Row) bool) {
	if req.Path == nil {
		if !s.Exact && s.Whole.fetchAll(s.scope, req, yield) {
			return
		}
		req.Path = s.All
	}
	if s.fetchInMemory(req, yield) {
		return
	}
	key := append(s.scope.evaluate(s.Fixed, nil), req.Key...)
	if start, more := req.Path.start(req.Start, key); more {
		s.scope.dataflow.resources.Work.Fetches++
		r := s.leafRequest(req, key, start)
		s.fetchFromLeaf(req.Path, &r, yield)
	}
}

// fetchInMemory answers a request, with no allocation, if the table is in memory and there is nothing to undo.
func (s *scan) fetchInMemory(req Request, yield func(value.Row) bool) (answered bool) {
	scope := s.scope
	if s.matchesNothing() || scope.Err != nil {
		return true
	}
	resources := scope.dataflow.resources
	rows := resources.Leaf.InMemory(&s.Scan.Scan)
	if rows == nil || s.pending() {
		return false
	}
	var keyBuf, argBuf [4]value.Value
	key := append(scope.appendConstants(keyBuf[:0], s.Fixed), req.Key...)
	if start, more := req.Path.start(req.Start, key); more {
		resources.Work.Fetches++
		r := s.leafRequest(req, key, start)
		rows.Scan(&s.Scan.Scan, scope.appendConstants(argBuf[:0], s.Args), &r, func(row value.Row) bool {
			return scope.read() && (!s.Exact && !scope.passes(s.Filter, row) || yield(row))
		})
	}
	return true
}

func (s *scan) leafRequest(req Request, key value.Row, start source.Start) source.Request {
	path := req.Path
	r := source.Request{
		Constraint: source.Constraint{Columns: path.Match, Values: key},
		Order:      path.Order,
		Start:      start,
		Reverse:    path.Reverse,
		Unindexed:  path.Unindexed,
	}
	if path.Total && len(path.Order) > 0 && (path.Unindexed || path.InOrder != nil) {
		r.Expect = req.Expect
	}
	if req.Keys != nil {
		r.Constraint.Columns = path.Match[:len(s.Fixed)]
		r.Multi = source.MultiConstraint{Columns: path.Match[len(s.Fixed):], Values: req.Keys}
	}
	return r
}

func (s *scan) fetchFromLeaf(path *Path, req *source.Request, yield func(value.Row) bool) {
	scope := s.scope
	args := scope.evaluate(s.Args, nil)
	fetch := func(visit func(value.Row) bool) error {
		if path.InOrder != nil && req.Expect > 0 {
			return s.walk(path.InOrder, args, *req, visit)
		}
		return scope.dataflow.resources.Leaf.Fetch(cmp.Or(path.Leaf, &s.Scan.Scan), args, req, visit)
	}
	if !s.pending() {
		scope.afterLeaf(fetch(func(row value.Row) bool { return scope.read() && (!scope.passes(s.Filter, row) || yield(row)) }))
		return
	}
	if !s.Exact || s.paged {
		s.offers.Narrow(s.paged)
	}
	after := func(yield func(value.Row) bool) error {
		return fetch(func(row value.Row) bool { return scope.read() && yield(row) })
	}
	scope.afterLeaf(s.offers.Delta().Overlay(req, after, func(row value.Row) bool {
		if !scope.passes(s.Filter, row) {
			return scope.read() // so that passing over old rows shows in the counted work
		}
		return scope.spend() && yield(row)
	}))
}

// walk follows the order's index for a while, which is enough if many rows pass. For the rest, SQLite chooses the plan.
func (s *scan) walk(inOrder *source.Scan, args value.Row, req source.Request, visit func(value.Row) bool) error {
	// It succeeds if one row in rowsPerExpected passes. leastRows keeps a small page from giving up by chance.
	const leastRows, rowsPerExpected = 128, 16
	leaf := s.scope.dataflow.resources.Leaf
	first := req
	first.Expect = 0
	rowsLeft := leastRows + rowsPerExpected*min(req.Expect, maxReadAhead)
	var stoppedAt value.Row
	err := leaf.Fetch(inOrder, args, &first, func(row value.Row) bool {
		if !visit(row) {
			return false
		}
		rowsLeft--
		if rowsLeft == 0 {
			stoppedAt = row
		}
		return stoppedAt == nil
	})
	if err != nil || stoppedAt == nil {
		return err
	}
	req.Start = source.Start{Values: req.Order.Values(stoppedAt), After: true}
	return leaf.Fetch(&s.Scan.Scan, args, &req, visit)
}

// countBy has the leaf count the rows with a key, for each set of values in some columns, without reading them.
// It reports false if the leaf cannot.
func (s *scan) countBy(path *Path, key value.Row, by []int, yield func(row value.Row, count int64) bool) bool {
	if !s.Exact || s.pending() || path.Unindexed && len(key) > 0 || s.matchesNothing() {
		return false
	}
	resources := s.scope.dataflow.resources
	c := source.Constraint{Columns: path.Match, Values: append(s.scope.evaluate(s.Fixed, nil), key...)}
	done, err := resources.Leaf.Tally(&s.Scan.Scan, s.scope.evaluate(s.Args, nil), c, by, yield)
	s.scope.afterLeaf(err)
	if done {
		resources.Work.Fetches++
	}
	return done
}

// count is countBy with no columns.
func (s *scan) count(path *Path, key value.Row) (n int64, ok bool) {
	resources := s.scope.dataflow.resources
	if rows := resources.Leaf.InMemory(&s.Scan.Scan); rows != nil && s.Exact && !s.pending() {
		var buf [4]value.Value
		resources.Work.Fetches++
		whole := append(s.scope.appendConstants(buf[:0], s.Fixed), key...)
		return int64(rows.Count(source.Constraint{Columns: path.Match, Values: whole})), true
	}
	counted := new(int64) // allocated only here, and not for a table in memory
	ok = s.countBy(path, key, nil, func(_ value.Row, count int64) bool {
		*counted = count
		return true
	})
	return *counted, ok
}

// start restates a start in the terms of Order, where it was given in those of Asked.
// It reports false if no row is at or beyond the start.
func (p *Path) start(given source.Start, key value.Row) (start source.Start, more bool) {
	if len(given.Values) == 0 || len(p.Asked) == len(p.Order) && !source.HasNull(given.Values) {
		return given, true
	}
	start.After = given.After
	for i, v := range given.Values {
		term, rowsAre := p.Asked[i], 0 // before v, if negative, or after it
		switch k := p.Match.Index(term); {
		case k >= 0:
			rowsAre = term.Compare(key[k], v)
		case v.IsNull() && term.NullsHigh != p.Order[len(start.Values)].NullsHigh:
			// The column has no NULL. This one is the padding of an outer join, and any value compares alike with it.
			rowsAre = term.Compare(value.NewInt(0), v)
		default:
			start.Values = append(start.Values, v)
		}
		if rowsAre != 0 { // the later terms no longer matter
			start.After = rowsAre < 0
			break
		}
	}
	return start, len(start.Values) > 0 || !start.After
}
