package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// limiter applies a GroupJoin's limit, as in "the last three comments of each issue". A take for each bucket would
// cost too much memory. So one take serves each in turn, with the limiter as its input and as its receiver.
type limiter struct {
	Operator // all the children
	owner    *groupJoin
	take     *take // nil if the limit is 0

	bucket *bucket // whose turn it is
	key    value.Row
}

// limited is a bucket's accumulator, with the state that the take has during the bucket's turn.
type limited struct {
	accumulator
	rows    ranked
	reserve int32
	bounded bool // there may be children after the last of rows
}

func (l *limited) measure(m *footprint.Meter) {
	footprint.Of(m, l)
	l.rows.measure(m)
	l.accumulator.measure(m)
}

func (g *groupJoin) fillLimited(b *bucket, key value.Row) {
	if g.limiter == nil { // no sooner, since SQLite objects to a bad limit only when the subquery runs
		g.limiter = &limiter{Operator: g.child, owner: g}
		g.limiter.take = g.Limit.newTake(g.owner.scope, Edge{To: g.limiter})
	}
	l := g.limiter
	if l.take == nil || source.HasNull(key) {
		return
	}
	b.children = &limited{accumulator: b.children, reserve: leastReserve}
	l.beginTurn(b, key)
	l.take.fill(l.take.end)
	l.take.Fetch(Request{}, func(child value.Row) bool { return g.update(b, child, 1) })
	l.endTurn()
}

// pushLimited gives each bucket's share of the changes to the take.
func (g *groupJoin) pushLimited(changes []change.Change) {
	l := g.limiter
	if l == nil || l.take == nil {
		return
	}
	for i, c := range changes {
		if c.Old != nil && c.New != nil && g.ChildKey.Compare(c.Old, c.New) != 0 { // it moves to another bucket
			changes[i].New = nil
			changes = append(changes, change.Change{New: c.New})
		}
	}
	byKey := func(a, b change.Change) int { return g.ChildKey.Compare(a.Row(), b.Row()) }
	slices.SortFunc(changes, byKey)
	for len(changes) > 0 && g.owner.scope.Err == nil {
		share, first := changes, changes[0]
		if n := slices.IndexFunc(changes, func(c change.Change) bool { return byKey(first, c) != 0 }); n >= 0 {
			share = changes[:n:n] // the take may append
		}
		changes = changes[len(share):]
		if b := g.bucketOf(first.Row()); b != nil {
			for _, term := range g.ChildKey {
				l.key = append(l.key, first.Row()[term.Column])
			}
			l.beginTurn(b, l.key)
			l.take.Push(0, share)
			l.endTurn()
		}
	}
}

// beginTurn lends a bucket's rows to the take.
func (l *limiter) beginTurn(b *bucket, key value.Row) {
	state, t := b.children.(*limited), l.take
	l.bucket, l.key = b, key
	t.input = l
	t.rows, t.reserve = state.rows, int(state.reserve)
	if state.bounded {
		t.bound = t.rows.at(t.rows.len() - 1)
	}
}

// endTurn takes them back.
func (l *limiter) endTurn() {
	state, t := l.bucket.children.(*limited), l.take
	state.rows, state.reserve = t.rows, int32(t.reserve)
	state.bounded = t.bound != nil
	t.rows, t.bound = ranked{}, nil
	l.bucket, l.key = nil, emptied(l.key)
}

// Fetch yields the children of the bucket.
func (l *limiter) Fetch(req Request, yield func(value.Row) bool) {
	req.Key = l.key
	l.Operator.Fetch(req, yield)
}

// Push takes the changes to the children that are within the limit.
func (l *limiter) Push(_ int, changes []change.Change) {
	for _, c := range changes {
		l.owner.update(l.bucket, c.Old, -1)
	}
	for _, c := range changes {
		l.owner.update(l.bucket, c.New, 1)
	}
}
