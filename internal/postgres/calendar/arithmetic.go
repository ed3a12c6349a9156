package calendar

import (
	"cmp"
	"errors"
	"math"
)

// infinity returns the sign of an infinite timestamp, and 0 for any other.
func infinity(timestamp int64) int64 {
	switch timestamp {
	case Future:
		return 1
	case Past:
		return -1
	}
	return 0
}

// Midnight returns the timestamp at which a date starts.
func Midnight(date int64) (int64, error) {
	switch date {
	case FutureDate:
		return Future, nil
	case PastDate:
		return Past, nil
	}
	return Join(date, 0)
}

// DateOf returns the date of a timestamp.
func DateOf(timestamp int64) int64 {
	switch timestamp {
	case Future:
		return FutureDate
	case Past:
		return PastDate
	}
	return FloorDiv(timestamp, Day)
}

// Shift adds microseconds to a timestamp.
func Shift(timestamp, micros int64) (int64, error) {
	if !Finite(timestamp) {
		return timestamp, nil
	}
	var c Checked
	if timestamp = c.Add(timestamp, micros); c.Overflowed {
		return 0, ErrTimestamp
	}
	return Check(timestamp)
}

// Add adds to a timestamp the months of an interval, keeping within the month that they reach, then its days, and then its time.
func Add(timestamp int64, i Interval) (int64, error) {
	switch sign := i.Infinite(); {
	case sign*infinity(timestamp) < 0:
		return 0, ErrTimestamp
	case sign > 0:
		return Future, nil
	case sign < 0:
		return Past, nil
	case !Finite(timestamp):
		return timestamp, nil
	}
	date, time := Split(timestamp)
	if i.Months != 0 {
		year, month, day := Civil(date)
		months := year*12 + month - 1 + i.Months
		year, month = FloorDiv(months, 12), FloorMod(months, 12)+1
		date = Date(year, month, min(day, MonthLength(year, month)))
		if _, err := Join(date, time); err != nil {
			return 0, err
		}
	}
	timestamp, err := Join(date+i.Days, time)
	if err != nil {
		return 0, err
	}
	return Shift(timestamp, i.Micros)
}

// Subtract adds the opposite of an interval to a timestamp.
func Subtract(timestamp int64, i Interval) (int64, error) {
	i, err := i.Negate()
	if err != nil {
		return 0, ErrWraps
	}
	return Add(timestamp, i)
}

// endlessSum adds two things, at least one of them infinite, given the sign of each infinity.
func endlessSum(a, b int64) (Interval, error) {
	if a+b == 0 {
		return Interval{}, ErrInterval
	}
	return Endless(a + b), nil
}

// Difference returns a - b for two timestamps, in days and time.
func Difference(a, b int64) (Interval, error) {
	if !Finite(a) || !Finite(b) {
		return endlessSum(infinity(a), -infinity(b))
	}
	var c Checked
	micros := c.Sub(a, b)
	if c.Overflowed {
		return Interval{}, ErrWraps
	}
	return Interval{0, micros / Day, micros % Day}, nil
}

// Age returns a - b for two timestamps, field by field. It borrows days from the month of the earlier one.
func Age(a, b int64) (Interval, error) {
	if !Finite(a) || !Finite(b) {
		return Interval{}, Refusal("the age of an infinite timestamp, on which versions of Postgres differ,")
	}
	fromDate, fromTime := Split(min(a, b))
	toDate, toTime := Split(max(a, b))
	fromYear, fromMonth, fromDay := Civil(fromDate)
	toYear, toMonth, toDay := Civil(toDate)
	i := Interval{(toYear-fromYear)*12 + toMonth - fromMonth, toDay - fromDay, toTime - fromTime}
	if i.Micros < 0 {
		i.Days, i.Micros = i.Days-1, i.Micros+Day
	}
	if i.Days < 0 {
		i.Months, i.Days = i.Months-1, i.Days+MonthLength(fromYear, fromMonth)
	}
	if a < b {
		return i.Negate()
	}
	return i, nil
}

// Truncate returns the start of the unit that has a timestamp, by the clocks of a zone.
func Truncate(timestamp int64, u Unit, zone Zone) (int64, error) {
	if !Finite(timestamp) {
		return timestamp, nil
	}
	local := timestamp + zone.Offset(timestamp)
	if u < Days { // the offset is kept, so an hour that the clocks repeat stays two hours
		return Check(timestamp - FloorMod(local, u.Micros()))
	}
	date := DateOf(local)
	switch year, month, _ := Civil(date); u {
	case Weeks:
		date -= ISOWeekday(date) - 1
	case Months, Quarters, Years:
		date = Date(year, month-(month-1)%u.Months(), 1)
	case Decades:
		date = Date(year-FloorMod(year, 10), 1, 1)
	case Centuries, Millennia:
		date = Date(year-FloorMod(year-1, u.Months()/12), 1, 1)
	}
	return zone.Instant(date, 0)
}

