package value

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// realDigits is how many significant digits SQLite gives a REAL in text.
const realDigits = 17

// decimal is the positive number 0.digits × 10^point.
type decimal struct {
	digits []byte
	point  int
}

func newDecimal(buf []byte, f float64) decimal {
	n, exp := toDecimal(f)
	digits := strconv.AppendUint(buf, n, 10)
	return decimal{digits, len(digits) + exp}
}

// round keeps n digits of d, which stands for f, and drops trailing zeros. Halves go up.
func (d decimal) round(n int, f float64) decimal {
	if n == realDigits {
		n = d.enough(f)
	}
	if n < len(d.digits) {
		up := d.digits[n] >= '5'
		d.digits = d.digits[:n]
		if up {
			d.digits = trimRight(d.digits, '9')
			if len(d.digits) == 0 {
				d.digits = append(d.digits, '0')
				d.point++
			}
			d.digits[len(d.digits)-1]++
		}
	}
	d.digits = trimRight(d.digits, '0')
	return d
}

// enough returns how many digits to keep in place of realDigits. SQLite does not look for
// the shortest text: it only tries to cut a late run of nines or zeros, as in 49.469999999999999.
func (d decimal) enough(f float64) int {
	var head []byte
	var carry uint64
	switch {
	case string(d.digits[14:16]) == "99":
		head, carry = trimRight(d.digits[:14], '9'), 1
	case string(d.digits[13:16]) == "000" || d.point >= len(d.digits):
		head = trimRight(d.digits[:13], '0')
	default:
		return realDigits
	}
	var short uint64
	for _, c := range head {
		short = short*10 + uint64(c-'0')
	}
	if fromDecimal(short+carry, d.point-len(head)) != f {
		return realDigits
	}
	return len(head) + 1
}

func trimRight(digits []byte, c byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == c {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// appendFixed writes d with no exponent, and a digit or more on each side of the point.
func (d decimal) appendFixed(dst []byte) []byte {
	switch {
	case d.point <= 0:
		return append(appendZeros(append(dst, "0."...), -d.point), d.digits...)
	case d.point >= len(d.digits):
		return append(appendZeros(append(dst, d.digits...), d.point-len(d.digits)), ".0"...)
	}
	return append(append(append(dst, d.digits[:d.point]...), '.'), d.digits[d.point:]...)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// appendRealText writes f as CAST to TEXT does, except that the caller spells infinity.
func appendRealText(dst []byte, f float64, infinity string) []byte {
	if f < 0 {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f == 0:
		return append(dst, "0.0"...)
	case math.IsInf(f, 0):
		return append(dst, infinity...)
	}
	var buf [20]byte
	d := newDecimal(buf[:0], f).round(realDigits, f)
	exp := d.point - 1
	if -4 <= exp && exp < realDigits {
		return d.appendFixed(dst)
	}
	dst = decimal{d.digits, 1}.appendFixed(dst)
	if exp < 0 {
		dst, exp = append(dst, "e-"...), -exp
	} else {
		dst = append(dst, "e+"...)
	}
	if exp < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(exp), 10)
}

// Round is SQL's round(f, places). It rounds decimal digits, so it is not always the nearest answer.
func Round(f float64, places int64) float64 {
	size := math.Abs(f)
	switch {
	case size > 1<<52:
		return f
	case places <= 0 || f == 0:
		return float64(int64(f + math.Copysign(0.5, f)))
	}
	var buf [20]byte
	d := newDecimal(buf[:0], size)
	keep := d.point + int(min(places, 30))
	if keep < 0 || keep == 0 && d.digits[0] < '5' {
		return math.Copysign(0, f)
	}
	var text [64]byte
	return math.Copysign(scanReal(string(d.round(keep, size).appendFixed(text[:0]))).value, f)
}

// String returns a SQL expression for v: a literal, unless it is TEXT that no literal can hold.
func (v Value) String() string {
	switch v.Kind() {
	case Null:
		return "NULL"
	case Integer:
		return v.AsText()
	case Real:
		if v.Real() == 0 && math.Signbit(v.Real()) {
			return "-0.0"
		}
		return string(appendRealText(nil, v.Real(), "9e999"))
	case Blob:
		return "x'" + hex.EncodeToString([]byte(v.Bytes())) + "'"
	}
	s := v.Bytes()
	if strings.IndexByte(s, 0) >= 0 || !utf8.ValidString(s) {
		return "CAST(" + NewBlob(s).String() + " AS TEXT)"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
