package builtin

import (
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

func intervalAggregates() []*Overload {
	return []*Overload{
		defineAggregate("sum(interval) interval", func() schema.Accumulator { return new(intervalSum) }),
		defineAggregate("avg(interval) interval", func() schema.Accumulator { return new(intervalMean) }),
	}
}

// intervalSum is exact, and overflows only in its result, so that rows can come and go in any order.
type intervalSum struct {
	finite, future, past int64
	months, days         int64
	// The microseconds are high<<32 + low.
	high, low int64
}

func (s *intervalSum) Add(args value.Row) error    { return s.update(args[0], 1) }
func (s *intervalSum) Remove(args value.Row) error { return s.update(args[0], -1) }

func (s *intervalSum) update(v value.Value, sign int64) error {
	if v.IsNull() {
		return nil
	}
	switch i := types.IntervalOf(v); i.Infinite() {
	case 1:
		s.future += sign
	case -1:
		s.past += sign
	default:
		s.finite += sign
		s.months += sign * i.Months
		s.days += sign * i.Days
		low := s.low + sign*int64(uint32(i.Micros))
		s.high, s.low = s.high+sign*(i.Micros>>32)+low>>32, int64(uint32(low))
	}
	return nil
}

func (s *intervalSum) Result() (value.Value, error) {
	switch {
	case s.future > 0 && s.past > 0:
		return value.Value{}, calendar.ErrInterval
	case s.future > 0 || s.past > 0:
		return types.NewInterval(calendar.Endless(s.future - s.past)), nil
	case s.finite == 0:
		return value.Value{}, nil
	}
	var c calendar.Checked
	return intervalResult(c.Interval(s.months, s.days, c.Narrow(s.high)<<32+s.low))
}

type intervalMean struct{ intervalSum }

func (m *intervalMean) Result() (value.Value, error) {
	sum, err := m.intervalSum.Result()
	if err != nil || m.finite == 0 {
		return sum, err
	}
	return intervalResult(types.IntervalOf(sum).Over(float64(m.finite)))
}
