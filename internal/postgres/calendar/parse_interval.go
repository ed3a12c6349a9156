package calendar

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

const errIntervalForm Refusal = "an interval that is not written like 1 day 2 hours, 1 day 02:00:00 or P1DT2H"

// These are within the sizes at which Postgres starts to reject an interval.
const (
	longestInterval = 200
	mostTerms       = 12
)

// term is a part of an interval's text: a number, perhaps with a unit, or a clock such as 04:05:06.
type term struct {
	whole    int64
	fraction float64
	unit     Unit
	// isClock means that whole is the microseconds of a clock.
	isClock bool
}

// sum adds terms up. It keeps years apart from months, as Postgres does, so that both overflow at the same points.
type sum struct {
	Checked
	years, months, days, micros int64
}

// ParseInterval reads an interval. The last of the fields is the unit of a final number that has none.
func ParseInterval(text string, fields Fields) (Interval, error) {
	if len(text) > longestInterval {
		return Interval{}, errIntervalForm
	} else if rest, isISO := strings.CutPrefix(text, "P"); isISO {
		return parseISOInterval(scanner{rest})
	}
	s := scanner{text}
	if !strings.ContainsAny(text, "0123456789") {
		s.take(isSpace)
		if m, err := parseWord(s); m.infinite != 0 {
			return Endless(m.infinite), nil
		} else if errors.Is(err, errDateForm) {
			return Interval{}, errIntervalForm
		}
		return Interval{}, ErrSyntax
	}
	s.gap()
	s.accept('@')
	terms, ago := make([]term, 0, mostTerms), false
	for s.gap(); s.rest != "" && !ago; s.gap() {
		if isLetter(s.peek()) {
			if ago = strings.EqualFold(s.take(isLetter), "ago"); !ago {
				return Interval{}, errIntervalForm
			}
			continue
		}
		t, err := s.term(fields)
		if err != nil {
			return Interval{}, err
		} else if len(terms) == mostTerms {
			return Interval{}, errIntervalForm
		}
		terms = append(terms, t)
	}
	if s.rest != "" || len(terms) == 0 || ago && terms[len(terms)-1].unit == 0 {
		return Interval{}, errIntervalForm
	}
	total, err := addTerms(terms, fields)
	if err != nil {
		return Interval{}, err
	} else if ago {
		total.years, total.months, total.days = total.Narrow(-total.years), total.Narrow(-total.months), -total.days
		total.micros = total.Sub(0, total.micros)
	}
	return total.result()
}

// term reads 1.5 days, 7d, 3, -04:05:06, or 1-2 for years and months.
func (s *scanner) term(fields Fields) (t term, err error) {
	explicit := s.sign()
	sign := cmp.Or(explicit, 1)
	digits := s.take(isDigit)
	if digits != "" {
		if t.whole, err = strconv.ParseInt(digits, 10, 64); err != nil {
			return t, errIntervalForm
		}
	} else if explicit != 0 {
		return t, errIntervalForm
	}
	switch {
	case digits != "" && s.accept(':'):
		t.unit, t.isClock = Microseconds, true
		t.whole, err = s.clock(sign, t.whole, fields)
	case digits != "" && s.accept('-'):
		months, ok := s.number(1, 2)
		if !ok || months > 11 || t.whole > math.MaxInt32 {
			return t, errIntervalForm
		}
		t.whole, t.unit = sign*(t.whole*12+months), Months
	default:
		fraction, found := s.fraction()
		if !found && digits == "" {
			return t, errIntervalForm
		}
		t.whole, t.fraction = sign*t.whole, float64(sign)*fraction
		if ahead := *s; ahead.unit(&t) {
			*s = ahead
			return t, nil
		}
	}
	if err == nil && s.rest != "" && !s.gap() {
		return t, errIntervalForm
	}
	return t, err
}

// unit reads that of a number. Postgres lets the next number touch only a few units, as in 1h30m.
func (s *scanner) unit(t *term) bool {
	s.take(isSpace)
	word := s.take(isLetter)
	unit := UnitNamed(word)
	mayTouch := len(word) == 1 && strings.Contains("ydhms", Lower(word)) && isDigit(s.peek())
	if unit == 0 || unit == Quarters || s.rest != "" && !mayTouch && !s.gap() {
		return false
	}
	t.unit = unit
	return true
}

