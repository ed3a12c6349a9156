package op

import (
	"github.com/freshet/freshet/internal/btree"
	"github.com/freshet/freshet/internal/change"
	"github.com/freshet/freshet/internal/value"
)

// In a crowded step, an Exists with many children decides each parent once, after all of them have pushed,
// and not once for each. Until then it shows a parent by the answers that its children gave before.

// crossed is a parent whose matches in some children have crossed zero.
type crossed struct {
	parent value.Row
	before answers
}

// answers holds, for each child, 1 if it had a match, -1 if it had none, and 0 if it has to be asked.
type answers []int8

// postpone notes that a child's answer for a parent has changed to matched, or reports that the parent must be decided now.
func (e *exists) postpone(child int, parent value.Row, matched bool) bool {
	run := e.scope.run
	if !run.world.crowded || len(e.Children) <= FewBatches {
		return false
	} else if e.waiting == nil {
		e.waiting = new(btree.Tree[crossed])
		run.schedule(e.Rank, e)
	}
	key := e.Identity.Key(parent)
	c, found := e.waiting.Get(key)
	if !found {
		if !run.world.reserve(e.bytesOf(parent)) {
			return false
		}
		c = crossed{parent, make(answers, len(e.Children))}
		e.waiting.Set(key, c)
	}
	switch {
	case c.before[child] != 0:
	case matched:
		c.before[child] = -1
	default:
		c.before[child] = 1
	}
	return true
}

func (e *exists) bytesOf(parent value.Row) int64 {
	return int64(parent.Size() + keyBytes(e.Identity, parent) + len(e.Children) + EntryBytes)
}

// asPushed returns the assumption under which a parent is decided as it was last pushed.
func (e *exists) asPushed(parent value.Row) assumption {
	c, _ := e.waiting.Get(e.Identity.Key(parent))
	return assumption{child: -1, before: c.before}
}

// pushParents is the push of parents while some are waiting. One that changes need wait no longer.
func (e *exists) pushParents(changes []change.Change) {
	out, memo := changes[:0], make([]answer, len(e.Children))
	for _, c := range changes {
		if old := c.Old; old != nil {
			c.Old = e.decide(old, e.asPushed(old), memo)
			e.waiting.Delete(e.Identity.Key(old))
		}
		if c.New != nil {
			c.New = e.decide(c.New, noAssumption, memo)
		}
		out = appendChange(out, c.Old, c.New)
	}
	e.out.push(e.scope.run, out)
}

func (e *exists) settle() {
	if e.waiting == nil { // it was closed
		return
	}
	var out []change.Change
	memo := make([]answer, len(e.Children))
	for c := range e.waiting.Values() {
		e.scope.run.world.reserved -= e.bytesOf(c.parent)
		out = appendChange(out, e.decide(c.parent, assumption{child: -1, before: c.before}, memo), e.decide(c.parent, noAssumption, memo))
	}
	e.waiting = nil
	e.out.push(e.scope.run, out)
}
