package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// limiter applies a Gather's limit. One take serves each family in turn, with the limiter as its
// input and its output, so a family holds its window but no operator.
type limiter struct {
	Operator // all the children
	gather   *gather
	take     *take // nil if the limit is 0

	family *family // whose turn it is
	key    value.Row
}

// windowed is an accumulator, with the window from which it is fed.
type windowed struct {
	accumulator
	rows    ranked
	reserve int32
	bounded bool // there may be children after the last of rows
}

func (g *gather) fillLimited(f *family, key value.Row) {
	l := g.limiter
	if l == nil { // no sooner, since SQLite objects to a bad limit only when the subquery runs
		l = &limiter{Operator: g.child, gather: g}
		if g.limiter, l.take = l, g.Limit.start(g.owner.scope, Edge{To: l}); l.take != nil {
			l.take.input = l
		}
	}
	if l.take == nil || source.HasNull(key) {
		return
	}
	f.children = &windowed{accumulator: f.children, reserve: leastReserve}
	l.begin(f, key)
	l.take.fill(source.Start{}, l.take.end)
	l.take.Fetch(Request{}, func(row value.Row) bool { return g.update(f, row, 1) })
	l.end()
}

// pushLimited gives each family's share of the changes to the take.
func (g *gather) pushLimited(changes []change.Change) {
	l := g.limiter
	if l == nil || l.take == nil {
		return
	}
	for i, c := range changes {
		if c.Old != nil && c.New != nil && g.ChildKey.Compare(c.Old, c.New) != 0 {
			changes[i].New = nil
			changes = append(changes, change.Change{New: c.New})
		}
	}
	byKey := func(a, b change.Change) int { return g.ChildKey.Compare(a.Row(), b.Row()) }
	slices.SortFunc(changes, byKey)
	for len(changes) > 0 && g.owner.scope.Err == nil {
		own, first := changes, changes[0]
		if n := slices.IndexFunc(changes, func(c change.Change) bool { return byKey(first, c) != 0 }); n >= 0 {
			own = changes[:n:n] // the take may append
		}
		changes = changes[len(own):]
		if f := g.familyOf(first.Row()); f != nil {
			for _, term := range g.ChildKey {
				l.key = append(l.key, first.Row()[term.Column])
			}
			l.begin(f, l.key)
			l.take.Push(0, own)
			l.end()
		}
	}
}

// begin lends a family's window to the take.
func (l *limiter) begin(f *family, key value.Row) {
	w, t := f.children.(*windowed), l.take
	l.family, l.key = f, key
	if t.rows, t.reserve, t.bound = w.rows, int(w.reserve), nil; w.bounded {
		t.bound = t.rows.at(t.rows.len() - 1)
	}
}

// end takes it back.
func (l *limiter) end() {
	w, t := l.family.children.(*windowed), l.take
	w.rows, w.reserve, w.bounded = t.rows, int32(t.reserve), t.bound != nil
	l.family, l.key, t.rows, t.bound = nil, emptied(l.key), ranked{}, nil
}

// Fetch yields the children of the family.
func (l *limiter) Fetch(req Request, yield func(value.Row) bool) {
	req.Key = l.key
	l.Operator.Fetch(req, yield)
}

// Push takes the changes to the family's window.
func (l *limiter) Push(_ int, changes []change.Change) {
	for _, c := range changes {
		l.gather.update(l.family, c.Old, -1)
	}
	for _, c := range changes {
		l.gather.update(l.family, c.New, 1)
	}
}
