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
	// From and To give values that no row's first term is before, and after.
	From, To []expr.Func
}

// filterInterval returns the interval that the scan's filter requires, or nil if the scan has no Range.
func (s *scan) filterInterval() *source.Interval {
	if s.Range == nil {
		return nil
	}
	within, first := &source.Interval{Order: s.Range.Order, To: afterAll}, s.Range.Order[0]
	for _, f := range s.Range.From {
		within.From = max(within.From, string(first.AppendKey(nil, f(&s.scope.Env, nil))))
	}
	for _, f := range s.Range.To {
		within.To = min(within.To, string(first.AppendKey(nil, f(&s.scope.Env, nil)))+afterAll)
	}
	return within
}

// pageRouting keeps the changes that are beyond a take's rows from the scan that they are sorted by. The end of the scan's
// interval follows those rows outwards at once. It follows them inwards only when that has been seen to pay.
type pageRouting struct {
	*scan
	// end is that of the filter's own interval.
	end string
	// credit is how many more changes may arrive in vain first, since every connection has to be made again.
	credit int
}

func (t *take) startRouting(s *Scope) {
	if t.Target == nil || s.Err != nil {
		return
	}
	if target := s.opened(t.Target); !target.unrestrictable {
		t.target, target.paged = &pageRouting{scan: target, end: target.within.To}, true
		t.route(true)
	}
}

// route ends the target's interval at the take's last row, unless that narrows it and inwards is false.
func (t *take) route(inwards bool) {
	const connectionsPerOffer = 8 // that cost about as much
	p := t.target
	if p == nil {
		return
	}
	var buf [64]byte
	end := append(buf[:0], p.end...)
	if t.bound != nil {
		if key := t.Order[:len(p.Range.Order)].AppendKey(end[len(end):], t.bound); string(key) < p.end {
			end = key
		}
	}
	if string(end) == p.within.To || string(end) < p.within.To && !inwards {
		return
	}
	p.disconnect()
	p.within.To = string(end)
	p.credit = p.connect() / connectionsPerOffer
}

// passedOver is told of a batch that was all beyond the take's rows.
func (t *take) passedOver() {
	if p := t.target; p != nil && p.credit > 0 {
		p.credit--
	} else {
		t.route(true)
	}
}
