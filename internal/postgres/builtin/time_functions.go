package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

func timeFunctions() []*Overload {
	return slices.Concat(
		forTimestamps("date_trunc(text, T) T", truncateTimestamp),
		forTimestamps("date_bin(interval, T, T) T", func(_ *types.Type, args value.Row) (value.Value, error) {
			return momentResult(calendar.Bin(types.IntervalOf(args[0]), args[1].Int(), args[2].Int()))
		}),
		forTimestamps("age(T, T) interval", betweenMoments(calendar.Age)),
		forTimestamps("age(T) interval", nil), // which reads the clock
		forTimestamps("isfinite(T) bool", func(_ *types.Type, args value.Row) (value.Value, error) {
			return value.NewBool(calendar.Finite(args[0].Int())), nil
		}),
		forTimestamps("generate_series(T, T, interval) setof T", timestampSeries),
		overlapsOverloads("timestamp", calendar.Add),
		overlapsOverloads("timestamptz", calendar.Add),
		overlapsOverloads("time", turnClock(1)),
		[]*Overload{
			define("overlaps(timetz, timetz, timetz, timetz) bool", nil),
			define("date_trunc(text, timestamptz, text) timestamptz", truncateTimestamp),
			define("date_trunc(text, interval) interval", truncateInterval),
			define("isfinite(date) bool", func(_ *types.Type, args value.Row) (value.Value, error) {
				return value.NewBool(calendar.FiniteDate(args[0].Int())), nil
			}),
			define("isfinite(interval) bool", func(_ *types.Type, args value.Row) (value.Value, error) {
				return value.NewBool(types.IntervalOf(args[0]).Infinite() == 0), nil
			}),
			define("justify_hours(interval) interval", ofInterval(calendar.Interval.JustifyHours)),
			define("justify_days(interval) interval", ofInterval(calendar.Interval.JustifyDays)),
			define("justify_interval(interval) interval", ofInterval(calendar.Interval.Justify)),

			define("make_date(int4, int4, int4) date", func(_ *types.Type, args value.Row) (value.Value, error) {
				return momentResult(dateOfFields(args))
			}),
			define("make_time(int4, int4, float8) time", func(_ *types.Type, args value.Row) (value.Value, error) {
				return momentResult(timeOfFields(args))
			}),
			define("make_timestamp(int4, int4, int4, int4, int4, float8) timestamp", makeTimestamp),
			define("make_timestamptz(int4, int4, int4, int4, int4, float8) timestamptz", makeTimestamp),
			define("make_timestamptz(int4, int4, int4, int4, int4, float8, text) timestamptz", makeTimestamp),
			define("make_interval(int4, int4, int4, int4, int4, int4, float8) interval", makeInterval),
			define("to_timestamp(float8) timestamptz", fromUnixSeconds(1)),
			define("instant of(float8) timestamptz", fromUnixSeconds(calendar.Millisecond)),

			define("timezone(text, timestamptz) timestamp", clockInZone),
			define("timezone(text, timestamp) timestamptz", instantInZone),
			define("timezone(interval, timestamptz) timestamp", shiftByOffset(1)),
			define("timezone(interval, timestamp) timestamptz", shiftByOffset(-1)),
			define("timezone(timestamptz) timestamp", sameMoment), // AT LOCAL
			define("timezone(timestamp) timestamptz", sameMoment),
			define("timezone(text, timetz) timetz", nil),
			define("timezone(interval, timetz) timetz", nil),
			define("timezone(timetz) timetz", nil),
		})
}

// zoneArgument returns the zone that an optional argument names, or else UTC.
func zoneArgument(args value.Row, position int) (calendar.Zone, error) {
	if position >= len(args) {
		return calendar.Zone{}, nil
	}
	zone, err := calendar.ZoneNamed(args[position].AsText())
	return zone, errOfCalendar(err)
}

func errTimeUnit(k types.Kind) error {
	return fmt.Errorf("unit not recognized or not supported for type %s", types.Of(k))
}

func truncateTimestamp(_ *types.Type, args value.Row) (value.Value, error) {
	zone, err := zoneArgument(args, 2)
	if err != nil {
		return value.Value{}, err
	}
	unit := calendar.UnitNamed(args[0].AsText())
	if unit == 0 {
		return value.Value{}, errors.New("unit not recognized or not supported for a timestamp")
	}
	return momentResult(calendar.Truncate(args[1].Int(), unit, zone))
}

func truncateInterval(_ *types.Type, args value.Row) (value.Value, error) {
	unit, i := calendar.UnitNamed(args[0].AsText()), types.IntervalOf(args[1])
	if unit == 0 || unit == calendar.Weeks {
		return value.Value{}, errTimeUnit(types.Interval)
	} else if i.Infinite() != 0 {
		return args[1], nil
	}
	return types.NewInterval(i.Truncate(unit)), nil
}

func timestampSeries(_ *types.Type, args value.Row) (_ value.Value, err error) {
	at, last, step := args[0].Int(), args[1].Int(), types.IntervalOf(args[2])
	sign := step.Sign()
	if sign == 0 {
		return value.Value{}, errors.New("step size cannot equal zero")
	} else if step.Infinite() != 0 {
		return value.Value{}, errors.New("step size cannot be infinite")
	}
	var series value.Row
	for sign > 0 && at <= last || sign < 0 && at >= last {
		if len(series) == maxResultParts || !calendar.Finite(at) {
			return value.Value{}, types.Unsupported("a series of more than %d timestamps", maxResultParts)
		}
		series = append(series, value.NewInt(at))
		if at, err = calendar.Add(at, step); err != nil {
			return value.Value{}, err
		}
	}
	return types.Of(types.Timestamp).NewArray(series), nil
}

