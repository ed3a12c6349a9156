package decode

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// jsonText is the value of a JSON column.
type jsonText string

// decoded decodes one row, given as names and values in turn.
func decoded[T any](pairs ...any) (zero T, err error) {
	var (
		columns []wire.Column
		row     value.Row
	)
	for i := 0; i < len(pairs); i += 2 {
		v, err := gotype.DefaultTime.Value(pairs[i+1])
		if err != nil {
			return zero, err
		}
		_, nested := pairs[i+1].(jsonText)
		columns, row = append(columns, wire.Column{Name: pairs[i].(string), JSON: nested}), append(row, v)
	}
	d, err := New[T](columns)
	if err != nil {
		return zero, err
	}
	return d.Row(0, row)
}

func gives[T any](t *testing.T, want T, pairs ...any) {
	t.Helper()
	if got, err := decoded[T](pairs...); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v: got %#v, %v; want %#v", pairs, got, err, want)
	}
}

func fails[T any](t *testing.T, want string, pairs ...any) {
	t.Helper()
	if got, err := decoded[T](pairs...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%v: got %#v, %v; want an error with %q", pairs, got, err, want)
	}
}

type box[T any] struct{ V T }

// atEachDepth returns the rows that should all fill a box[box[T]] alike with v.
func atEachDepth(v any) [][]any {
	converted, _ := gotype.DefaultTime.Value(v)
	if converted.Kind() == value.Blob {
		return nil
	}
	_, nested := v.(jsonText)
	object := `{"v":` + string(wire.AppendValue(nil, converted, nested)) + `}`
	return [][]any{{"v", jsonText(object)}, {"v", object}, {"v", jsonText(wire.AppendString(nil, object))}}
}

// converts checks a value as a column, and inside JSON.
func converts[T any](t *testing.T, v any, want T) {
	t.Helper()
	gives(t, box[T]{want}, "v", v)
	for _, row := range atEachDepth(v) {
		gives(t, box[box[T]]{box[T]{want}}, row...)
	}
}

func refuses[T any](t *testing.T, v any, want string) {
	t.Helper()
	fails[box[T]](t, want, "v", v)
	for _, row := range atEachDepth(v) {
		fails[box[box[T]]](t, want, row...)
	}
}

func TestNumbers(t *testing.T) {
	converts(t, math.MaxInt64, int64(math.MaxInt64))
	converts(t, math.MinInt64, int64(math.MinInt64))
	converts(t, -128, int8(-128))
	converts(t, 255, uint8(255))
	converts(t, 3.0, 3)
	converts(t, 1e18, int64(1e18))
	converts(t, math.Copysign(0, -1), uint(0))
	converts(t, "42", 42)
	converts(t, "18446744073709551615", uint64(math.MaxUint64))
	converts(t, jsonText("18446744073709551615"), uint64(math.MaxUint64))
	converts(t, 5, time.Duration(5))
	converts(t, 2, 2.0)
	converts(t, "0.5", float32(0.5))
	converts(t, math.Inf(-1), math.Inf(-1))

	refuses[int8](t, 128, "128 is out of range for int8")
	refuses[uint16](t, 1<<16, "out of range for uint16")
	refuses[uint](t, -1, "-1 is out of range for uint")
	refuses[int64](t, 1e19, "out of range")
	refuses[int64](t, jsonText("-9223372036854775809"), "out of range")
	refuses[float32](t, 1e39, "out of range for float32")
	refuses[int](t, 1.5, "cannot store 1.5 in int")
	refuses[int](t, math.Inf(1), "cannot store")
	refuses[uint](t, "x", `cannot store the text "x" in uint`)
	refuses[float64](t, strings.Repeat("x", 99), `x"... in float64`)
	refuses[int](t, jsonText("[1]"), "cannot store a JSON array in int")
}

func TestBoolsTextAndBytes(t *testing.T) {
	type name string
	converts(t, 1, true)
	converts(t, 0, false)
	converts(t, "true", true)
	converts(t, jsonText("true"), true)
	refuses[bool](t, 2, "cannot store 2 in bool")
	converts(t, "a\"\\\n,:]é", name("a\"\\\n,:]é"))
	converts(t, 7, "7")
	converts(t, "null", new("null"))
	converts(t, jsonText(`{"a":1}`), `{"a":1}`)
	converts(t, []byte{0, 255}, []byte{0, 255})
	converts(t, []byte{}, []byte{})
	converts(t, "ab", []byte("ab"))
	converts(t, []byte{1, 2}, [2]byte{1, 2})
	refuses[[2]byte](t, []byte{1}, "cannot store a BLOB of 1 bytes in [2]uint8")
}

