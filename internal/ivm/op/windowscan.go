package op

import (
	"sort"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// WindowScan is the rows of all partitions, each with the values of some window functions. It has no state, since an edit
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
}

type windowScan struct {
	unary
	*WindowScan
	calls     []windowCall
	low, high value.Value
}

// Open implements Node.
func (n *WindowScan) Open(s *Scope, out Edge) Operator {
	w := &windowScan{unary: unary{scope: s, out: out}, WindowScan: n, calls: n.Calls.bind(&s.Env)}
	if n.Low != nil {
		w.low = n.Low(&s.Env, nil)
	}
	if n.High != nil {
		w.high = n.High(&s.Env, nil)
	}
	w.input = n.Input.Open(s, Edge{To: w})
	return w
}

func (w *windowScan) measure(m *footprint.Meter) {
	measureUnary(m, w, &w.unary)
	footprint.Slice(m, w.calls)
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

func (w *windowScan) Push(_ int, changes []change.Change) {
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
