package expr

import (
	"math"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

// This file reads the time and the modifiers that a date function is given. It leaves to SQLite whatever needs the clock
// or the time zone, whatever is invalid, and dates such as February 30, which SQLite normalizes only in some calls.
//
// A product of floats is converted before it is added to, since a fused multiply-add would round differently.

const (
	msPerSecond = 1000
	msPerMinute = 60 * msPerSecond
	msPerHour   = 60 * msPerMinute
	msPerDay    = 24 * msPerHour

	// julianEpoch is 1970-01-01 in milliseconds from Julian day 0, which is how SQLite counts.
	julianEpoch = 210_866_760_000_000
	// The years 1 to 9999, in Unix milliseconds.
	firstInstant = -62_135_596_800_000
	lastInstant  = 253_402_300_799_999
	// julianDays is the first number that is too large to be read as a Julian day.
	julianDays = 5_373_484.5
)

// instant is the time that a date function works on.
type instant struct {
	ms int64 // since 1970
	// subsec means that the result shows milliseconds.
	subsec bool
	// halfway means that the text lay halfway between two milliseconds. SQLite's %f may then round the other way.
	halfway bool
}

func (t instant) inRange() bool  { return firstInstant <= t.ms && t.ms <= lastInstant }
func (t instant) utc() time.Time { return time.UnixMilli(t.ms).UTC() }

// dateFunction returns the fast path of a function that is given a time and modifiers.
func dateFunction(result func(instant) value.Value) func(value.Row) (value.Value, bool) {
	return func(args value.Row) (value.Value, bool) {
		t, ok := readInstant(args)
		if !ok {
			return null, lacksTime(args)
		}
		return result(t), true
	}
}

// lacksTime reports whether the time is NULL or empty, as tables often have it. The result is then NULL.
func lacksTime(args value.Row) bool {
	return len(args) > 0 && (args[0].IsNull() || args[0].Kind() == value.Text && args[0].Bytes() == "")
}

func readInstant(args value.Row) (t instant, ok bool) {
	if len(args) == 0 {
		return t, false
	}
	start, modifiers := args[0], args[1:]
	if start.Kind() == value.Text {
		t, ok = parseInstant(start.Bytes())
	}
	if !ok {
		t, modifiers, ok = numericInstant(start, modifiers)
	} else if len(modifiers) > 0 && value.Fold(modifiers[0].AsText()) == "auto" {
		modifiers = modifiers[1:]
	}
	for _, modifier := range modifiers {
		ok = ok && t.inRange() && t.modify(value.Fold(modifier.AsText()))
	}
	return t, ok && t.inRange()
}

// numericInstant reads a number, with the first modifier if that says what the number counts. It returns the other modifiers.
func numericInstant(v value.Value, modifiers value.Row) (t instant, rest value.Row, ok bool) {
	if kind := v.Numeric().Kind(); kind != value.Integer && kind != value.Real {
		return t, nil, false
	}
	number := v.AsReal()
	isJulian := 0 <= number && number < julianDays
	unit := ""
	if len(modifiers) > 0 {
		unit = value.Fold(modifiers[0].AsText())
	}
	if unit == "unixepoch" || unit == "julianday" || unit == "auto" {
		modifiers = modifiers[1:]
	}
	var julian float64
	switch {
	case unit == "unixepoch" || unit == "auto" && !isJulian:
		ok = firstInstant/msPerSecond <= number && number <= lastInstant/msPerSecond
		julian = float64(number*msPerSecond) + julianEpoch
	default:
		ok = isJulian
		julian = float64(number * msPerDay)
	}
	return instant{ms: int64(julian+0.5) - julianEpoch}, modifiers, ok
}

// dateScanner reads the fields of a time. After a failure its results mean nothing.
type dateScanner struct {
	rest   string
	failed bool
}

func (s *dateScanner) accept(c byte) bool {
	found := s.rest != "" && s.rest[0] == c
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *dateScanner) expect(c byte) { s.failed = !s.accept(c) || s.failed }

func (s *dateScanner) done() bool { return !s.failed && s.rest == "" }

// sign returns 1 or -1, or 0 if there is none.
func (s *dateScanner) sign() int64 {
	switch {
	case s.accept('+'):
		return 1
	case s.accept('-'):
		return -1
	}
	return 0
}

// digits reads up to limit digits, and returns how many there were too.
func (s *dateScanner) digits(limit int) (n int64, count int) {
	for ; count < min(limit, len(s.rest)) && isDigit(s.rest[count]); count++ {
		n = n*10 + int64(s.rest[count]-'0')
	}
	s.rest = s.rest[count:]
	return n, count
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// field reads a number of exactly width digits.
func (s *dateScanner) field(width int, least, most int64) int64 {
	n, count := s.digits(width)
	s.failed = s.failed || count < width || n < least || n > most
	return n
}

// date reads YYYY-MM-DD, and returns the start of that day.
func (s *dateScanner) date() int64 {
	const inEveryMonth = 28
	year := s.field(4, 1, 9999)
	s.expect('-')
	month := s.field(2, 1, 12)
	s.expect('-')
	day := int(s.field(2, 1, 31))
	t := time.Date(int(year), time.Month(month), day, 0, 0, 0, 0, time.UTC)
	s.failed = s.failed || day > inEveryMonth && t.Day() != day
	return t.UnixMilli()
}

// hoursAndMinutes reads HH:MM as milliseconds.
func (s *dateScanner) hoursAndMinutes(maxHour int64) int64 {
	hour := s.field(2, 0, maxHour)
	s.expect(':')
	return hour*msPerHour + s.field(2, 0, 59)*msPerMinute
}

// clock reads HH:MM, which may go on with :SS and then with a fraction of up to nine digits.
func (s *dateScanner) clock() (ms int64, halfway bool) {
	ms = s.hoursAndMinutes(23)
	if !s.accept(':') {
		return ms, false
	}
	seconds := s.field(2, 0, 59)
	if !s.accept('.') {
		return ms + seconds*msPerSecond, false
	}
	n, count := s.digits(9)
	s.failed = s.failed || count == 0
	scale := math.Pow10(count)
	exact := float64(seconds) + min(float64(n)/scale, 0.999) // SQLite never rounds up to the next second
	nanoseconds := n * int64(1e9/scale)
	return ms + int64(float64(exact*msPerSecond)+0.5), nanoseconds%1e6 == 1e6/2
}

// zone reads an optional Z or offset, as the milliseconds by which it is ahead of UTC.
func (s *dateScanner) zone() int64 {
	s.accept(' ')
	if sign := s.sign(); sign != 0 {
		return sign * s.hoursAndMinutes(14)
	}
	s.accept('Z')
	return 0
}

// parseInstant reads a date, a time of day, or both.
func parseInstant(text string) (t instant, ok bool) {
	const defaultDay = 946_684_800_000 // 2000-01-01
	s := dateScanner{rest: text}
	if len(text) > 2 && text[2] == ':' {
		t.ms, t.halfway = s.clock()
		t.ms += defaultDay
		return t, s.done()
	}
	day := s.date()
	if s.accept(' ') || s.accept('T') {
		t.ms, t.halfway = s.clock()
		t.ms -= s.zone()
	}
	t.ms += day
	return t, s.done()
}

// modify applies a modifier, which is in lower case, and reports whether it could.
func (t *instant) modify(modifier string) bool {
	switch modifier {
	case "subsec", "subsecond":
		t.subsec = true
	case "start of day":
		t.ms -= (t.ms - firstInstant) % msPerDay
	case "start of month":
		year, month, _ := t.utc().Date()
		t.ms = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	case "start of year":
		t.ms = time.Date(t.utc().Year(), time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	default:
		if day, found := strings.CutPrefix(modifier, "weekday "); found {
			s := dateScanner{rest: day}
			t.ms += (s.field(1, 0, 6) - int64(t.utc().Weekday()) + 7) % 7 * msPerDay
			return s.done()
		}
		if amount, unit, found := strings.Cut(modifier, " "); found {
			return t.add(amount, strings.TrimSuffix(unit, "s"))
		}
		s := dateScanner{rest: modifier}
		sign := s.sign()
		ms, _ := s.clock()
		t.ms += sign * ms
		return sign != 0 && s.done()
	}
	return true
}

// add applies a modifier such as '-7 days'.
func (t *instant) add(text, unit string) bool {
	amount, ok := parseAmount(text)
	if !ok {
		return false
	}
	var seconds float64
	switch unit {
	case "second":
		seconds = 1
	case "minute":
		seconds = 60
	case "hour":
		seconds = 60 * 60
	case "day":
		seconds = 24 * 60 * 60
	case "month":
		return t.addMonths(amount, 1)
	case "year":
		return t.addMonths(amount, 12)
	default:
		return false
	}
	ms := float64(amount * msPerSecond * seconds)
	t.ms += int64(ms + math.Copysign(0.5, ms))
	return math.Abs(ms) <= lastInstant-firstInstant
}

// addMonths lets a day that the new month lacks run over into the next, as SQLite does.
func (t *instant) addMonths(amount, monthsEach float64) bool {
	const limit = 12 * 10_000
	months := amount * monthsEach
	if amount != math.Trunc(amount) || math.Abs(months) > limit {
		return false
	}
	t.ms = t.utc().AddDate(0, int(months), 0).UnixMilli()
	return true
}

// parseAmount reads a decimal number with no exponent.
func parseAmount(text string) (amount float64, ok bool) {
	const exactDigits = 15
	s := dateScanner{rest: text}
	negative := s.sign() < 0
	whole, count := s.digits(exactDigits)
	amount = float64(whole)
	if negative {
		amount = -amount
	}
	if s.accept('.') {
		s.digits(exactDigits)
		amount = value.NewText(text).AsReal()
	}
	return amount, count > 0 && s.done()
}
