package builtin

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgtest"
	"github.com/freshet/freshet/internal/postgres/pgtest/samples"
	"github.com/freshet/freshet/internal/postgres/types"
)

var (
	agreeSeed     = flag.Uint64("seed", 1, "the seed of TestAgree")
	agreeSamples  = flag.Int("samples", 30, "how many samples TestAgree draws for each overload and type")
	agreeFailures = flag.Int("failures", 3, "how many differences TestAgree prints for each overload and type")
)

// TestAgree compares each overload, and each type's own functions, with Postgres:
//
//	go test ./internal/postgres/builtin -run 'TestAgree/times/^date_trunc' -samples 2000 -seed 7 -v
//	go test ./internal/postgres/builtin -run 'TestAgree/numbers/^type_'
//
// Only Postgres 18 shows that we answer where we should fail, since we accept whatever it does.
func TestAgree(t *testing.T) {
	oracles := startOracles(t)
	families := map[string][]*Overload{
		"numbers": numberOverloads(), "texts": textOverloads(), "times": timeOverloads(), "containers": containerOverloads(),
	}
	for _, family := range []string{"numbers", "texts", "times", "containers"} {
		t.Run(family, func(t *testing.T) {
			agreeOnTypes(t, oracles, family)
			for _, o := range families[family] {
				if (o.Call != nil || o.New != nil) && !strings.Contains(o.Name, " ") {
					t.Run(o.Name+"("+kindsOf(o.Args...)+")", func(t *testing.T) { agreeOnOverload(t, oracles, o) })
				}
			}
		})
	}
}

func kindsOf(list ...*types.Type) string {
	kinds := make([]string, len(list))
	for i, t := range list {
		kinds[i] = string(t.Scalar().Kind)
		if t.Kind == types.Array {
			kinds[i] += "[]"
		}
	}
	return strings.Join(kinds, ",")
}

// samplesFor gives a subtest the same samples whichever others run.
func samplesFor(t *testing.T) *samples.Source {
	h := fnv.New64()
	h.Write([]byte(t.Name()))
	return samples.New(h.Sum64() + *agreeSeed)
}

func agreeOnOverload(t *testing.T, oracles []*pgOracle, o *Overload) {
	source := samplesFor(t)
	elements := []*types.Type{nil}
	if o.Polymorphic() {
		elements = []*types.Type{oracleEnum}
		for _, k := range strings.Fields("int4 text numeric float8 bool bytea timestamptz interval jsonb citext bpchar") {
			elements = append(elements, types.Of(types.Kind(k)))
		}
	}
	if !o.Collated {
		oracles = oracles[:1]
	}
	for _, oracle := range oracles {
		for _, element := range elements {
			b := boundOverload{Overload: o, oracle: oracle, source: source, element: element}
			b.checkResolution(t)
			cases := make([]oracleCase, max(*agreeSamples/min(len(elements), 4), 1))
			for i := range cases {
				if o.New != nil {
					cases[i] = b.drawGroup()
				} else {
					cases[i] = b.drawCall()
				}
			}
			oracle.check(t, cases)
		}
	}
}

// boundOverload is an overload under one collation, and with one type for AnyElement.
type boundOverload struct {
	*Overload
	oracle  *pgOracle
	source  *samples.Source
	element *types.Type
}

func (b boundOverload) concrete(t *types.Type) *types.Type {
	switch t {
	case AnyElement:
		t = b.element
	case AnyArray:
		t = types.ArrayOf(b.element)
	}
	return t.Collated(b.oracle.collation)
}

// argumentTypes returns those of a call that repeats the last argument so many times.
func (b boundOverload) argumentTypes(repeats int) (list []*types.Type) {
	for _, t := range b.Args {
		list = append(list, b.concrete(t))
	}
	for range repeats {
		list = append(list, list[len(list)-1])
	}
	return list
}

func (b boundOverload) columns() []types.Field {
	if b.Result != nil {
		return []types.Field{{Type: b.Result}}
	}
	return b.Columns
}

func placeholdersFor(list []*types.Type, first int) (placeholders []string) {
	for i, t := range list {
		placeholders = append(placeholders, fmt.Sprintf("$%d::%s", first+i, oracleTypeName(t)))
	}
	return placeholders
}

