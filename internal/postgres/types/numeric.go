package types

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// A numeric is stored as a letter for its class, and last a space for each digit of its scale. Between those, one that is
// 0.ddd × 10^e has its exponent e and its digits, with no zero at either end. A usual exponent is one letter, from b to y.
// A lesser one is a, and a greater one z, and then six digits. A negative number mirrors both its exponent and its digits,
// and ends in a tilde, so that it sorts after those that go on.
//
//	-Infinity  "A"          0.00   "O  "        Infinity  "Q"
//	-12.5      "Mt874~ "    12.50  "Pg125  "    NaN       "R"
const (
	classMinusInfinity = 'A'
	classNegative      = 'M'
	classZero          = 'O'
	classPositive      = 'P'
	classInfinity      = 'Q'
	classNaN           = 'R'

	leastShortExponent    = -3
	greatestShortExponent = leastShortExponent + 'y' - 'b'
	longExponentBias      = 500_000
)

// The most digits that a numeric has before its point, and after.
const (
	MaxNumericDigits = 131072
	MaxNumericScale  = 16383
)

// The numerics that are not finite.
var (
	NumericNaN           = value.NewText(string(rune(classNaN)))
	NumericInfinity      = value.NewText(string(rune(classInfinity)))
	NumericMinusInfinity = value.NewText(string(rune(classMinusInfinity)))
)

// ErrNumericOverflow is the error for a number that no numeric holds.
var ErrNumericOverflow = errors.New("value overflows numeric format")

// decimal is a finite numeric taken apart: ±0.digits × 10^exponent, shown with scale digits after its point.
type decimal struct {
	negative        bool
	digits          []byte
	exponent, scale int
}

// decimalRoom is enough for most digits, and most stored forms, to stay on the stack.
const decimalRoom = 48

func numericClass(v value.Value) byte {
	if v.Kind() != value.Text || v.Bytes() == "" {
		return classNaN
	}
	return v.Bytes()[0]
}

// splitNumeric returns the parts of a finite numeric. The digits are as stored, and so mirrored if it is negative.
func splitNumeric(v value.Value) (negative bool, digits string, exponent, scale int) {
	stored := v.AsText()
	body := strings.TrimRight(stored, " ")
	scale = len(stored) - len(body)
	if len(body) < 3 {
		return false, "", 0, scale
	}
	exponent, digits = int(body[1])-'b'+leastShortExponent, body[2:]
	if (body[1] == 'a' || body[1] == 'z') && len(digits) > 6 {
		exponent, _ = strconv.Atoi(digits[:6])
		exponent, digits = exponent-longExponentBias, digits[6:]
	}
	if body[0] == classNegative {
		return true, digits[:len(digits)-1], leastShortExponent + greatestShortExponent - exponent, scale
	}
	return false, digits, exponent, scale
}

// decimalOf takes a finite numeric apart. Its digits are appended to room.
func decimalOf(room []byte, v value.Value) decimal {
	negative, digits, exponent, scale := splitNumeric(v)
	room = append(room, digits...)
	if negative {
		mirrorDigits(room)
	}
	return decimal{negative, room, exponent, scale}
}

func mirrorDigits(digits []byte) {
	for i, c := range digits {
		digits[i] = '0' + '9' - c
	}
}

// trimmed returns d with no zero at either end of its digits.
func (d decimal) trimmed() decimal {
	for len(d.digits) > 0 && d.digits[0] == '0' {
		d.digits, d.exponent = d.digits[1:], d.exponent-1
	}
	for len(d.digits) > 0 && d.digits[len(d.digits)-1] == '0' {
		d.digits = d.digits[:len(d.digits)-1]
	}
	return d
}

// stored returns d as a numeric.
func (d decimal) stored() (value.Value, error) {
	d = d.trimmed()
	if d.scale > MaxNumericScale || len(d.digits) > 0 && d.exponent > MaxNumericDigits {
		return value.Value{}, ErrNumericOverflow
	}
	text := make([]byte, 0, decimalRoom)
	switch {
	case len(d.digits) == 0:
		text = append(text, classZero)
	case d.negative:
		text = appendNumericExponent(append(text, classNegative), leastShortExponent+greatestShortExponent-d.exponent)
		text = append(text, d.digits...)
		mirrorDigits(text[len(text)-len(d.digits):])
		text = append(text, '~')
	default:
		text = append(appendNumericExponent(append(text, classPositive), d.exponent), d.digits...)
	}
	for range d.scale {
		text = append(text, ' ')
	}
	return value.NewText(string(text)), nil
}

func appendNumericExponent(dst []byte, exponent int) []byte {
	switch {
	case exponent < leastShortExponent:
		dst = append(dst, 'a')
	case exponent > greatestShortExponent:
		dst = append(dst, 'z')
	default:
		return append(dst, byte('b'+exponent-leastShortExponent))
	}
	return strconv.AppendInt(dst, int64(exponent+longExponentBias), 10)
}

// digit returns the one at a position, where 0 is the first of d.digits.
func (d decimal) digit(i int) byte {
	if i < 0 || i >= len(d.digits) {
		return '0'
	}
	return d.digits[i]
}

// Rounding says what becomes of the digits that are dropped.
type Rounding int

