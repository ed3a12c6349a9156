package types

import (
	"database/sql"
	"encoding/json"
	"math"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet/internal/data/value"
)

// Replicas hold these forms, so they must not change.
func TestStoredArrays(t *testing.T) {
	for _, c := range []struct {
		element         Kind
		literal, stored string
	}{
		{Int4, "{}", "[]"},
		{Int8, "{1, NULL,-9223372036854775808}", "[1,null,-9223372036854775808]"},
		{Bool, "[0:1]={t,f}", "[1,0]/*[0:1]*/"},
		{Int4, "{{1,2},{3,4}}", "[1,2,3,4]/*[1:2][1:2]*/"},
		{Text, "{\"*/\",\"\\\"\\\\\n\x01\x7fé\"}", "[\"*/\",\"\\\"\\\\\\n\\u0001\x7fé\"]"},
		{Float8, "{0.1,-0,NaN,-Infinity}", `["0.1","-0","NaN","-Inf"]`},
		{Bytea, `{"\\x00ff",""}`, `["00ff",""]`},
		{JSON, `{null,"null","[1, 2]"}`, `[null,"null","[1, 2]"]`},
	} {
		v, err := ArrayOf(Of(c.element)).Parse(c.literal)
		if err != nil || v.AsText() != c.stored {
			t.Errorf("%s of %s: got %s, %v, want %s", c.literal, c.element, v, err, c.stored)
		}
	}
}

func TestSQLiteReadsAndWritesArrays(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	values := value.Row{{}, value.NewInt(math.MinInt64), value.NewText("é\u2028😀/*"), value.NewText("[1]")}
	for c := range 127 {
		values = append(values, value.NewText(string(rune(c+1))))
	}
	shaped := Of(Text).NewShapedArray(values, Shape{{Lower: -1, Length: len(values)}})
	var got string
	err = db.QueryRow("SELECT json_group_array(value) FROM json_each(?)", shaped.AsText()).Scan(&got)
	if want := Of(Text).NewArray(values).AsText(); err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestElementsKeepTheirValues(t *testing.T) {
	for kind, values := range map[Kind]value.Row{
		Float8: {value.NewReal(math.SmallestNonzeroFloat64), value.NewReal(math.Inf(1)), value.NewReal(3), value.NewText("NaN"), {}},
		Bytea:  {value.NewBlob("\x00\xff\""), value.NewBlob(""), {}},
		JSONB:  {value.NewJSON(`{"a":1}`), value.NewText("1"), {}},
	} {
		got, err := Of(kind).Elements(Of(kind).NewArray(values))
		if err != nil || len(got) != len(values) {
			t.Fatalf("%s: got %v, %v", kind, got, err)
		}
		for i, v := range values {
			if !value.Identical(got[i], v) || Of(kind).ToElement(v).IsJSON() {
				t.Errorf("%s: %s came back as %s", kind, v, got[i])
			}
		}
	}
}

func TestDepthOfJSON(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	v, err := Of(JSONB).Parse(nested(20_000))
	if text, formatErr := Of(JSONB).Format(v); err != nil || text != nested(20_000) {
		t.Errorf("a depth that Postgres may hold: %v, %v", err, formatErr)
	}
	v, err = Of(JSONB).Parse(nested(1 << 20))
	if _, formatErr := Of(JSONB).Format(value.NewText(nested(1 << 20))); err == nil || formatErr == nil {
		t.Errorf("a depth of a million gave %d bytes, %v, %v", len(v.AsText()), err, formatErr)
	}
}

// FuzzContainerLiterals checks that whatever parses prints as a text that parses and prints the same.
func FuzzContainerLiterals(f *testing.F) {
	for _, seed := range []string{`{"b": [1e2, "\u00e9"], "a": -0.0}`, `[0:1][1:1]={{"a\\"},{ NULL }}`, `("a""b",{1})`} {
		f.Add(seed)
	}
	record := &Type{Kind: Record, Fields: []Field{{"a", Of(Text)}, {"b", ArrayOf(Of(Int4))}}}
	f.Fuzz(func(t *testing.T, literal string) {
		if _, err := Of(JSON).Parse(literal); (err == nil) != json.Valid([]byte(literal)) && len(literal) < 10_000 {
			t.Errorf("as json: %v, and encoding/json disagrees", err)
		}
		for _, typ := range []*Type{Of(JSONB), ArrayOf(Of(Text)), ArrayOf(Of(JSONB)), record, ArrayOf(record)} {
			v, err := typ.Parse(literal)
			if err != nil {
				continue
			}
			text, err := typ.Format(v)
			if err != nil {
				continue // it is too long
			}
			v, err = typ.Parse(text)
			if again, _ := typ.Format(v); err != nil || again != text {
				t.Errorf("%s printed %q, and then %q, %v", typ, text, again, err)
			}
			if asJSON, err := typ.AppendJSON(nil, v); err != nil || !json.Valid(asJSON) && len(literal) < 10_000 {
				t.Errorf("%s as JSON is %s, %v", typ, asJSON, err)
			}
		}
	})
}

func BenchmarkJSONB(b *testing.B) {
	const doc = `{"id": 48213, "ok": true, "tags": ["red", "large", "sale"], "price": 19.99, "title": "A chair for the garden", ` +
		`"seller": {"name": "Ann Lee", "rating": 4.5, "address": {"zip": "10115", "city": "Berlin"}}}`
	b.Run("parse", func(b *testing.B) {
		b.SetBytes(int64(len(doc)))
		for b.Loop() {
			_, _ = Of(JSONB).Parse(doc)
		}
	})
	b.Run("print", func(b *testing.B) {
		b.SetBytes(int64(len(doc)))
		b.ReportAllocs()
		var dst []byte
		for b.Loop() {
			dst, _ = Of(JSONB).AppendJSON(dst[:0], value.NewText(doc))
		}
	})
}
