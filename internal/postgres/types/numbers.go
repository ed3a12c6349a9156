package types

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// numbers is the family of bool, the integers, the floats and numeric.
type numbers struct{}

func (numbers) parse(t *Type, text string) (value.Value, error) {
	text = trimAroundNumber(text)
	switch t.Kind {
	case Bool:
		return parseBool(t, text)
	case Float4, Float8:
		return parseFloat(t, text)
	case Numeric:
		return parseNumeric(t, text)
	}
	return parseInteger(t, text)
}

func (numbers) format(t *Type, v value.Value) (string, error) {
	if t.Kind == Bool && v.Int() != 0 {
		return "t", nil
	} else if t.Kind == Bool {
		return "f", nil
	}
	return string(appendNumberText(make([]byte, 0, 32), t, v)), nil
}

func (numbers) appendJSON(dst []byte, t *Type, v value.Value) ([]byte, error) {
	switch {
	case t.Kind == Bool:
		return strconv.AppendBool(dst, v.Int() != 0), nil
	case t.Kind == Numeric && !IsFiniteNumeric(v), t.Kind.IsFloat() && !(math.Abs(Float(v)) <= math.MaxFloat64):
		return append(appendNumberText(append(dst, '"'), t, v), '"'), nil
	}
	return appendNumberText(dst, t, v), nil
}

func (numbers) appendKey(dst []byte, t *Type, v value.Value) ([]byte, error) {
	if t.Kind == Numeric {
		return appendStoredKey(dst, v, value.RTrim), nil
	}
	return appendStoredKey(dst, v, value.Binary), nil
}

func (numbers) fit(t *Type, v value.Value) (value.Value, error) {
	if t.Kind != Numeric || len(t.Modifiers) == 0 {
		return v, nil
	}
	scale := 0
	if len(t.Modifiers) > 1 {
		scale = t.Modifiers[1]
	}
	return fitNumeric(v, t.Modifiers[0], scale)
}

func appendNumberText(dst []byte, t *Type, v value.Value) []byte {
	switch t.Kind {
	case Float4, Float8:
		return appendFloatText(dst, Float(v), t.Kind.Bits())
	case Numeric:
		return appendNumericText(dst, v)
	}
	return strconv.AppendInt(dst, v.Int(), 10)
}

// Bits returns the width of an integer or a float.
func (k Kind) Bits() int {
	switch k {
	case Int2:
		return 16
	case Int4, Float4:
		return 32
	}
	return 64
}

func trimAroundNumber(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, " \t\n\v\f\r")
}

func parseBool(t *Type, text string) (value.Value, error) {
	word := value.Fold(text)
	switch {
	case word == "":
	case strings.HasPrefix("true", word), strings.HasPrefix("yes", word), word == "on", word == "1":
		return value.NewBool(true), nil
	case strings.HasPrefix("false", word), strings.HasPrefix("no", word), word == "of", word == "off", word == "0":
		return value.NewBool(false), nil
	}
	return value.Value{}, t.errSyntax()
}

func parseInteger(t *Type, text string) (value.Value, error) {
	if n, err := strconv.ParseInt(text, 10, t.Kind.Bits()); err == nil {
		return value.NewInt(n), nil
	}
	negative, unsigned := cutNumberSign(text)
	digits, base := integerDigits(unsigned)
	if digits == "" {
		return value.Value{}, t.errSyntax()
	} else if negative {
		digits = "-" + digits
	}
	n, err := strconv.ParseInt(digits, base, t.Kind.Bits())
	if err != nil {
		return value.Value{}, fmt.Errorf("value is out of range for type %s", t)
	}
	return value.NewInt(n), nil
}

func cutNumberSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

// integerDigits reads an integer with no sign, such as 1_000 or 0xFF. It returns no digits if the text is something else.
func integerDigits(text string) (digits string, base int) {
	base = 10
	if len(text) > 2 && text[0] == '0' {
		if i := strings.IndexByte("bBoOxX", text[1]); i >= 0 {
			base, text = [...]int{2, 8, 16}[i/2], strings.TrimPrefix(text[2:], "_")
		}
	}
	digits, rest := cutGroupedDigits(text, base)
	if rest != "" {
		return "", base
	}
	return digits, base
}

// cutGroupedDigits returns the digits that start a text, without the single underscores that may stand between them.
func cutGroupedDigits(text string, base int) (digits, rest string) {
	end, grouped := 0, false
	for ; end < len(text); end++ {
		if isDigitInBase(text[end], base) {
			continue
		} else if text[end] != '_' || end == 0 || end+1 == len(text) || !isDigitInBase(text[end+1], base) {
			break
		}
		grouped = true
	}
	if grouped {
		return strings.ReplaceAll(text[:end], "_", ""), text[end:]
	}
	return text[:end], text[end:]
}

func isDigitInBase(c byte, base int) bool {
	return int(c-'0') < min(base, 10) || base == 16 && (c|0x20)-'a' < 6
}