// clock reads what follows the first number of a clock and its colon. Two numbers are hours and minutes, unless they have
// a fraction or the fields are MINUTE TO SECOND.
func (s *scanner) clock(sign, first int64, fields Fields) (int64, error) {
	hours, seconds := first, int64(0)
	minutes, ok := s.number(1, 2)
	hasThree := ok && s.accept(':')
	if hasThree {
		seconds, ok = s.number(1, 2)
	}
	micros, hasFraction := s.micros()
	if !hasThree && (hasFraction || fields == minuteField|secondField) {
		hours, minutes, seconds = 0, hours, minutes
	}
	if !ok || s.peek() == '.' {
		return 0, errIntervalForm
	}
	var c Checked
	micros = c.Add(c.Mul(sign*hours, Hour), sign*(minutes*Minute+seconds*Second+micros))
	if c.Overflowed || minutes > 59 || seconds > 60 {
		return 0, ErrInterval
	}
	return micros, nil
}

// addTerms goes from the right, since a number with no unit counts days if hours follow it.
func addTerms(terms []term, fields Fields) (total sum, err error) {
	const secondAndLess = 1<<Seconds | 1<<Milliseconds | 1<<Microseconds
	implied, seen := fields.last(), 0
	for _, t := range slices.Backward(terms) {
		t.unit = cmp.Or(t.unit, implied)
		covered := 1 << t.unit
		if t.isClock {
			covered = 1<<Hours | 1<<Minutes | secondAndLess
		} else if t.unit == Seconds && t.fraction != 0 {
			covered = secondAndLess
		}
		if t.unit == 0 || seen&covered != 0 {
			return total, ErrSyntax
		} else if t.isClock && total.micros != 0 { // Postgres would forget the fraction of a day that follows a clock
			return total, errIntervalForm
		}
		seen |= covered
		total.add(t)
		if implied = 0; t.isClock || t.unit == Hours {
			implied = Days
		}
	}
	return total, nil
}

// parseISOInterval reads what follows the P of P1Y2M3W4DT5H6M7.5S.
func parseISOInterval(s scanner) (Interval, error) {
	if s.rest == "" {
		return Interval{}, ErrSyntax
	}
	var total sum
	letters, meanings := "YMWD", []Unit{Years, Months, Weeks, Days}
	for s.rest != "" {
		if s.accept('T') {
			letters, meanings = "HMS", []Unit{Hours, Minutes, Seconds}
			continue
		}
		n, err := strconv.ParseFloat(s.take(func(c byte) bool { return isDigit(c) || c == '.' || c == '-' }), 64)
		letter := strings.IndexByte(letters, s.peek())
		if err != nil || letter < 0 || math.Abs(n) > 1e15 {
			return Interval{}, errIntervalForm
		}
		s.accept(letters[letter])
		whole, fraction := math.Modf(n)
		total.add(term{whole: int64(whole), fraction: fraction, unit: meanings[letter]})
	}
	return total.result()
}

// add adds a term. The fraction of a year becomes whole months, and that of a month or a week becomes days and time.
func (s *sum) add(t term) {
	switch {
	case t.unit >= Years:
		years := t.unit.Months() / 12
		s.years = s.Narrow(s.years + s.Narrow(s.Narrow(t.whole)*years))
		s.months = s.Narrow(s.months + int64(math.RoundToEven(t.fraction*float64(years)*12)))
	case t.unit == Months:
		s.months = s.Narrow(s.months + s.Narrow(t.whole))
		s.addDays(0, t.fraction*DaysInMonth)
	case t.unit == Weeks:
		s.addDays(s.Narrow(t.whole)*7, t.fraction*7)
	case t.unit == Days:
		s.addDays(t.whole, t.fraction)
	default:
		s.addMicros(s.Mul(t.whole, t.unit.Micros()), t.fraction*float64(t.unit.Micros()))
	}
}

func (s *sum) addDays(whole int64, more float64) {
	extra, fraction := math.Modf(more)
	s.days = s.Narrow(s.Narrow(s.days+s.Narrow(whole)) + int64(extra))
	s.addMicros(0, fraction*float64(Day))
}

// addMicros rounds a half toward zero.
func (s *sum) addMicros(whole int64, more float64) {
	extra, fraction := math.Modf(more)
	if math.Abs(fraction) > 0.5 {
		extra += math.Copysign(1, fraction)
	}
	s.micros = s.Add(s.Add(s.micros, whole), int64(extra))
}

func (s *sum) result() (Interval, error) { return s.Interval(s.years*12+s.months, s.days, s.micros) }