func TestNull(t *testing.T) {
	for _, null := range []any{nil, jsonText("null")} {
		converts(t, null, (*int)(nil))
		converts(t, null, (*box[int])(nil))
		converts(t, null, []byte(nil))
		converts(t, null, []int(nil))
		converts(t, null, map[string]int(nil))
		converts(t, null, any(nil))
		converts(t, null, json.RawMessage(nil))
		converts(t, null, net.IP(nil))
		converts(t, null, sql.NullString{})
		converts(t, null, sql.Null[time.Time]{})
		converts(t, null, scanned{})
		refuses[string](t, null, "cannot store NULL in string: use *string or sql.Null[string], or coalesce() in the query")
		refuses[int](t, null, "use *int")
		refuses[uint](t, null, "use *uint")
		refuses[float64](t, null, "use *float64")
		refuses[bool](t, null, "use *bool")
		refuses[time.Time](t, null, "use *time.Time")
		refuses[netip.Addr](t, null, "use *netip.Addr")
		refuses[box[int]](t, null, "cannot store NULL")
	}
	converts(t, "null", (*box[int])(nil))
	converts(t, "null", []int(nil))
	converts(t, 1, new(new(1)))
	converts(t, 1, sql.NullBool{Bool: true, Valid: true})
	converts(t, "[1]", sql.Null[[]int]{V: []int{1}, Valid: true})
}

func TestTimes(t *testing.T) {
	type stamp time.Time
	noon := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, v := range []any{noon, "2024-03-01T12:00:00Z", "2024-03-01 12:00", noon.Unix(), fmt.Sprint(noon.Unix())} {
		converts(t, v, noon)
		converts(t, v, stamp(noon))
		converts(t, v, sql.NullTime{Time: noon, Valid: true})
	}
	converts(t, float64(noon.Unix())+0.123, noon.Add(123*time.Millisecond))
	converts(t, noon, struct{ sql.NullTime }{sql.NullTime{Time: noon, Valid: true}})
	refuses[time.Time](t, "soon", "a time is ISO 8601 text or Unix seconds")
	refuses[time.Time](t, noon.UnixMicro(), "out of range for time.Time, as Unix seconds")
}

type scanned struct{ got any }

var errUnlucky = errors.New("unlucky")

func (s *scanned) Scan(v any) error {
	if s.got = v; v == int64(13) {
		return errUnlucky
	}
	return nil
}

// shout reads only JSON strings.
type shout string

func (s *shout) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, (*string)(s))
	*s += "!"
	return err
}

func TestMethods(t *testing.T) {
	converts(t, 1, scanned{int64(1)})
	converts(t, "a", &scanned{"a"})
	converts(t, jsonText("[1]"), scanned{"[1]"})
	if _, err := decoded[box[[]scanned]]("v", "[13]"); !errors.Is(err, errUnlucky) {
		t.Errorf("got %v, want the scanner's own error", err)
	}
	converts(t, "hey", shout("hey!"))
	converts(t, "12", shout("12!"))
	converts(t, "[]", shout("[]!"))
	refuses[shout](t, 1, "cannot unmarshal number")
	converts(t, "::1", netip.IPv6Loopback())
	converts(t, "::1", net.IPv6loopback)
	converts(t, []byte{1, 2, 3, 4}, net.IP{1, 2, 3, 4})
	converts(t, "WARN", slog.LevelWarn)
	converts(t, 4, slog.LevelWarn)
	converts(t, jsonText("18446744073709551616"), new(big.Int).Lsh(big.NewInt(1), 64))
	converts(t, jsonText(`{"a":1}`), json.RawMessage(`{"a":1}`))
	converts(t, `{"a": 1}`, json.RawMessage(`{"a": 1}`))
	converts(t, "plain", json.RawMessage(`"plain"`))
	converts(t, 1.5, json.RawMessage(`1.5`))
	refuses[struct{ *sql.NullString }](t, "a", "panicked")
}

func TestNested(t *testing.T) {
	type node struct {
		NodeID int64
		Done   bool
		Kids   []node
		Next   *node
		Unused chan int
	}
	converts(t, ` { "node_id" : 9007199254740993, "done": 1, "other": [{"x": "]"}], "kids": "[\"{\\\"next\\\":{}}\"]" } `,
		node{NodeID: 9007199254740993, Done: true, Kids: []node{{Next: &node{}}}})
	converts(t, `{"next":{"done":1},"next":{"node_id":1}}`, node{Next: &node{NodeID: 1}})
	converts(t, []byte("[1]"), []int{1})
	converts(t, "[ ]", []int{})
	converts(t, "[1,2]", [2]int{1, 2})
	converts(t, `{"1":[1],"2":null}`, map[int][]bool{1: {true}, 2: nil})
	converts(t, `{"::1":"a"}`, map[netip.Addr]string{netip.IPv6Loopback(): "a"})
	converts(t, jsonText(`{"a":[1,1.0,true,null,"[]",{}]}`),
		any(map[string]any{"a": []any{int64(1), 1.0, true, nil, "[]", map[string]any{}}}))
	converts(t, "[1]", any("[1]"))
	type tree []tree
	converts(t, "[[],[[]]]", tree{{}, {{}}})

	fails[box[node]](t, `column "v": at .kids[1].done: cannot store NULL in bool`, "v", `{"kids":[{},{"done":null}]}`)
	refuses[node](t, `{"unused":1}`, "chan int cannot hold a SQL value")
	refuses[node](t, "[]", "cannot store a JSON array in decode.node, which takes a JSON object")
	refuses[[]int](t, "[1,", `cannot store the text "[1," in []int, which takes a JSON array`)
	refuses[[2]int](t, "[1]", "its length is 1")
	refuses[map[int]int](t, `{"a":1}`, `.a: cannot store the text "a" in int`)
	refuses[struct{ AB, Ab int }](t, `{"ab":1}`, "the fields AB and Ab match equally well")
}

