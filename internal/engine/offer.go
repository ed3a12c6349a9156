package engine

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/source"
)

// offersPerCheck is how often the backlog is looked at while a large write is being offered.
const offersPerCheck = 1 << 16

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
	router.Deliver(t, &e.deltaBudget, func(offers int64) {
		total += offers
		e.unchecked += offers
		e.allowance.offers += offers
		if e.unchecked >= offersPerCheck {
			e.unchecked = 0
			e.limitOffers(reached())
		}
	})
	return total
}

// limitOffers drops the offers of the views that will not be drained. A scan keeps its offers as ranges of positions in
// the table's delta, so the rest pass the budget only if very many scans are each offered scattered changes. Views are
// then discarded until half of it is free, starting with those that are cheapest to hydrate for what they were offered.
func (e *Engine) limitOffers(views []*view) {
	for _, v := range views {
		if v.offered() > 0 {
			e.skipDrain(v)
		}
	}
	budget := &e.deltaBudget
	if budget.Used() <= budget.Limit {
		return
	}
	burden := func(v *view) float64 { return float64(v.offered()) / float64(v.cost+1) }
	slices.SortFunc(views, func(a, b *view) int { return cmp.Compare(burden(b), burden(a)) })
	for _, v := range views {
		if v.offered() > 0 && budget.Used() > budget.Limit/2 {
			e.invalidate(v, Overflow)
		}
	}
}

// skipDrain parks a view that nobody wants, discards one that is cheaper to hydrate, or defers one that is costly. It reports
// whether it did.
func (e *Engine) skipDrain(v *view) bool {
	switch {
	case v.state == current && !v.wanted():
		e.park(v)
	case v.cheaperToHydrate():
		e.invalidate(v, Costly)
	case e.shouldDefer(v):
		e.deferView(v)
	default:
		return false
	}
	return true
}

// cheaperToHydrate reports whether hydrating again would be cheaper than taking what the view was offered.
func (v *view) cheaperToHydrate() bool {
	return v.offered() > mostOffers(v.cost) || v.table != nil && v.offered() > sharedRows
}

func mostOffers(hydrationCost int64) int64 { return max(minRehydrate, 4*hydrationCost) }

func (v *view) offered() int64 {
	if v.dataflow == nil {
		return 0
	}
	return v.dataflow.Offered()
}
