package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Horizon keeps from a Take's input the changes that are beyond its rows. The scan that those are sorted by is offered only
// the rows up to the last of them, and the tables that are joined to it only the partners of those.
//
// The horizon follows the take's rows outwards at once. It follows them inwards only when that has been seen to pay.
type Horizon struct {
	// Target has a Range with the first terms of the take's order.
	Target *Scan
	// Filters each have one source, whose Key is in the target's rows. Path fetches those in the order of its Range.
	Filters []*DynamicFilter
	Path    *Path
}

type horizon struct {
	*Horizon
	target *scan
	// last is the values of the row that it ends with, or nil. end is where the target's own filter ends its interval.
	last value.Row
	end  string
	// credit is how many more changes may arrive in vain before it moves inwards, which makes every connection again.
	credit  int
	filters dynamicFilters
	rows    int // that the filters have counted
}

// startHorizon is given the scope of the take's input.
func (t *take) startHorizon(s *Scope) {
	if t.Horizon == nil || s.Err != nil {
		return
	}
	target := s.opened(t.Horizon.Target)
	if target.unrestrictable {
		return
	}
	h := &horizon{Horizon: t.Horizon, target: target, end: target.within.To}
	t.horizon, target.horizon = h, h
	t.moveHorizon(true)
	for _, n := range h.Filters {
		if joined := s.opened(n.Target); joined.mayRestrict() && target.restriction == nil {
			f := &dynamicFilter{DynamicFilter: n, target: joined, keys: make([]keyed.Set[*countedKey], 1)}
			h.filters, joined.horizon = append(h.filters, f), h
			joined.restrict(f, n.Rank)
		}
	}
	h.count(nil, h.last, 1)
}

// moveHorizon puts it at the take's last row, unless that is nearer and inwards is false.
func (t *take) moveHorizon(inwards bool) {
	const connectionsPerOffer = 8 // that cost about as much
	h := t.horizon
	if h == nil {
		return
	}
	var buf [64]byte
	order, within := t.Order[:len(h.Target.Range.Order)], h.target.within
	end, bounded := append(buf[:0], h.end...), false
	if t.bound != nil {
		if key := order.AppendKey(end[len(end):], t.bound); string(key) < h.end {
			end, bounded = key, true
		}
	}
	nearer := string(end) < within.To
	if string(end) == within.To || nearer && !inwards {
		return
	}
	before := h.last
	if h.last = nil; bounded {
		h.last = order.Values(t.bound)
	}
	h.target.disconnect()
	within.To = string(end)
	h.credit = h.target.connect() / connectionsPerOffer
	if nearer {
		h.count(h.last, before, -1)
	} else {
		h.count(before, h.last, 1)
	}
}

// passedOver is told of a batch that was all beyond the take's rows.
func (t *take) passedOver() {
	if h := t.horizon; h != nil && h.credit > 0 {
		h.credit--
	} else {
		t.moveHorizon(true)
	}
}

// pushedOut is told that rows have left the take's end. The keys of those are dropped once they are most of all.
func (t *take) pushedOut() {
	if h := t.horizon; h != nil && h.filters != nil && h.rows > 2*t.rows.len()+mostReserve {
		t.moveHorizon(true)
	}
}

// count gives the filters the target's rows after some values and up to some others, or with a sign of -1 takes those back.
func (h *horizon) count(after, upTo value.Row, sign int) {
	if h.filters == nil {
		return
	}
	h.target.Fetch(Request{Path: h.Path, Start: source.Start{Values: after, After: true}}, func(row value.Row) bool {
		if upTo != nil && h.Target.Range.Order.CompareTo(row, upTo) > 0 {
			return false
		}
		h.countRow(row, sign)
		return h.filters != nil
	})
}

// follow is given the changes that the target is about to push.
func (h *horizon) follow(changes []change.Change) {
	for _, c := range changes {
		for i, row := range [...]value.Row{c.New, c.Old} {
			if row != nil && h.filters != nil && (h.last == nil || h.Target.Range.Order.CompareTo(row, h.last) <= 0) {
				h.countRow(row, 1-2*i)
			}
		}
	}
}

func (h *horizon) countRow(row value.Row, sign int) {
	h.rows += sign
	for _, f := range h.filters {
		f.count(0, row, sign)
	}
	if h.rows > h.Filters[0].Limit {
		for _, f := range h.filters {
			f.giveUp()
		}
		h.filters = nil
	}
}

func (h *horizon) measure(m *footprint.Meter) {
	if footprint.Of(m, h) {
		h.last.Measure(m)
		h.filters.measure(m)
	}
}
