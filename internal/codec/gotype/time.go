package gotype

import (
	"strings"
	"time"
)

// TimeLayout is how a time.Time is stored. SQLite's date functions read it.
const TimeLayout = "2006-01-02 15:04:05.999999999-07:00"

// timeLayouts are tried in order. Each accepts a fraction after its seconds.
var timeLayouts = []string{
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05",
	"2006-01-02",
	"2006-01-02 15:04:05 -0700",
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04Z07:00",
	"2006-01-02 15:04",
}

// ParseTime reads the dates and times that SQLite and its Go drivers write: ISO 8601
// with a space or a T, and the output of time.Time.String. With no offset it is UTC.
func ParseTime(s string) (time.Time, bool) {
	const dateLength = len("2006-01-02")
	if len(s) < dateLength || s[4] != '-' {
		return time.Time{}, false
	}
	if len(s) > dateLength && s[dateLength] == 'T' {
		s = s[:dateLength] + " " + s[dateLength+1:]
	}
	// Time.String follows the offset with a zone's name, and perhaps a monotonic reading.
	if strings.Count(s, " ") > 2 {
		s = strings.Join(strings.SplitN(s, " ", 4)[:3], " ")
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, s); err == nil {
			if _, offset := t.Zone(); offset == 0 {
				t = t.UTC()
			}
			return t, true
		}
	}
	return time.Time{}, false
}
