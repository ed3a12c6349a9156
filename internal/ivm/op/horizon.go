package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/base/keyed"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// A horizon keeps from a Take's input the changes that are beyond its rows. The scan that those are sorted by is offered only
// the rows up to the last of them, and the tables that are joined on the way only the partners of those.
//
// It follows the take's rows outwards at once. It follows them inwards only when that has been seen to pay.
type horizon struct {
	target *scan
	// last is the values of the row that it ends with, or nil. end is where the target's own filter ends its interval.
	last value.Row
	end  string
	// credit is how many more changes may arrive in vain before it moves inwards, which makes every connection again.
	credit  int
	filters []*dynamicFilter
}

// Paged is the part of a DynamicFilter that keeps only the keys of the rows up to a horizon. Such a filter has one source.
type Paged struct {
	// Order is the Range of the take's Target, in the source's rows. Path fetches those in an order that starts so.
	Order value.Order
	Path  *Path
}

// paging is the state of a filter that is Paged.
type paging struct {
	source  Operator
	horizon *horizon // nil until it has started
	rows    int      // that it has counted
}

// startHorizon is given the scope of the take's input.
func (t *take) startHorizon(s *Scope) {
	if t.Target == nil || s.Err != nil {
		return
	}
	target := s.opened(t.Target)
	if target.unrestrictable {
		return
	}
	h := &horizon{target: target, end: target.within.To}
	t.horizon, target.paged = h, true
	t.moveHorizon(true)
	if t.under == nil {
		return
	}
	for _, f := range t.under.filters {
		// A scan that a higher operator restricts leaves out changes that the source has to have.
		starved := func(feed *Scan) bool { return s.opened(feed).restrictedAbove(f.Rank) }
		if f.target.mayRestrict() && !slices.ContainsFunc(f.Feeds, starved) {
			f.keys, f.horizon, f.target.paged = make([]keyed.Set[*countedKey], 1), h, true
			f.target.restrict(f, f.Rank)
			h.filters = append(h.filters, f)
			t.countBand(f, nil, h.last, 1)
		}
	}
}

// moveHorizon puts it at the take's last row, unless that is nearer and inwards is false.
func (t *take) moveHorizon(inwards bool) {
	const connectionsPerOffer = 8 // that cost about as much
	h := t.horizon
	if h == nil {
		return
	}
	var buf [64]byte
	order, within := t.Order[:len(t.Target.Range.Order)], h.target.within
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
	for _, f := range h.filters {
		if nearer {
			t.countBand(f, h.last, before, -1)
		} else {
			t.countBand(f, before, h.last, 1)
		}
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
	if h := t.horizon; h != nil && len(h.filters) > 0 && h.filters[len(h.filters)-1].rows > 2*t.rows.len()+mostReserve {
		t.moveHorizon(true)
	}
}

// countBand gives a filter its source's rows after some values and up to some others, or with a sign of -1 takes those back.
// The filter is given up if they cost much more than the take's own.
func (t *take) countBand(f *dynamicFilter, after, upTo value.Row, sign int) {
	if f.keys == nil {
		return
	}
	req := Request{Path: f.Paged.Path, Start: source.Start{Values: after, After: true}, Expect: t.rows.len() + 1}
	finished := t.scope.attempt(t.patience(t.rows.len()+f.rows), func() {
		f.source.Fetch(req, func(row value.Row) bool {
			within := t.scope.Err == nil && (upTo == nil || f.Paged.Order.CompareTo(row, upTo) <= 0)
			if within {
				f.count(0, row, sign)
			}
			return within
		})
	})
	if !finished {
		f.giveUp()
	}
}

// counts reports whether a filter keeps the key of one of its source's rows.
func (f *dynamicFilter) counts(row value.Row) bool {
	return row != nil && (f.Paged == nil || f.horizon.last == nil || f.Paged.Order.CompareTo(row, f.horizon.last) <= 0)
}

func (h *horizon) measure(m *footprint.Meter) {
	if footprint.Of(m, h) {
		h.last.Measure(m)
		footprint.Slice(m, h.filters)
	}
}
