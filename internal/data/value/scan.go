package value

import "math"

// scanner reads text in which a number may be followed by anything.
type scanner struct {
	text string
	pos  int
}

// peek returns the next byte, or NUL at the end.
func (s *scanner) peek() byte {
	if s.pos < len(s.text) {
		return s.text[s.pos]
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) skipSpace() {
	for c := s.peek(); c == ' ' || '\t' <= c && c <= '\r'; c = s.peek() {
		s.pos++
	}
}

// sign skips a sign and reports whether it was a minus.
func (s *scanner) sign() bool { return !s.accept('+') && s.accept('-') }

func (s *scanner) digit() (uint64, bool) {
	d := s.peek() - '0'
	if d > 9 {
		return 0, false
	}
	s.pos++
	return uint64(d), true
}

// exponent reads the "e-12" of a number, or nothing if it is malformed.
func (s *scanner) exponent() (exp int, ok bool) {
	const limit = 10000
	start := s.pos
	if !s.accept('e') && !s.accept('E') {
		return 0, false
	}
	negative := s.sign()
	for d, more := s.digit(); more; d, more = s.digit() {
		ok = true
		if exp < limit {
			exp = exp*10 + int(d)
		} else {
			exp = limit
		}
	}
	if !ok {
		s.pos = start
	}
	if negative {
		exp = -exp
	}
	return exp, ok
}

// realPrefix is the longest prefix of a text that reads as a number.
type realPrefix struct {
	value    float64
	integral bool // it has neither a point nor an exponent
	complete bool // it is not empty, and only spaces lie between it and the end or a NUL
}

// scanReal ignores the digits that do not fit in 64 bits, as SQLite does.
func scanReal(text string) realPrefix {
	const full = (math.MaxUint64 - 9) / 10
	s := scanner{text: text}
	s.skipSpace()
	negative := s.sign()

	var digits uint64
	exp, found := 0, false
	for d, ok := s.digit(); ok; d, ok = s.digit() {
		found = true
		if digits < full {
			digits = digits*10 + d
		} else {
			exp++
		}
	}
	point := s.accept('.')
	for d, ok := s.digit(); ok; d, ok = s.digit() {
		found = true
		if digits < full {
			digits = digits*10 + d
			exp--
		}
	}
	if !found {
		return realPrefix{integral: true}
	}
	shift, scaled := s.exponent()
	f := fromDecimal(digits, exp+shift)
	if negative {
		f = -f
	}
	s.skipSpace()
	return realPrefix{value: f, integral: !point && !scaled, complete: s.peek() == 0}
}

// intPrefix is the longest prefix of a text that reads as an integer.
type intPrefix struct {
	value    int64 // clamped if it overflows
	overflow bool
	complete bool // it is not empty, and only spaces follow
}

func scanInt(text string) intPrefix {
	s := scanner{text: text}
	s.skipSpace()
	negative := s.sign()
	limit := uint64(math.MaxInt64)
	if negative {
		limit++
	}

	var p intPrefix
	var size uint64
	for d, ok := s.digit(); ok; d, ok = s.digit() {
		p.complete = true
		if size > (limit-d)/10 {
			size, p.overflow = limit, true
		} else {
			size = size*10 + d
		}
	}
	if negative {
		size = -size
	}
	s.skipSpace()
	p.value, p.complete = int64(size), p.complete && s.pos == len(text)
	return p
}
