package pgjson

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The digits that a numeric may have before its point, and after it.
const maxWhole, maxScale = 131072, 16383

var errOverflow = errors.New("value overflows numeric format")

// decimal is a number of JSON as a numeric has it. Two are equal numbers if they differ at most in scale.
type decimal struct {
	negative bool
	digits   string // with no zero at either end
	point    int    // how many of the digits stand before the point; it may be beyond either end
	scale    int
}

func readDecimal(text string) (decimal, error) {
	exponent := 0
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		var err error
		exponent, err = strconv.Atoi(text[e+1:])
		if err != nil || exponent >= math.MaxInt32/2 || exponent <= -math.MaxInt32/2 {
			return decimal{}, errOverflow
		}
		text = text[:e]
	}
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	d := decimal{scale: max(len(fraction)-exponent, 0)}
	if digits := strings.TrimLeft(whole+fraction, "0"); digits != "" {
		d.negative, d.digits, d.point = negative, strings.TrimRight(digits, "0"), len(digits)-len(fraction)+exponent
	}
	if d.point > maxWhole || d.scale > maxScale {
		return decimal{}, errOverflow
	}
	return d, nil
}

// IsPlainScalar reports, quickly, that n is a boolean or a number which jsonb prints as it is written.
func (n Node) IsPlainScalar() bool {
	return n.Kind() == Boolean || n.Kind() == Number && !strings.ContainsAny(string(n), "eE") && !strings.HasPrefix(string(n), "-0")
}

// appendNumber appends a number as numeric prints it.
func appendNumber(dst []byte, text string) ([]byte, error) {
	if Node(text).IsPlainScalar() {
		return append(dst, text...), nil
	}
	d, err := readDecimal(text)
	if err != nil {
		return nil, err
	}
	if d.negative {
		dst = append(dst, '-')
	}
	dst = slices.Grow(dst, max(d.point, 1)+len(".")+d.scale)
	for i := min(d.point-1, 0); i < d.point+d.scale; i++ {
		if i == d.point {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(d.digits) {
			dst = append(dst, d.digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst, nil
}

// appendNumberKey appends a text that only equal numbers share.
func appendNumberKey(dst []byte, text string) []byte {
	d, err := readDecimal(text)
	if err != nil {
		return append(dst, text...)
	} else if d.negative {
		dst = append(dst, '-')
	}
	return strconv.AppendInt(append(append(dst, d.digits...), 'e'), int64(d.point), 10)
}
