package builtin

import (
	"math"
	"math/big"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
	"github.com/freshet/freshet/internal/postgres/types"
)

// timeField is what extract takes from a value: a calendar.Unit, or one of these.
type timeField = calendar.Unit

const (
	epochField timeField = calendar.Millennia + 1 + iota
	julianField
	isoYearField
	weekdayField
	isoWeekdayField
	yearDayField
	offsetField
)

// otherTimeFields has the first ten letters of their names, which is all that Postgres reads.
var otherTimeFields = map[string]timeField{
	"epoch": epochField, "julian": julianField, "jd": julianField, "j": julianField, "isoyear": isoYearField,
	"dow": weekdayField, "isodow": isoWeekdayField, "doy": yearDayField, "mm": calendar.Minutes,
	"timezone": offsetField, "timezone_h": offsetField, "timezone_m": offsetField,
}

func timeFieldNamed(name string) timeField {
	if unit := calendar.UnitNamed(name); unit != 0 {
		return unit
	}
	return otherTimeFields[calendar.Lower(name[:min(len(name), 10)])]
}

// extractor takes fields from the values of one kind: as numerics for extract, or as floats for date_part.
// Postgres computes a float by itself, so it is not always the one nearest to the numeric.
type extractor struct {
	kind  types.Kind
	exact bool
}

func timeFieldOverloads() []*Overload {
	all := []*Overload{define("extract(text, timetz) numeric", nil), define("date_part(text, timetz) float8", nil)}
	for _, k := range []types.Kind{types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval} {
		all = append(all,
			define("extract(text, "+string(k)+") numeric", extractor{kind: k, exact: true}.call),
			define("date_part(text, "+string(k)+") float8", extractor{kind: k}.call))
	}
	return all
}

func (e extractor) call(_ *types.Type, args value.Row) (value.Value, error) {
	field := timeFieldNamed(args[0].AsText())
	switch {
	case field == 0:
		return value.Value{}, errTimeUnit(e.kind)
	case e.kind == types.Interval:
		return e.ofInterval(field, types.IntervalOf(args[1]))
	case e.kind == types.Time:
		return e.ofTime(field, args[1].Int())
	case e.kind != types.Date:
		return e.ofTimestamp(field, args[1].Int())
	case e.exact:
		return e.ofDate(field, args[1].Int())
	}
	midnight, err := calendar.Midnight(args[1].Int())
	if err != nil {
		return value.Value{}, err
	}
	return e.ofTimestamp(field, midnight)
}

func (e extractor) whole(n int64) (value.Value, error) { return e.either(n, 0, float64(n)) }

// either returns a number with some digits after its point, or else the float.
func (e extractor) either(n int64, scale int, f float64) (value.Value, error) {
	if e.exact {
		return types.NewNumeric(n, scale), nil
	}
	return value.NewReal(f), nil
}

// endless returns a field of an infinity: an infinity if the field only grows, and NULL if it goes round.
func (e extractor) endless(grows bool, sign int64) (value.Value, error) {
	switch {
	case !grows:
		return value.Value{}, nil
	case !e.exact:
		return value.NewReal(math.Copysign(math.Inf(1), float64(sign))), nil
	case sign < 0:
		return types.Of(types.Numeric).Parse("-Infinity")
	}
	return types.Of(types.Numeric).Parse("Infinity")
}

// ofTime also serves for the time of an interval, which may be negative or longer than a day.
func (e extractor) ofTime(field timeField, time int64) (value.Value, error) {
	micros := time % calendar.Minute
	seconds, fraction := float64(micros/calendar.Second), float64(micros%calendar.Second)
	switch field {
	case calendar.Microseconds:
		return e.whole(micros)
	case calendar.Milliseconds:
		return e.either(micros, 3, seconds*1e3+fraction/1e3)
	case calendar.Seconds:
		return e.either(micros, 6, seconds+fraction/1e6)
	case calendar.Minutes:
		return e.whole(time / calendar.Minute % 60)
	case calendar.Hours:
		return e.whole(time / calendar.Hour)
	case epochField:
		return e.either(time, 6, float64(time)/1e6)
	}
	return value.Value{}, errTimeUnit(e.kind)
}

