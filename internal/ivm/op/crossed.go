package op

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// In a crowded step, an Exists with many children decides each parent once, after all of them have pushed,
// and not once for each. Until then it shows a parent by the answers that its children gave before.

type waiting struct {
	parents btree.Tree[crossed] // by identity
	bytes   int64               // that they have reserved
}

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
		e.waiting = new(waiting)
		run.schedule(e.Rank, e)
	}
	key := e.Identity.Key(parent)
	c, found := e.waiting.parents.Get(key)
	if !found {
		bytes := int64(parent.Size() + len(key) + len(e.Children) + EntryBytes)
		if !run.world.reserve(bytes) {
			return false
		}
		c, e.waiting.bytes = crossed{parent, make(answers, len(e.Children))}, e.waiting.bytes+bytes
		e.waiting.parents.Set(key, c)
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

// asPushed returns the assumption under which a parent is decided as it was last pushed.
func (e *exists) asPushed(parent value.Row) assumption {
	c, _ := e.waiting.parents.Get(e.Identity.Key(parent))
	return assumption{child: -1, before: c.before}
}

// pushParents is the push of parents while some are waiting. One that changes need wait no longer.
func (e *exists) pushParents(changes []change.Change) {
	out, memo := changes[:0], make([]answer, len(e.Children))
	for _, c := range changes {
		if old := c.Old; old != nil {
			c.Old = e.decide(old, e.asPushed(old), memo)
			e.waiting.parents.Delete(e.Identity.Key(old))
		}
		if c.New != nil {
			c.New = e.decide(c.New, noAssumption, memo)
		}
		out = appendChange(out, c.Old, c.New)
	}
	e.out.push(e.scope.run, out)
}

func (e *exists) settle() {
	var out []change.Change
	memo := make([]answer, len(e.Children))
	for c := range e.waiting.parents.Values() {
		out = appendChange(out, e.decide(c.parent, assumption{child: -1, before: c.before}, memo), e.decide(c.parent, noAssumption, memo))
	}
	e.scope.run.world.reserved -= e.waiting.bytes
	e.waiting = nil
	e.out.push(e.scope.run, out)
}