func TestTypesThatHoldNothing(t *testing.T) {
	type loop *loop
	refuses[loop](t, 1, "points only at itself")
	refuses[[]func()](t, "[]", "func() cannot hold a SQL value")
	refuses[complex128](t, 1, "complex128 cannot hold")
	refuses[error](t, 1, "error is an interface")
	refuses[map[bool]int](t, "{}", "the keys of map[bool]int")
	fails[loop](t, "points only at itself", "v", 1)
}

func TestFields(t *testing.T) {
	type base struct{ ID, Shadowed int }
	type Extra struct {
		*Extra
		Note string
	}
	type row struct {
		base
		*Extra
		Shadowed  int
		A         int `db:"x" json:"y"`
		B         int `json:"x,omitempty"`
		C         int `json:"z"`
		Z         int
		Secret    int `json:"-"`
		Skipped   int `db:"-"`
		CreatedAt int
		hidden    int
	}
	gives(t, row{base: base{ID: 1}, Shadowed: 2, A: 3, C: 4, Secret: 5, CreatedAt: 6, hidden: 0},
		"id", 1, "shadowed", 2, "x", 3, "z", 4, "secret", 5, "CREATED_AT", 6)
	gives(t, &row{Extra: &Extra{Note: "n"}}, "note", "n")
	fails[row](t, `decode into decode.row: column "skipped" has no field`, "skipped", 1)
	fails[*row](t, `column "hidden" has no field`, "hidden", 1)
	fails[row](t, `columns "x" and "y" both match the field A`, "x", 1, "y", 2)
	fails[struct{ *base }](t, `column "id" has no field`, "id", 1)

	type other struct{ ID int }
	type both struct {
		base
		other
	}
	fails[both](t, `column "id": the fields base.ID and other.ID match equally well`, "id", 1)
	gives(t, both{base: base{Shadowed: 1}}, "shadowed", 1)

	type tagged struct {
		Extra `json:"extra"`
		time.Time
	}
	gives(t, tagged{Extra{Note: "n"}, time.Unix(1, 0).UTC()}, "extra", `{"note":"n"}`, "time", 1)
}

func TestRowShapes(t *testing.T) {
	type record map[string]any
	gives(t, record{"a": int64(1), "b": []any{"x"}, "c": nil}, "a", 1, "b", jsonText(`["x"]`), "c", nil)
	gives(t, []any{1.5, []byte{1}, "not JSON"}, "a", 1.5, "b", []byte{1}, "c", jsonText("not JSON"))
	gives(t, 1, "n", 1)
	gives(t, any(int64(1)), "n", 1)
	gives(t, []int{1}, "n", "[1]")
	gives(t, (*time.Time)(nil), "n", nil)
	gives(t, sql.NullInt64{Int64: 1, Valid: true}, "valid", 1)
	gives(t, big.NewInt(1), "n", 1)
	gives(t, netip.IPv6Loopback(), "n", "::1")
	fails[int](t, "decode into int: it holds one column, and the query has 2", "a", 1, "b", 2)
	fails[time.Time](t, "it holds one column", "a", 1, "b", 2)
	fails[int](t, `decode row 0 into int: column "n": cannot store NULL`, "n", nil)
}

// FuzzJSON checks the splitting of JSON against encoding/json, and that no text panics a converter.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a\\":["\"",{"":[ ]}] ,"v":"[1e2]"}`, ` [ -0 , true,"\ud83d\ude00" ] `, `"\"{}\""`, `[`} {
		f.Add(seed)
	}
	type rich struct {
		V []rich
		A map[string]*rich
		T time.Time
		R json.RawMessage
		U uint8
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decoded[box[rich]]("v", text); err != nil && strings.Contains(err.Error(), "panicked") {
			t.Fatal(err)
		}
		var want, got any
		if text != strings.ToValidUTF8(text, "") || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		ours, err := decoded[any]("v", jsonText(text))
		spelled, _ := json.Marshal(ours)
		if err != nil || json.Unmarshal(spelled, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, %v; want %v", spelled, err, want)
		}
	})
}
