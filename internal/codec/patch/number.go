package patch

import (
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// isDecimal reports whether a resolved datum is a number with a fraction or an exponent.
func (d datum) isDecimal() bool {
	return d.Kind() == value.Real || d.IsJSON() && d.Doc() == nil && isNumber(d.Bytes()[0]) && strings.ContainsAny(d.Bytes(), ".eE")
}

func isNumber(first byte) bool { return first == '-' || '0' <= first && first <= '9' }

// realDigits is the most that SQLite's JSON has for a REAL. It does not always write the fewest that would do.
const realDigits = 17

// equalDecimals compares two such numbers by their digits, of which JSON text may have more than a REAL can hold.
func equalDecimals(a, b datum) bool {
	if a.Kind() == value.Real && b.Kind() == value.Real {
		return value.Same(a.Value, b.Value)
	} else if b.Kind() == value.Real {
		a, b = b, a
	}
	y := parseDecimal(b.Bytes())
	if a.Kind() != value.Real {
		return parseDecimal(a.Bytes()) == y
	} else if len(y.digits) == realDigits && y.padding == 0 {
		rounded, _ := strconv.ParseFloat(b.Bytes(), 64) // out of range is an infinity
		return rounded == a.Real()
	}
	return parseDecimal(string(wire.AppendValue(nil, a.Value, false))) == y
}

// decimal is the number digits × 10^exponent, with no zero at either end of its digits.
type decimal struct {
	negative bool
	digits   string
	exponent int
	// padding counts the zeros that end its fraction, which are the scale of a numeric. The one of 1.0 only marks a REAL.
	padding int
}

func parseDecimal(text string) (d decimal) {
	mantissa, power, hasPower := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.ParseInt(power, 10, 31)
	if hasPower && err != nil {
		return decimal{digits: text}
	}
	mantissa, d.negative = strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	d.padding = max(len(fraction)-max(len(strings.TrimRight(fraction, "0")), 1), 0)
	digits := strings.TrimLeft(whole+fraction, "0")
	if d.digits = strings.TrimRight(digits, "0"); d.digits != "" {
		d.exponent = int(exponent) - len(fraction) + len(digits) - len(d.digits)
	}
	return d
}
