package jsonscan

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// This file checks text against RFC 8259. Each scan function is given where something starts, and returns its kind and
// where it ends. The position means nothing if the kind does not exist.

func parseText(doc string) Node {
	start := skipSpace(doc, 0)
	k, end := scanValue(doc, start, 0)
	if k.exists() && skipSpace(doc, end) == len(doc) {
		return Node{encoded: doc[start:end], kind: k}
	}
	// SQLite stops reading at a NUL.
	if k == kindDeclined || strings.IndexByte(doc, 0) >= 0 {
		return declined
	}
	return Node{kind: kindMalformed}
}

// at returns s[i], or NUL past the end.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }
func isDigit(c byte) bool { return c-'0' <= 9 }

func skipSpace(s string, i int) int {
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	return i
}

func skipDigits(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func scanValue(s string, i, depth int) (kind, int) {
	switch at(s, i) {
	case '"':
		return scanString(s, i)
	case '[':
		return scanContainer(s, i, depth, kindArray, ']')
	case '{':
		return scanContainer(s, i, depth, kindObject, '}')
	case 'n':
		return scanWord(s, i, kindNull)
	case 't':
		return scanWord(s, i, kindTrue)
	case 'f':
		return scanWord(s, i, kindFalse)
	}
	return scanNumber(s, i)
}

func scanWord(s string, i int, k kind) (kind, int) {
	if !strings.HasPrefix(s[i:], typeNames[k]) {
		return kindMalformed, 0
	}
	return k, i + len(typeNames[k])
}

func scanContainer(s string, i, depth int, container kind, closer byte) (kind, int) {
	if depth >= maxDepth {
		return kindDeclined, 0
	}
	i = skipSpace(s, i+1)
	if at(s, i) == closer {
		return container, i + 1
	}
	for {
		if container == kindObject {
			if at(s, i) != '"' {
				return kindMalformed, 0
			}
			label, end := scanString(s, i)
			if !label.exists() {
				return label, 0
			}
			i = skipSpace(s, end)
			if at(s, i) != ':' {
				return kindMalformed, 0
			}
			i = skipSpace(s, i+1)
		}
		member, end := scanValue(s, i, depth+1)
		if !member.exists() {
			return member, 0
		}
		i = skipSpace(s, end)
		switch at(s, i) {
		case closer:
			return container, i + 1
		case ',':
			i = skipSpace(s, i+1)
		default:
			return kindMalformed, 0
		}
	}
}

func scanNumber(s string, i int) (kind, int) {
	if at(s, i) == '-' {
		i++
	}
	k, end := kindInteger, skipDigits(s, i)
	if end == i || s[i] == '0' && end > i+1 {
		return kindMalformed, 0
	}
	if at(s, end) == '.' {
		i = end + 1
		k, end = kindReal, skipDigits(s, i)
	}
	if end > i && at(s, end)|0x20 == 'e' {
		i = end + 1
		if at(s, i) == '+' || at(s, i) == '-' {
			i++
		}
		k, end = kindReal, skipDigits(s, i)
	}
	if end == i {
		return kindMalformed, 0
	}
	return k, end
}

func scanString(s string, i int) (kind, int) {
	k, end := scanCharacters(s, i+1)
	if k.exists() && end == len(s) {
		return kindMalformed, 0
	}
	return k, end + 1
}

// ordinary marks the bytes that stand for themselves in a string.
var ordinary = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return table
}()

// scanCharacters reads the inside of a string, up to a quote or the end of s.
func scanCharacters(s string, i int) (kind, int) {
	k := kindString
	for {
		for i < len(s) && ordinary[s[i]] {
			i++
		}
		if i == len(s) || s[i] == '"' {
			return k, i
		}
		r, size := DecodeEscape(s[i:])
		switch {
		case size == 0:
			return kindMalformed, 0
		case r == 0 || r == droppedRune || utf16.IsSurrogate(r):
			// SQLite treats each of these in one way in a value, and in another when it compares keys.
			return kindDeclined, 0
		}
		k, i = kindEscaped, i+size
	}
}

// droppedRune is the code point that SQLite uses to mark a bad escape, and so leaves out of a string.
const droppedRune = 0x99999

// DecodeEscape returns the character that s starts with an escape for, and the escape's length, which is 0 if there is none.
func DecodeEscape(s string) (r rune, size int) {
	if short := strings.IndexByte(`"\/bfnrt`, at(s, 1)); short >= 0 && s[0] == '\\' {
		return rune("\"\\/\b\f\n\r\t"[short]), 2
	}
	r, size = decodeUnit(s)
	if utf16.IsSurrogate(r) {
		low, more := decodeUnit(s[size:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, size + more
		}
	}
	return r, size
}

// decodeUnit is DecodeEscape for one \uXXXX.
func decodeUnit(s string) (r rune, size int) {
	size = len(`\uXXXX`)
	if len(s) < size || s[:2] != `\u` {
		return 0, 0
	}
	unit, err := strconv.ParseUint(s[2:size], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(unit), size
}

// unescape decodes the inside of a string that has been scanned.
func unescape(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for i := strings.IndexByte(s, '\\'); i >= 0; i = strings.IndexByte(s, '\\') {
		r, size := DecodeEscape(s[i:])
		b.WriteString(s[:i])
		b.WriteRune(r)
		s = s[i+size:]
	}
	b.WriteString(s)
	return b.String()
}
