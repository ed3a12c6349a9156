package wire

import (
	"encoding/json"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
)

// ValidText returns s as a client reads it: with U+FFFD for each byte that is not valid UTF-8.
func ValidText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// AppendString appends ValidText(s) as a JSON string, escaping only what JSON requires.
func AppendString(dst []byte, s string) []byte {
	for i := range len(s) {
		if !plain[s[i]] {
			return value.AppendQuoted(dst, ValidText(s))
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

// plain has the bytes that are valid by themselves and need no escape.
var plain = func() (set [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

// appendNested appends the JSON in text without its white space and repeated names, or else text as a string.
func appendNested(dst []byte, text string) []byte {
	start := len(dst)
	dst = append(dst, ValidText(text)...)
	if !json.Valid(dst[start:]) {
		return AppendString(dst[:start], text)
	}
	dst = dst[:start+compact(dst[start:])]
	return dst[:start+dropRepeats(dst[start:])]
}

// compact strips valid JSON of white space, in place, and returns its new length.
func compact(text []byte) int {
	n, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			size := repairEscape(text[i:])
			n += copy(text[n:], text[i:i+size])
			i += size - 1
		case c > ' ' || quoted:
			quoted = quoted != (c == '"')
			text[n] = c
			n++
		}
	}
	return n
}

// repairEscape returns the length of the escape that starts text. It turns half
// a surrogate pair into U+FFFD, because clients disagree on how to read one.
func repairEscape(text []byte) int {
	const size = len(`\ufffd`)
	first, ok := escapedRune(text)
	if !ok {
		return len(`\n`)
	}
	if utf16.IsSurrogate(first) {
		if second, _ := escapedRune(text[size:]); utf16.DecodeRune(first, second) != utf8.RuneError {
			return 2 * size
		}
		copy(text, `\ufffd`)
	}
	return size
}

func escapedRune(text []byte) (rune, bool) {
	if text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(code), err == nil
}
