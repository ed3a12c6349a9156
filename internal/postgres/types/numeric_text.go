package types

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

func parseNumeric(t *Type, text string) (value.Value, error) {
	negative, unsigned := cutNumberSign(text)
	whole, rest := cutGroupedDigits(unsigned, 10)
	fraction := ""
	if afterPoint, found := strings.CutPrefix(rest, "."); found {
		fraction, rest = cutGroupedDigits(afterPoint, 10)
	}
	if whole == "" && fraction == "" {
		return parseEndlessNumeric(t, text)
	}
	power := 0
	if rest != "" && rest[0]|0x20 == 'e' {
		var err error
		if power, err = parseNumericPower(t, rest[1:]); err != nil {
			return value.Value{}, err
		}
	} else if rest != "" {
		return parsePrefixedNumeric(t, negative, unsigned)
	}
	digits := append(append(make([]byte, 0, decimalRoom), whole...), fraction...)
	return decimal{negative, digits, len(whole) + power, max(len(fraction)-power, 0)}.stored()
}

func parseEndlessNumeric(t *Type, text string) (value.Value, error) {
	switch value.Fold(text) {
	case "nan":
		return NumericNaN, nil
	case "inf", "+inf", "infinity", "+infinity":
		return NumericInfinity, nil
	case "-inf", "-infinity":
		return NumericMinusInfinity, nil
	}
	return value.Value{}, t.errSyntax()
}

// parseNumericPower reads what follows the e of 1.5e-3.
func parseNumericPower(t *Type, text string) (int, error) {
	if trimAroundNumber(text) != text { // which only Postgres 15 accepts
		return 0, Unsupported("a space before the exponent of a numeric")
	}
	negative, unsigned := cutNumberSign(text)
	digits, rest := cutGroupedDigits(unsigned, 10)
	if digits == "" || rest != "" {
		return 0, t.errSyntax()
	}
	power, err := strconv.Atoi(digits)
	if err != nil || power > math.MaxInt32/2 {
		return 0, ErrNumericOverflow
	} else if negative {
		return -power, nil
	}
	return power, nil
}

// parsePrefixedNumeric reads an integer such as 0xFF.
func parsePrefixedNumeric(t *Type, negative bool, text string) (value.Value, error) {
	digits, base := integerDigits(text)
	if digits == "" {
		return value.Value{}, t.errSyntax()
	} else if len(strings.TrimLeft(digits, "0")) > 4*MaxNumericDigits {
		return value.Value{}, ErrNumericOverflow
	}
	n, _ := new(big.Int).SetString(digits, base)
	if negative {
		n.Neg(n)
	}
	return NewBigNumeric(n, 0)
}

func appendNumericText(dst []byte, v value.Value) []byte {
	switch numericClass(v) {
	case classNaN:
		return append(dst, "NaN"...)
	case classInfinity:
		return append(dst, "Infinity"...)
	case classMinusInfinity:
		return append(dst, "-Infinity"...)
	}
	d := decimalOf(make([]byte, 0, decimalRoom), v)
	if d.negative {
		dst = append(dst, '-')
	}
	for i := min(0, d.exponent-1); i < d.exponent; i++ {
		dst = append(dst, d.digit(i))
	}
	if d.scale > 0 {
		dst = append(dst, '.')
	}
	for i := range d.scale {
		dst = append(dst, d.digit(d.exponent+i))
	}
	return dst
}
