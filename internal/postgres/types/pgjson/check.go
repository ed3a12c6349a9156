// Package pgjson reads JSON as Postgres's json and jsonb do.
//
// A Node is scanned in place, which suits taking a part. A Tree is the value of a jsonb, whatever its spelling.
// A general parser would not do: the last of two equal names counts, numbers are exact and keep their scale, and
// json allows escapes that jsonb does not.
package pgjson

import (
	"errors"
	"strings"
	"unicode/utf16"

	"github.com/freshet/freshet/internal/data/jsonscan"
)

// maxDepth is beyond what Postgres's own stack allows, so that no row that it holds is refused.
const maxDepth = 50_000

var (
	errSyntax = errors.New("invalid input syntax for type json")
	errNUL    = errors.New(`unsupported Unicode escape sequence: \u0000 cannot be converted to text`)
	errDepth  = errors.New("JSON is nested too deeply")
)

// CheckJSON checks that a text is a value of json.
func CheckJSON(text string) error { return checker{text: text}.all() }

// CheckJSONB checks that a text is a value of jsonb.
func CheckJSONB(text string) error { return checker{text: text, escapes: true, numbers: true}.all() }

// CheckEscapes checks that all the strings in a value of json can be decoded, as most of its functions require.
func CheckEscapes(text string) error {
	if !strings.Contains(text, `\u`) {
		return nil
	}
	return checker{text: text, escapes: true}.all()
}

// checker's methods are given where something starts, and return where it ends.
type checker struct {
	text string
	// escapes must stand for characters of a text, and numbers must fit a numeric, if these are set.
	escapes, numbers bool
}

func (c checker) all() error {
	end, err := c.value(skipSpace(c.text, 0), 0)
	if err == nil && skipSpace(c.text, end) < len(c.text) {
		return errSyntax
	}
	return err
}

func (c *checker) value(i, depth int) (int, error) {
	switch at(c.text, i) {
	case '"':
		return c.quoted(i)
	case '[':
		return c.container(i, depth, ']')
	case '{':
		return c.container(i, depth, '}')
	case 'n':
		return c.word(i, "null")
	case 't':
		return c.word(i, "true")
	case 'f':
		return c.word(i, "false")
	}
	return c.number(i)
}

func (c *checker) word(i int, word string) (int, error) {
	if !strings.HasPrefix(c.text[i:], word) {
		return 0, errSyntax
	}
	return i + len(word), nil
}

func (c *checker) container(i, depth int, closer byte) (_ int, err error) {
	if depth >= maxDepth {
		return 0, errDepth
	}
	s := c.text
	i = skipSpace(s, i+1)
	if at(s, i) == closer {
		return i + 1, nil
	}
	for {
		if closer == '}' {
			if i, err = c.quoted(i); err != nil {
				return 0, err
			}
			if i = skipSpace(s, i); at(s, i) != ':' {
				return 0, errSyntax
			}
			i = skipSpace(s, i+1)
		}
		if i, err = c.value(i, depth+1); err != nil {
			return 0, err
		}
		switch i = skipSpace(s, i); at(s, i) {
		case closer:
			return i + 1, nil
		case ',':
			i = skipSpace(s, i+1)
		default:
			return 0, errSyntax
		}
	}
}

func (c *checker) number(start int) (int, error) {
	s, i := c.text, start
	if at(s, i) == '-' {
		i++
	}
	end := skipDigits(s, i)
	if end == i || s[i] == '0' && end > i+1 {
		return 0, errSyntax
	}
	if at(s, end) == '.' {
		i = end + 1
		end = skipDigits(s, i)
	}
	hasExponent := end > i && at(s, end)|0x20 == 'e'
	if hasExponent {
		if i = end + 1; at(s, i) == '+' || at(s, i) == '-' {
			i++
		}
		end = skipDigits(s, i)
	}
	if end == i {
		return 0, errSyntax
	}
	if c.numbers && (hasExponent || end-start > maxScale) {
		_, err := readDecimal(s[start:end])
		return end, err
	}
	return end, nil
}

// ordinary marks the bytes that stand for themselves in a string.
var ordinary = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return table
}()

func (c *checker) quoted(i int) (int, error) {
	s := c.text
	if at(s, i) != '"' {
		return 0, errSyntax
	}
	for i++; ; {
		for i < len(s) && ordinary[s[i]] {
			i++
		}
		if at(s, i) == '"' {
			return i + 1, nil
		}
		r, size := jsonscan.DecodeEscape(s[i:])
		if size == 0 || c.escapes && utf16.IsSurrogate(r) {
			return 0, errSyntax
		} else if c.escapes && r == 0 {
			return 0, errNUL
		}
		i += size
	}
}

// at returns s[i], or NUL past the end.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func skipSpace(s string, i int) int {
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	return i
}

func skipDigits(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}
