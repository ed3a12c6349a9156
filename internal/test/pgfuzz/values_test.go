package pgfuzz

import (
	"strings"

	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	boolType    = types.Of(types.Bool)
	int4Type    = types.Of(types.Int4)
	int8Type    = types.Of(types.Int8)
	float8Type  = types.Of(types.Float8)
	numericType = types.Of(types.Numeric)
	textType    = types.Of(types.Text)
	jsonType    = types.Of(types.JSON)
	jsonbType   = types.Of(types.JSONB)
	enumType    = &types.Type{Kind: types.Enum, Name: "role", Labels: []string{"viewer", "editor", "Admin", "so so"}}
	opaqueType  = &types.Type{Kind: types.Opaque, Name: "inet"}
	recordType  = &types.Type{Kind: types.Record, Name: "other.place", Fields: []types.Field{
		{Name: "n", Type: numericType}, {Name: "Street", Type: textType}, {Name: "since", Type: types.Of(types.Timestamptz)},
	}}
)

const createTypes = `CREATE EXTENSION citext;
CREATE SCHEMA other;
CREATE TYPE role AS ENUM ('viewer', 'editor', 'Admin', 'so so');
CREATE TYPE other.place AS (n numeric, "Street" text, since timestamptz);
CREATE DOMAIN quantity AS int4;
CREATE DOMAIN other.label AS text;
CREATE DOMAIN price AS numeric(8,2);
`

// tameValues are ordinary ones, on which few functions fail. Any of the floats add exactly.
var tameValues = map[types.Kind]string{
	types.Bool:    "t|f",
	types.Int2:    "0|1|2|3|4|5|7|-2",
	types.Int4:    "0|1|2|3|4|5|7|-2",
	types.Int8:    "0|1|2|3|4|5|7|-2",
	types.Float4:  "0|1|2|0.5|-1.25|3|100.75",
	types.Float8:  "0|1|2|0.5|-1.25|3|100.75",
	types.Numeric: "0|1|1.0|2.00|3|0.1|0.25|-0.30|19.99|2.5",
	types.Text:    "a|b|A|ab|a b|Émile|é||a ",
	types.Varchar: "a|b|A|ab|a b|Émile|é||a ",
	types.Bpchar:  "a|b|A|ab|a |é|",
	types.Citext:  "a|b|A|ab|AB|Émile|émile|c|d|e",
	types.Bytea:   `\x|\x00|\x61|\x6162|\xff`,
	types.UUID: "00000000-0000-0000-0000-000000000000|a0000000-0000-4000-8000-00000000000a|B0000000-0000-4000-8000-00000000000B|" +
		"0a000000-0000-4000-8000-000000000001|90000000-0000-4000-8000-000000000002|ffffffff-ffff-ffff-ffff-ffffffffffff",
	types.Date:      "2024-01-31|2024-02-29|2024-03-01|2024-03-02|2023-12-31|2000-01-01|1999-12-31|1969-07-20",
	types.Time:      "00:00|09:00:00.5|12:00|23:30",
	types.Timestamp: "2024-03-01 00:00|2024-03-01 09:00:00.5|2024-03-01T23:30:00|2024-01-31 12:00|1999-12-31 23:59:59.999999",
	types.Timestamptz: "2024-03-01T00:00:00.000Z|2024-03-01 18:00:00.5+09|2024-03-01 23:30+00|2024-03-10 02:30-05|2024-01-31 12:00+00|" +
		"1999-12-31 23:59:59.999999+00",
	types.Interval: "0|1 day|24 hours|1 mon|30 days|-3 hours|1 year 2 days 00:00:01.5",
	types.JSON:     `{"a": 1,"b":"x"}|{"b":[1, 2.0],"a":{"a":true}}|{"a":null,"a":2}|{}|[1,"a",null]|"a"`,
	types.JSONB:    `{"a":1,"b":"x"}|{"b":"x","a":1.0}|{"b":[1,2.0],"a":{"a":true}}|{"a":null,"c":false}|{}|[1,"a",null]|["a"]|2`,
	types.Enum:     "viewer|editor|Admin|so so",
	types.Record:   `(1.50,"a b","2024-03-01 00:00+00")|(,,)|(2,"",)`,
	types.Opaque:   "192.0.2.1|192.0.2.0/24|2001:db8::1",
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// value returns a value of t. Those that are not tame mostly come from a few for each case, so that they meet again.
func (g *generator) value(t *types.Type, tame bool) string {
	switch {
	case !tame && t.Kind != types.Opaque && !g.OneIn(4):
		name := typeName(t)
		if len(g.edges[name]) < 5 {
			g.edges[name] = append(g.edges[name], g.Value(t))
		} else if g.OneIn(3) {
			return g.Value(t)
		}
		return g.Pick(g.edges[name]...)
	case t.Kind == types.Array:
		elements := make([]string, g.IntN(4))
		for i := range elements {
			elements[i] = `"` + elementEscaper.Replace(g.value(t.Element, true)) + `"`
			if g.OneIn(10) {
				elements[i] = "NULL"
			}
		}
		return "{" + strings.Join(elements, ",") + "}"
	}
	return g.Pick(strings.Split(tameValues[t.Kind], "|")...)
}

// scalarType favours the types that applications use most.
func (g *generator) scalarType() *types.Type {
	switch g.IntN(12) {
	case 0:
		return enumType
	case 1, 2, 3, 4:
		return types.Of(types.Kind(g.Word("int4 int8 numeric text text bool timestamptz jsonb")))
	}
	return types.Of(pick(g, types.BaseKinds))
}

func typeName(t *types.Type) string {
	switch {
	case t.Kind == types.Array:
		return typeName(t.Element) + "[]"
	case t.Name != "":
		return t.Name
	}
	return string(t.Kind)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func isNumber(t *types.Type) bool {
	return t.Kind.IsInteger() || t.Kind.IsFloat() || t.Kind == types.Numeric
}

func isMoment(t *types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.Timestamptz
}

// isOrdered reports whether queries compare values of t.
func isOrdered(t *types.Type) bool {
	k := t.Scalar().Kind
	return k != types.JSON && k != types.Record && k != types.Opaque
}

// areComparable reports whether Postgres compares two types without a cast.
func areComparable(a, b *types.Type) bool {
	return isOrdered(a) && (a.Same(b) || isNumber(a) && isNumber(b) || isMoment(a) && isMoment(b) ||
		a.Kind.IsString() && b.Kind == types.Text || a.Kind == types.Text && b.Kind.IsString())
}

// hasTwins reports whether values of t can be equal and not identical.
func hasTwins(t *types.Type) bool {
	switch t.Scalar().Kind {
	case types.Numeric, types.Float4, types.Float8, types.Bpchar, types.Citext, types.Interval, types.JSONB:
		return true
	}
	return !isOrdered(t)
}
