package op

import (
	"errors"
	"math"
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Take is LIMIT and OFFSET. It keeps its input's first rows: those that it skips, the page
// that it shows, and a few in reserve. A change beyond them costs one comparison, and
// any other O(log n). When too few are left it fetches more, starting after the last.
// It answers only the zero Request.
type Take struct {
	Input Node
	// Order is total, and Path fetches in it. With no Path, the input has at most one row.
	Order value.Order
	Path  *Path
	// Limit and Offset may be nil.
	Limit, Offset expr.Func
	// Borrows means that the input's rows are those of a table in memory, and so cost nothing to keep.
	Borrows bool
	// Scans means that a fetch reads far more than it yields. The take then starts with a reserve.
	Scans bool
	// Select, if set, gives the rows in order. It is used if Path Scans, or turns out to be slow.
	Select *Select
	// Rereads means that a change may have many matches under it. See reread.go.
	Rereads bool
	// Target, if set, is the scan whose Range has the first terms of Order. See horizon.
	Target *Scan
	// Given may be set if it Rereads.
	Given *Given
	// Tight makes its reserve and its allowances tiny, so that tests on small tables use them up.
	Tight bool
	Rank  int
}

// The reserve saves a fetch when a row leaves. It doubles with each refill, and wanes as rows are pushed out.
const (
	leastReserve, mostReserve = 1, 32
	// maxReadAhead bounds the reserve that spreads the cost of unindexed fetches.
	maxReadAhead = 1024
)

var errLimitType = errors.New("datatype mismatch")

type take struct {
	unary
	*Take
	offset, end int // the page, as ranks in rows
	reserve     int

	// rows has every input row up to bound, or the whole input if bound is nil.
	rows  ranked
	bound value.Row

	under   *pageScope // nil unless it Rereads
	horizon *horizon   // may be nil
	given   Operator   // nil unless it has Given
}

// Open implements Node.
func (n *Take) Open(s *Scope, out Edge) Operator {
	t := n.newTake(s, out)
	if t == nil {
		return &values{&Values{}, s}
	}
	t.openGiven()
	t.openInput()
	return t
}

// newTake returns a take with no input yet, or nil if the limit is 0.
func (n *Take) newTake(s *Scope, out Edge) *take {
	const unbounded = math.MaxInt / 4
	limit := s.integer(n.Limit, -1)
	if limit == 0 {
		return nil
	} else if limit < 0 {
		limit = unbounded
	}
	t := &take{unary: unary{scope: s, out: out}, Take: n, reserve: leastReserve}
	t.offset = int(min(max(s.integer(n.Offset, 0), 0), unbounded))
	t.end = t.offset + int(min(limit, unbounded))
	t.reserve = max(t.reserve, t.spares())
	return t
}

func (t *take) measure(m *footprint.Meter) {
	measureUnary(m, t, &t.unary)
	t.rows.measure(m)
	t.bound.Measure(m)
	footprint.Of(m, t.under)
	t.horizon.measure(m)
	if t.given != nil {
		t.given.measure(m)
	}
}

// spares returns how many rows it reads at first, besides the page.
func (t *take) spares() int {
	if !t.Scans || t.Tight {
		return 0
	}
	return mostReserve
}

// integer returns the value of a LIMIT or an OFFSET.
func (s *Scope) integer(f expr.Func, absent int64) int64 {
	if f == nil {
		return absent
	}
	v := value.IntegerAffinity.Store(f(&s.Env, nil))
	if v.Kind() != value.Integer {
		s.Fail(errLimitType)
		return 0
	}
	return v.Int()
}

// most returns how many rows it has, if only for a moment, when one enters a full page.
func (t *take) most() int { return t.end + t.reserve + 1 }

// fill adds rows until it has size of them, or the input ends.
func (t *take) fill(size int) {
	if t.Select == nil || !t.scope.settled(t.Rank) {
		t.fetchMore(size)
		return
	}
	if !t.Scans && t.scope.attempt(t.patience(size-t.rows.len()), func() { t.fetchMore(size) }) {
		return
	}
	start := t.resume()
	t.bound = nil
	err := t.Select.first(size).run(t.scope, nil, func(row value.Row) bool { return !start.Admits(t.Order, row) || t.append(row, size) })
	t.scope.afterLeaf(nil)
	if err != nil { // SQLite may have failed on a row that the operators pass over, or be unable to rule on it
		t.fetchMore(size)
	}
}

// patience returns how many rows its operators may read to find some. That succeeds if one in rowsPerWanted passes.
func (t *take) patience(wanted int) int64 {
	const leastRows, rowsPerWanted = 256, 32 // the first keeps a small page from giving up by chance
	if t.Tight {
		return 12
	}
	return int64(leastRows + rowsPerWanted*min(wanted, math.MaxInt32))
}

// resume returns the start of the rows that it lacks.
func (t *take) resume() source.Start {
	switch {
	case t.bound != nil:
		return source.Start{Values: t.Order.Values(t.bound), After: true}
	case t.rows.len() > 0:
		return source.Start{Values: t.Order.Values(t.rows.at(t.rows.len() - 1)), After: true}
	}
	return source.Start{}
}

func (t *take) fetchMore(size int) {
	req := Request{Path: t.Path, Start: t.resume(), Expect: size - t.rows.len()}
	t.bound = nil
	t.input.Fetch(req, func(row value.Row) bool { return t.scope.Err == nil && t.append(row, size) })
}

// append adds the next row, and reports whether it still has fewer than size.
func (t *take) append(row value.Row, size int) bool {
	t.rows.append(t.Order, row, t.most())
	if t.rows.len() >= size && t.Path != nil {
		t.bound = row
	}
	t.scope.keep(row, t.Order.KeySize(row))
	return t.bound == nil && t.scope.Err == nil
}

func (t *take) page() span {
	return span{min(t.offset, t.rows.len()), min(t.end, t.rows.len())}
}

func (t *take) Fetch(_ Request, yield func(value.Row) bool) { t.rows.each(t.page(), yield) }

func (t *take) Push(port int, changes []change.Change) {
	if port == givenPort {
		t.pushGiven(changes)
		return
	} else if t.under == nil {
		t.push(changes)
		return
	}
	// From here on, the work is no longer that of the operators under it.
	r := t.scope.dataflow.resources
	own := r.allowance
	r.allowance = t.scope.page.renewed()
	t.push(changes)
	r.allowance = own
}

func (t *take) push(changes []change.Change) {
	if t.bound != nil {
		changes = transform(changes, func(row value.Row) value.Row {
			if t.Order.Compare(row, t.bound) > 0 {
				return nil
			}
			return row
		})
	}
	if len(changes) == 0 {
		t.passedOver()
		return
	} else if len(changes) == 1 && t.pushOne(changes) {
		return
	}
	var buf [4]value.Row
	before := t.edges()
	added := t.apply(changes, buf[:0])
	if t.bound != nil && t.rows.len() < t.end {
		t.refill()
	}
	after := t.edges()

	// The batch's own rows are judged by the page that each belongs to. The others enter or leave as the edges move.
	out := changes[:0]
	for _, c := range changes {
		out = appendChange(out, before.admit(t.Order, c.Old), after.admit(t.Order, c.New))
	}
	was, is := t.ranks(before), t.page()
	t.outside(was, is, added, func(row value.Row) { out = append(out, change.Change{Old: row}) })
	t.outside(is, was, added, func(row value.Row) { out = append(out, change.Change{New: row}) })
	t.trim()
	t.scope.push(t.out, out)
}

// pushOne is the common case of push: one change that moves no row, and a small page with no offset.
// It reports false if it does not apply.
func (t *take) pushOne(changes []change.Change) bool {
	c, rows := changes[0], &t.rows
	if t.offset > 0 || rows.many != nil || len(rows.few) == cap(rows.few) && c.Old == nil ||
		c.Old != nil && c.New != nil && t.Order.Compare(c.Old, c.New) != 0 {
		return false
	}
	i, _ := rows.rank(t.Order, c.Row())
	switch {
	case c.Old == nil:
		rows.few = slices.Insert(rows.few, i, c.New.Ref())
		if len(rows.few) > t.end {
			changes = append(changes, change.Change{Old: rows.at(t.end)})
		}
		t.trim()
	case c.New == nil:
		rows.few = slices.Delete(rows.few, i, i+1)
		if t.bound != nil && len(rows.few) < t.end {
			t.refill()
		}
		if rows.len() >= t.end {
			changes = append(changes, change.Change{New: rows.at(t.end - 1)})
		}
	default:
		rows.few[i] = c.New.Ref()
	}
	if i < t.end {
		t.scope.push(t.out, changes)
	}
	return true
}

// apply updates the rows from a batch, and appends its new rows to added, in order.
func (t *take) apply(changes []change.Change, added []value.Row) []value.Row {
	for _, c := range changes {
		if c.Old != nil && (c.New == nil || t.Order.Compare(c.Old, c.New) != 0) {
			t.rows.delete(t.Order, c.Old)
		}
	}
	for _, c := range changes {
		if c.New != nil {
			t.rows.set(t.Order, c.New, t.most())
			t.scope.keep(c.New, t.Order.KeySize(c.New))
			added = append(added, c.New)
		}
	}
	if len(added) > 1 {
		slices.SortFunc(added, t.Order.Compare)
	}
	return added
}

func (t *take) refill() {
	switch {
	case t.Tight:
	case t.Path.Unindexed:
		t.reserve = min(2*t.reserve+mostReserve, maxReadAhead)
	default:
		t.reserve = min(2*t.reserve, mostReserve, t.end)
	}
	t.fill(t.end + t.reserve)
	t.moveHorizon(false)
}

func (t *take) trim() {
	if t.rows.len() <= t.end+t.reserve {
		return
	}
	if t.reserve > leastReserve && !t.Path.Unindexed {
		t.reserve--
	}
	t.rows.truncate(t.end + t.reserve)
	t.bound = t.rows.at(t.rows.len() - 1)
	t.pushedOut()
}

// shareRow saves memory by replacing one of the take's rows with a copy, which the operator above keeps anyway.
func (t *take) shareRow(copied value.Row) {
	if !t.Borrows && t.rows.many == nil {
		if i, found := t.rows.rank(t.Order, copied); found {
			t.rows.few[i] = copied.Ref()
		}
	}
}

// edges is the first and last row of a page, which is empty if they are nil.
type edges struct{ first, last value.Row }

func (t *take) edges() (e edges) {
	if page := t.page(); page.from < page.to {
		e = edges{t.rows.at(page.from), t.rows.at(page.to - 1)}
	}
	return e
}

// admit returns row if it lies between the edges, and otherwise nil.
func (e edges) admit(order value.Order, row value.Row) value.Row {
	if row == nil || e.first == nil || order.Compare(row, e.first) < 0 || order.Compare(row, e.last) > 0 {
		return nil
	}
	return row
}

// ranks returns where the rows between some edges are now.
func (t *take) ranks(e edges) (s span) {
	if e.first == nil {
		return s
	}
	if t.offset > 0 { // otherwise only the batch's own rows can come before the first
		s.from, _ = t.rows.rank(t.Order, e.first)
	}
	last, present := t.rows.rank(t.Order, e.last)
	s.to = last
	if present {
		s.to++
	}
	return s
}

// outside visits the rows in s but not in other, leaving out those that were just added.
func (t *take) outside(s, other span, added []value.Row, visit func(value.Row)) {
	for _, part := range [...]span{{s.from, min(s.to, other.from)}, {max(s.from, other.to), s.to}} {
		t.rows.each(part, func(row value.Row) bool {
			if _, isNew := slices.BinarySearchFunc(added, row, t.Order.Compare); !isNew {
				visit(row)
			}
			return true
		})
	}
}
