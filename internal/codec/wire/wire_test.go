package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
)

var (
	null         value.Value
	one          = value.NewInt(1)
	text         = value.NewText
	negativeZero = value.NewReal(math.Copysign(0, -1))
)

func list(rows ...value.Row) value.List {
	var tree btree.Tree[value.Item]
	for i, row := range rows {
		tree.Set(string(rune(i)), value.NewItem(row, 0))
	}
	return tree.Snapshot()
}

func array(members ...value.Value) value.Value {
	return value.NewDoc(value.NewOwnDoc(value.Array, nil, members))
}

func TestAppendValue(t *testing.T) {
	object := value.NewDoc(value.NewOwnDoc(value.Object, []string{"a", `"`}, value.Row{one, array()}))
	arrayList := value.NewDoc((&value.Layout{Form: value.ArrayList}).OfList(list(value.Row{object}, value.Row{null})))
	objectList := value.NewDoc((&value.Layout{Form: value.ObjectList}).OfList(list(
		value.Row{text("a\x00b"), one}, value.Row{null, one}, value.Row{one, text("x")})))
	for _, test := range []struct {
		v      value.Value
		nested bool
		want   string
	}{
		{null, true, `null`},
		{value.NewInt(math.MinInt64), false, `-9223372036854775808`},
		{value.NewReal(1), false, `1.0`},
		{value.NewReal(0.1), false, `0.1`},
		{value.NewReal(1e300), false, `1e+300`},
		{value.NewReal(math.Inf(1)), false, `9e999`},
		{value.NewReal(math.Inf(-1)), false, `-9e999`},
		{negativeZero, false, `-0.0`},
		{value.NewBlob("\x00\xff"), true, `{"$blob":"AP8="}`},
		{text("<é>\"\\\n\x00"), false, `"<é>\"\\\n\u0000"`},
		{text("a\xff\xfeb"), false, "\"a\ufffd\ufffdb\""},
		{value.NewJSON(`[1]`), false, `"[1]"`},
		{array(one), false, `"[1]"`},
		{text(" [ 1.50,\n\"a \\\" b\", 9.0e+999 ] "), true, `[1.50,"a \" b",9.0e+999]`},
		{text("[\"\xff\"]"), true, "[\"\ufffd\"]"},
		{text(`"\ud800 \ud83d\ude00\udc00\\ud800"`), true, `"\ufffd \ud83d\ude00\ufffd\\ud800"`},
		{text(`{a:1}`), true, `"{a:1}"`},
		{text(``), true, `""`},
		{array(one).Plain(), true, `[1]`},
		{array(text("[1]"), value.NewJSON("[1]"), array(one).Plain(), negativeZero), true, `["[1]",[1],"[1]",0.0]`},
		{arrayList, true, `[{"a":1,"\"":[]},null]`},
		{objectList, true, `{"a":1,"1":"x"}`},
	} {
		if got := string(AppendValue([]byte(","), test.v, test.nested)); got != ","+test.want {
			t.Errorf("AppendValue(%v, %v) = %s, want ,%s", test.v, test.nested, got, test.want)
		}
	}
}

