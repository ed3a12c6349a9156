package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// forest is the closure of UNION ALL, which has a row for each derivation. A row that leaves takes its subtree along.
type forest struct {
	lineage
	pending levels[change.Change]
}

func (f *forest) update(changes []change.Change) {
	for _, c := range changes {
		if c.Old != nil {
			f.pending.add(f.owner.depthOf(c.Old), change.Change{Old: c.Old})
		}
	}
	for _, c := range changes {
		if c.New != nil {
			f.pending.add(f.owner.depthOf(c.New), change.Change{New: c.New})
		}
	}
}

func (f *forest) next() ([]change.Change, bool) {
	level := f.pending.take()
	if level == nil {
		return nil, false
	}
	changes := level.items
	if slices.ContainsFunc(changes, func(c change.Change) bool { return c.Old != nil }) {
		source.Net(value.Order{{Column: f.owner.Width}, {Column: f.owner.Width + 2}}, changes)
		changes = slices.DeleteFunc(changes, change.Change.Empty)
	}
	for i, c := range changes {
		if c.New != nil {
			changes[i].New = f.enter(c.New)
		}
	}
	for i, c := range changes {
		if c.Old != nil {
			changes[i].Old = f.leave(c.Old)
		}
	}
	return changes, true
}

func (f *forest) measure(m *footprint.Meter) {
	footprint.Of(m, f)
	f.lineage.measure(m)
}
