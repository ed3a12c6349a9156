package gotype

import (
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/value"
)

// TimeFormat is how a time.Time is stored. freshet.TimeFormat describes each.
type TimeFormat int

// The formats.
const (
	DefaultTime TimeFormat = iota
	SQLiteTime
	StringTime
	RFC3339Time
	UnixTime
	UnixMilliTime
)

func (f TimeFormat) ofTime(t time.Time) value.Value {
	layout := "2006-01-02 15:04:05.999999999-07:00"
	switch f {
	case StringTime:
		return value.NewText(t.String())
	case UnixTime:
		return value.NewInt(t.Unix())
	case UnixMilliTime:
		return value.NewInt(t.UnixMilli())
	case RFC3339Time:
		layout = time.RFC3339Nano
	}
	if _, offset := t.Zone(); offset%60 != 0 { // the layout has no seconds in its offset
		t = t.UTC()
	}
	return value.NewText(t.Format(layout))
}

// IntegerTime reads seconds since 1970. As in other drivers, a number that is too large for that is milliseconds.
func (f TimeFormat) IntegerTime(n int64) time.Time {
	if f == UnixMilliTime || f != UnixTime && (n > 1e12 || n < -1e12) {
		return time.UnixMilli(n).UTC()
	}
	return time.Unix(n, 0).UTC()
}

// timeLayouts are tried in order. Each accepts a fraction after its seconds.
var timeLayouts = []string{
	"2006-01-02 15:04:05 -0700",
	"2006-01-02",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05",
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04Z07:00",
	"2006-01-02 15:04",
}

const dateLength = len(time.DateOnly)

// ParseTime reads the dates and times that SQLite and its Go drivers write: ISO 8601
// with a space or a T, and the output of time.Time.String. With no offset it is UTC.
// MySQL's zero date is the zero time.
func ParseTime(s string) (time.Time, bool) {
	if len(s) < dateLength || s[4] != '-' {
		return time.Time{}, false
	}
	if strings.HasPrefix(s, "0000-00-00") {
		return time.Time{}, true
	}
	if s = strings.TrimSuffix(s, "Z"); strings.Count(s, " ") == 2 {
		s = strings.TrimSuffix(s, " UTC")
	}
	if t, ok := parseUsual(s); ok {
		return t, true
	}
	if len(s) > dateLength && s[dateLength] == 'T' {
		s = s[:dateLength] + " " + s[dateLength+1:]
	}
	// Time.String follows the offset with a zone's name, and perhaps a monotonic reading.
	if strings.Count(s, " ") > 2 {
		// With its name, the time is written back as the same text.
		printed, _, _ := strings.Cut(s, " m=")
		if t, err := time.Parse("2006-01-02 15:04:05 -0700 MST", printed); err == nil {
			return t, true
		}
		s = strings.Join(strings.SplitN(s, " ", 4)[:3], " ")
	}
	for _, layout := range timeLayouts {
		if t, ok := parse(layout, s); ok {
			return t, true
		}
	}
	return time.Time{}, false
}

// parseUsual reads a time with seconds as RFC 3339, for which Go has a parser that is several times as fast.
func parseUsual(s string) (time.Time, bool) {
	if len(s) < len(time.DateTime) || s[dateLength] != ' ' && s[dateLength] != 'T' || strings.Contains(s[dateLength+1:], " ") {
		return time.Time{}, false
	}
	zone := "Z"
	if sign := s[len(s)-len("+07:00")]; sign == '+' || sign == '-' {
		zone = ""
	}
	return parse(time.RFC3339, s[:dateLength]+"T"+s[dateLength+1:]+zone)
}

func parse(layout, s string) (time.Time, bool) {
	t, err := time.Parse(layout, s)
	if _, offset := t.Zone(); offset == 0 {
		t = t.UTC()
	}
	return t, err == nil
}
