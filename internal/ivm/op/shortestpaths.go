package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// shortestPaths is the closure of a UNION whose order shows. Each row stands where SQLite first reaches it, which is
// by the least of its derivations. A change costs the rows whose position changes.
//
// A row whose least derivation goes leaves at once, and is looked at again at the depth of its next one. By then all
// that rested on it at lesser depths has left too, so a cycle cannot keep itself alive.
type shortestPaths struct {
	lineage
	// derivations is keyed by the row's values, its parent's position and its branch key.
	derivations btree.Tree[value.Row]
	chosen      keyed.Set[*choice]
	pending     levels[string] // keys of values
}

// choice is the derivation that a row stands on.
type choice struct {
	key        string
	derivation value.Row
}

// HashKey implements keyed.Item.
func (c *choice) HashKey() string { return c.key }

func (p *shortestPaths) update(changes []change.Change) {
	for _, c := range changes {
		if c.Old != nil {
			p.derivations.Delete(p.note(c.Old))
		}
	}
	for _, c := range changes {
		if c.New != nil {
			key := p.note(c.New)
			p.derivations.Set(key, c.New)
			p.owner.scope.keep(c.New, len(key))
		}
	}
}

// note has the row of a derivation that comes or goes looked at, unless it stands at a lesser depth. It returns the derivation's key.
func (p *shortestPaths) note(derivation value.Row) string {
	r := p.owner
	var buf [128]byte
	key, depth := r.Distinct.AppendKey(buf[:0], derivation), r.depthOf(derivation)
	if c := p.chosen.Get(key); c == nil || r.depthOf(c.derivation) >= depth {
		p.pending.add(depth, string(key))
	}
	if depth > 0 { // so that the anchor's come first
		key = append(append(key, value.AfterAll), r.parentOf(derivation)...)
	}
	return string(append(key, r.branchOf(derivation)...))
}

// least returns the first derivation of the row with a key, or nil.
func (p *shortestPaths) least(key string) value.Row {
	cursor := p.derivations.Cursor()
	defer cursor.Close()
	if prefix := btree.NewPrefix(key); cursor.SeekGE(key) && cursor.Under(&prefix) {
		return cursor.Value()
	}
	return nil
}

func (p *shortestPaths) next() ([]change.Change, bool) {
	level := p.pending.take()
	if level == nil {
		return nil, false
	}
	var changes []change.Change // of derivations at first
	for _, key := range level.items {
		if c := p.choose(key, level.depth); c.Row() != nil {
			changes = append(changes, c)
		}
	}
	for i, c := range changes {
		if c.New != nil {
			changes[i].New = p.enter(c.New)
		}
	}
	for i, c := range changes {
		if c.Old != nil {
			changes[i].Old = p.leave(c.Old)
		}
	}
	return slices.DeleteFunc(changes, change.Change.Empty), true
}

// choose settles the row with a key, given that all lesser depths are settled. It returns the change of its derivation.
func (p *shortestPaths) choose(key string, depth uint32) (c change.Change) {
	r := p.owner
	old := p.chosen.Get([]byte(key))
	if old != nil {
		c.Old = old.derivation
	}
	if c.New = p.least(key); c.New != nil && r.depthOf(c.New) > depth {
		p.pending.add(r.depthOf(c.New), key)
		c.New = nil
	}
	switch {
	case c.Empty() || c.New == nil && r.depthOf(c.Old) > depth:
		return change.Change{}
	case c.New == nil:
		p.chosen.Delete(old)
	default:
		p.chosen.Put(&choice{key, c.New})
		r.scope.charge(len(key) + EntryBytes)
	}
	return c
}

func (p *shortestPaths) measure(m *footprint.Meter) {
	footprint.Of(m, p)
	p.lineage.measure(m)
	p.derivations.Measure(m, func(row value.Row) { row.Measure(m) })
	p.chosen.Measure(m)
	for c := range p.chosen.All() {
		footprint.Of(m, c)
		m.String(c.key)
	}
}