func (b boundOverload) selectOf(args []string) string {
	switch {
	case b.Name == Cast:
		return "SELECT " + args[0] + "::" + oracleTypeName(b.Result)
	case b.Result == nil:
		return fmt.Sprintf("SELECT * FROM %q(%s)", b.Name, strings.Join(args, ", "))
	case unicode.IsLetter(rune(b.Name[0])):
		return fmt.Sprintf("SELECT %q(%s)", b.Name, strings.Join(args, ", "))
	case len(args) == 1:
		return "SELECT " + b.Name + " " + args[0]
	}
	return "SELECT " + args[0] + " " + b.Name + " " + args[1]
}

// checkResolution checks that Postgres has the overload, with the same columns.
func (b boundOverload) checkResolution(t *testing.T) {
	sql := b.selectOf(placeholdersFor(b.argumentTypes(0), 1))
	theirs, err := b.oracle.conn.Prepare(t.Context(), "", sql, nil)
	if b.oracle.old && (sqlState(err) == "42883" || sqlState(err) == "42846") {
		t.Skip(err)
	} else if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var nulls []string
	for _, column := range b.columns() {
		nulls = append(nulls, "NULL::"+oracleTypeName(b.concrete(column.Type)))
	}
	ours, err := b.oracle.conn.Prepare(t.Context(), "", "SELECT "+strings.Join(nulls, ", "), nil)
	pgtest.Require(t, err)
	if len(ours.Fields) != len(theirs.Fields) {
		t.Fatalf("%s has %d columns, not %d", sql, len(theirs.Fields), len(ours.Fields))
	}
	for i, column := range b.columns() {
		if field := theirs.Fields[i]; field.DataTypeOID != ours.Fields[i].DataTypeOID {
			t.Fatalf("%s gives the type whose OID is %d, not %s", sql, field.DataTypeOID, b.concrete(column.Type))
		} else if b.Result == nil && field.Name != column.Name && (column.Name != "" || field.Name != b.Name) {
			t.Fatalf("%s has the column %q, not %q", sql, field.Name, column.Name)
		}
	}
}

func (b boundOverload) drawArguments(list []*types.Type) [][]byte {
	params, earlier := make([][]byte, len(list)), make([]string, len(list))
	for i := range list {
		if b.source.OneIn(25) || (b.Lax || b.New != nil) && b.source.OneIn(6) {
			continue
		}
		earlier[i] = b.source.Argument(samples.Call{Name: b.Name, Args: list, Position: i, Earlier: earlier[:i]})
		params[i] = []byte(earlier[i])
	}
	return params
}

func parseParams(list []*types.Type, params [][]byte) (row value.Row, err error) {
	row = make(value.Row, len(list))
	for i, t := range list {
		if params[i] == nil {
			continue
		} else if row[i], err = t.Parse(string(params[i])); err != nil {
			return nil, fmt.Errorf("parse argument %d: %w", i+1, err)
		}
	}
	return row, nil
}

// formatCell also checks that a result is stored in a form that equals the one which Parse gives, as joins need.
func formatCell(t *types.Type, v value.Value) (string, error) {
	if v.IsNull() {
		return oracleCell(nil), nil
	}
	text, err := t.Format(v)
	if err != nil {
		return "", err
	} else if parsed, err := t.Parse(text); err == nil && hasStoredEquality(t) && compareStored(t, v, parsed) != 0 {
		return fmt.Sprintf("%q, but stored as %s and not as %s", text, v, parsed), nil
	}
	return oracleCell([]byte(text)), nil
}

func (b boundOverload) drawCall() oracleCase {
	list := b.argumentTypes(0)
	if b.Variadic {
		list = b.argumentTypes(b.source.IntN(3))
	}
	var given *types.Type
	if b.Polymorphic() {
		given = b.concrete(AnyElement)
	} else if b.Collated {
		given = b.concrete(types.Of(types.Text))
	}
	params := b.drawArguments(list)
	return oracleCase{sql: b.selectOf(placeholdersFor(list, 1)), params: params, ours: answerOf(func() (string, error) {
		args, err := parseParams(list, params)
		if err != nil {
			return "", err
		}
		result, err := b.Apply(given, args)
		if err != nil {
			return "", err
		} else if b.Result != nil {
			return formatCell(b.concrete(b.Result), result)
		}
		return b.formatSet(result)
	})}
}

