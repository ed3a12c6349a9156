package builtin

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

func timeOverloads() []*Overload {
	return slices.Concat(timeOperators(), timeCasts(), timeFunctions(), timeFieldOverloads(), timePatternOverloads(), intervalAggregates())
}

// forTimestamps defines an overload for timestamp and for timestamptz, which T stands for. In UTC they behave alike.
func forTimestamps(signature string, call Func) []*Overload {
	return []*Overload{
		define(strings.ReplaceAll(signature, "T", "timestamp"), call),
		define(strings.ReplaceAll(signature, "T", "timestamptz"), call),
	}
}

// momentResult returns a date, a time or a timestamp.
func momentResult(n int64, err error) (value.Value, error) {
	if err != nil {
		return value.Value{}, errOfCalendar(err)
	}
	return value.NewInt(n), nil
}

func intervalResult(i calendar.Interval, err error) (value.Value, error) {
	if err != nil {
		return value.Value{}, errOfCalendar(err)
	}
	return types.NewInterval(i), nil
}

func errOfCalendar(err error) error {
	if refusal, ok := errors.AsType[calendar.Refusal](err); ok {
		return types.Unsupported("%s", refusal)
	}
	return err
}

// commuted returns a Func for the same two arguments in the other order.
func commuted(call Func) Func {
	return func(t *types.Type, args value.Row) (value.Value, error) { return call(t, value.Row{args[1], args[0]}) }
}

func ofMoment(f func(int64) (int64, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) { return momentResult(f(args[0].Int())) }
}

func ofTwoMoments(f func(a, b int64) (int64, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return momentResult(f(args[0].Int(), args[1].Int()))
	}
}

func betweenMoments(f func(a, b int64) (calendar.Interval, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return intervalResult(f(args[0].Int(), args[1].Int()))
	}
}

func byInterval(f func(int64, calendar.Interval) (int64, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return momentResult(f(args[0].Int(), types.IntervalOf(args[1])))
	}
}

func ofInterval(f func(calendar.Interval) (calendar.Interval, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return intervalResult(f(types.IntervalOf(args[0])))
	}
}

func ofTwoIntervals(f func(i, j calendar.Interval) (calendar.Interval, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return intervalResult(f(types.IntervalOf(args[0]), types.IntervalOf(args[1])))
	}
}

func scalingInterval(f func(calendar.Interval, float64) (calendar.Interval, error)) Func {
	return func(_ *types.Type, args value.Row) (value.Value, error) {
		return intervalResult(f(types.IntervalOf(args[0]), types.Float(args[1])))
	}
}

// fromMidnight returns a function of a date, given one of a timestamp.
func fromMidnight[T any](f func(int64, T) (int64, error)) func(int64, T) (int64, error) {
	return func(date int64, operand T) (int64, error) {
		timestamp, err := calendar.Midnight(date)
		if err != nil {
			return 0, err
		}
		return f(timestamp, operand)
	}
}

func timeOperators() []*Overload {
	return slices.Concat(
		forTimestamps("+(T, interval) T", byInterval(calendar.Add)),
		forTimestamps("+(interval, T) T", commuted(byInterval(calendar.Add))),
		forTimestamps("-(T, interval) T", byInterval(calendar.Subtract)),
		forTimestamps("-(T, T) interval", betweenMoments(calendar.Difference)),
		[]*Overload{
			define("+(date, int4) date", ofTwoMoments(addToDate)),
			define("+(int4, date) date", commuted(ofTwoMoments(addToDate))),
			define("-(date, int4) date", ofTwoMoments(func(date, days int64) (int64, error) { return addToDate(date, -days) })),
			define("-(date, date) int4", ofTwoMoments(daysBetween)),
			define("+(date, interval) timestamp", byInterval(fromMidnight(calendar.Add))),
			define("+(interval, date) timestamp", commuted(byInterval(fromMidnight(calendar.Add)))),
			define("-(date, interval) timestamp", byInterval(fromMidnight(calendar.Subtract))),
			define("+(date, time) timestamp", ofTwoMoments(fromMidnight(calendar.Shift))),
			define("+(time, date) timestamp", commuted(ofTwoMoments(fromMidnight(calendar.Shift)))),

			define("+(time, interval) time", byInterval(turnClock(1))),
			define("+(interval, time) time", commuted(byInterval(turnClock(1)))),
			define("-(time, interval) time", byInterval(turnClock(-1))),
			define("-(time, time) interval", betweenMoments(func(a, b int64) (calendar.Interval, error) {
				return calendar.Interval{Micros: a - b}, nil
			})),

			define("+(interval, interval) interval", ofTwoIntervals(calendar.Interval.Plus)),
			define("-(interval, interval) interval", ofTwoIntervals(calendar.Interval.Minus)),
			define("-(interval) interval", ofInterval(calendar.Interval.Negate)),
			define("*(interval, float8) interval", scalingInterval(calendar.Interval.Times)),
			define("*(float8, interval) interval", commuted(scalingInterval(calendar.Interval.Times))),
			define("/(interval, float8) interval", scalingInterval(calendar.Interval.Over)),

			define("+(date, timetz) timestamptz", nil),
			define("+(timetz, date) timestamptz", nil),
			define("+(timetz, interval) timetz", nil),
			define("+(interval, timetz) timetz", nil),
			define("-(timetz, interval) timetz", nil),
		})
}

func addToDate(date, days int64) (int64, error) {
	if !calendar.FiniteDate(date) {
		return date, nil
	}
	return calendar.CheckDate(date + days)
}

func daysBetween(a, b int64) (int64, error) {
	if !calendar.FiniteDate(a) || !calendar.FiniteDate(b) {
		return 0, errors.New("cannot subtract infinite dates")
	}
	return a - b, nil
}

// turnClock adds or subtracts the time of an interval. The sum may wrap around int64, as it does in Postgres.
func turnClock(sign int64) func(int64, calendar.Interval) (int64, error) {
	return func(time int64, i calendar.Interval) (int64, error) {
		if i.Infinite() != 0 {
			return 0, errors.New("an infinite interval has no time of day")
		}
		return calendar.FloorMod(time+sign*i.Micros, calendar.Day), nil
	}
}

func timeCasts() []*Overload {
	return slices.Concat(
		forTimestamps("::(date) T", ofMoment(calendar.Midnight)),
		forTimestamps("::(T) date", ofMoment(func(timestamp int64) (int64, error) { return calendar.DateOf(timestamp), nil })),
		forTimestamps("::(T) time", func(_ *types.Type, args value.Row) (value.Value, error) {
			if !calendar.Finite(args[0].Int()) {
				return value.Value{}, nil
			}
			return value.NewInt(calendar.FloorMod(args[0].Int(), calendar.Day)), nil
		}),
		[]*Overload{
			define("::(timestamp) timestamptz", sameMoment),
			define("::(timestamptz) timestamp", sameMoment),
			define("::(time) interval", func(_ *types.Type, args value.Row) (value.Value, error) {
				return types.NewInterval(calendar.Interval{Micros: args[0].Int()}), nil
			}),
			define("::(interval) time", func(_ *types.Type, args value.Row) (value.Value, error) {
				i := types.IntervalOf(args[0])
				if i.Micros == math.MinInt64 && i.Infinite() == 0 {
					return momentResult(0, calendar.ErrWraps)
				}
				return momentResult(turnClock(1)(0, i))
			}),
		})
}

func sameMoment(_ *types.Type, args value.Row) (value.Value, error) { return args[0], nil }
