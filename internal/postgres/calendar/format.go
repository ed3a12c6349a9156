package calendar

import "strconv"

// AppendDate appends a date.
func AppendDate(dst []byte, date int64) []byte {
	if !FiniteDate(date) {
		return appendInfinity(dst, date)
	}
	dst, era := appendCivil(dst, date)
	return append(dst, era...)
}

// AppendTime appends a time of day.
func AppendTime(dst []byte, time int64) []byte { return appendClock(dst, uint64(time)) }

// AppendTimestamp appends a timestamp, with a separator before its time and the text of its offset, if any, after that.
func AppendTimestamp(dst []byte, timestamp int64, separator byte, offset string) []byte {
	if !Finite(timestamp) {
		return appendInfinity(dst, timestamp)
	}
	date, time := Split(timestamp)
	dst, era := appendCivil(dst, date)
	dst = AppendTime(append(dst, separator), time)
	return append(append(dst, offset...), era...)
}

// Append appends the interval in the style that Postgres calls postgres, such as -1 years +3 days 04:05:06.5.
func (i Interval) Append(dst []byte) []byte {
	if sign := i.Infinite(); sign != 0 {
		return appendInfinity(dst, sign)
	}
	start, afterNegative := len(dst), false
	appendSign := func(n int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if n < 0 {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = n < 0
	}
	units := [...]string{" year", " mon", " day"}
	for unit, n := range [...]int64{i.Months / 12, i.Months % 12, i.Days} {
		if n == 0 {
			continue
		}
		appendSign(n)
		dst = append(strconv.AppendUint(dst, magnitude(n), 10), units[unit]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if i.Micros != 0 || len(dst) == start {
		appendSign(i.Micros)
		dst = appendClock(dst, magnitude(i.Micros))
	}
	return dst
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func appendInfinity(dst []byte, sign int64) []byte {
	if sign < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendCivil(dst []byte, date int64) (_ []byte, era string) {
	year, month, day := Civil(date)
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	dst = AppendPadded(dst, year, 4)
	return appendPair(appendPair(dst, '-', uint64(month)), '-', uint64(day)), era
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/uint64(Second), micros%uint64(Second)
	dst = AppendPadded(dst, int64(seconds/3600), 2)
	dst = appendPair(appendPair(dst, ':', seconds/60%60), ':', seconds%60)
	if fraction == 0 {
		return dst
	}
	dst = AppendPadded(append(dst, '.'), int64(fraction), 6)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendPair(dst []byte, separator byte, n uint64) []byte {
	return append(dst, separator, byte('0'+n/10), byte('0'+n%10))
}

// AppendPadded appends a number that is not negative, with zeros before it up to a width.
func AppendPadded(dst []byte, n int64, width int) []byte {
	for rest := n; rest >= 10; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}
