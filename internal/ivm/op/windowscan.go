package op

import (
	"sort"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// WindowScan is the rows of all partitions, each with the values of some window functions. It keeps no rows, since an edit
// of a partition has both versions. A change costs O(log n) for each row whose values it may alter.
// It answers only the zero Request.
type WindowScan struct {
	// Input has the rows of a Partitions.
	Input Node
	Calls WindowCalls
	// Low and High, either of which may be nil, leave out the rows for which the call at Bounded is less or greater,
	// as in row_number() <= 3. Its values must grow along the partition.
	Low, High expr.Func
	Bounded   int
	// Bounds, if set, has the one row that Low and High read. While that is missing, all rows are left out.
	Bounds Node
	Rank   int
}

type windowScan struct {
	unary
	*WindowScan
	calls     []windowCall
	low, high value.Value
	bounds    Operator // may be nil
	moved     bool     // since the last flush
}

const boundsPort = 1

// Open implements Node.
func (n *WindowScan) Open(s *Scope, out Edge) Operator {
	w := &windowScan{unary: unary{scope: s, out: out}, WindowScan: n, calls: n.Calls.bind(&s.Env)}
	w.input = n.Input.Open(s, Edge{To: w})
	if n.Bounds != nil {
		w.bounds = n.Bounds.Open(s, Edge{w, boundsPort})
	}
	w.readBounds()
	return w
}

func (w *windowScan) readBounds() {
	var row value.Row
	if w.bounds != nil {
		if row = onlyRow(w.bounds); row == nil {
			w.high = value.Value{}
			return
		}
	}
	if w.Low != nil {
		w.low = w.Low(&w.scope.Env, row)
	}
	if w.High != nil {
		w.high = w.High(&w.scope.Env, row)
	}
}

func (w *windowScan) Close() {
	w.input.Close()
	if w.bounds != nil {
		w.bounds.Close()
	}
}

func (w *windowScan) measure(m *footprint.Meter) {
	measureUnary(m, w, &w.unary)
	footprint.Slice(m, w.calls)
	if w.bounds != nil {
		w.bounds.measure(m)
	}
}

// shownRows reads those of a partition's rows that are within the bounds.
type shownRows struct {
	windowReader
	rows value.List
	span
}

func (w *windowScan) shown(partition value.Row) shownRows {
	p := shownRows{windowReader: newWindowReader(w.calls), rows: listOf(partition)}
	p.to = p.rows.Len()
	compare := func(at int, bound value.Value) int {
		s := spotAt(p.rows, at)
		return value.Compare(value.NewInt(int64(p.rank(w.Bounded, &s))), bound, value.Binary)
	}
	if w.High != nil {
		p.to = sort.Search(p.to, func(at int) bool { return compare(at, w.high) > 0 })
	}
	if w.Low != nil {
		p.from = sort.Search(p.to, func(at int) bool { return compare(at, w.low) >= 0 })
	}
	return p
}

// within returns the shown rows that have some keys.
func (p *shownRows) within(r keyRange) span {
	return span{max(p.from, p.rows.Rank(r.from)), min(p.to, p.rows.Rank(r.to))}
}

func (w *windowScan) output(p *shownRows, at int) value.Row {
	w.scope.read()
	s := spotAt(p.rows, at)
	return p.extend(w.scope, s.row, &s)
}

func (w *windowScan) Fetch(_ Request, yield func(value.Row) bool) {
	w.input.Fetch(Request{}, func(partition value.Row) bool {
		p := w.shown(partition)
		for at := p.from; at < p.to; at++ {
			if w.scope.Err != nil || !yield(w.output(&p, at)) {
				return false
			}
		}
		return true
	})
}

func (w *windowScan) Push(port int, changes []change.Change) {
	if port == boundsPort { // the two bounds may move in turn, and be far apart in between
		if !w.moved {
			w.moved = true
			w.scope.schedule(w.Rank, w)
		}
		return
	}
	var out []change.Change
	for _, c := range changes {
		if c.Old != nil && c.New != nil && !value.Identical(c.Old[0], c.New[0]) {
			out = w.appendChanges(out, c.Old, nil)
			c.Old = nil
		}
		out = w.appendChanges(out, c.Old, c.New)
	}
	w.scope.push(w.out, out)
}

// flush pushes the rows that have come within the bounds, or left them.
func (w *windowScan) flush() {
	w.moved = false
	var partitions []value.Row
	w.input.Fetch(Request{}, w.scope.collect(&partitions))
	before := make([]shownRows, len(partitions))
	for i, partition := range partitions {
		before[i] = w.shown(partition)
	}
	w.readBounds()
	var out []change.Change
	for i, partition := range partitions {
		after := w.shown(partition)
		w.eachOutside(&before[i], after.span, func(row value.Row) { out = append(out, change.Change{Old: row}) })
		w.eachOutside(&after, before[i].span, func(row value.Row) { out = append(out, change.Change{New: row}) })
	}
	w.scope.push(w.out, out)
}

// eachOutside visits the shown rows that are not in a span.
func (w *windowScan) eachOutside(p *shownRows, other span, visit func(value.Row)) {
	for _, part := range [...]span{{p.from, min(p.to, other.from)}, {max(p.from, other.to), p.to}} {
		for at := part.from; at < part.to && w.scope.Err == nil; at++ {
			visit(w.output(p, at))
		}
	}
}

// appendChanges appends the changes between two versions of a partition, either of which may be nil.
func (w *windowScan) appendChanges(out []change.Change, old, current value.Row) []change.Change {
	before, after := w.shown(old), w.shown(current)
	for _, r := range changedRanges(w.calls, before.rows, after.rows, false) {
		was, is := before.within(r), after.within(r)
		for (was.from < was.to || is.from < is.to) && w.scope.Err == nil {
			oldKey, newKey := afterAll, afterAll
			if was.from < was.to {
				oldKey = before.rows.KeyAt(was.from)
			}
			if is.from < is.to {
				newKey = after.rows.KeyAt(is.from)
			}
			var c change.Change
			if oldKey <= newKey {
				c.Old = w.output(&before, was.from)
				was.from++
			}
			if newKey <= oldKey {
				c.New = w.output(&after, is.from)
				is.from++
			}
			out = appendChange(out, c.Old, c.New)
		}
	}
	return out
}
