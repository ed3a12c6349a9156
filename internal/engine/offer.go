package engine

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/ivm/source"
)

// Each scan keeps a copy of the changes that it is offered until its view is drained. A large write to many scans, of
// many views or of a subquery that is opened many times, would pile up their product. So the pile is checked as it grows.
const (
	offersPerCheck = 1 << 16
	offerBytes     = 64
)

// offer takes a table's changes to the attached views.
func (e *Engine) offer(t *source.TableBatch) {
	e.stats.Offers += e.offerBy(&e.router, t, func() []*view {
		views := slices.Clone(e.ready)
		for _, f := range e.flows {
			views = append(views, f.parts...)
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
			e.shed(reached())
		}
	}
	return total
}

// shed drops the offers of the views that will not be drained. If the rest pass the budget,
// it discards half of them, starting with the views that are cheapest to hydrate for what they were offered.
func (e *Engine) shed(views []*view) {
	for _, v := range views {
		if v.offered() > 0 {
			e.spare(v)
		}
	}
	var pile int64
	for _, v := range views {
		pile += v.offered()
	}
	most := e.store.Budget() / offerBytes
	if pile <= most {
		return
	}
	burden := func(v *view) float64 { return float64(v.offered()) / float64(v.cost+1) }
	slices.SortFunc(views, func(a, b *view) int { return cmp.Compare(burden(b), burden(a)) })
	for _, v := range views {
		if offered := v.offered(); offered > 0 && pile > most/2 {
			pile -= offered
			e.invalidate(v, Overflow)
		}
	}
}

// spare parks a view that nobody wants, or discards one that is swamped, and reports whether it did.
func (e *Engine) spare(v *view) bool {
	switch {
	case v.state == current && !v.wanted():
		e.park(v)
	case v.swamped():
		e.invalidate(v, Costly)
	default:
		return false
	}
	return true
}

// swamped reports whether hydrating again would be cheaper than taking what the view was offered.
func (v *view) swamped() bool { return v.offered() > max(minRehydrate, 4*v.cost) }

func (v *view) offered() int64 {
	if v.run == nil {
		return 0
	}
	return v.run.Offered()
}
