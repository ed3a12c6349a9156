package wire

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet/freshet/internal/data/value"
)

func TestRepeatedNamesOfADoc(t *testing.T) {
	for _, doc := range []*value.Doc{
		value.NewOwnDoc(value.Object, []string{"a", "b", "a"}, value.Row{one, one, null}),
		(&value.Layout{Form: value.ObjectList}).OfList(list(
			value.Row{text("a"), one}, value.Row{text("b"), one}, value.Row{text("a"), null},
		)),
	} {
		if got := string(AppendValue([]byte("["), value.NewDoc(doc), true)); got != `[{"b":1,"a":null}` {
			t.Errorf("got %s", got)
		}
	}
}

func repetitiveJSON(t *rapid.T, depth int) string {
	quoted := rapid.SampledFrom([]string{`""`, `"a"`, `"\u0061"`, `"ab"`, `"\":"`, `"\\"`, `"{"`, `"}"`})
	kind := rapid.IntRange(0, min(3, 3*depth)).Draw(t, "kind")
	if kind == 0 {
		return quoted.Draw(t, "string")
	}
	parts := make([]string, rapid.SampledFrom([]int{0, 1, 2, 3, smallObject/depth/depth + 1}).Draw(t, "size"))
	for i := range parts {
		if parts[i] = repetitiveJSON(t, depth-1); kind > 1 {
			parts[i] = quoted.Draw(t, "name") + " : " + parts[i]
		}
	}
	if kind == 1 {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestRepeatedNamesOfText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := repetitiveJSON(t, 3)
		sent := AppendValue(nil, text(given), true)
		var got, want any
		if json.Unmarshal(sent, &got) != nil || json.Unmarshal([]byte(given), &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %s", given, sent)
		}
		if distinct, _ := json.Marshal(want); strings.Count(string(sent), ":") != strings.Count(string(distinct), ":") {
			t.Fatalf("a name repeats in %s", sent)
		}
	})
}
