package calendar

import "math"

// Interval is a span of time. Its Months and Days fit in 32 bits.
type Interval struct{ Months, Days, Micros int64 }

// Endless returns the infinite interval that has the sign of n.
func Endless(n int64) Interval {
	if n < 0 {
		return Interval{math.MinInt32, math.MinInt32, math.MinInt64}
	}
	return Interval{math.MaxInt32, math.MaxInt32, math.MaxInt64}
}

// Infinite returns the sign of an infinite interval, and 0 for any other.
func (i Interval) Infinite() int64 {
	switch i {
	case Endless(1):
		return 1
	case Endless(-1):
		return -1
	}
	return 0
}

// Length returns what intervals are compared by: whole days, rounded down, and the microseconds that remain.
func (i Interval) Length() (days, micros int64) {
	return i.Months*DaysInMonth + i.Days + FloorDiv(i.Micros, Day), FloorMod(i.Micros, Day)
}

// Interval returns the finite interval that the arithmetic has made, or an error if any of it has overflowed.
func (c *Checked) Interval(months, days, micros int64) (Interval, error) {
	i := Interval{c.Narrow(months), c.Narrow(days), micros}
	if c.Overflowed {
		return Interval{}, ErrInterval
	} else if i.Infinite() != 0 { // these fields were finite before Postgres 17
		return Interval{}, ErrWraps
	}
	return i, nil
}

// Fields is the mask by which a type such as INTERVAL DAY TO HOUR names its fields.
type Fields int

// The bits are those of Postgres's grammar.
const (
	monthField  Fields = 1 << 1
	yearField   Fields = 1 << 2
	dayField    Fields = 1 << 3
	hourField   Fields = 1 << 10
	minuteField Fields = 1 << 11
	secondField Fields = 1 << 12
	AllFields   Fields = 1<<15 - 1
)

// last returns the smallest of the fields.
func (f Fields) last() Unit {
	switch {
	case f&secondField != 0:
		return Seconds
	case f&minuteField != 0:
		return Minutes
	case f&hourField != 0:
		return Hours
	case f&dayField != 0:
		return Days
	case f&monthField != 0:
		return Months
	case f&yearField != 0:
		return Years
	}
	return Seconds
}

// Fit drops what is smaller than the last of some fields, and rounds the seconds to some digits.
func (i Interval) Fit(fields Fields, digits int) (Interval, error) {
	if i.Infinite() != 0 {
		return i, nil
	} else if last := fields.last(); last != Seconds {
		return i.Truncate(last), nil
	}
	micros, fits := Round(i.Micros, digits)
	if !fits {
		return Interval{}, ErrInterval
	}
	return Interval{i.Months, i.Days, micros}, nil
}

// Truncate drops from a finite interval what is smaller than a unit, which is not Weeks.
func (i Interval) Truncate(u Unit) Interval {
	if months := u.Months(); months != 0 {
		return Interval{Months: i.Months - i.Months%months}
	} else if u == Days {
		return Interval{Months: i.Months, Days: i.Days}
	}
	return Interval{i.Months, i.Days, i.Micros - i.Micros%u.Micros()}
}