// The roundings.
const (
	HalfAwayFromZero Rounding = iota
	TowardZero
	Floor
	Ceiling
)

// rounded returns a trimmed decimal at a scale, which may be negative. It writes over the digits.
func (d decimal) rounded(scale int, how Rounding) decimal {
	d.scale = max(scale, 0)
	kept := d.exponent + scale
	if kept >= len(d.digits) || len(d.digits) == 0 {
		return d
	}
	grows := how == HalfAwayFromZero && d.digit(kept) >= '5' || how == Floor && d.negative || how == Ceiling && !d.negative
	if kept < 0 {
		d.exponent, kept = -scale, 0
	}
	for grows && kept > 0 && d.digits[kept-1] == '9' {
		kept--
	}
	if grows && kept == 0 {
		d.digits[0], d.exponent, kept = '0', d.exponent+1, 1
	}
	if grows {
		d.digits[kept-1]++
	}
	d.digits = d.digits[:kept]
	return d.trimmed()
}

// RoundNumeric returns a numeric at a scale, which may be negative. One that is not finite stays as it is.
func RoundNumeric(v value.Value, scale int, how Rounding) (value.Value, error) {
	if !IsFiniteNumeric(v) {
		return v, nil
	}
	return decimalOf(make([]byte, 0, decimalRoom), v).rounded(scale, how).stored()
}

var errNumericField = errors.New("numeric field overflow")

func fitNumeric(v value.Value, precision, scale int) (value.Value, error) {
	if IsNumericNaN(v) {
		return v, nil
	} else if !IsFiniteNumeric(v) {
		return value.Value{}, errNumericField
	}
	d := decimalOf(make([]byte, 0, decimalRoom), v).rounded(scale, HalfAwayFromZero)
	if len(d.digits) > 0 && d.exponent > precision-scale {
		return value.Value{}, errNumericField
	}
	return d.stored()
}

// IsFiniteNumeric reports whether a numeric is neither NaN nor an infinity.
func IsFiniteNumeric(v value.Value) bool {
	class := numericClass(v)
	return classNegative <= class && class <= classPositive
}

// IsNumericNaN reports whether a numeric is NaN.
func IsNumericNaN(v value.Value) bool { return numericClass(v) == classNaN }

// NumericSign returns -1, 0 or 1. That of NaN is 1.
func NumericSign(v value.Value) int { return max(-1, min(int(numericClass(v))-classZero, 1)) }

// NumericShape returns the scale of a finite numeric, the least scale that would show it exactly,
// and the e for which it is 0.ddd × 10^e. That is 0 for zero.
func NumericShape(v value.Value) (scale, leastScale, exponent int) {
	_, digits, exponent, scale := splitNumeric(v)
	return scale, max(len(digits)-exponent, 0), exponent
}

// NewNumeric returns n / 10^scale, for a scale from 0 to MaxNumericScale.
func NewNumeric(n int64, scale int) value.Value {
	size := uint64(n)
	if n < 0 {
		size = -size
	}
	digits := strconv.AppendUint(make([]byte, 0, 20), size, 10)
	v, _ := decimal{n < 0, digits, len(digits) - scale, scale}.stored() // it is within the limits
	return v
}

// NewBigNumeric returns n / 10^scale, for a scale that is not negative.
func NewBigNumeric(n *big.Int, scale int) (value.Value, error) {
	if n.BitLen() > 4*(MaxNumericDigits+MaxNumericScale) {
		return value.Value{}, ErrNumericOverflow
	}
	digits := n.Append(nil, 10)
	if n.Sign() < 0 {
		digits = digits[1:]
	}
	return decimal{n.Sign() < 0, digits, len(digits) - scale, scale}.stored()
}

// SmallNumeric undoes NewNumeric. It reports false if v is not finite, or if the size of n is more than an int64 holds.
func SmallNumeric(v value.Value) (n int64, scale int, ok bool) {
	negative, digits, exponent, scale := splitNumeric(v)
	if !IsFiniteNumeric(v) || digits != "" && exponent+scale > 19 {
		return 0, scale, false
	} else if digits == "" {
		return 0, scale, true
	}
	var size uint64
	for i := range exponent + scale {
		size *= 10
		if i < len(digits) && negative {
			size += uint64('9' - digits[i])
		} else if i < len(digits) {
			size += uint64(digits[i] - '0')
		}
	}
	if negative {
		return -int64(size), scale, size <= math.MaxInt64
	}
	return int64(size), scale, size <= math.MaxInt64
}

// BigNumeric undoes NewBigNumeric, for a finite numeric. The caller owns n.
func BigNumeric(v value.Value) (n *big.Int, scale int) {
	if small, scale, ok := SmallNumeric(v); ok {
		return big.NewInt(small), scale
	}
	d := decimalOf(nil, v)
	n = new(big.Int)
	n.SetString("0"+string(d.digits), 10)
	if d.negative {
		n.Neg(n)
	}
	return n.Mul(n, PowerOfTen(d.exponent+d.scale-len(d.digits))), d.scale
}

// PowerOfTen returns a new 10^n, or 1 if n is negative.
func PowerOfTen(n int) *big.Int {
	if n <= 18 {
		return big.NewInt(int64(math.Pow10(max(n, 0))))
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}
