package patch

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
)

func expect(t *testing.T, name string, before, after Result, want string) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		if got := describe(check(t, before, after)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestKeyed(t *testing.T) {
	a, b, c := item{10, 1, row("a")}, item{20, 2, row("b")}, item{30, 3, row("c")}
	rows := func(items ...item) Result { return keyed("v", list(items...)) }
	abc := rows(a, b, c)
	expect(t, "cell", abc, rows(a, item{20, 2, row("x")}, c), `replace /1/v "x"`)
	expect(t, "window slides", rows(a, b), rows(b, c), `remove /0; add /1 {"v":"c"}`)
	expect(t, "move down", abc, rows(b, c, item{40, 1, row("x")}), `move /0 /2; replace /2/v "x"`)
	expect(t, "move up", abc, rows(item{0, 3, c.row}, a, b), `move /2 /0`)
	expect(t, "new key, same place", abc, rows(a, item{25, 2, row("x")}, c), `replace /1/v "x"`)
	expect(t, "all keys shift", abc, rows(item{40, 1, a.row}, item{50, 2, b.row}, item{60, 3, row("x")}), `replace /2/v "x"`)
	expect(t, "new identity", abc, rows(a, item{20, 9, b.row}, c), ``)
	expect(t, "new identity and a change", abc, rows(item{10, 9, a.row}, b), `remove /2`)
	expect(t, "rows trade values and places", abc, rows(item{10, 3, a.row}, b, item{30, 1, c.row}), ``)
	expect(t, "duplicates shift", rows(a, item{20, 2, a.row}), rows(item{20, 2, a.row}, item{30, 3, a.row}), ``)

	nested := func(n int, items ...item) Result {
		return keyed("n j*", list(item{row: row(n, object("list", listDoc(value.ArrayList, list(items...))))}))
	}
	expect(t, "nested move", nested(0, a, b), nested(0, b, item{30, 1, row("x")}), `move /0/j/list/0 /0/j/list/1; replace /0/j/list/1 "x"`)
	expect(t, "nested duplicates shift",
		nested(0, a, item{20, 2, a.row}), nested(1, item{20, 2, a.row}, item{30, 3, a.row}),
		`replace /0/n 1`)

	named := func(items ...item) Result {
		return keyed("j*", list(item{row: row(listDoc(value.ObjectList, list(items...)))}))
	}
	first, last := item{0, 1, row("k", 1)}, item{0, 2, row("k", 2)}
	expect(t, "hidden member leaves", named(first, last), named(last), ``)
	expect(t, "hidden member shows", named(first, last), named(first), `replace /0/j/k 1`)
	expect(t, "member renamed", named(first), named(item{0, 1, row("l", 1)}), `remove /0/j/k; add /0/j/l 1`)
}

func TestRerun(t *testing.T) {
	a, b, c, d := row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d")
	rows := func(rows ...value.Row) Result { return rerun("id v", rows...) }
	abcd := rows(a, b, c, d)
	expect(t, "insert", rows(b, c), rows(a, b, c), `add /0 {"id":1,"v":"a"}`)
	expect(t, "cells", abcd, rows(a, row(9, "x"), c, d), `replace /1/id 9; replace /1/v "x"`)
	expect(t, "two rows", abcd, rows(row(1, "x"), b, c, row(4, "y")), `replace /0/v "x"; replace /3/v "y"`)
	expect(t, "move", abcd, rows(b, c, d, a), `move /0 /3`)
	expect(t, "move and change", abcd, rows(row(4, "x"), a, b, c), `move /3 /0; replace /0/v "x"`)
	expect(t, "first columns trade", abcd, rows(row(4, "a"), b, c, row(1, "d")), `replace /0/id 4; replace /3/id 1`)
	expect(t, "other rows", rows(a, b), rows(c, d), `remove /1; remove /0; add /0 {"id":3,"v":"c"}; add /1 {"id":4,"v":"d"}`)
	expect(t, "JSON flag", rerun("v", row("[1]")), rerun("v*", row("[1]")), `replace /0/v [1]`)
	expect(t, "escaped name", rerun("a/~b", row(1)), rerun("a/~b", row(nil)), `replace /0/a~1~0b null`)
}

func TestCells(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	for _, test := range []struct {
		name, column  string
		before, after any
		want          string
	}{
		{"integer and real", "v", 1, 1.0, `replace /0/v 1.0`},
		{"zeros", "v", 0.0, negativeZero, `replace /0/v -0.0`},
		{"invalid UTF-8", "v", "\xff", "\xfe", ``},
		{"blob", "v", value.NewBlob("a"), value.NewBlob("b"), `replace /0/v {"$blob":"Yg=="}`},
		{"JSON in a plain column", "v", object("a", 1), object("a", 2), `replace /0/v "{\"a\":2}"`},
		{"blob and its spelling", "v*", value.NewBlob("a"), `{"$blob":"YQ=="}`, ``},
		{"nulls", "v*", nil, `null`, ``},
		{"many digits", "v*", `1.000000000000000001`, `1.000000000000000002`, `replace /0/v 1.000000000000000002`},
		{"many digits inside", "v*", `[{"a":0.10000000000000001}]`, `[{"a":0.1}]`, `replace /0/v/0/a 0.1`},
		{"past the largest REAL", "v*", `[1e400,1e-400]`, `[2e400,0.0]`, `replace /0/v/0 2e400; replace /0/v/1 0.0`},
		{"scale", "v*", `1.5`, `1.50`, `replace /0/v 1.50`},
		{"the sign of zero", "v*", `0`, `-0`, `replace /0/v -0`},
		{"a REAL and more digits", "v*", 0.1, `0.100000000000000001`, `replace /0/v 0.100000000000000001`},
		{"spellings", "v*", `{"a":1.0,"b":"\u0041"}`, `{ "b":"A", "a":1e0 }`, ``},
		{"doc and text", "v*", object("a b", negativeZero, 1), `{"a":0.0,"b":2}`, `replace /0/v/b 2`},
		{"repeated name", "v*", object("a a", 1, 2), object("a a", 3, 2), ``},
		{"digits are kept", "v*", `[1]`, `[1,0.10000000000000000001]`, `add /0/v/1 0.10000000000000000001`},
		{"deep", "v*", `{"a":[1,{"b":[true,2]}]}`, `{"a":[0,1,{"b":[true,2]}],"c":null}`, `add /0/v/a/0 0; add /0/v/c null`},
		{"objects by id", "v*", `[{"id":1,"n":0},2,3]`, `[2,3,{"id":1,"n":1}]`, `move /0/v/0 /0/v/2; replace /0/v/2/n 1`},
		{"array to object", "v*", `[]`, `{}`, `replace /0/v {}`},
	} {
		expect(t, test.name, rerun(test.column, row(test.before)), rerun(test.column, row(test.after)), test.want)
	}
}

func TestNewColumnsReplaceTheRoot(t *testing.T) {
	before, after := rerun("a"), rerun("b")
	if got := string(AppendJSON(nil, Diff(before, after))); got != `[{"op":"replace","path":"","value":[]}]` || Equal(before, after) {
		t.Errorf("got %s", got)
	}
}

func TestAppendJSONAgreesWithTheTags(t *testing.T) {
	ops := []Op{{Op: "move", Path: "/0", From: "/1"}, {Op: "remove", Path: `/"`}, {Op: "replace", Value: []byte("null")}}
	if got, want := string(AppendJSON(nil, ops)), string(must(json.Marshal(ops))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestARealEqualsItsSpellingBySQLite(t *testing.T) {
	third := datum{value.NewReal(1 / 3.0)}
	for text, want := range map[string]bool{"0.33333333333333332": true, "3.333333333333333e-1": true, "0.333333333333333315": false} {
		if spelled := (datum{value.NewJSON(text)}); equal(third, spelled) != want || equal(spelled, third) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
