package sqlite

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func TestResolve(t *testing.T) {
	c := scratch(t, "")
	for _, test := range []struct {
		params     string
		positional int
		names      string
		want       string // the values, or the culprit and the message
	}{
		{"?, ?", 2, "", "[1 2]"},
		{"?2, ?1", 2, "", "[1 2]"},
		{"$2, $1", 2, "", "[2 1]"},
		{":a, @b, :a", 2, "", "[1 2]"},
		{":b, $a, @a", 0, "a b", "[101 100 100]"},
		{":a, ?", 1, "a", "[100 1]"},
		{"?, :a_much_longer_name, ?4, :abc, ?2, :abcd", 3, "a_much_longer_name abc abcd", "[1 100 2 3 101 102]"},
		{"?, ?", 1, "", "2: missing a value for parameter ?2: got only 1"},
		{"$3", 2, "", "3: missing a value for parameter $3: got only 2"},
		{":id", 0, "di", `id: missing a value for parameter :id: the names given are ["di"]`},
		{"?", 2, "", "2: surplus parameter 2: the SQL takes 1 by position, but got 2"},
		{":a", 0, "a b", `b: unknown parameter "b": the SQL has none of that name`},
	} {
		args := Args{Named: map[string]value.Value{}}
		for i := range test.positional {
			args.Positional = append(args.Positional, value.NewInt(int64(i+1)))
		}
		for i, name := range strings.Fields(test.names) {
			args.Named[name] = value.NewInt(int64(100 + i))
		}
		row, err := args.Resolve(acquire(t, c, "SELECT "+test.params).ParamNames())
		var ints []int64
		for _, v := range row {
			ints = append(ints, v.Int())
		}
		got := fmt.Sprint(ints)
		if e, ok := errors.AsType[*ParamError](err); ok {
			got = e.Name + ": " + e.Message
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.params, got, test.want)
		}
	}
}

func TestCountParams(t *testing.T) {
	for script, want := range map[string]int{
		"SELECT ?, ?; SELECT ?":                     3,
		"SELECT ?3, ?; SELECT :a, :a, @a":           6,
		"SELECT $1; SELECT $2":                      3,
		`SELECT '?;''?', "?", [?], a$b -- ?` + "\n": 0,
		"SELECT /* ? */ ? /* ?":                     1,
	} {
		if got := CountParams(script); got != want {
			t.Errorf("%s: got %d, want %d", script, got, want)
		}
	}
}
