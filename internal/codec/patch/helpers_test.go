package patch

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

type tree = btree.Tree[value.Item]

// row makes a row of ints, float64s, strings, Values and nils.
func row(cells ...any) value.Row {
	r := make(value.Row, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case int:
			r[i] = value.NewInt(int64(cell))
		case float64:
			r[i] = value.NewReal(cell)
		case string:
			r[i] = value.NewText(cell)
		case value.Value:
			r[i] = cell
		}
	}
	return r
}

func key(order, id int) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(order)<<32|uint64(id)))
}

func put(t *tree, order, id int, r value.Row) { t.Set(key(order, id), value.NewItem(r, 4)) }

// item is a row with its sort key and identity.
type item struct {
	order, id int
	row       value.Row
}

func list(items ...item) value.List {
	var t tree
	for _, it := range items {
		put(&t, it.order, it.id, it.row)
	}
	return t.Snapshot()
}

// columns makes a column of each word. A star marks JSON.
func columns(words string) []wire.Column {
	var all []wire.Column
	for word := range strings.FieldsSeq(words) {
		name, isJSON := strings.CutSuffix(word, "*")
		all = append(all, wire.Column{Name: name, JSON: isJSON})
	}
	return all
}

func keyed(names string, rows value.List) Result {
	return Result{Columns: columns(names), Rows: rows, Keys: "plan"}
}

func rerun(names string, rows ...value.Row) Result {
	var t tree
	for i, r := range rows {
		put(&t, 0, i, r)
	}
	return Result{Columns: columns(names), Rows: t.Snapshot()}
}

func listDoc(form value.Form, l value.List) value.Value {
	return value.NewDoc((&value.Layout{Form: form}).OfList(l))
}

func object(names string, members ...any) value.Value {
	return value.NewDoc(value.NewOwnDoc(value.Object, strings.Fields(names), row(members...)))
}

// read decodes JSON as a client would, with one spelling for each number.
func read(t rapid.TB, text []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil || !utf8.Valid(text) {
		t.Fatalf("cannot read %q: %v", text, err)
	}
	return respell(v)
}

// padding finds the zeros that a fraction ends with, after its first digit.
var padding = regexp.MustCompile(`^-?\d+(?:\.\d+?(0*))?(?:[eE].*)?$`)

func respell(v any) any {
	switch v := v.(type) {
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			exact, _ := new(big.Rat).SetString(string(v))
			sign := strings.Repeat("-", strings.Count(string(v[:1]), "-"))
			places, _ := exact.FloatPrec()
			return json.Number(sign + exact.Abs(exact).FloatString(max(places, 1)) + padding.FindStringSubmatch(string(v))[1])
		}
	case []any:
		for i := range v {
			v[i] = respell(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = respell(v[name])
		}
	}
	return v
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// check returns the patch between two results, once an independent library has applied it.
func check(t rapid.TB, before, after Result) []Op {
	t.Helper()
	from, want := read(t, Replace(before)[0].Value), read(t, Replace(after)[0].Value)
	ops := Diff(before, after)
	text, start := AppendJSON(nil, ops), must(json.Marshal(from))
	if same := reflect.DeepEqual(from, want); same != (len(ops) == 0) || same != Equal(before, after) {
		t.Fatalf("from %s\nto %s\nEqual is %v, and the patch %s", start, must(json.Marshal(want)), Equal(before, after), text)
	}
	for _, op := range ops {
		if op.Path == "" || op.Path == op.From {
			t.Fatalf("needless operation in %s", text)
		}
	}
	patched, err := must(jsonpatch.DecodePatch(text)).ApplyWithOptions(start, &jsonpatch.ApplyOptions{})
	if err != nil || !reflect.DeepEqual(read(t, patched), want) {
		t.Fatalf("from %s\nthe patch %s\ngives %s, %v\nwant %s", start, text, patched, err, must(json.Marshal(want)))
	}
	return ops
}

func describe(ops []Op) string {
	var lines []string
	for _, op := range ops {
		lines = append(lines, strings.Join(strings.Fields(op.Op+" "+op.From+" "+op.Path+" "+string(op.Value)), " "))
	}
	return strings.Join(lines, "; ")
}
