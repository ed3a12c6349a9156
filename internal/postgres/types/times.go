package types

import (
	"errors"
	"strconv"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/calendar"
)

type times struct{}

func (times) parse(t *Type, text string) (value.Value, error) {
	var n int64
	var err error
	switch t.Kind {
	case Interval:
		return ParseInterval(text, nil)
	case Date:
		n, err = calendar.ParseDate(text)
	case Time:
		n, err = calendar.ParseTime(text)
	case Timestamp:
		n, err = calendar.ParseTimestamp(text)
	default:
		n, err = calendar.ParseInstant(text)
	}
	if err != nil {
		return value.Value{}, t.errOfCalendar(err)
	}
	return value.NewInt(n), nil
}

func (t *Type) errOfCalendar(err error) error {
	if refusal, ok := errors.AsType[calendar.Refusal](err); ok {
		return Unsupported("%s", refusal)
	} else if errors.Is(err, calendar.ErrSyntax) {
		return t.errSyntax()
	}
	return err
}

func (times) format(t *Type, v value.Value) (string, error) {
	return string(appendTime(make([]byte, 0, 64), t.Kind, v, ' ', "+00")), nil
}

func (times) appendJSON(dst []byte, t *Type, v value.Value) ([]byte, error) {
	return append(appendTime(append(dst, '"'), t.Kind, v, 'T', "+00:00"), '"'), nil
}

func appendTime(dst []byte, k Kind, v value.Value, separator byte, utc string) []byte {
	switch k {
	case Interval:
		return IntervalOf(v).Append(dst)
	case Date:
		return calendar.AppendDate(dst, v.Int())
	case Time:
		return calendar.AppendTime(dst, v.Int())
	case Timestamp:
		return calendar.AppendTimestamp(dst, v.Int(), separator, "")
	}
	return calendar.AppendTimestamp(dst, v.Int(), separator, utc)
}

func (times) appendKey(dst []byte, t *Type, v value.Value) ([]byte, error) {
	if t.Kind == Interval {
		return append(dst, intervalLength(v.AsText())...), nil
	}
	return appendStoredKey(dst, v, value.Binary), nil
}

func (times) fit(t *Type, v value.Value) (value.Value, error) {
	if t.Kind == Interval {
		return fitInterval(IntervalOf(v), t.Modifiers)
	} else if t.Kind == Date || len(t.Modifiers) == 0 || !calendar.Finite(v.Int()) {
		return v, nil
	}
	rounded, _ := calendar.Round(v.Int(), t.Modifiers[0]) // timestamps end days before int64 does
	return value.NewInt(rounded), nil
}

// ParseInterval is Parse and then Fit for a literal, whose modifiers also say how to read it: INTERVAL '1' DAY is not a second.
func ParseInterval(text string, modifiers []int) (value.Value, error) {
	fields, _ := intervalModifiers(modifiers)
	i, err := calendar.ParseInterval(text, fields)
	if err != nil {
		return value.Value{}, Of(Interval).errOfCalendar(err)
	}
	return fitInterval(i, modifiers)
}

func intervalModifiers(modifiers []int) (fields calendar.Fields, digits int) {
	fields, digits = calendar.AllFields, 6
	if len(modifiers) > 0 {
		fields = calendar.Fields(modifiers[0])
	}
	if len(modifiers) > 1 {
		digits = modifiers[1]
	}
	return fields, digits
}

func fitInterval(i calendar.Interval, modifiers []int) (value.Value, error) {
	i, err := i.Fit(intervalModifiers(modifiers))
	if err != nil {
		return value.Value{}, err
	}
	return NewInterval(i), nil
}

// A stored interval is five numbers in hexadecimal, which end at these offsets. The first two are its length: days,
// with a bias that makes them positive, and microseconds. The others are its fields, in two's complement.
const (
	intervalLengthEnd = 10 + 10
	intervalMonthsEnd = intervalLengthEnd + 8
	intervalDaysEnd   = intervalMonthsEnd + 8
	intervalEnd       = intervalDaysEnd + 16

	intervalBias = 1 << 39
)

// NewInterval returns an interval as it is stored.
func NewInterval(i calendar.Interval) value.Value {
	var stored [intervalEnd]byte
	put := func(digits []byte, n int64) {
		for at := len(digits) - 1; at >= 0; at-- {
			digits[at] = "0123456789abcdef"[n&15]
			n >>= 4
		}
	}
	days, micros := i.Length()
	put(stored[:intervalLengthEnd/2], days+intervalBias)
	put(stored[intervalLengthEnd/2:intervalLengthEnd], micros)
	put(stored[intervalLengthEnd:intervalMonthsEnd], i.Months)
	put(stored[intervalMonthsEnd:intervalDaysEnd], i.Days)
	put(stored[intervalDaysEnd:], i.Micros)
	return value.NewText(string(stored[:]))
}

// IntervalOf undoes NewInterval.
func IntervalOf(v value.Value) calendar.Interval {
	stored := v.AsText()
	if len(stored) != intervalEnd {
		return calendar.Interval{}
	}
	months, _ := strconv.ParseUint(stored[intervalLengthEnd:intervalMonthsEnd], 16, 32)
	days, _ := strconv.ParseUint(stored[intervalMonthsEnd:intervalDaysEnd], 16, 32)
	micros, _ := strconv.ParseUint(stored[intervalDaysEnd:], 16, 64)
	return calendar.Interval{Months: int64(int32(months)), Days: int64(int32(days)), Micros: int64(micros)}
}

func intervalLength(stored string) string { return stored[:min(len(stored), intervalLengthEnd)] }

// Length returns the microseconds of an interval, in which a day has 24 hours. It reports false for one that has months, or is endless.
func Length(interval value.Value) (int64, bool) {
	var c calendar.Checked
	i := IntervalOf(interval)
	micros := c.Add(c.Mul(i.Days, calendar.Day), i.Micros)
	return micros, i.Months == 0 && !c.Overflowed
}
