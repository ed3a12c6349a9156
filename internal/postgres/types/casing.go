package types

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Lower returns text in lower case. Bytes that are not UTF-8 stay as they are.
func (c Casing) Lower(text string) string {
	switch {
	case c == ASCII || IsASCII(text):
		return mapBytes(text, lowerByte)
	case c == Full:
		return cases.Lower(language.Und).String(text)
	}
	return mapRunes(text, unicode.ToLower)
}

// Upper is the opposite of Lower.
func (c Casing) Upper(text string) string {
	switch {
	case c == ASCII || IsASCII(text):
		return mapBytes(text, upperByte)
	case c == Full:
		return cases.Upper(language.Und).String(text)
	}
	return mapRunes(text, unicode.ToUpper)
}

// IsASCII reports whether all of text is.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func lowerSimple(text string) string { return Simple.Lower(text) }
func lowerFull(text string) string   { return Full.Lower(text) }

// citextCollation names the collation of SQLite that lowers text as the database's own does.
func citextCollation(c Collation) string {
	switch c.Case {
	case Simple:
		return "pg_citext"
	case Full:
		return "pg_citext_full"
	}
	return "NOCASE"
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + ('a' - 'A')
	}
	return c
}

func upperByte(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - ('a' - 'A')
	}
	return c
}

// mapBytes allocates only if a byte changes.
func mapBytes(text string, to func(byte) byte) string {
	same := 0
	for same < len(text) && to(text[same]) == text[same] {
		same++
	}
	if same == len(text) {
		return text
	}
	mapped := []byte(text)
	for i := same; i < len(mapped); i++ {
		mapped[i] = to(mapped[i])
	}
	return string(mapped)
}

// mapRunes is strings.Map, but that replaces bytes which are not UTF-8, and so would make different texts equal.
func mapRunes(text string, to func(rune) rune) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError {
			out.WriteString(text[:size])
		} else {
			out.WriteRune(to(r))
		}
		text = text[size:]
	}
	return out.String()
}
