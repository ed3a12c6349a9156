package expr

import (
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

// This file gives the results of the date functions.

func julianDay(t instant) value.Value { return value.NewReal(float64(t.ms+julianEpoch) / msPerDay) }

func unixEpoch(t instant) value.Value {
	if t.subsec {
		return value.NewReal(float64(t.ms) / msPerSecond)
	}
	return value.NewInt(t.utc().Unix())
}

// dateBuffer has room for any usual result.
type dateBuffer [48]byte

func formatDate(t instant) value.Value {
	var buf dateBuffer
	return value.NewText(string(appendDate(buf[:0], t.utc())))
}

func formatTime(t instant) value.Value {
	var buf dateBuffer
	return value.NewText(string(t.appendTime(buf[:0])))
}

func formatDateTime(t instant) value.Value {
	var buf dateBuffer
	return value.NewText(string(t.appendTime(append(appendDate(buf[:0], t.utc()), ' '))))
}

func (t instant) appendTime(dst []byte) []byte {
	dst = appendClock(dst, t.utc())
	if t.subsec {
		dst = appendMilliseconds(dst, t.utc())
	}
	return dst
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	dst = append(appendYear(dst, year), '-')
	dst = append(appendTwoDigits(dst, int(month)), '-')
	return appendTwoDigits(dst, day)
}

func appendClock(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	dst = append(appendTwoDigits(dst, hour), ':')
	dst = append(appendTwoDigits(dst, minute), ':')
	return appendTwoDigits(dst, second)
}

func appendMilliseconds(dst []byte, t time.Time) []byte {
	return appendThreeDigits(append(dst, '.'), t.Nanosecond()/int(time.Millisecond))
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendThreeDigits(dst []byte, n int) []byte {
	return appendTwoDigits(append(dst, byte('0'+n/100)), n%100)
}

func appendYear(dst []byte, year int) []byte {
	return appendTwoDigits(appendTwoDigits(dst, year/100), year%100)
}

// appendSpaced is appendTwoDigits with a space for a leading zero.
func appendSpaced(dst []byte, n int) []byte {
	if n < 10 {
		return append(dst, ' ', byte('0'+n))
	}
	return appendTwoDigits(dst, n)
}

func strftime(args value.Row) (value.Value, bool) {
	if len(args) == 0 || args[0].IsNull() {
		return null, true
	}
	t, ok := readInstant(args[1:])
	if !ok {
		return null, lacksTime(args[1:])
	}
	var buf dateBuffer
	text, format := buf[:0], beforeNUL(args[0].AsText())
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			text = append(text, format[i])
			continue
		}
		i++
		if i == len(format) {
			return null, false
		}
		text = t.appendField(text, format[i])
		if text == nil {
			return null, false
		}
	}
	return value.NewText(string(text)), true
}

// appendField appends what a letter of strftime's format stands for. It returns nil if SQLite has to be asked.
func (t instant) appendField(dst []byte, letter byte) []byte {
	switch u := t.utc(); letter {
	case '%':
		return append(dst, '%')
	case 'F':
		return appendDate(dst, u)
	case 'Y':
		return appendYear(dst, u.Year())
	case 'm':
		return appendTwoDigits(dst, int(u.Month()))
	case 'd':
		return appendTwoDigits(dst, u.Day())
	case 'e':
		return appendSpaced(dst, u.Day())
	case 'j':
		return appendThreeDigits(dst, u.YearDay())
	case 'T':
		return appendClock(dst, u)
	case 'R':
		return appendTwoDigits(append(appendTwoDigits(dst, u.Hour()), ':'), u.Minute())
	case 'H':
		return appendTwoDigits(dst, u.Hour())
	case 'k':
		return appendSpaced(dst, u.Hour())
	case 'I':
		return appendTwoDigits(dst, (u.Hour()+11)%12+1)
	case 'l':
		return appendSpaced(dst, (u.Hour()+11)%12+1)
	case 'p':
		return append(dst, "AP"[u.Hour()/12], 'M')
	case 'P':
		return append(dst, "ap"[u.Hour()/12], 'm')
	case 'M':
		return appendTwoDigits(dst, u.Minute())
	case 'S':
		return appendTwoDigits(dst, u.Second())
	case 'f':
		if t.halfway {
			return nil
		}
		return appendMilliseconds(appendTwoDigits(dst, u.Second()), u)
	case 's':
		if t.subsec {
			return nil
		}
		return strconv.AppendInt(dst, u.Unix(), 10)
	default:
		return appendWeekField(dst, u, letter)
	}
}

func appendWeekField(dst []byte, t time.Time, letter byte) []byte {
	sinceSunday := int(t.Weekday())
	sinceMonday := (sinceSunday + 6) % 7
	isoYear, isoWeek := t.ISOWeek()
	switch letter {
	case 'w':
		return append(dst, byte('0'+sinceSunday))
	case 'u':
		return append(dst, byte('1'+sinceMonday))
	case 'U':
		return appendTwoDigits(dst, (t.YearDay()+6-sinceSunday)/7)
	case 'W':
		return appendTwoDigits(dst, (t.YearDay()+6-sinceMonday)/7)
	case 'V':
		return appendTwoDigits(dst, isoWeek)
	case 'G':
		return appendYear(dst, isoYear)
	case 'g':
		return appendTwoDigits(dst, isoYear%100)
	}
	return nil
}
