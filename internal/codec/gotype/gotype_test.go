package gotype

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

type status string

var errBroken = errors.New("broken")

type broken struct{}

func (broken) Value() (driver.Value, error) { return nil, errBroken }

func TestValue(t *testing.T) {
	for _, test := range []struct{ arg, want any }{
		{nil, nil}, {[]byte(nil), nil}, {(*int)(nil), nil}, {(*sql.NullInt64)(nil), nil}, {sql.NullString{}, nil}, {math.NaN(), nil},
		{int8(-1), int64(-1)}, {uint64(math.MaxInt64), int64(math.MaxInt64)}, {true, int64(1)}, {new(new(3)), int64(3)},
		{float32(0.5), 0.5}, {status("open"), "open"}, {sql.Null[int]{V: 4, Valid: true}, int64(4)},
		{[]byte{}, []byte{}}, {json.RawMessage("1"), []byte("1")},
		{new(time.Date(2024, 2, 3, 4, 5, 6, 7000, time.FixedZone("", 3600))), "2024-02-03 04:05:06.000007+01:00"},
		{time.Date(1880, 1, 1, 0, 0, 0, 0, time.FixedZone("", -62)), "1880-01-01 00:01:02+00:00"},
	} {
		v, err := DefaultTime.Value(test.arg)
		if got := ToAny(v); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%#v: got %#v, %v", test.arg, got, err)
		}
	}
}

func TestArgs(t *testing.T) {
	args, err := DefaultTime.Args([]any{1, sql.Named("a", "x"), 2})
	if err != nil || len(args.Positional) != 2 || args.Named["a"].Bytes() != "x" {
		t.Errorf("got %v, %v", args, err)
	}
	for culprit, args := range map[string][]any{
		"1": {uint64(1 << 63)},
		"2": {0, new(uint(math.MaxUint))},
		"3": {0, 0, []int{1}},
		"a": {sql.Named("a", struct{}{})},
		"b": {sql.Named("b", 1), sql.Named("b", 2)},
	} {
		_, err := DefaultTime.Args(args)
		if e, ok := errors.AsType[*sqlite.ParamError](err); !ok || e.Name != culprit {
			t.Errorf("%v: got %v", args, err)
		}
	}
	if _, err := DefaultTime.Args([]any{broken{}}); !errors.Is(err, errBroken) {
		t.Errorf("a Valuer's error became %v", err)
	}
}

func TestOnlyCompositeQueryArgumentsAreToldToUseJSON(t *testing.T) {
	advises := func(err error) bool { return strings.Contains(err.Error(), "JSON") }
	for _, arg := range []any{[]int{1}, []string(nil), [1]int{}, map[string]int{}, struct{}{}, &struct{}{}} {
		if _, err := DefaultTime.Args([]any{arg}); !advises(err) {
			t.Errorf("%#v: got %v", arg, err)
		}
		if err := DefaultTime.Add(new(sqlite.Args), "", arg); advises(err) {
			t.Errorf("%#v: database/sql got %v", arg, err)
		}
	}
	for _, args := range [][]any{{broken{}}, {&broken{}}, {1i}, {sql.Named("a", 1), sql.Named("a", time.Time{})}} {
		if _, err := DefaultTime.Args(args); advises(err) {
			t.Errorf("%#v: got %v", args, err)
		}
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-03":                                 "2024-02-03T00:00:00Z",
		"2024-02-03 04:05":                           "2024-02-03T04:05:00Z",
		"2024-02-03T04:05:06Z":                       "2024-02-03T04:05:06Z",
		"2024-02-03 04:05:06.789":                    "2024-02-03T04:05:06.789Z",
		"2024-02-03 04:05:06.5-07:00":                "2024-02-03T04:05:06.5-07:00",
		"2024-02-03 04:05:06 +0530 +0530":            "2024-02-03T04:05:06+05:30",
		"2024-02-03 04:05:06.1 +0100 CET m=+0.00123": "2024-02-03T04:05:06.1+01:00",
		"2024-13-03":                                 "",
		"2024-02-03 or so":                           "",
		"soon":                                       "",
	} {
		got := ""
		if parsed, ok := ParseTime(text); ok {
			got = parsed.Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if zero, _ := ParseTime(DefaultTime.ofTime(time.Time{}).Bytes()); zero != (time.Time{}) {
		t.Errorf("the zero time came back as %#v", zero)
	}
}