func (e extractor) ofDate(field timeField, date int64) (value.Value, error) {
	if field < calendar.Days || field == offsetField {
		return value.Value{}, errTimeUnit(e.kind)
	} else if !calendar.FiniteDate(date) {
		return e.endless(calendar.Years <= field && field <= isoYearField, date)
	}
	// counted numbers the spans of some years that start with AD 1 from 1, and those before it from -1.
	counted := func(year, span int64) (value.Value, error) {
		n := calendar.FloorDiv(year-1, span)
		if n >= 0 {
			n++
		}
		return e.whole(n)
	}
	year, month, day := calendar.Civil(date)
	switch field {
	case calendar.Days:
		return e.whole(day)
	case calendar.Weeks:
		_, week := calendar.ISOWeek(date)
		return e.whole(week)
	case calendar.Months:
		return e.whole(month)
	case calendar.Quarters:
		return e.whole((month + 2) / 3)
	case calendar.Decades:
		return e.whole(calendar.FloorDiv(year, 10))
	case epochField:
		return e.whole((date - calendar.UnixEpoch) * (calendar.Day / calendar.Second))
	case julianField:
		return e.whole(date + calendar.JulianEpoch)
	case isoYearField:
		year, _ = calendar.ISOWeek(date)
		return counted(year, 1)
	case weekdayField:
		return e.whole(calendar.Weekday(date))
	case isoWeekdayField:
		return e.whole(calendar.ISOWeekday(date))
	case yearDayField:
		return e.whole(calendar.YearDay(date))
	}
	return counted(year, field.Months()/12)
}

func (e extractor) ofTimestamp(field timeField, timestamp int64) (value.Value, error) {
	date, time := calendar.Split(timestamp)
	switch {
	case !calendar.Finite(timestamp):
		return e.endless(calendar.Years <= field && field <= isoYearField, timestamp)
	case field < calendar.Days:
		return e.ofTime(field, time)
	case field == offsetField && e.kind == types.Timestamptz:
		return e.whole(0)
	case field == julianField:
		return e.julianDay(date+calendar.JulianEpoch, time)
	case field != epochField:
		return e.ofDate(field, date)
	}
	const epoch = calendar.UnixEpoch * calendar.Day
	if timestamp >= math.MaxInt64+epoch {
		return value.Value{}, types.Unsupported("the epoch of a timestamp in the last 30 years of its range")
	}
	return e.either(timestamp-epoch, 6, float64(timestamp-epoch)/1e6)
}

func (e extractor) julianDay(day, time int64) (value.Value, error) {
	if !e.exact {
		seconds := float64(time/calendar.Second) + float64(time%calendar.Second)/1e6
		return value.NewReal(float64(day) + seconds/float64(calendar.Day/calendar.Second)), nil
	}
	// The scale is that of time / 864 0000 0000 as numerics, which Postgres chooses from their leading groups of four digits.
	scale, leading := 24, time
	for ; leading >= 10000; leading /= 10000 {
		scale -= 4
	}
	if leading <= 864 {
		scale += 4
	}
	n := big.NewInt(day)
	n.Mul(n, big.NewInt(calendar.Day)).Add(n, big.NewInt(time)).Mul(n, types.PowerOfTen(scale))
	return types.NewBigNumeric(n.Add(n, big.NewInt(calendar.Day/2)).Quo(n, big.NewInt(calendar.Day)), scale)
}

func (e extractor) ofInterval(field timeField, i calendar.Interval) (value.Value, error) {
	switch {
	case field > epochField:
		return value.Value{}, errTimeUnit(e.kind)
	case i.Infinite() != 0:
		return e.endless(field == calendar.Hours || field == calendar.Days || field >= calendar.Years, i.Infinite())
	case field < calendar.Days:
		return e.ofTime(field, i.Micros)
	case field == calendar.Days:
		return e.whole(i.Days)
	case field == calendar.Weeks:
		return e.whole(i.Days / 7)
	case field == calendar.Months:
		return e.whole(i.Months % 12)
	case field == calendar.Quarters && i.Months < 0:
		return value.Value{}, types.Unsupported("the quarter of a negative interval, on which versions of Postgres differ,")
	case field == calendar.Quarters:
		return e.whole(i.Months%12/3 + 1)
	case field != epochField:
		return e.whole(i.Months / field.Months())
	}
	const day = calendar.Day / calendar.Second
	years, months, days := i.Months/12*(365.25*86400), i.Months%12*calendar.DaysInMonth*day, i.Days*day
	if !e.exact {
		return value.NewReal(float64(i.Micros)/1e6 + float64(years) + float64(months) + float64(days)), nil
	}
	n := big.NewInt(years + months + days)
	return types.NewBigNumeric(n.Mul(n, big.NewInt(calendar.Second)).Add(n, big.NewInt(i.Micros)), 6)
}
