package types

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
)

// EnumDigits is the width of the position that starts the value of an enum.
const EnumDigits = 5

// texts is the family of the strings, bytea, uuid, enums and opaque types.
type texts struct{}

func (texts) parse(t *Type, text string) (value.Value, error) {
	switch t.Kind {
	case Bytea:
		return parseBytea(t, text)
	case UUID:
		return parseUUID(t, text)
	case Enum:
		return parseEnum(t, text)
	}
	return value.NewText(text), nil
}

func (texts) format(t *Type, v value.Value) (string, error) {
	text := v.AsText()
	switch t.Kind {
	case Bytea:
		return `\x` + hex.EncodeToString([]byte(text)), nil
	case Enum:
		if len(text) < EnumDigits {
			return "", t.errSyntax()
		}
		return text[EnumDigits:], nil
	}
	return text, nil
}

func (f texts) appendJSON(dst []byte, t *Type, v value.Value) ([]byte, error) {
	if t.OwnJSON {
		return dst, Unsupported("the JSON of type %s", t)
	}
	text, err := f.format(t, v)
	if err != nil {
		return dst, err
	}
	return value.AppendQuoted(dst, text), nil
}

func (texts) appendKey(dst []byte, t *Type, v value.Value) ([]byte, error) {
	switch {
	case t.Kind == Opaque:
		return dst, Unsupported("comparing values of type %s", t)
	case !t.Kind.IsString():
		return appendStoredKey(dst, v, value.Binary), nil
	case t.Collation.Unknown != "":
		return dst, Unsupported("the order of collation %q", t.Collation.Unknown)
	}
	text := v.AsText()
	switch t.Kind {
	case Bpchar:
		text = strings.TrimRight(text, " ")
	case Citext:
		text = t.Collation.Case.Lower(text)
	}
	if t.Collation.Locale != "" {
		return orderOf(t.Collation.Locale).appendKey(dst, text), nil
	}
	return appendStoredKey(dst, value.NewText(text), value.Binary), nil
}

// maxDeclaredLength is the greatest n of char(n) and varchar(n).
const maxDeclaredLength = 10 << 20

func (texts) fit(t *Type, v value.Value) (value.Value, error) {
	switch {
	case t.Kind != Varchar && t.Kind != Bpchar:
		return value.Value{}, Unsupported("a modifier of type %s", t)
	case len(t.Modifiers) != 1 || t.Modifiers[0] < 1 || t.Modifiers[0] > maxDeclaredLength:
		return value.Value{}, fmt.Errorf("length for type %s must be from 1 to %d", t, maxDeclaredLength)
	}
	text, room := v.AsText(), t.Modifiers[0]
	for i := range text {
		if room == 0 {
			return value.NewText(text[:i]), nil
		}
		room--
	}
	if t.Kind == Bpchar {
		text += strings.Repeat(" ", room)
	}
	return value.NewText(text), nil
}

func parseEnum(t *Type, label string) (value.Value, error) {
	position := slices.Index(t.Labels, label)
	if position < 0 {
		return value.Value{}, fmt.Errorf("invalid input value for enum %s", t)
	}
	digits := strconv.Itoa(position)
	if len(digits) > EnumDigits {
		return value.Value{}, Unsupported("an enum with as many labels as %s", t)
	}
	return value.NewText(strings.Repeat("0", EnumDigits-len(digits)) + digits + label), nil
}

// hexValues has the value of each hexadecimal digit, and -1 for any other byte.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
		if c < utf8.RuneSelf {
			values[c] = int8(strings.IndexByte(hexDigits, lowerByte(byte(c))))
		}
	}
	return values
}()

const hexDigits = "0123456789abcdef"

// parseUUID takes 32 digits in either case, perhaps in braces, with a hyphen or none after each group of four.
func parseUUID(t *Type, text string) (value.Value, error) {
	rest := text
	if len(rest) > 2 && rest[0] == '{' && rest[len(rest)-1] == '}' {
		rest = rest[1 : len(rest)-1]
	}
	canonical := make([]byte, 0, 36)
	for group := range 8 {
		if group > 0 && rest != "" && rest[0] == '-' {
			rest = rest[1:]
		}
		if len(rest) < 4 {
			return value.Value{}, t.errSyntax()
		}
		a, b, c, d := hexValues[rest[0]], hexValues[rest[1]], hexValues[rest[2]], hexValues[rest[3]]
		if a|b|c|d < 0 {
			return value.Value{}, t.errSyntax()
		}
		if group >= 2 && group <= 5 {
			canonical = append(canonical, '-')
		}
		canonical = append(canonical, hexDigits[a], hexDigits[b], hexDigits[c], hexDigits[d])
		rest = rest[4:]
	}
	if rest != "" {
		return value.Value{}, t.errSyntax()
	}
	if string(canonical) != text {
		text = string(canonical)
	}
	return value.NewText(text), nil
}

func parseBytea(t *Type, text string) (value.Value, error) {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		return DecodeHex(digits)
	}
	var out strings.Builder
	for {
		plain, escape, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found {
			return value.NewBlob(out.String()), nil
		}
		if rest, doubled := strings.CutPrefix(escape, `\`); doubled {
			out.WriteByte('\\')
			text = rest
			continue
		}
		octal, err := strconv.ParseUint(escape[:min(3, len(escape))], 8, 8)
		if err != nil || len(escape) < 3 {
			return value.Value{}, t.errSyntax()
		}
		out.WriteByte(byte(octal))
		text = escape[3:]
	}
}

// DecodeHex returns the bytea that pairs of hexadecimal digits spell. There may be white space between the pairs.
func DecodeHex(digits string) (value.Value, error) {
	var out strings.Builder
	out.Grow(len(digits) / 2)
	for i := 0; i < len(digits); i++ {
		high := hexValues[digits[i]]
		if high < 0 && strings.IndexByte(" \t\n\r", digits[i]) >= 0 {
			continue
		}
		if i++; high >= 0 && i == len(digits) {
			return value.Value{}, errors.New("invalid hexadecimal data: odd number of digits")
		}
		if high < 0 || hexValues[digits[i]] < 0 {
			return value.Value{}, errors.New("invalid hexadecimal digit")
		}
		out.WriteByte(byte(high)<<4 | byte(hexValues[digits[i]]))
	}
	return value.NewBlob(out.String()), nil
}
