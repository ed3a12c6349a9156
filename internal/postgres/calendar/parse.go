package calendar

import (
	"cmp"
	"strings"
)

// Postgres reads dates in many more forms than these, by guessing at each field. A text in any other form is refused,
// since only Postgres's own guess would be right.
const (
	errDateForm Refusal = "a date or time that is not written like 2001-02-03 04:05:06+07"
	errRelative Refusal = "a date or time written as now, today, tomorrow or yesterday"
)

// longestMoment is within the length at which Postgres starts to reject a date or time.
const longestMoment = 100

var (
	monthNames = strings.Fields("January February March April May June July August September October November December")
	dayNames   = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

// moment is what the text of a date, a time or a timestamp says.
type moment struct {
	date, time int64
	zone       Zone
	// infinite is the sign of an infinity.
	infinite         int64
	hasDate, hasTime bool
	// plain means that a date, if any, is in digits with separators, and that no T follows it.
	plain bool
}

// ParseDate reads a date. It ignores a time and a zone.
func ParseDate(text string) (int64, error) {
	m, err := parseDated(text)
	switch {
	case err != nil:
		return 0, err
	case m.infinite > 0:
		return FutureDate, nil
	case m.infinite < 0:
		return PastDate, nil
	}
	return CheckDate(m.date)
}

// ParseTime reads a time of day. It ignores a date and a zone.
func ParseTime(text string) (int64, error) {
	m, err := parseMoment(text)
	if err == nil && (!m.hasTime || !m.plain || !m.hasDate && m.zone.location != nil) {
		return 0, errDateForm
	}
	return m.time, err
}

// roundedEnd is just out of range, but a column with a precision rounds the last timestamps up to it, and such a row must be copied.
const roundedEnd = "294277-01-01 00:00:00"

// ParseTimestamp reads a timestamp. It ignores a zone.
func ParseTimestamp(text string) (int64, error) {
	m, err := parseDated(text)
	if err != nil {
		return 0, err
	} else if text == roundedEnd {
		return endOfTimestamps * Day, nil
	}
	return m.in(Zone{})
}

// ParseInstant reads a timestamp with time zone.
func ParseInstant(text string) (int64, error) {
	m, err := parseDated(text)
	if err != nil {
		return 0, err
	} else if text == roundedEnd+"+00" {
		return endOfTimestamps * Day, nil
	}
	return m.in(m.zone)
}

func (m *moment) in(zone Zone) (int64, error) {
	if m.infinite > 0 {
		return Future, nil
	} else if m.infinite < 0 {
		return Past, nil
	}
	return zone.Instant(m.date, m.time)
}

func parseDated(text string) (moment, error) {
	m, err := parseMoment(text)
	if err == nil && !m.hasDate {
		return m, errDateForm
	}
	return m, err
}

// parseMoment reads a date, a time, a zone and an era, in that order. It does not allocate for what Postgres prints.
func parseMoment(text string) (m moment, err error) {
	if len(text) > longestMoment {
		return m, errDateForm
	}
	s := scanner{text}
	s.take(isSpace)
	if !isDigit(s.peek()) && !strings.ContainsAny(s.rest, "0123456789") {
		return parseWord(s)
	}

	var year, month, day int64
	m.plain = true
	if strings.IndexByte(s.rest[:min(len(s.rest), 3)], ':') < 0 {
		start := s
		if year, month, day, m.hasDate = s.numericDate(); !m.hasDate {
			s, m.plain = start, false
			if year, month, day, m.hasDate = s.otherDate(); !m.hasDate {
				return m, errDateForm
			}
		}
		if len(s.rest) > 1 && s.rest[0]|0x20 == 't' && isDigit(s.rest[1]) {
			s.rest, m.plain = withColons(s.rest[1:]), false
		} else if !s.gap() && s.rest != "" {
			return m, errDateForm
		}
	}
	if m.hasTime = isDigit(s.peek()); m.hasTime {
		if m.time, err = s.timeOfDay(); err != nil {
			return m, err
		}
	}
	era := s.era()
	if era == 0 && s.rest != "" {
		if m.zone, err = s.zone(); err != nil {
			return m, err
		}
		era = s.era()
	}
	if s.take(isSpace); s.rest != "" || era != 0 && !m.hasDate {
		return m, errDateForm
	} else if m.hasDate {
		m.date, err = MakeDate(year*cmp.Or(era, 1), month, day)
	}
	return m, err
}

// parseWord reads a text that has no digits.
func parseWord(s scanner) (moment, error) {
	word := Lower(s.oneOf("+", "-") + s.take(isLetter))
	if s.take(isSpace); s.rest != "" {
		return moment{}, errDateForm
	}
	switch word {
	case "infinity", "+infinity":
		return moment{hasDate: true, infinite: 1}, nil
	case "-infinity":
		return moment{hasDate: true, infinite: -1}, nil
	case "epoch":
		return moment{hasDate: true, date: UnixEpoch}, nil
	case "allballs":
		return moment{hasTime: true, plain: true}, nil
	case "now", "today", "tomorrow", "yesterday":
		return moment{}, errRelative
	}
	return moment{}, ErrSyntax
}

// numericDate reads 2001-02-03, 2001/02/03 or 02/03/2001.
func (s *scanner) numericDate() (year, month, day int64, ok bool) {
	before := len(s.rest)
	first, ok := s.number(1, 9)
	width, separator := before-len(s.rest), s.peek()
	if !ok || width == 3 || separator != '-' && separator != '/' {
		return 0, 0, 0, false
	}
	s.accept(separator)
	second, ok := s.number(1, 2)
	if !ok || !s.accept(separator) {
		return 0, 0, 0, false
	} else if width <= 2 {
		year, ok = s.number(4, 4)
		return year, first, second, ok
	}
	day, ok = s.number(1, 2)
	return first, second, day, ok
}

// otherDate reads 20010203, or February 3, 2001 or 3 Feb 2001, before either of which may be the day of the week.
func (s *scanner) otherDate() (year, month, day int64, ok bool) {
	start := *s
	if n, ok := s.number(8, 8); ok {
		return n / 10000, n / 100 % 100, n % 100, true
	}
	*s = start
	if s.name(dayNames) == 0 || !s.gap() {
		*s = start
	}
	if isDigit(s.peek()) {
		day, ok = s.number(1, 2)
		ok = ok && s.gap()
		month = s.name(monthNames)
	} else if month = s.name(monthNames); s.gap() {
		day, ok = s.number(1, 2)
	}
	if !ok || month == 0 || !s.gap() {
		return 0, 0, 0, false
	}
	year, ok = s.number(4, 4)
	return year, month, day, ok && !isLetter(s.peek())
}

// name reads a word, and returns the position from 1 of the name that it spells in full or in three letters, or else 0.
func (s *scanner) name(names []string) int64 {
	word := s.take(isLetter)
	for i, name := range names {
		if strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return int64(i + 1)
		}
	}
	return 0
}

