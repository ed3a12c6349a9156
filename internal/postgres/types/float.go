package types

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// NewFloat returns the stored form of a float8, or of a float4 that has been widened.
func NewFloat(f float64) value.Value {
	if math.IsNaN(f) {
		return value.NewText("NaN")
	}
	return value.NewReal(f)
}

// Float undoes NewFloat.
func Float(v value.Value) float64 {
	switch v.Kind() {
	case value.Real:
		return v.Real()
	case value.Text:
		return math.NaN()
	}
	return v.AsReal()
}

// parseFloat takes what C's strtod does, which differs from Go in underscores, a sign on NaN, and hexadecimal with no exponent.
func parseFloat(t *Type, text string) (value.Value, error) {
	_, unsigned := cutNumberSign(text)
	exponentMarks := "eE"
	switch {
	case len(unsigned) > 2 && unsigned[0] == '0' && unsigned[1]|0x20 == 'x':
		exponentMarks = "pP"
		if !strings.ContainsAny(text, exponentMarks) {
			text += "p0"
		}
	case strings.EqualFold(unsigned, "nan"):
		return NewFloat(math.NaN()), nil
	case len(unsigned) > 4 && strings.EqualFold(unsigned[:4], "nan("):
		return value.Value{}, Unsupported("a NaN with a payload")
	}
	f, err := strconv.ParseFloat(text, t.Kind.Bits())
	if err != nil && !errors.Is(err, strconv.ErrRange) || strings.Contains(text, "_") {
		return value.Value{}, t.errSyntax()
	}
	underflows := false
	if f == 0 {
		if end := strings.IndexAny(unsigned, exponentMarks); end >= 0 {
			unsigned = unsigned[:end]
		}
		underflows = strings.Trim(unsigned, "0.xX") != ""
	}
	if err != nil || underflows {
		return value.Value{}, fmt.Errorf("value is out of range for type %s", t)
	}
	return value.NewReal(f), nil
}

func appendFloatText(dst []byte, f float64, width int) []byte {
	least, limit, exactIntegers := 1e-4, 1e15, 0x1p53
	if width == 32 {
		least, limit, exactIntegers = float64(float32(1e-4)), 1e6, 0x1p24
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case width == 32 && size == 0x1p-12: // the one float whose last digit is a tie that Go's shortest form rounds up to odd
		return strconv.AppendFloat(dst, f, 'f', 11, width)
	case size == 0, least <= size && size < limit:
		return strconv.AppendFloat(dst, f, 'f', -1, width)
	case size < exactIntegers:
		return strconv.AppendFloat(dst, f, 'e', -1, width)
	}
	// Go's shortest digits may lie halfway to the next float, as 1e+23 does. Postgres then prints more of them.
	for places := -1; ; {
		text := strconv.AppendFloat(dst, f, 'e', places, width)
		digits, count, exponent := splitScientific(text[len(dst):])
		if !isHalfway(digits, exponent-count+1, f, width) {
			return text
		}
		places = count
	}
}

// splitScientific reads a text such as -1.25e+20, whose exponent is positive.
func splitScientific(text []byte) (digits uint64, count, exponent int) {
	mantissa, power, _ := bytes.Cut(text, []byte("e+"))
	for _, c := range mantissa {
		if c >= '0' {
			digits, count = digits*10+uint64(c-'0'), count+1
		}
	}
	for _, c := range power {
		exponent = exponent*10 + int(c-'0')
	}
	return digits, count, exponent
}

// isHalfway reports whether digits × 10^power, which reads back as f, is midway between f and a neighbor.
// Such a number is a power of two times an odd integer that has just one bit more than a float holds.
func isHalfway(digits uint64, power int, f float64, width int) bool {
	if power < 0 {
		return false
	}
	odd := digits >> bits.TrailingZeros64(digits)
	for range power {
		if odd *= 5; odd > 1<<55 {
			return false
		}
	}
	precision := 53
	if width == 32 {
		precision = 24
	}
	fraction, _ := math.Frexp(math.Abs(f))
	twice := uint64(math.Ldexp(fraction, precision+1))
	return odd == twice+1 || odd == twice-1 || fraction == 0.5 && odd == 2*twice-1
}
