package driver

import (
	"database/sql/driver"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
)

func isTime(declared string) bool {
	if !strings.HasPrefix(declared, "DATE") && !strings.HasPrefix(declared, "TIME") {
		return false
	}
	name := typeName(declared)
	return name == "DATE" || name == "DATETIME" || name == "TIMESTAMP"
}

// scanTime converts a value from a column of times. mattn/go-sqlite3 makes a time of an integer, and of empty text, where
// modernc.org/sqlite leaves them. The format tells which of those the program expects, unless it is the default.
func scanTime(stored driver.Value, format gotype.TimeFormat) driver.Value {
	switch v := stored.(type) {
	case string:
		if t, ok := gotype.ParseTime(v); ok || v == "" && format == gotype.SQLiteTime {
			return t
		}
	case int64:
		switch t := format.IntegerTime(v); {
		case format == gotype.StringTime:
		case format != gotype.DefaultTime:
			return t
		case t.Unix() == v:
			return secondsWithNoTimeFormat(t)
		default:
			return millisecondsWithNoTimeFormat(t)
		}
	}
	return stored
}

// These scan both as a time and as the integer that was stored. database/sql does not tell a driver the destination, but it
// converts a value to a type of the same kind, and parses the text of any value for a number. Their names are in the error for any other.
type (
	secondsWithNoTimeFormat      time.Time
	millisecondsWithNoTimeFormat time.Time
)

func (t secondsWithNoTimeFormat) String() string               { return strconv.FormatInt(time.Time(t).Unix(), 10) }
func (t secondsWithNoTimeFormat) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }
func (t secondsWithNoTimeFormat) Value() (driver.Value, error) { return time.Time(t).Unix(), nil }

func (t millisecondsWithNoTimeFormat) String() string {
	return strconv.FormatInt(time.Time(t).UnixMilli(), 10)
}
func (t millisecondsWithNoTimeFormat) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }
func (t millisecondsWithNoTimeFormat) Value() (driver.Value, error) {
	return time.Time(t).UnixMilli(), nil
}
