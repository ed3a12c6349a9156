// Package calendar reads, prints and adds Postgres's dates, times and intervals, as a session in UTC with the ISO style does.
//
// A date counts days since 2000-01-01, a timestamp microseconds since then, and a time microseconds since midnight.
// The calendar is the proleptic Gregorian one, in which the year 0 is 1 BC.
package calendar

import (
	"errors"
	"math"
)

// Lengths in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// DaysInMonth is the length of a month wherever no date says which month it is.
const DaysInMonth = 30

// The infinities.
const (
	PastDate   int64 = math.MinInt32
	FutureDate int64 = math.MaxInt32
	Past       int64 = math.MinInt64
	Future     int64 = math.MaxInt64
)

const (
	// JulianEpoch is the Julian day of the date 0. Julian day 0, in 4714 BC, is the first date.
	JulianEpoch int64 = 2451545
	// UnixEpoch is the date of 1970-01-01.
	UnixEpoch int64 = -10957

	endOfDates      = 2145031949 // 5874898-01-01
	endOfTimestamps = 106751983  // 294277-01-01
)

// The errors for a value that Postgres rejects too.
var (
	ErrSyntax    = errors.New("invalid input syntax")
	ErrField     = errors.New("date/time field value out of range")
	ErrOffset    = errors.New("time zone displacement out of range")
	ErrDate      = errors.New("date out of range")
	ErrTimestamp = errors.New("timestamp out of range")
	ErrInterval  = errors.New("interval out of range")
)

// Refusal is the error for something that Postgres may accept and this package does not follow. It is a noun phrase.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrWraps is for an overflow that Postgres 18 notices, and that earlier versions let wrap around.
const ErrWraps Refusal = "an interval out of range"

// FiniteDate reports whether a date is not an infinity.
func FiniteDate(date int64) bool { return date != PastDate && date != FutureDate }

// Finite reports whether a timestamp is not an infinity.
func Finite(timestamp int64) bool { return timestamp != Past && timestamp != Future }

// CheckDate returns a finite date, or an error if Postgres has no such date.
func CheckDate(date int64) (int64, error) {
	if date < -JulianEpoch || date >= endOfDates {
		return 0, ErrDate
	}
	return date, nil
}

// Check is CheckDate for a timestamp.
func Check(timestamp int64) (int64, error) {
	if timestamp < -JulianEpoch*Day || timestamp >= endOfTimestamps*Day {
		return 0, ErrTimestamp
	}
	return timestamp, nil
}

// Join returns the timestamp that is some microseconds, which may be a few days either way, after the start of a finite date.
func Join(date, micros int64) (int64, error) {
	date += FloorDiv(micros, Day)
	if date < -JulianEpoch || date >= endOfTimestamps {
		return 0, ErrTimestamp
	}
	return date*Day + FloorMod(micros, Day), nil
}

// Split returns the date and the time of a finite timestamp.
func Split(timestamp int64) (date, time int64) {
	return FloorDiv(timestamp, Day), FloorMod(timestamp, Day)
}

// FloorDiv divides by a positive number, and rounds down.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// FloorMod is the remainder of FloorDiv, which is never negative.
func FloorMod(a, b int64) int64 {
	if a%b < 0 {
		return a%b + b
	}
	return a % b
}

// The conversions are Howard Hinnant's. They count years from March, so that a leap day comes last, in eras of 400 years.
const (
	daysInEra  = 146097
	marchFirst = 60 // of 2000, which starts an era
)

// Date returns the date of a day in a month from 1 to 12.
func Date(year, month, day int64) int64 {
	if month <= 2 {
		year--
	}
	era, y := FloorDiv(year-2000, 400), FloorMod(year, 400)
	dayOfYear := (153*((month+9)%12)+2)/5 + day - 1
	return marchFirst + era*daysInEra + y*365 + y/4 - y/100 + dayOfYear
}

// Civil undoes Date.
func Civil(date int64) (year, month, day int64) {
	era, d := FloorDiv(date-marchFirst, daysInEra), FloorMod(date-marchFirst, daysInEra)
	y := (d - d/1460 + d/36524 - d/146096) / 365
	dayOfYear := d - (y*365 + y/4 - y/100)
	m := (5*dayOfYear + 2) / 153
	return 2000 + era*400 + y + m/10, (m+2)%12 + 1, dayOfYear - (153*m+2)/5 + 1
}

// MonthLength returns the number of days in a month from 1 to 12.
func MonthLength(year, month int64) int64 {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// MakeDate is Date for fields that may be wrong. Its year is as people write it: -1 is 1 BC, and there is no 0.
func MakeDate(year, month, day int64) (int64, error) {
	if year == 0 || month < 1 || month > 12 {
		return 0, ErrField
	} else if year < 0 {
		year++
	}
	if day < 1 || day > MonthLength(year, month) {
		return 0, ErrField
	}
	return Date(year, month, day), nil
}

// MakeTime returns a time of day, which may have a leap second or be 24:00:00.
func MakeTime(hour, minute, micros int64) (int64, error) {
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || micros < 0 || micros > 61*Second {
		return 0, ErrField
	}
	time := hour*Hour + minute*Minute + micros
	if time > Day {
		return 0, ErrField
	}
	return time, nil
}

// Weekday returns 0 for a Sunday, up to 6 for a Saturday.
func Weekday(date int64) int64 { return FloorMod(date+6, 7) }

// ISOWeekday returns 1 for a Monday, up to 7 for a Sunday.
func ISOWeekday(date int64) int64 { return FloorMod(date+5, 7) + 1 }

// YearDay returns 1 for the first of January.
func YearDay(date int64) int64 {
	year, _, _ := Civil(date)
	return date - Date(year, 1, 1) + 1
}

// ISOWeek returns the number of a date's week, and the year that has the Thursday of that week.
func ISOWeek(date int64) (year, week int64) {
	thursday := date - ISOWeekday(date) + 4
	year, _, _ = Civil(thursday)
	return year, (YearDay(thursday) + 6) / 7
}

// Round rounds microseconds, halves away from zero, to some digits of a second. It reports false if that overflows.
func Round(micros int64, digits int) (int64, bool) {
	unit := powersOfTen[6-min(max(digits, 0), 6)]
	half := unit / 2
	if micros < 0 {
		half = -half
	}
	var c Checked
	micros = c.Add(micros, half)
	return micros - micros%unit, !c.Overflowed
}

// Checked does arithmetic, and remembers whether any of it has overflowed.
type Checked struct{ Overflowed bool }

// Add returns a + b.
func (c *Checked) Add(a, b int64) int64 {
	sum := a + b
	c.Overflowed = c.Overflowed || (sum > a) != (b > 0)
	return sum
}

// Sub returns a - b.
func (c *Checked) Sub(a, b int64) int64 {
	difference := a - b
	c.Overflowed = c.Overflowed || (difference < a) != (b > 0)
	return difference
}

// Mul returns a * b, for a positive b.
func (c *Checked) Mul(a, b int64) int64 {
	c.Overflowed = c.Overflowed || a*b/b != a
	return a * b
}

// Narrow returns n, which must fit in 32 bits.
func (c *Checked) Narrow(n int64) int64 {
	c.Overflowed = c.Overflowed || n != int64(int32(n))
	return n
}

// Trunc returns the whole part of f.
func (c *Checked) Trunc(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	c.Overflowed = true
	return 0
}
