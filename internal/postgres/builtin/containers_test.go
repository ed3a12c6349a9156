package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/types"
)

// TestContainersAgree compares with Postgres what TestAgree does not reach.
func TestContainersAgree(t *testing.T) {
	oracles := startOracles(t)
	t.Run("subscripts", func(t *testing.T) { agreeOnSubscripts(t, oracles[0]) })
	t.Run("nested types", func(t *testing.T) { agreeOnNestedTypes(t, oracles[0]) })
	t.Run("order of jsonb", func(t *testing.T) {
		source := samplesFor(t)
		for _, oracle := range oracles {
			cases := make([]oracleCase, *agreeSamples)
			for i := range cases {
				cases[i] = drawKeys(source, &types.Type{Kind: types.JSONB, Collation: oracle.collation})
			}
			oracle.check(t, cases)
		}
	})
}

func agreeOnSubscripts(t *testing.T, oracle *pgOracle) {
	source := samplesFor(t)
	var cases []oracleCase
	add := func(name, subscripts string, of *types.Type, args ...value.Value) {
		o, result := Named(name)[0], of
		if o.Result == AnyElement {
			result = of.Element
		}
		sql := "SELECT ($1::" + oracleTypeName(of) + ")" + subscripts
		cases = append(cases, caseOfText(sql, of, source.Value(of), func(v value.Value) (string, error) {
			v, err := o.Apply(of.Element, append(value.Row{v}, args...))
			if err != nil {
				return "", err
			}
			return formatCell(result, v)
		}))
	}
	for range *agreeSamples * 3 {
		array := types.ArrayOf(types.Of(types.Kind(source.Word("int4 text float8 bytea"))))
		i, j := value.NewInt(int64(source.Between(-1, 3))), value.NewInt(int64(source.Between(-1, 3)))
		add("array element", fmt.Sprintf("[%s]", i), array, i)
		add("array element", fmt.Sprintf("[%s][%s]", i, j), array, i, j)
		add("array slice", fmt.Sprintf("[%s:%s]", i, j), array, i, j)
		add("array slice", fmt.Sprintf("[:%s]", j), array, value.NewInt(math.MinInt32), j)
		add("array slice", fmt.Sprintf("[%s:]", i), array, i, value.NewInt(math.MaxInt32))
		name := source.Word("a b é 0 -1")
		add("jsonb subscript", "['"+name+"']", types.Of(types.JSONB), value.NewText(name))
		add("jsonb subscript", fmt.Sprintf("[%s]", i), types.Of(types.JSONB), value.NewText(i.AsText()))
	}
	oracle.check(t, cases)
}

func agreeOnNestedTypes(t *testing.T, oracle *pgOracle) {
	_, err := oracle.conn.Exec(t.Context(), `CREATE DOMAIN words AS text[]; CREATE TYPE nothing AS ();
		CREATE TYPE fitted AS (code char(3), names varchar(2)[], price numeric(5, 2), doc jsonb, inside entry)`).ReadAll()
	pgtest.Require(t, err)
	fitted := &types.Type{Kind: types.Record, Fields: []types.Field{
		{Name: "code", Type: &types.Type{Kind: types.Bpchar, Modifiers: []int{3}}},
		{Name: "names", Type: types.ArrayOf(&types.Type{Kind: types.Varchar, Modifiers: []int{2}})},
		{Name: "price", Type: &types.Type{Kind: types.Numeric, Modifiers: []int{5, 2}}},
		{Name: "doc", Type: types.Of(types.JSONB)}, {Name: "inside", Type: oracleRecord},
	}}
	words := types.ArrayOf(types.ArrayOf(types.Of(types.Text)))
	boxes := &types.Type{Kind: types.Array, Delimiter: ";", Element: &types.Type{Kind: types.Opaque, Name: "pg_catalog.box"}}
	var cases []oracleCase
	add := func(name string, typ *types.Type, text string) {
		input, asJSON := caseOfInput(typ, text), caseOfText("SELECT to_json($1::"+name+")", typ, text, func(v value.Value) (string, error) {
			text, err := typ.AppendJSON(nil, v)
			return oracleCell(text), err
		})
		input.sql = "SELECT $1::" + name
		cases = append(cases, input, asJSON)
	}
	add("nothing", &types.Type{Kind: types.Record}, "()")
	add("nothing", &types.Type{Kind: types.Record}, "( )")
	add("box[]", boxes, "{{(1,1),(0,0);NULL};{(2,2),(1,1);(3,3),(1,1)}}")
	for _, text := range []string{
		`(a,"{""b   ""}",1.005,1e2,"(1,""a b"",,{t})")`, "(abcd,,,,)", "(abc  ,,,,)", "(,{abc},,,)", "(,,1000,,)",
	} {
		add("fitted", fitted, text)
	}
	source := samplesFor(t)
	for range *agreeSamples {
		add("words[]", words, source.Value(words))
		add("fitted", fitted, source.Value(fitted))
	}
	oracle.check(t, cases)
}

func TestContainerLimits(t *testing.T) {
	text, list := value.NewText, func(item string, count int) value.Value {
		return value.NewText("[" + strings.Repeat(item+",", count-1) + item + "]")
	}
	long := text(strings.Repeat("x", 1<<20))
	var numbers []string
	for i := range 20_000 {
		numbers = append(numbers, "["+strconv.Itoa(i)+"]")
	}
	distinct := text("[" + strings.Join(numbers, ",") + "]")
	for _, c := range []struct {
		name string
		args value.Row
		want string
	}{
		{"array_to_string", value.Row{list(`"a"`, 100), long}, "longer than 64 MB"},
		{"array_replace", value.Row{list(`"a"`, 100), text("a"), long}, "longer than 64 MB"},
		{"array_cat", value.Row{list("null", 600_000), list("null", 600_000)}, "exceeds the maximum"},
		{"array_append", value.Row{text(`["a"]/*[2147483646:2147483646]*/`), text("b")}, "too large"},
		{"jsonb_strip_nulls", value.Row{list("1e131071", 600)}, "too long to print"},
		{"jsonb_contains", value.Row{distinct, distinct}, "too large to test"},
		{"json_extract_path", append(value.Row{text("[]")}, slices.Repeat(value.Row{text("0")}, 101)...), "at most 100 steps"},
	} {
		_, err := Named(c.name)[0].Apply(types.Of(types.Text), c.args)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.name, err, c.want)
		}
	}
}

// FuzzContainers gives any text to each overload, as a replica that is damaged might. None may panic.
func FuzzContainers(f *testing.F) {
	f.Add(`{"a": [1, {"b": null}], "a": "\u00e9"}`, `["a","-1"]`, int32(0))
	f.Add(`["a",null,"c","d"]/*[0:1][1:2]*/`, `["a"]`, int32(1))
	f.Add(`[{"a":`, `"\`, int32(-1))
	overloads := containerOverloads()
	f.Fuzz(func(t *testing.T, first, rest string, number int32) {
		for _, o := range overloads {
			args := value.Row{value.NewText(first)}
			for _, typ := range o.Args[1:] {
				if typ.Kind == types.Int4 || typ.Kind == types.Bool {
					args = append(args, value.NewInt(int64(number)))
				} else {
					args = append(args, value.NewText(rest))
				}
			}
			a := answerOf(func() (string, error) {
				v, err := o.Apply(types.Of(types.Text), args)
				return v.String(), err
			})
			if errors.Is(a.err, errOursPanicked) {
				t.Errorf("%s(%s): %v", o.Name, kindsOf(o.Args...), a.err)
			}
		}
	})
}
