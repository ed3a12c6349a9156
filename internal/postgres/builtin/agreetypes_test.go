package builtin

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/pgtest/samples"
	"github.com/freshet/freshet/internal/postgres/types"
)

// agreeOnTypes compares the methods of each of a family's types with Postgres.
func agreeOnTypes(t *testing.T, oracles []*pgOracle, family string) {
	all := []*types.Type{oracleEnum, oracleRecord, types.ArrayOf(oracleEnum), types.ArrayOf(oracleRecord)}
	for _, k := range types.BaseKinds {
		all = append(all, types.Of(k), types.ArrayOf(types.Of(k)))
	}
	checks := []struct {
		name string
		draw func(*samples.Source, *types.Type) oracleCase
	}{{"valid", drawValidText}, {"odd", drawOddText}, {"json", drawToJSON}, {"fit", drawFit}, {"key", drawKeys}, {"stored", drawStored}}
	for _, typ := range all {
		if samples.Family(typ) != family {
			continue
		}
		t.Run("type_"+kindsOf(typ), func(t *testing.T) {
			for _, check := range checks {
				t.Run(check.name, func(t *testing.T) {
					source := samplesFor(t)
					for i, oracle := range oracles {
						if i > 0 && (!typ.Scalar().Kind.IsString() || check.name != "key" && check.name != "stored") {
							break
						}
						var cases []oracleCase
						for range *agreeSamples {
							if c := check.draw(source, typ.Collated(oracle.collation)); c.sql != "" {
								cases = append(cases, c)
							}
						}
						oracle.check(t, cases)
					}
				})
			}
		})
	}
}

// caseOfText compares a statement that has one parameter with a function of its value.
func caseOfText(sql string, t *types.Type, text string, ours func(value.Value) (string, error)) oracleCase {
	return oracleCase{sql: sql, params: [][]byte{[]byte(text)}, ours: answerOf(func() (string, error) {
		v, err := t.Parse(text)
		if err != nil {
			return "", err
		}
		return ours(v)
	})}
}

func caseOfInput(t *types.Type, text string) oracleCase {
	return caseOfText("SELECT $1::"+oracleTypeName(t), t, text, func(v value.Value) (string, error) { return formatCell(t, v) })
}

func drawValidText(s *samples.Source, t *types.Type) oracleCase { return caseOfInput(t, s.Value(t)) }

func drawOddText(s *samples.Source, t *types.Type) oracleCase { return caseOfInput(t, s.Odd(t)) }

func drawToJSON(s *samples.Source, t *types.Type) oracleCase {
	return caseOfText("SELECT to_json($1::"+oracleTypeName(t)+")", t, s.Value(t), func(v value.Value) (string, error) {
		text, err := t.AppendJSON(nil, v)
		return oracleCell(text), err
	})
}

// intervalMasks has the first modifier of an interval, in which each field has a bit.
var intervalMasks = map[string]int{
	"": 0x7fff, "year": 4, "month": 2, "day": 8, "hour": 1024, "minute": 2048, "second": 4096, "year to month": 6,
	"day to hour": 1032, "day to minute": 3080, "day to second": 7176, "hour to minute": 3072, "minute to second": 6144,
}

