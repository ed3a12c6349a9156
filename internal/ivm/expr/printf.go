package expr

import (
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// printf is the fast path for formats that have only %%, %d and %s. The last two may have a width, after a - or a 0.
func printf(args value.Row) (value.Value, bool) {
	if len(args) == 0 || args[0].IsNull() {
		return null, true
	}
	var buf [64]byte
	text, format, args := buf[:0], beforeNUL(args[0].AsText()), args[1:]
	for {
		literal, rest, found := strings.Cut(format, "%")
		text = append(text, literal...)
		switch {
		case !found:
			return value.NewText(string(text)), true
		case strings.HasPrefix(rest, "%"):
			text, format = append(text, '%'), rest[1:]
			continue
		}
		c, size := parseConversion(rest)
		if size == 0 {
			return null, false
		}
		arg := null // if there are too few
		if len(args) > 0 {
			arg, args = args[0], args[1:]
		}
		text, format = c.append(text, arg), rest[size:]
	}
}

// conversion is one %d or %s.
type conversion struct {
	flag  byte // '-', '0', or NUL for none
	width int  // in bytes
	verb  byte
}

// parseConversion reads what follows a %, and returns its length too, which is 0 if SQLite has to be asked.
func parseConversion(s string) (c conversion, size int) {
	const maxWidth = 100 // so that a short format cannot make a huge result
	if s != "" && (s[0] == '-' || s[0] == '0') {
		c.flag, size = s[0], 1
	}
	for ; size < len(s) && isDigit(s[size]); size++ {
		c.width = c.width*10 + int(s[size]-'0')
		if c.width == 0 || c.width > maxWidth { // a leading zero is a second flag
			return c, 0
		}
	}
	if size == len(s) || s[size] != 'd' && s[size] != 's' {
		return c, 0
	}
	c.verb = s[size]
	return c, size + 1
}

func (c conversion) append(dst []byte, v value.Value) []byte {
	start := len(dst)
	if c.verb == 'd' {
		dst = strconv.AppendInt(dst, v.AsInt(), 10)
	} else {
		dst = append(dst, beforeNUL(v.AsText())...)
	}
	missing, fill := c.width-(len(dst)-start), byte(' ')
	switch {
	case missing <= 0:
		return dst
	case c.flag == '-':
		start = len(dst)
	case c.flag == '0' && c.verb == 'd':
		fill = '0'
		if dst[start] == '-' {
			start++
		}
	}
	dst = append(dst, make([]byte, missing)...)
	copy(dst[start+missing:], dst[start:])
	for i := range missing {
		dst[start+i] = fill
	}
	return dst
}
