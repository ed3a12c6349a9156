package calendar

import (
	"slices"
	"strings"
)

// printable is what a pattern prints: a timestamp, or an interval, which has no date.
type printable struct {
	year, month, day, time int64
	date                   int64
	hasDate                bool
	zone                   string
}

// Print is to_char for a finite timestamp, whose zone is UTC or has no name.
func Print(timestamp int64, zone, pattern string) (string, error) {
	v := printable{hasDate: true, zone: zone}
	v.date, v.time = Split(timestamp)
	v.year, v.month, v.day = Civil(v.date)
	return v.print(pattern)
}

// Print is to_char for a finite interval.
func (i Interval) Print(pattern string) (string, error) {
	if min(i.Months, i.Days, i.Micros) < 0 || i.Micros/Hour >= 1<<31 {
		return "", Refusal("to_char of an interval that is negative or has billions of hours")
	}
	return printable{year: i.Months / 12, month: i.Months % 12, day: i.Days, time: i.Micros}.print(pattern)
}

func (v printable) print(pattern string) (string, error) {
	if len(pattern) > longestPattern {
		return "", Refusal("so long a pattern for to_char")
	}
	out := make([]byte, 0, 64)
	for p := range pieces(pattern) {
		if p.keyword == "" {
			out = append(out, p.text...)
		} else if p.prefix == "TM" || p.prefix == "FM" && p.keyword == "OF" {
			return "", Refusal("the pattern " + p.prefix + p.keyword + " of to_char")
		} else if n, width, found := v.number(p.keyword); found {
			out = p.appendNumber(out, n, width)
		} else if word, width, found := v.word(p.keyword); found {
			out = p.appendWord(out, word, width)
		} else {
			return "", Refusal("the pattern " + p.keyword + " in this call of to_char")
		}
	}
	return string(out), nil
}

func (p piece) appendNumber(dst []byte, n int64, width int) []byte {
	isFraction := p.keyword == "MS" || p.keyword == "US" || strings.HasPrefix(p.keyword, "FF")
	if p.prefix == "FM" && !isFraction {
		width = 0
	}
	dst = AppendPadded(dst, n, width)
	ordinal := "th"
	if last := n % 10; 1 <= last && last <= 3 && n/10%10 != 1 {
		ordinal = [...]string{"st", "nd", "rd"}[last-1]
	}
	switch p.suffix {
	case "th":
		return append(dst, ordinal...)
	case "TH":
		return append(dst, strings.ToUpper(ordinal)...)
	}
	return dst
}

// appendWord gives a word the case of its keyword.
func (p piece) appendWord(dst []byte, word string, width int) []byte {
	if p.text == p.keyword {
		word = strings.ToUpper(word)
	} else if p.text[0] != p.keyword[0] {
		word = Lower(word)
	}
	dst = append(dst, word...)
	for n := len(word); n < width && p.prefix != "FM"; n++ {
		dst = append(dst, ' ')
	}
	return dst
}

// number returns what a keyword prints in digits, and its width.
func (v printable) number(keyword string) (n int64, width int, found bool) {
	switch keyword {
	case "HH24":
		return v.time / Hour, 2, true
	case "HH12", "HH":
		return (v.time/Hour+11)%12 + 1, 2, true
	case "MI":
		return v.time / Minute % 60, 2, true
	case "SS":
		return v.time / Second % 60, 2, true
	case "SSSS", "SSSSS":
		return v.time / Second, 0, true
	case "MS":
		return v.number("FF3")
	case "US":
		return v.number("FF6")
	case "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		digits := int(keyword[2] - '0')
		return v.time % Second / powersOfTen[6-digits], digits, true
	case "DD":
		return v.day, 2, true
	case "MM":
		return v.month, 2, true
	case "YYYY", "YYY", "YY", "Y":
		return v.yearIn(v.year, len(keyword)), len(keyword), true
	}
	if !v.hasDate {
		return 0, 0, false
	}
	isoYear, isoWeek := ISOWeek(v.date)
	switch keyword {
	case "IYYY", "IYY", "IY", "I":
		return v.yearIn(isoYear, len(keyword)), len(keyword), true
	case "Q":
		return (v.month + 2) / 3, 0, true
	case "WW":
		return (YearDay(v.date) + 6) / 7, 2, true
	case "W":
		return (v.day + 6) / 7, 0, true
	case "IW":
		return isoWeek, 2, true
	case "DDD":
		return YearDay(v.date), 3, true
	case "IDDD":
		return (isoWeek-1)*7 + ISOWeekday(v.date), 3, true
	case "D":
		return Weekday(v.date) + 1, 0, true
	case "ID":
		return ISOWeekday(v.date), 0, true
	case "J":
		return v.date + JulianEpoch, 0, true
	}
	return 0, 0, false
}

// yearIn returns the last digits of a year in its era. Four stand for all of them.
func (v printable) yearIn(year int64, digits int) int64 {
	if v.hasDate && year <= 0 {
		year = 1 - year
	}
	if digits < 4 {
		return year % powersOfTen[digits]
	}
	return year
}

// word returns what any other keyword prints, and the width that spaces fill.
func (v printable) word(keyword string) (word string, width int, found bool) {
	// choose returns the first or the second of the pair that has the keyword.
	choose := func(second bool, pairs ...string) (string, int, bool) {
		first := slices.Index(pairs, keyword) &^ 1
		if second {
			return pairs[first+1], 0, true
		}
		return pairs[first], 0, true
	}
	switch keyword {
	case "AM", "PM", "A.M.", "P.M.":
		return choose(v.time%Day >= Day/2, "AM", "PM", "A.M.", "P.M.")
	}
	if !v.hasDate {
		return "", 0, false
	}
	switch keyword {
	case "AD", "BC", "A.D.", "B.C.":
		return choose(v.year <= 0, "AD", "BC", "A.D.", "B.C.")
	case "MONTH":
		return monthNames[v.month-1], len("September"), true
	case "MON":
		return monthNames[v.month-1][:3], 0, true
	case "DAY":
		return dayNames[Weekday(v.date)], len("Wednesday"), true
	case "DY":
		return dayNames[Weekday(v.date)][:3], 0, true
	case "TZ":
		return v.zone, 0, true
	case "TZH", "OF":
		return "+00", 0, true
	case "TZM":
		return "00", 0, true
	}
	return "", 0, false
}