func TestRows(t *testing.T) {
	columns := []Column{{Name: "id"}, {Name: "tags", JSON: true}}
	rows := list(value.Row{one, text(`["a"]`), text("hidden")}, value.Row{null, array()})
	if got := string(Rows(columns, rows)); got != `[{"id":1,"tags":["a"]},{"id":null,"tags":[]}]` {
		t.Errorf("got %s", got)
	}
	if got := string(Rows(columns, list())); got != `[]` {
		t.Errorf("got %s", got)
	}
	buf := make([]byte, 0, 100)
	row := value.Row{text("a"), array(one, value.NewReal(0.5))}
	if allocs := testing.AllocsPerRun(10, func() { AppendRow(buf, columns, row) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestUniqueNames(t *testing.T) {
	got := UniqueNames([]string{"id", "id:1", "id", "ID", "id:1", "id", "\xff", "\xfe"})
	if want := []string{"id", "id:1", "id:2", "ID", "id:1:1", "id:3", "\ufffd", "\ufffd:1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseValue(t *testing.T) {
	for raw, want := range map[string]value.Value{
		` null `: null, `true`: one, `false`: value.NewInt(0), `-0`: value.NewInt(0),
		`1e3`: value.NewReal(1000), `1E0`: value.NewReal(1), `"\u00e9"`: text("é"), `{ "$blob": "" }`: value.NewBlob(""),
	} {
		if got, err := ParseValue([]byte(raw)); err != nil || !value.Identical(got, want) {
			t.Errorf("ParseValue(%s) = %v, %v, want %v", raw, got, err, want)
		}
	}
	for raw, want := range map[string]string{
		``: "not valid JSON", `1 2`: "not valid JSON", `9223372036854775808`: "64 bits", `[1,]`: "not valid JSON",
		`{"$blob":null}`: "reserved", `{"$blob":1}`: "reserved", `{"$blob":["AA=="]}`: "reserved",
		`{"$blob":"","a":""}`: "reserved", `{"$blob":"!"}`: "base64",
		`{"$Blob":"AA=="}`: `"$Blob" is reserved`, `{"a":1,"\u0024blb":"AA=="}`: `"$blb" is reserved`,
	} {
		if _, err := ParseValue([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseValue(%s) failed with %v, want %q", raw, err, want)
		}
	}
}

func TestArraysAndObjectsAreMinifiedText(t *testing.T) {
	for _, test := range []struct{ raw, want string }{
		{" [ 1,\n\t2 ]\r\n", `[1,2]`},
		{`[ ]`, `[]`},
		{`{ }`, `{}`},
		{`[1.0, 1E+2, -0, 9e999, 123456789012345678901234567890]`, `[1.0,1E+2,-0,9e999,123456789012345678901234567890]`},
		{`{"b": [true, null], "a": 1, "a": 2}`, `{"b":[true,null],"a":1,"a":2}`},
		{`[" a\" ", "\\", "<é\u00e9>"]`, `[" a\" ","\\","<é\u00e9>"]`},
		{`["\ud800", "\ud83e\udda6"]`, `["\ufffd","\ud83e\udda6"]`},
		{"[\"\xff\"]", "[\"\ufffd\"]"},
		{`[{"$blob": "AA=="}]`, `[{"$blob":"AA=="}]`},
		{`{"a$": {"$ref": 1}, "": "$blob"}`, `{"a$":{"$ref":1},"":"$blob"}`},
	} {
		raw := []byte(test.raw)
		got, err := ParseValue(raw)
		if err != nil || !value.Identical(got, text(test.want)) || got.IsJSON() {
			t.Errorf("ParseValue(%s) = %v, %v, want %s", test.raw, got, err, test.want)
		}
		if string(raw) != test.raw {
			t.Errorf("ParseValue(%s) changed its input to %s", test.raw, raw)
		}
	}
}

func TestValuesRoundTrip(t *testing.T) {
	values := rapid.OneOf(
		rapid.Map(rapid.Int64(), value.NewInt),
		rapid.Map(rapid.Float64Range(math.Inf(-1), math.Inf(1)), value.NewReal),
		rapid.Map(rapid.String(), text),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) value.Value { return value.NewBlob(string(b)) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		for _, v := range rapid.SliceOf(values).Draw(t, "values") {
			raw := AppendValue(nil, v, false)
			if got, err := ParseValue(raw); err != nil || !value.Identical(got, v) {
				t.Fatalf("%v came back from %s as %v, %v", v, raw, got, err)
			}
		}
	})
}

func decode(t *testing.T, raw []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%q: %v", raw, err)
	}
	return v
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{
		"{\"a\" :\n[1, \"\xc3\"]}", `"\ud800"`, `"\ud800\n"`, `"\ud800\u0041"`, `["\\", " "]`, "\x00",
		`{"$blob":"AA=="}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, nested := range []bool{false, true} {
			raw := AppendValue(nil, text(s), nested)
			if !json.Valid(raw) || !utf8.Valid(raw) || bytes.ContainsAny(raw, "\r\n") {
				t.Fatalf("%q is not one line of JSON", raw)
			}
			var want any = ValidText(s)
			if nested && json.Valid([]byte(s)) {
				want = decode(t, []byte(s))
			}
			if got := decode(t, raw); !reflect.DeepEqual(got, want) {
				t.Fatalf("%q reads as %v, want %v", raw, got, want)
			}
		}
		if v, err := ParseValue([]byte(s)); err == nil {
			if again, _ := ParseValue(AppendValue(nil, v, false)); !value.Identical(v, again) {
				t.Fatalf("%v came back as %v", v, again)
			}
		}
	})
}
