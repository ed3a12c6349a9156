package engine

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/data/value"
)

// Footprint is bytes of memory, in which whatever is shared counts once, under the first heading that has it.
// It leaves out prepared plans and SQLite's caches.
type Footprint struct {
	Tables        int64 `json:"tables"`        // fed tables, and the mirrors of a database in memory
	Shared        int64 `json:"shared"`        // shared subplans
	Views         int64 `json:"views"`         // operators, results, and results retained for resuming
	Subscriptions int64 `json:"subscriptions"` // subscribers, groups, and the older results that slow ones hold
}

// Footprint measures every view.
func (e *Engine) Footprint() Footprint {
	return e.measure(nil, func() (views []*view) {
		for _, s := range e.statements {
			views = slices.AppendSeq(views, s.views.All())
		}
		return views
	})
}

// Footprint measures the subscriber, and its view as though it had no other.
func (m *Subscriber) Footprint() Footprint {
	return m.group.engine.measure(m, func() []*view {
		if m.view == nil {
			return nil
		}
		return []*view{m.view}
	})
}

// measure counts the memory of the views that list returns. It takes the lock for one view at a time, so that writes go
// on. If only is set, no other subscriber is counted.
func (e *Engine) measure(only *Subscriber, list func() []*view) (f Footprint) {
	var m footprint.Meter
	under := func(heading *int64, measure func()) {
		before := m.Bytes
		measure()
		*heading += m.Bytes - before
	}
	e.lock.take()
	views := list()
	tables := e.memory.Clone()
	if only == nil {
		under(&f.Views, func() { e.router.Measure(&m) })
	}
	e.lock.release()
	if under(&f.Tables, func() { tables.Measure(&m) }); only == nil {
		f.Tables += e.store.MapBytes()
	}

	each := func(heading *int64, measure func(*view)) {
		for _, v := range views {
			e.lock.take()
			under(heading, func() { measure(v) })
			e.lock.release()
		}
	}
	each(&f.Shared, func(v *view) { v.statement.measure(&m) })
	each(&f.Views, func(v *view) { v.measure(&m) })
	each(&f.Subscriptions, func(v *view) {
		for subscriber := v.subscribers; subscriber != nil; subscriber = subscriber.next {
			if only == nil || subscriber == only {
				subscriber.measure(&m)
			}
		}
	})
	return f
}

func (s *statement) measure(m *footprint.Meter) {
	for _, shared := range s.shared {
		if !footprint.Of(m, shared) {
			continue
		}
		shared.tables.Measure(m)
		for _, subplan := range shared.subplans {
			subplan.measure(m)
		}
	}
}

func (v *view) measure(m *footprint.Meter) {
	footprint.Of(m, v)
	footprint.Of(m, v.again)
	footprint.Of(m, v.idle)
	m.String(v.key)
	if v.dataflow != nil {
		v.dataflow.Measure(m)
	}
	value.MeasureList(m, v.outcome.Result.Rows)
	if h := v.history; footprint.Of(m, h) {
		h.Measure(m, func(kept *patch.Result) { value.MeasureList(m, kept.Rows) })
	}
}

func (m *Subscriber) measure(meter *footprint.Meter) {
	footprint.Of(meter, m)
	if footprint.Of(meter, m.group) {
		meter.Add(footprint.ChannelSize)
	}
	value.MeasureList(meter, m.outcome.Result.Rows)
}