// withColons turns a time in the basic form of ISO 8601, such as 040506Z, into 04:05:06Z. It leaves any other text alone.
func withColons(text string) string {
	s := scanner{text}
	n, ok := s.number(6, 6)
	if !ok || n/10000 > 23 || n/100%100 > 59 || n%100 > 59 || s.rest != "" && s.rest != "Z" && s.peek() != '+' {
		return text
	}
	return text[:2] + ":" + text[2:4] + ":" + text[4:]
}

// timeOfDay reads 04:05, 04:05:06 or 04:05:06.789, and then perhaps AM or PM.
func (s *scanner) timeOfDay() (int64, error) {
	hour, ok := s.number(1, 2)
	if !ok || !s.accept(':') {
		return 0, errDateForm
	}
	var second, micros int64
	minute, ok := s.number(1, 2)
	if ok && s.accept(':') {
		second, ok = s.number(1, 2)
		micros, _ = s.micros()
	}
	if !ok || s.peek() == '.' { // which after two numbers makes them minutes and seconds
		return 0, errDateForm
	} else if second > 60 {
		return 0, ErrField
	}
	if half := s.either("am", "pm"); half != 0 {
		if hour > 12 {
			return 0, ErrField
		} else if hour %= 12; half < 0 {
			hour += 12
		}
	}
	return MakeTime(hour, minute, second*Second+micros)
}

// era reads AD as 1, or BC as -1.
func (s *scanner) era() int64 { return s.either("ad", "bc") }

// either reads spaces, and then the first word as 1 or the second as -1. It returns 0 if neither is next.
func (s *scanner) either(first, second string) int64 {
	s.take(isSpace)
	if !isLetter(s.peek()) {
		return 0
	}
	ahead := *s
	switch word := ahead.take(func(c byte) bool { return !isSpace(c) }); {
	case strings.EqualFold(word, first):
		*s = ahead
		return 1
	case strings.EqualFold(word, second):
		*s = ahead
		return -1
	}
	return 0
}

// zone reads a zone's name, or an offset such as +07, -0730 or +07:30:15.
func (s *scanner) zone() (Zone, error) {
	if isLetter(s.peek()) {
		return ZoneNamed(s.take(func(c byte) bool { return !isSpace(c) }))
	}
	sign := s.sign()
	before := len(s.rest)
	var minutes, seconds int64
	hours, ok := s.number(1, 4)
	if before-len(s.rest) > 2 {
		hours, minutes = hours/100, hours%100
	} else if ok && s.accept(':') {
		if minutes, ok = s.number(1, 2); ok && s.accept(':') {
			seconds, ok = s.number(1, 2)
		}
	}
	if !ok || sign == 0 || s.rest != "" && !isSpace(s.peek()) {
		return Zone{}, errDateForm
	} else if hours > 15 || minutes > 59 || seconds > 59 {
		return Zone{}, ErrOffset
	}
	return Zone{offset: sign * (hours*Hour + minutes*Minute + seconds*Second)}, nil
}
