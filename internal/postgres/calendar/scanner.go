package calendar

import (
	"math"
	"strconv"
)

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// scanner is the text that remains to be read.
type scanner struct{ rest string }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// take reads the bytes that are of a class.
func (s *scanner) take(class func(byte) bool) string {
	n := 0
	for n < len(s.rest) && class(s.rest[n]) {
		n++
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// gap reads spaces and commas, and reports whether there were any.
func (s *scanner) gap() bool {
	return s.take(func(c byte) bool { return isSpace(c) || c == ',' }) != ""
}

// sign reads a sign, and returns 1 or -1, or 0 if there is none.
func (s *scanner) sign() int64 {
	if s.accept('+') {
		return 1
	} else if s.accept('-') {
		return -1
	}
	return 0
}

// number reads digits, and reports whether there were from least to most of them. most is below 19, so that they fit.
func (s *scanner) number(least, most int) (n int64, ok bool) {
	count := 0
	for ; count < len(s.rest) && isDigit(s.rest[count]); count++ {
		n = n*10 + int64(s.rest[count]-'0')
	}
	s.rest = s.rest[count:]
	return n, least <= count && count <= most
}

// fraction reads a point and its digits, if both are next.
func (s *scanner) fraction() (f float64, found bool) {
	start := s.rest
	if len(start) < 2 || start[0] != '.' || !isDigit(start[1]) {
		return 0, false
	}
	s.accept('.')
	f, _ = strconv.ParseFloat(start[:1+len(s.take(isDigit))], 64)
	return f, true
}

// micros is fraction for that of a second. Postgres rounds it as a float, which matters only past six digits.
func (s *scanner) micros() (micros int64, found bool) {
	if ahead := *s; ahead.accept('.') {
		before := len(ahead.rest)
		if n, ok := ahead.number(1, 6); ok {
			*s = ahead
			return n * powersOfTen[6-(before-len(ahead.rest))], true
		}
	}
	f, found := s.fraction()
	return int64(math.RoundToEven(f * 1e6)), found
}