// Bin returns the last instant, up to a timestamp, that is a whole number of strides from an origin.
func Bin(stride Interval, timestamp, origin int64) (int64, error) {
	var c Checked
	length, distance := c.Add(c.Mul(stride.Days, Day), stride.Micros), c.Sub(timestamp, origin)
	switch {
	case !Finite(timestamp):
		return timestamp, nil
	case !Finite(origin):
		return 0, errors.New("origin out of range")
	case stride.Months != 0:
		return 0, errors.New("timestamps cannot be binned into intervals that have months or years, or are infinite")
	case c.Overflowed:
		return 0, ErrInterval
	case length <= 0:
		return 0, errors.New("stride must be greater than zero")
	}
	return Shift(timestamp, -FloorMod(distance, length))
}

// Sign returns that of an interval's Length.
func (i Interval) Sign() int64 {
	days, micros := i.Length()
	return int64(cmp.Compare(cmp.Or(days, micros), 0))
}

// Negate returns -i.
func (i Interval) Negate() (Interval, error) { return Interval{}.Minus(i) }

// Plus returns i + j.
func (i Interval) Plus(j Interval) (Interval, error) {
	if i.Infinite() != 0 || j.Infinite() != 0 {
		return endlessSum(i.Infinite(), j.Infinite())
	}
	var c Checked
	return c.Interval(i.Months+j.Months, i.Days+j.Days, c.Add(i.Micros, j.Micros))
}

// Minus returns i - j.
func (i Interval) Minus(j Interval) (Interval, error) {
	if i.Infinite() != 0 || j.Infinite() != 0 {
		return endlessSum(i.Infinite(), -j.Infinite())
	}
	var c Checked
	return c.Interval(i.Months-j.Months, i.Days-j.Days, c.Sub(i.Micros, j.Micros))
}

// Times returns i * f.
func (i Interval) Times(f float64) (Interval, error) {
	if math.IsNaN(f) {
		return Interval{}, ErrInterval
	} else if i.Infinite() != 0 || math.IsInf(f, 0) {
		return endlessSum(i.Sign()*int64(cmp.Compare(f, 0)), 0)
	}
	return scaled(float64(float64(i.Months)*f), float64(float64(i.Days)*f), float64(float64(i.Micros)*f))
}

// Over returns i / f.
func (i Interval) Over(f float64) (Interval, error) {
	switch {
	case f == 0:
		return Interval{}, errors.New("division by zero")
	case i.Infinite() != 0 && math.IsInf(f, 0):
		return Interval{}, ErrInterval
	case i.Infinite() != 0:
		return i.Times(f)
	}
	return scaled(float64(i.Months)/f, float64(i.Days)/f, float64(i.Micros)/f)
}

// scaled makes an interval of fields that have fractions, each of which spills into the next smaller field.
// The last microsecond depends on the order of the operations. The conversions keep the compiler from fusing any.
func scaled(months, days, micros float64) (Interval, error) {
	const secondsInDay = float64(Day / Second)
	sixDigits := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	var c Checked
	wholeMonths, wholeDays := c.Narrow(c.Trunc(months)), c.Narrow(c.Trunc(days))
	spilledDays := sixDigits((months - float64(wholeMonths)) * DaysInMonth)
	seconds := sixDigits((days - float64(wholeDays) + spilledDays - math.Trunc(spilledDays)) * secondsInDay)
	carried := math.Trunc(seconds / secondsInDay)
	seconds -= float64(carried * secondsInDay)
	wholeDays = c.Narrow(wholeDays+c.Trunc(carried)) + c.Trunc(spilledDays)
	return c.Interval(wholeMonths, wholeDays, c.Trunc(math.RoundToEven(micros+float64(seconds*1e6))))
}

// JustifyHours turns each 24 hours into a day, and gives the days and the time one sign.
func (i Interval) JustifyHours() (Interval, error) {
	if i.Infinite() != 0 {
		return i, nil
	}
	var c Checked
	days, micros := align(c.Narrow(i.Days+i.Micros/Day), i.Micros%Day, Day)
	return c.Interval(i.Months, days, micros)
}

// JustifyDays turns each 30 days into a month, and gives the months and the days one sign.
func (i Interval) JustifyDays() (Interval, error) {
	if i.Infinite() != 0 {
		return i, nil
	}
	var c Checked
	months, days := align(c.Narrow(i.Months+i.Days/DaysInMonth), i.Days%DaysInMonth, DaysInMonth)
	return c.Interval(months, days, i.Micros)
}

// Justify does both, and gives all the fields one sign.
func (i Interval) Justify() (Interval, error) {
	if i.Infinite() != 0 {
		return i, nil
	}
	var c Checked
	days := i.Days + i.Micros/Day
	months, rest := align(c.Narrow(i.Months+days/DaysInMonth), days%DaysInMonth*Day+i.Micros%Day, DaysInMonth*Day)
	return c.Interval(months, rest/Day, rest%Day)
}

// align borrows one large unit, which is size small ones, if the two counts have opposite signs.
func align(large, small, size int64) (int64, int64) {
	if large > 0 && small < 0 {
		return large - 1, small + size
	} else if large < 0 && small > 0 {
		return large + 1, small - size
	}
	return large, small
}
