package tstype

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
)

// samples has values of each simple type, as the client writes them.
var samples = func() map[string][]string {
	all := map[string][]string{
		"boolean":    {"true", "false"},
		"number":     {"0", "1", "1", "2", "2", "3", "5", "-1", "0.5", "9007199254740991", "-9007199254740991", "1e+17", "9e999", "-9e999"},
		"bigint":     {"1", "2", "3", "9007199254740993", "9223372036854775807", "-9223372036854775808"},
		"string":     {`""`, `"a"`, `"b"`, `"1"`, `"a%"`, `"null"`, `"[1,\"a\"]"`, `"{\"a\":true}"`, `"2024-02-29"`, `"$.a"`, `"1e999"`},
		"Uint8Array": {`{"$blob":""}`, `{"$blob":"YQ=="}`, `{"$blob":"AQ=="}`},
	}
	for _, name := range []string{"number", "bigint", "string"} {
		all["JsonValue"] = append(all["JsonValue"], all[name][:5]...)
		all["NonNullable<SqlValue>"] = append(all["NonNullable<SqlValue>"], all[name]...)
	}
	all["JsonValue"] = append(all["JsonValue"], "null", "true", "[]", `[1,"a",null,[2.5],{"a":false}]`, `{"a":1,"b":[9007199254740993]}`)
	all["NonNullable<SqlValue>"] = append(all["NonNullable<SqlValue>"], all["Uint8Array"]...)
	all["SqlValue"] = append([]string{"null", "null", "null"}, all["NonNullable<SqlValue>"]...)
	return all
}()

// Parts returns the members of an object or the items of a tuple, with their names. An item has none.
func (t *Type) Parts() (names []string, parts []*Type) {
	for _, part := range t.parts {
		names = append(names, part.key)
	}
	return names, t.parts
}

// Sample returns the JSON of a random value of the type, which favours its edges.
func (t *Type) Sample(r *rand.Rand) string {
	var parts []string
	switch t.word {
	case "|":
		return t.parts[r.IntN(len(t.parts))].Sample(r)
	case "[]":
		for range r.IntN(4) {
			parts = append(parts, t.parts[0].Sample(r))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case "record":
		for i := range r.IntN(3) {
			parts = append(parts, `"k`+strconv.Itoa(i)+`":`+t.parts[0].Sample(r))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case "object":
		for _, m := range t.parts {
			if !m.optional || r.IntN(2) == 0 {
				parts = append(parts, string(wire.AppendString(nil, m.key))+":"+m.Sample(r))
			}
		}
		return "{" + strings.Join(append(parts, `"surplus":[0]`), ",") + "}"
	}
	if choices := samples[t.word]; choices != nil {
		return choices[r.IntN(len(choices))]
	}
	return t.word // a literal
}
