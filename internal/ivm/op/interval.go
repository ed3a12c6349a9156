package op

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Range tells the router in what part of an order the rows of a Scan lie. The scan's filter may bound the first term.
// If the scan is the Target of a Take, the order is the start of the take's, and the last row of that ends the range.
type Range struct {
	Order value.Order
	// Until, if set, is the one term that From bounds instead. See source.Interval.
	Until value.Order
	// From and To give values that no row's first term is before, and after.
	From, To []expr.Func
}

// filterInterval returns the interval that the scan's filter requires, or nil if the scan has no Range.
func (s *scan) filterInterval() *source.Interval {
	if s.Range == nil {
		return nil
	}
	within := &source.Interval{Order: s.Range.Order, Until: s.Range.Until, To: afterAll}
	first, last := s.Range.Order[0], s.Range.Order[0]
	if within.Until != nil {
		last = within.Until[0]
	}
	for _, f := range s.Range.From {
		within.From = max(within.From, string(last.AppendKey(nil, f(&s.scope.Env, nil))))
	}
	for _, f := range s.Range.To {
		within.To = min(within.To, string(first.AppendKey(nil, f(&s.scope.Env, nil)))+afterAll)
	}
	return within
}
