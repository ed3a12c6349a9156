package expr

import (
	"cmp"
	"errors"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
)

// Text need not be valid UTF-8, and SQLite's functions differ in where they then see a character
// end and whether they stop at a NUL. Each one here follows its namesake.

// maxLength returns the limit on the bytes of a value.
func (c *Context) maxLength() int64 {
	const ofSQLite = 1_000_000_000
	return min(cmp.Or(c.MaxBytes, ofSQLite), ofSQLite)
}

// ErrTooBig reports a value that is past that limit.
var ErrTooBig = errors.New("string or blob too big")

func beforeNUL(s string) string {
	head, _, _ := strings.Cut(s, "\x00")
	return head
}

// The least byte that takes the continuation bytes after it into its character.
const (
	leadByte    = 0xc0
	anyHighByte = 0x80
)

// charSize returns the length of the first character of s, which is not empty.
func charSize(s string, lead byte) int {
	n := 1
	if s[0] >= lead {
		for n < len(s) && !utf8.RuneStart(s[n]) {
			n++
		}
	}
	return n
}

func countChars(s string, lead byte) int64 {
	var n int64
	for ; s != ""; s = s[charSize(s, lead):] {
		n++
	}
	return n
}

func skipChars(s string, n int64) string {
	for ; n > 0 && s != ""; n-- {
		s = s[charSize(s, anyHighByte):]
	}
	return s
}

// nextChar decodes the first character of s, or returns 0 if there is none.
func nextChar(s string) (c uint32, rest string) {
	switch {
	case s == "":
		return 0, ""
	case s[0] < leadByte:
		return uint32(s[0]), s[1:]
	}
	n := charSize(s, leadByte)
	c = uint32(s[0]) & (0x7f >> bits.LeadingZeros8(^s[0]))
	for i := 1; i < n; i++ {
		c = c<<6 | uint32(s[i]&0x3f)
	}
	if c < utf8.RuneSelf || 0xd800 <= c && c <= 0xdfff {
		c = utf8.RuneError
	}
	return c, s[n:]
}

func length(v value.Value) value.Value {
	if v.Kind() == value.Blob {
		return value.NewInt(int64(len(v.Bytes())))
	}
	return value.NewInt(countChars(beforeNUL(v.AsText()), anyHighByte))
}

func upper(v value.Value) value.Value {
	text := []byte(v.AsText())
	for i, c := range text {
		if 'a' <= c && c <= 'z' {
			text[i] = c - 'a' + 'A'
		}
	}
	return value.NewText(string(text))
}

// slice is substr(v, start, count).
func slice(v value.Value, start, count int64) value.Value {
	s := v.AsText()
	if v.Kind() == value.Blob {
		if s == "" {
			return null
		}
		skip, take := span(start, count, int64(len(s)))
		s = s[min(skip, int64(len(s))):]
		return value.NewBlob(s[:min(take, int64(len(s)))])
	}
	s = beforeNUL(s)
	var size int64
	if start < 0 {
		size = countChars(s, leadByte)
	}
	skip, take := span(start, count, size)
	s = skipChars(s, skip)
	return value.NewText(s[:len(s)-len(skipChars(s, take))])
}

// span resolves substr's arguments. start counts from 1, or back from
// size if it is negative, and a negative count takes what lies before it.
func span(start, count, size int64) (skip, take int64) {
	skip = start - 1
	if start < 0 {
		skip = start + size
	}
	switch {
	case skip < 0:
		return 0, max(max(count, 0)+skip, 0)
	case count < 0:
		take = -max(count, -skip)
		return skip - take, take
	}
	return skip, count
}

// A trimFunc removes one char from an end of s, if it is there.
type trimFunc func(s, char string) (string, bool)

var trimLeft, trimRight trimFunc = strings.CutPrefix, strings.CutSuffix

func trimmer(ends ...trimFunc) builder {
	return binary(func(v, chars value.Value) value.Value {
		s, all := v.AsText(), beforeNUL(chars.AsText())
		for _, cut := range ends {
			for untried := all; untried != ""; {
				n := charSize(untried, leadByte)
				if rest, ok := cut(s, untried[:n]); ok {
					s, untried = rest, all
				} else {
					untried = untried[n:]
				}
			}
		}
		return value.NewText(s)
	}, value.NewText(" "))
}

func instr(haystack, needle value.Value) value.Value {
	s, sought := haystack.AsText(), needle.AsText()
	at := strings.Index(s, sought)
	if at <= 0 || haystack.Kind() == value.Blob && needle.Kind() == value.Blob {
		return value.NewInt(int64(at + 1))
	}
	if !utf8.RuneStart(sought[0]) {
		return value.NewInt(0)
	}
	position := int64(1)
	for i := 1; i <= at; i++ {
		if utf8.RuneStart(s[i]) {
			position++
		}
	}
	return value.NewInt(position)
}

func replace(args []Func) Func {
	return func(env *Env, row value.Row) value.Value {
		v, old, with := args[0](env, row), args[1](env, row), args[2](env, row)
		if v.IsNull() || old.IsNull() {
			return null
		}
		s, from, to := v.AsText(), old.AsText(), with.AsText()
		switch growth := int64(len(to) - len(from)); {
		case from == "" || from[0] == 0:
			return value.NewText(s)
		case with.IsNull():
			return null
		case growth > 0 && int64(len(s))+growth*int64(strings.Count(s, from)) > env.maxLength():
			return fail(env, ErrTooBig)
		}
		return value.NewText(strings.ReplaceAll(s, from, to))
	}
}

// concatenation is the || operator.
func concatenation(args []Func) Func {
	x, y := args[0], args[1]
	return func(env *Env, row value.Row) value.Value {
		a, b := x(env, row), y(env, row)
		if a.IsNull() || b.IsNull() {
			return null
		}
		head, tail := a.AsText(), b.AsText()
		if int64(len(head)+len(tail)) > env.maxLength() {
			return fail(env, ErrTooBig)
		}
		return value.NewText(head + tail)
	}
}

func concat(args []Func) Func {
	return func(env *Env, row value.Row) value.Value { return join(env, row, args, "") }
}

func concatWith(args []Func) Func {
	return func(env *Env, row value.Row) value.Value {
		separator := args[0](env, row)
		joined := join(env, row, args[1:], separator.AsText())
		if separator.IsNull() {
			return null
		}
		return joined
	}
}

// join leaves out the arguments that are NULL.
func join(env *Env, row value.Row, args []Func, separator string) value.Value {
	var text strings.Builder
	before := ""
	for _, arg := range args {
		v := arg(env, row)
		if v.IsNull() {
			continue
		}
		part := v.AsText()
		if int64(text.Len()+len(before)+len(part)) > env.maxLength() {
			return fail(env, ErrTooBig)
		}
		text.WriteString(before)
		text.WriteString(part)
		before = separator
	}
	return value.NewText(text.String())
}