func drawFit(s *samples.Source, t *types.Type) oracleCase {
	scalar := *t.Scalar()
	name := oracleTypeName(&scalar)
	switch scalar.Kind {
	case types.Numeric:
		scalar.Modifiers = []int{s.Between(1, 24), s.Between(-2, 8)}
		name += fmt.Sprintf("(%d,%d)", scalar.Modifiers[0], scalar.Modifiers[1])
	case types.Varchar, types.Bpchar, types.Time, types.Timestamp, types.Timestamptz:
		scalar.Modifiers = []int{s.IntN(7)}
		if scalar.Kind.IsString() {
			scalar.Modifiers[0]++
		}
		name += fmt.Sprintf("(%d)", scalar.Modifiers[0])
	case types.Interval:
		fields := s.Pick("", "", "year", "month", "day", "hour", "minute", "second", "year to month", "day to hour", "day to minute",
			"day to second", "hour to minute", "minute to second")
		name, scalar.Modifiers = "interval "+fields, []int{intervalMasks[fields]}
		if fields == "" || strings.HasSuffix(fields, "second") && s.OneIn(2) {
			scalar.Modifiers = append(scalar.Modifiers, s.IntN(7))
			name += fmt.Sprintf("(%d)", scalar.Modifiers[1])
		}
	default:
		return oracleCase{}
	}
	target := &scalar
	if t.Kind == types.Array {
		target, name = types.ArrayOf(target), name+"[]"
	}
	return caseOfText("SELECT $1::"+oracleTypeName(t)+"::"+name, t, s.Value(t), func(v value.Value) (string, error) {
		v, err := target.Fit(v)
		if err != nil {
			return "", err
		}
		return formatCell(target, v)
	})
}

// caseOfOrder compares each pair of a few values. less stands for "less than", so 1 checks equality alone.
func caseOfOrder(s *samples.Source, t *types.Type, less int, order func(a, b value.Value) (int, error)) oracleCase {
	if t.Scalar().Kind == types.JSON {
		return oracleCase{}
	}
	list := []*types.Type{t, t, t, t}
	params, p := make([][]byte, len(list)), placeholdersFor(list, 1)
	var tests []string
	for i := range list {
		params[i] = []byte(s.Value(t))
		for j := range i {
			tests = append(tests, fmt.Sprintf("CASE WHEN %s < %s THEN %d WHEN $%d = $%d THEN 0 ELSE 1 END", p[j], p[i], less, j+1, i+1))
		}
	}
	return oracleCase{sql: "SELECT " + strings.Join(tests, ", "), params: params, ours: answerOf(func() (string, error) {
		row, err := parseParams(list, params)
		if err != nil {
			return "", err
		}
		var signs [][]byte
		for i := range row {
			for j := range i {
				sign, err := order(row[j], row[i])
				if err != nil {
					return "", err
				} else if sign < 0 {
					sign = less
				}
				signs = append(signs, fmt.Append(nil, sign))
			}
		}
		return oracleLine(signs), nil
	})}
}

func drawKeys(s *samples.Source, t *types.Type) oracleCase {
	return caseOfOrder(s, t, -1, func(a, b value.Value) (int, error) {
		x, errX := t.AppendKey(nil, a)
		y, errY := t.AppendKey(nil, b)
		if err := cmp.Or(errX, errY); err != nil {
			return 0, err
		} else if len(x) != len(y) && (bytes.HasPrefix(x, y) || bytes.HasPrefix(y, x)) {
			return 0, fmt.Errorf("one of the keys %x and %x starts with the other", x, y)
		}
		return bytes.Compare(x, y), nil
	})
}

func drawStored(s *samples.Source, t *types.Type) oracleCase {
	if !hasStoredEquality(t) {
		return oracleCase{}
	}
	less := 1
	if t.SortsAsStored() {
		less = -1
	}
	return caseOfOrder(s, t, less, func(a, b value.Value) (int, error) { return compareStored(t, a, b), nil })
}

// hasStoredEquality reports whether values of t are equal in SQLite just when they are in Postgres.
func hasStoredEquality(t *types.Type) bool {
	if k := t.Scalar().Kind; k == types.Record || k == types.JSON {
		return false
	}
	return t.Kind != types.Array || t.Element.Collate() == "" && !t.Element.Kind.IsFloat()
}

// compareStored orders two values as SQLite does.
func compareStored(t *types.Type, a, b value.Value) int {
	collation, _ := value.ParseCollation(cmp.Or(t.Collate(), "BINARY"))
	if key := types.Collations[t.Collate()]; key != nil {
		collation = value.NewCollation(t.Collate(), key)
	}
	return cmp.Compare(value.Compare(a, b, collation), 0)
}