// overlapsOverloads returns those for one kind, in which each period has either an end or a length.
func overlapsOverloads(kind string, add func(int64, calendar.Interval) (int64, error)) (all []*Overload) {
	for _, first := range []string{kind, "interval"} {
		for _, second := range []string{kind, "interval"} {
			call := func(_ *types.Type, args value.Row) (value.Value, error) {
				a, errA := timePeriodOf(args[0], args[1], first != kind, add)
				b, errB := timePeriodOf(args[2], args[3], second != kind, add)
				return a.overlaps(b), errors.Join(errA, errB)
			}
			all = append(all, define("overlaps("+strings.Join([]string{kind, first, kind, second}, ", ")+") bool", call).lax())
		}
	}
	return all
}

// timePeriod has its bounds in order. If only one is known, that is the start.
type timePeriod struct{ start, end value.Value }

func timePeriodOf(start, end value.Value, isLength bool, add func(int64, calendar.Interval) (int64, error)) (_ timePeriod, err error) {
	if isLength && start.IsNull() {
		return timePeriod{}, nil
	} else if isLength && !end.IsNull() {
		end, err = momentResult(add(start.Int(), types.IntervalOf(end)))
	}
	if start.IsNull() || !end.IsNull() && end.Int() < start.Int() {
		start, end = end, start
	}
	return timePeriod{start, end}, err
}

func (p timePeriod) overlaps(later timePeriod) value.Value {
	if p.start.IsNull() || later.start.IsNull() {
		return value.Value{}
	} else if later.start.Int() < p.start.Int() {
		p, later = later, p
	}
	together := p.start.Int() == later.start.Int()
	if !together && !p.end.IsNull() && later.start.Int() < p.end.Int() {
		return value.NewBool(true)
	} else if p.end.IsNull() || later.end.IsNull() {
		return value.Value{}
	}
	return value.NewBool(together)
}

func dateOfFields(fields value.Row) (int64, error) {
	date, err := calendar.MakeDate(fields[0].Int(), fields[1].Int(), fields[2].Int())
	if err != nil {
		return 0, err
	}
	return calendar.CheckDate(date)
}

func timeOfFields(fields value.Row) (int64, error) {
	micros := math.RoundToEven(types.Float(fields[2]) * 1e6)
	if math.IsNaN(micros) || micros < 0 || micros > float64(calendar.Minute) {
		return 0, calendar.ErrField
	}
	return calendar.MakeTime(fields[0].Int(), fields[1].Int(), int64(micros))
}

func makeTimestamp(_ *types.Type, args value.Row) (value.Value, error) {
	date, err := dateOfFields(args)
	if err != nil {
		return value.Value{}, err
	}
	time, err := timeOfFields(args[3:])
	if err != nil {
		return value.Value{}, err
	}
	local, err := calendar.Join(date, time)
	if err != nil {
		return value.Value{}, err
	}
	zone, err := zoneArgument(args, 6)
	if err != nil {
		return value.Value{}, err
	}
	return momentResult(zone.Instant(calendar.Split(local)))
}

func makeInterval(_ *types.Type, args value.Row) (value.Value, error) {
	var c calendar.Checked
	months, days := c.Narrow(args[0].Int()*12)+args[1].Int(), c.Narrow(args[2].Int()*7)+args[3].Int()
	micros := args[4].Int()*calendar.Hour + args[5].Int()*calendar.Minute // two int4s cannot overflow this
	micros = c.Add(micros, c.Trunc(math.RoundToEven(types.Float(args[6])*1e6)))
	i, err := c.Interval(months, days, micros)
	if err != nil {
		err = calendar.ErrWraps
	}
	return intervalResult(i, err)
}

// fromUnixSeconds reads seconds since 1970, and rounds them to a unit.
func fromUnixSeconds(unit int64) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		seconds := types.Float(args[0])
		if math.IsInf(seconds, 1) {
			return value.NewInt(calendar.Future), nil
		} else if math.IsInf(seconds, -1) {
			return value.NewInt(calendar.Past), nil
		}
		var c calendar.Checked
		seconds += float64(calendar.UnixEpoch * calendar.Day / calendar.Second)
		timestamp := c.Mul(c.Trunc(math.RoundToEven(seconds*float64(calendar.Second/unit))), unit)
		if c.Overflowed {
			return value.Value{}, calendar.ErrTimestamp
		}
		return momentResult(calendar.Check(timestamp))
	}
}

func clockInZone(_ *types.Type, args value.Row) (value.Value, error) {
	instant := args[1].Int()
	if !calendar.Finite(instant) {
		return args[1], nil
	}
	zone, err := zoneArgument(args, 0)
	if err != nil {
		return value.Value{}, err
	}
	return momentResult(calendar.Shift(instant, zone.Offset(instant)))
}

func instantInZone(_ *types.Type, args value.Row) (value.Value, error) {
	if !calendar.Finite(args[1].Int()) {
		return args[1], nil
	}
	zone, err := zoneArgument(args, 0)
	if err != nil {
		return value.Value{}, err
	}
	return momentResult(zone.Instant(calendar.Split(args[1].Int())))
}

// shiftByOffset is timezone for a zone that is given as an interval, of which only whole seconds count.
func shiftByOffset(sign int64) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		offset := types.IntervalOf(args[0])
		seconds := offset.Micros / calendar.Second
		switch {
		case !calendar.Finite(args[1].Int()):
			return args[1], nil
		case offset.Months != 0 || offset.Days != 0:
			return value.Value{}, errors.New("an interval time zone must be finite, and must not include months or days")
		case max(seconds, -seconds) > math.MaxInt32:
			return value.Value{}, types.Unsupported("a time zone that is decades from UTC")
		}
		return momentResult(calendar.Shift(args[1].Int(), sign*seconds*calendar.Second))
	}
}
