package engine

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/source"
)

// Each scan keeps a copy of the changes that it is offered until its view is drained. A large write to many scans, of
// many views or of a subquery that is opened many times, would pile up their product. So the backlog is checked as it grows.
const (
	offersPerCheck = 1 << 16
	offerBytes     = 64
)

// offer takes a table's changes to the attached views.
func (e *Engine) offer(t *source.TableBatch) {
	e.stats.Offers += e.offerBy(&e.router, t, func() []*view {
		views := slices.Clone(e.ready)
		for _, f := range e.readyShared {
			views = append(views, f.subplans...)
		}
		return views
	})
}

// offerBy returns how many offers it made. reached lists the views that may have some.
func (e *Engine) offerBy(router *source.Router, t *source.TableBatch, reached func() []*view) (total int64) {
	for changes := t.Changes; len(changes) > 0; {
		var offers int64
		offers, changes = router.Deliver(t.Table, changes, offersPerCheck)
		if total, e.unchecked = total+offers, e.unchecked+offers; e.unchecked >= offersPerCheck {
			e.unchecked = 0
			e.limitOffers(reached())
		}
	}
	return total
}

// limitOffers drops the offers of the views that will not be drained. If the rest pass the budget,
// it discards half of them, starting with the views that are cheapest to hydrate for what they were offered.
func (e *Engine) limitOffers(views []*view) {
	for _, v := range views {
		if v.offered() > 0 {
			e.skipDrain(v)
		}
	}
	var backlog int64
	for _, v := range views {
		backlog += v.offered()
	}
	most := e.store.Budget() / offerBytes
	if backlog <= most {
		return
	}
	burden := func(v *view) float64 { return float64(v.offered()) / float64(v.cost+1) }
	slices.SortFunc(views, func(a, b *view) int { return cmp.Compare(burden(b), burden(a)) })
	for _, v := range views {
		if offered := v.offered(); offered > 0 && backlog > most/2 {
			backlog -= offered
			e.invalidate(v, Overflow)
		}
	}
}

// skipDrain parks a view that nobody wants, or discards one that is cheaper to hydrate, and reports whether it did.
func (e *Engine) skipDrain(v *view) bool {
	switch {
	case v.state == current && !v.wanted():
		e.park(v)
	case v.cheaperToHydrate():
		e.invalidate(v, Costly)
	default:
		return false
	}
	return true
}

// cheaperToHydrate reports whether hydrating again would be cheaper than taking what the view was offered.
func (v *view) cheaperToHydrate() bool { return v.offered() > max(minRehydrate, 4*v.cost) }

func (v *view) offered() int64 {
	if v.run == nil {
		return 0
	}
	return v.run.Offered()
}
