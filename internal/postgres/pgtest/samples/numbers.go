package samples

import (
	"math"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

func (s *Source) numberValue(t *types.Type) string {
	switch {
	case t.Kind == types.Bool:
		return s.Pick("t", "f")
	case s.OneIn(4):
		return strconv.Itoa(s.Between(-4, 12))
	case t.Kind.IsInteger():
		return s.integerValue(t.Kind.Bits())
	case s.OneIn(8):
		return s.Word("NaN Infinity -Infinity -0 0.00 0.5 -0.5 1.5 2.5 1.0 1.00 0.1 1e15 1e6 1e-4 1e-5 1e23 9999 10000 0.9999 3.4e38")
	case s.OneIn(8):
		return s.integerValue(16<<s.IntN(3)) + s.Pick("", ".0", ".4", ".5", ".99")
	case s.OneIn(2) && t.Kind.IsFloat():
		return s.floatValue(t.Kind.Bits())
	case s.OneIn(2) && t.Kind == types.Numeric:
		return s.numericValue()
	}
	number := s.Pick("", "-") + strconv.Itoa(s.IntN(1000)) + "." + s.someDigits(s.Between(1, 5))
	if s.OneIn(3) {
		number += "e" + strconv.Itoa(s.Between(-30, 30))
	}
	return number
}

func (s *Source) integerValue(bits int) string {
	spare := 64 - bits
	random := int64(s.Uint64()) >> spare
	edges := []int64{
		math.MinInt64>>spare + s.Int64N(2), math.MaxInt64>>spare - s.Int64N(2), random, random >> s.IntN(bits),
		(1<<s.IntN(bits-1) - s.Int64N(2)) * (1 - 2*s.Int64N(2)),
	}
	return strconv.FormatInt(edges[s.IntN(len(edges))], 10)
}

// floatValue favors the floats whose shortest digits are hard to find: powers of two, and those beside a round decimal.
func (s *Source) floatValue(bits int) string {
	f, exponents := math.Float64frombits(s.Uint64()), 1074
	if bits == 32 {
		f, exponents = float64(math.Float32frombits(s.Uint32())), 149
	}
	switch s.IntN(4) {
	case 0:
		f = math.Ldexp(1, s.Between(-exponents, exponents))
	case 1:
		return s.someDigits(s.Between(1, bits/4+1)) + "e" + strconv.Itoa(s.Between(0, bits/3))
	case 2:
		f = math.Ldexp(float64(s.Int64()>>s.IntN(63)), s.Between(-30, 30))
	}
	return strconv.FormatFloat(f, 'g', -1, bits)
}

func (s *Source) numericValue() string {
	number := s.Pick("", "-") + s.someDigits(s.Between(1, 22)) + "." + s.someDigits(s.IntN(22))
	switch {
	case s.OneIn(40):
		return number + "e" + strconv.Itoa(s.Between(-1100, 1100))
	case s.OneIn(4):
		return number + "e" + strconv.Itoa(s.Between(-45, 25))
	}
	return number
}

// someDigits often gives runs of those that carry, vanish or tie.
func (s *Source) someDigits(count int) string {
	alphabet := s.Word("0123456789 0123456789 0123456789 9 0 09 0001 05 49")
	var digits strings.Builder
	for range count {
		digits.WriteByte(alphabet[s.IntN(len(alphabet))])
	}
	return digits.String()
}

func (s *Source) numberOdd(t *types.Type) string {
	if t.Kind == types.Bool {
		return s.Pick("TRUE", " yes ", "of", "o", "on", "onn", "OFF", "n", "1", "0", "01", "2", "fal", "truer", "\vt\f", "")
	}
	number := s.Word(". .5 5. 1e 1e+ .e1 1.e1 1E+2 1e400 1e-400 0e-400 4.9e-324 2e-324 1e39 1e-45 1e-46 007 0 00.00 1,5 1f ١ " +
		"0x1F 0X_1f 0x 0x_ 0x1.8 0x.8p1 0x1p 0x1p-2000 0x0p9 0x1e 0o17 0o8 0b101 0b2 0x8000 0x80000000 0x8000000000000000 " +
		"1_000 1__0 _1 1_ 1_.5 1._5 1.5_5 1e1_0 1e_1 0_1 inf INFINITY infin nan NaNs 32768 2147483648 9223372036854775808 " +
		"1e131071 1e131072 1e-16383 1e-16384 0e999999 0e1073741823 0e1073741824 0e-16384 1e99999999999999999999")
	number = s.Pick("", "", "", " ", "\n\t") + s.Pick("", "", "-", "+") + number + s.Pick("", "", "", " ", "\r\v\f")
	if s.OneIn(6) {
		return s.mangle(number)
	}
	return number
}

func (s *Source) numberArgument(c Call) (string, bool) {
	if Family(c.Args[0]) != "numbers" {
		return "", false
	}
	whole := func(low, high int) string { return strconv.Itoa(s.Between(low, high)) }
	fraction := ""
	if !c.Type().Kind.IsInteger() {
		fraction = s.Pick("", "", ".0", ".5", ".25", ".10")
	}
	switch c.Name {
	case "round", "trunc":
		if s.OneIn(30) {
			return s.Word("-2147483648 2147483647 -131072 2001 16384"), c.Position == 1
		}
		return whole(-8, 24), c.Position == 1
	case "generate_series":
		return whole(-4, 12) + fraction, true
	case "factorial":
		return whole(-2, 40), true
	case "<<", ">>":
		return whole(-2, 70), c.Position == 1
	case "width_bucket":
		return whole(-4, 30) + fraction, !s.OneIn(5)
	case "^", "power", "pow":
		if c.Position == 0 {
			return s.Word("1.0 0.9 -1.0") + s.someDigits(s.IntN(20)), s.OneIn(3)
		}
		return whole(-6, 36), !s.OneIn(8)
	}
	return "", false
}
