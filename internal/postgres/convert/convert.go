// Package convert turns values, as Postgres prints them, into SQLite's.
package convert

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// Settings are those of a session whose output this package reads.
var Settings = map[string]string{
	"client_encoding":    "UTF8",
	"DateStyle":          "ISO",
	"TimeZone":           "UTC",
	"IntervalStyle":      "iso_8601",
	"bytea_output":       "hex",
	"extra_float_digits": "3",
}

// Kind is a way of converting. Replicas store these names.
type Kind string

// The kinds.
const (
	Bool    Kind = "bool"
	Integer Kind = "integer"
	Whole   Kind = "whole" // an integer that may be too large, or NaN
	Real    Kind = "real"
	Exact   Kind = "exact" // a number, or its digits if no number of SQLite's has them all
	Time    Kind = "time"
	Bytes   Kind = "bytes"
	JSON    Kind = "json"
	Padded  Kind = "padded"
	NoCase  Kind = "nocase"
	Text    Kind = "text"
)

// Type says how to convert the values of a column.
type Type struct {
	Kind Kind `json:"kind"`
	// Delimiter is what separates elements of that kind, if the column holds arrays.
	Delimiter string `json:"delimiter,omitempty"`
}

var kinds = map[string]Kind{
	"bool": Bool, "int2": Integer, "int4": Integer, "int8": Integer, "oid": Integer, "float4": Real, "float8": Real,
	"date": Time, "timestamp": Time, "timestamptz": Time, "bytea": Bytes, "json": JSON, "jsonb": JSON, "bpchar": Padded, "citext": NoCase,
}

// KindOf returns the kind for a base type and its modifier. Different values of a key never become the same.
func KindOf(name string, modifier int32, isKey bool) Kind {
	if kind, ok := kinds[name]; ok {
		return kind
	} else if name != "numeric" {
		return Text
	}
	const header, scaleBits = 4, 1<<11 - 1
	precision := (modifier - header) >> 16
	scale := (modifier - header) & scaleBits
	bounded := modifier >= header
	switch {
	case bounded && scale == 0 && (precision <= integerDigits || !isKey):
		return Whole
	case bounded && precision <= realDigits && scale <= precision || !isKey:
		return Real
	}
	return Exact
}

// The decimal digits that an INTEGER and a REAL always keep.
const integerDigits, realDigits = 18, 15

// Declaration returns the type of the SQLite column.
func (t Type) Declaration() string {
	if t.Delimiter != "" {
		return "TEXT"
	}
	switch t.Kind {
	case Bool, Integer:
		return "INTEGER"
	case Whole:
		return "INT" // which can never be the rowid
	case Real:
		return "REAL"
	case Exact:
		return "" // any affinity would round the digits
	case Bytes:
		return "BLOB"
	case NoCase:
		return "TEXT COLLATE NOCASE"
	}
	return "TEXT"
}

// Value converts a value that is not NULL. An error does not quote it.
func (t Type) Value(text string) (value.Value, error) {
	if t.Delimiter != "" {
		return t.array(text)
	}
	switch t.Kind {
	case Bool:
		return value.NewBool(text == "t"), nil
	case Integer, Whole:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.NewInt(i), nil
		}
		return number(text)
	case Real:
		return number(text)
	case Exact:
		return exact(text)
	case Bytes:
		bytes, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		if err != nil {
			return value.Value{}, errors.New("a bytea is not in hex")
		}
		return value.NewBlob(string(bytes)), nil
	}
	return value.NewText(t.Kind.text(text)), nil
}

func (k Kind) text(text string) string {
	switch k {
	case Padded:
		return strings.TrimRight(text, " ")
	case Time:
		return sortableTime(text)
	}
	return text
}

// number keeps NaN as text, which sorts above every number, as NaN does in Postgres.
func number(text string) (value.Value, error) {
	f, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return value.Value{}, errors.New("a number does not parse")
	} else if math.IsNaN(f) {
		return value.NewText("NaN"), nil
	}
	return value.NewReal(f), nil
}

func exact(text string) (value.Value, error) {
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.NewInt(i), nil
	}
	v, err := number(text)
	if err != nil || v.Kind() != value.Real || strings.HasSuffix(text, "Infinity") || strconv.FormatFloat(v.Real(), 'f', -1, 64) == text {
		return v, err
	}
	return value.NewText(text), nil
}

// sortableTime drops the zone, which is UTC, and so gives what SQLite's date functions return. A year outside
// their range gets a prefix that sorts it between "-infinity" and the year 1, or between 9999 and "infinity".
func sortableTime(text string) string {
	text = strings.Replace(text, "+00", "", 1)
	digits := strings.IndexByte(text, '-')
	if digits <= 4 && !strings.HasSuffix(text, " BC") {
		return text
	}
	year, _ := strconv.Atoi(text[:max(digits, 0)])
	if digits == 4 {
		return fmt.Sprintf("0000 %04d %s", 9999-year, text)
	}
	return fmt.Sprintf("AD %07d%s", year, text[max(digits, 0):])
}
