package verify

import (
	"testing"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

func TestCompare(t *testing.T) {
	conn, err := sqlite.Open(":memory:", sqlite.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var exact Query
	ordered, tolerant := Query{Ordered: true}, Query{Tolerant: true}
	for _, test := range []struct {
		q    Query
		a, b string
		want Kind
	}{
		{exact, "(1), (2)", "(2), (1)", ""},
		{ordered, "(1), (2)", "(2), (1)", WrongOrder},
		{exact, "(1), (1), (2)", "(1), (2), (2)", WrongRows},
		{exact, "(1)", "(1), (1)", WrongRows},
		{exact, "(1), (1)", "(1)", WrongRows},
		{tolerant, "(1)", "(1.0)", WrongRows},
		{exact, "('a')", "(x'61')", WrongRows},
		{exact, "('a', 'bc')", "('ab', 'c')", WrongRows},
		{exact, "(0.1 + 0.2)", "(0.3)", WrongRows},
		{tolerant, "(5), (0.1 + 0.2)", "(0.3), (5)", ""},
		{tolerant, "('[0.30000000000000004]')", "('[0.3]')", ""},
		{tolerant, "(9e999)", "(1e308)", WrongRows},
		{exact, "(json('{'))", "(1)", WrongError},
		{exact, "(1)", "(json('{'))", WrongError},
		{exact, "(json('{'))", "(json('['))", ""},
	} {
		var got Kind
		if m := test.q.Compare(Ask(conn, "VALUES "+test.a, sqlite.Args{}), Ask(conn, "VALUES "+test.b, sqlite.Args{})); m != nil {
			got = m.Kind
		}
		if got != test.want {
			t.Errorf("%s against %s: got %q, want %q", test.a, test.b, got, test.want)
		}
	}
}

func TestApplyPatch(t *testing.T) {
	for patch, want := range map[string]string{
		`[{"op":"add","path":"/-","value":3},{"op":"remove","path":"/0"}]`: `[2,3]`,
		`[{"op":"move","from":"/0","path":"/1"}]`:                          `[2,{"a/b":[1]}]`,
		`[{"op":"replace","path":"/0/a~1b/0","value":1.0}]`:                `[{"a/b":[1.0]},2]`,
		`[{"op":"replace","path":"","value":[]}]`:                          `[]`,
		`[{"op":"replace","path":"/0/c","value":1}]`:                       "",
		`[{"op":"add","path":"/3","value":1}]`:                             "",
		`[{"op":"add","path":"/0"}]`:                                       "",
		`[{"op":"remove","path":"/01"}]`:                                   "",
	} {
		doc, _ := parseJSON(`[{"a/b":[1]},2]`)
		got, err := applyPatch(doc, patch)
		if wanted, valid := parseJSON(want); valid != (err == nil) || !(Query{}).sameJSON(got, wanted) {
			t.Errorf("%s: got %v, %v; want %s", patch, got, err, want)
		}
	}
}
