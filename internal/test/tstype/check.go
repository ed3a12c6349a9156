package tstype

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/codec/wire"
)

// Besides those of encoding/json, a decoded value can have these types.
type (
	bigint string
	blob   struct{}
)

// Tally counts what has been checked. A leaf is a column, or a member or an element of its JSON, that has no parts.
type Tally struct {
	Names, Rows, Values        int
	Leaves, Unknown, Nullables int
}

func (t Tally) String() string {
	share := func(n int) float64 { return 100 * float64(n) / float64(max(t.Leaves, 1)) }
	return fmt.Sprintf("%d names, %d rows, %d values; of %d columns and nested values, %.1f%% are unknown and %.1f%% more may be null",
		t.Names, t.Rows, t.Values, t.Leaves, share(t.Unknown), share(t.Nullables))
}

// Count adds a name's types.
func (t *Tally) Count(n Name) {
	t.Names++
	t.countLeaves(n.Row)
}

func (t *Tally) countLeaves(typ *Type) {
	alternatives, isLeaf := []*Type{typ}, true
	if typ.word == "|" {
		alternatives = typ.parts
	}
	for _, alternative := range alternatives {
		for _, part := range alternative.parts {
			t.countLeaves(part)
			isLeaf = false
		}
	}
	switch {
	case !isLeaf:
		return
	case strings.Contains(typ.word, "SqlValue") || typ.word == "JsonValue":
		t.Unknown++
	case typ.Allows(nil):
		t.Nullables++
	}
	t.Leaves++
}

// Check returns an error if any of some rows, as they are sent, lacks the name's type once the client has decoded it.
func (n Name) Check(columns []wire.Column, sent []byte, fromPostgres bool, t *Tally) error {
	rows, _ := Decode(sent, fromPostgres).([]any)
	for _, decoded := range rows {
		row, _ := decoded.(map[string]any)
		for _, c := range columns {
			if object, ok := row[c.Name].(map[string]any); ok && !c.JSON && object["$blob"] != nil {
				row[c.Name] = blob{}
			}
		}
		convertBooleans(row, n.booleans)
		t.Rows, t.Values = t.Rows+1, t.Values+countValues(row)
		if n.Row.Allows(row) {
			continue
		}
		for _, c := range columns {
			if m := n.Row.member(c.Name); m == nil || !m.Allows(row[c.Name]) {
				return fmt.Errorf("the column %q has %#v", c.Name, row[c.Name])
			}
		}
		return fmt.Errorf("the row %v lacks a column", row)
	}
	return nil
}

func countValues(v any) (count int) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			count += countValues(element)
		}
	case map[string]any:
		for _, member := range v {
			count += countValues(member)
		}
	}
	return max(count, 1)
}

// Decode reads valid JSON as the client does, which rounds no number.
func Decode(text []byte, fromPostgres bool) any {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil {
		panic(err)
	}
	return mapParts(v, func(v any) any {
		if number, ok := v.(json.Number); ok {
			return decodeNumber(string(number), fromPostgres)
		}
		return v
	})
}

func mapParts(v any, f func(any) any) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = mapParts(v[i], f)
		}
	case map[string]any:
		for key := range v {
			v[key] = mapParts(v[key], f)
		}
	}
	return f(v)
}

func decodeNumber(text string, fromPostgres bool) any {
	f, _ := strconv.ParseFloat(text, 64) // an overflow gives an infinity
	if !strings.ContainsAny(text, ".eE") {
		if math.Abs(f) >= 1<<53 {
			return bigint(text)
		}
		return f
	}
	digits := func(text string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
		return strings.Trim(strings.NewReplacer("-", "", ".", "").Replace(mantissa), "0")
	}
	isExact := !math.IsInf(f, 0) && digits(strconv.FormatFloat(f, 'e', -1, 64)) == digits(text)
	isReal := f != 0 && len(digits(text)) <= 17 && (!math.IsInf(f, 0) || digits(text) == "9" && strings.HasSuffix(text, "999"))
	if isExact || isReal && !fromPostgres {
		return f
	}
	return text
}

func convertBooleans(v any, places *Type) any {
	if places == nil {
		return v
	} else if places.word == "true" && (v == 0.0 || v == 1.0) {
		return v == 1.0
	}
	within := func(key string) *Type {
		if places.word == "tuple" {
			return places.parts[0]
		}
		return places.member(key)
	}
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = convertBooleans(v[i], within(strconv.Itoa(i)))
		}
	case map[string]any:
		for key := range v {
			v[key] = convertBooleans(v[key], within(key))
		}
	}
	return v
}

// Allows reports whether a decoded value has the type. Unlike TypeScript, it allows no member that the type lacks.
func (t *Type) Allows(v any) bool {
	if t.word == "|" {
		return slices.ContainsFunc(t.parts, func(part *Type) bool { return part.Allows(v) })
	}
	isJSON, isSQL := t.word == "JsonValue", strings.Contains(t.word, "SqlValue")
	switch v := v.(type) {
	case nil:
		return isJSON || t.word == "null" || t.word == "SqlValue"
	case bool:
		return isJSON || t.word == "boolean"
	case float64:
		return isJSON || isSQL || t.word == "number" || t.word == strconv.FormatFloat(v, 'f', -1, 64)
	case bigint:
		return isJSON || isSQL || t.word == "bigint"
	case string:
		return isJSON || isSQL || t.word == "string" || t.word[0] == '"' && unquote(t.word) == v
	case blob:
		return isSQL || t.word == "Uint8Array"
	case []any:
		return isJSON || t.allowsArray(v)
	case map[string]any:
		return isJSON || t.allowsObject(v)
	}
	return false
}

func (t *Type) allowsArray(array []any) bool {
	if t.word == "tuple" {
		return slices.EqualFunc(t.parts, array, (*Type).Allows)
	}
	return t.word == "[]" && !slices.ContainsFunc(array, func(element any) bool { return !t.parts[0].Allows(element) })
}

func (t *Type) allowsObject(object map[string]any) bool {
	if t.word != "object" && t.word != "record" {
		return false
	}
	for key, member := range object {
		m := t.member(key)
		if t.word == "record" {
			m = t.parts[0]
		}
		if m == nil || !m.Allows(member) {
			return false
		}
	}
	return t.word == "record" || !slices.ContainsFunc(t.parts, func(m *Type) bool {
		_, present := object[m.key]
		return !present && !m.optional
	})
}