func (b boundOverload) formatSet(set value.Value) (string, error) {
	if set.IsNull() {
		return "", nil
	}
	values, err := b.valuesOfSet(set)
	if err != nil {
		return "", err
	}
	var lines []string
	for row := range slices.Chunk(values, len(b.Columns)) {
		cells := make([]string, len(row))
		for i, v := range row {
			if cells[i], err = formatCell(b.concrete(b.Columns[i].Type), v); err != nil {
				return "", err
			}
		}
		lines = append(lines, strings.Join(cells, ", "))
	}
	return strings.Join(lines, "\n"), nil
}

// valuesOfSet returns those of each row in turn.
func (b boundOverload) valuesOfSet(set value.Value) (values value.Row, err error) {
	if len(b.Columns) == 1 {
		return b.concrete(b.Columns[0].Type).Elements(set)
	}
	var rows [][]json.RawMessage
	if err := json.Unmarshal([]byte(set.AsText()), &rows); err != nil {
		return nil, err
	}
	for _, row := range rows {
		for i, element := range row {
			cell, err := b.concrete(b.Columns[i].Type).Elements(value.NewText("[" + string(element) + "]"))
			if err != nil {
				return nil, err
			}
			values = append(values, cell...)
		}
	}
	return values, nil
}

// drawGroup adds some rows to an aggregate and takes back a few of them. Postgres sees only the rest.
func (b boundOverload) drawGroup() oracleCase {
	list := b.argumentTypes(0)
	names := []string{"a", "b", "c"}[:len(list)]
	var c oracleCase
	var added, removed [][][]byte
	rows := []string{"(false" + strings.Repeat(", NULL", len(list)) + ")"}
	for range b.source.IntN(7) {
		params := b.drawArguments(list)
		added = append(added, params)
		if b.source.OneIn(3) {
			removed = append(removed, params)
			continue
		}
		rows = append(rows, "(true, "+strings.Join(placeholdersFor(list, len(c.params)+1), ", ")+")")
		c.params = append(c.params, params...)
	}
	args := make([]string, len(list))
	for i, t := range list {
		args[i] = names[i] + "::" + oracleTypeName(t)
	}
	c.sql = fmt.Sprintf("%s FROM (VALUES %s) v(kept, %s) WHERE kept", b.selectOf(args), strings.Join(rows, ", "), strings.Join(names, ", "))
	c.ours = answerOf(func() (string, error) {
		group := b.New()
		for i, params := range slices.Concat(added, removed) {
			step := group.Add
			if i >= len(added) {
				step = group.Remove
			}
			row, err := parseParams(list, params)
			if err != nil {
				return "", err
			} else if err := step(row); err != nil {
				return "", err
			}
			_, _ = group.Result() // which must change nothing, even if it fails
		}
		result, err := group.Result()
		if err != nil {
			return "", err
		}
		return formatCell(b.concrete(b.Result), result)
	})
	if b.Result.Kind.IsFloat() {
		c.agree = func(ours, theirs string) bool { return withinRounding(ours, theirs, b.Result.Kind, c.params) }
	}
	return c
}

// withinRounding allows for the order in which Postgres adds floats, whose error follows the largest of them.
func withinRounding(ours, theirs string, kind types.Kind, params [][]byte) bool {
	x, errX := strconv.ParseFloat(strings.Trim(ours, `"`), 64)
	y, errY := strconv.ParseFloat(strings.Trim(theirs, `"`), 64)
	largest := math.Abs(y)
	for _, param := range params {
		f, _ := strconv.ParseFloat(string(param), 64) // NULL counts as 0
		largest = max(largest, math.Abs(f))
	}
	tolerance := map[types.Kind]float64{types.Float4: 1e-6, types.Float8: 1e-14}[kind]
	return errX == nil && errY == nil && !math.IsInf(largest, 0) && math.Abs(x-y) <= largest*tolerance
}
