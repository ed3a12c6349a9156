package builtin

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func numericRow(t *testing.T, list string) (row value.Row) {
	t.Helper()
	for text := range strings.FieldsSeq(list) {
		v, err := types.Of(types.Numeric).Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		row = append(row, v)
	}
	return row
}

func TestNumericPartsSumAsNumericsDo(t *testing.T) {
	for _, c := range []struct {
		terms, sum string
		scale      int64
	}{
		{"12.50 -0.75 0.00", "11.75", 2},
		{"1000000000 -1", "999999999", 0},
		{"1.5 2", "3.500", 3},
		{"99999999999999999.99 99999999999999999.99 -0.01", "199999999999999999.97", 2},
		{"-9999999999999999999 -9223372036854775808", "-19223372036854775807", 0},
		{"0 1e-30", "1e-30", 30},
		{"1.00 NaN", "NaN", 2},
	} {
		sums := value.Row{value.NewInt(0), value.NewInt(0), value.NewInt(0), value.NewInt(c.scale)}
		for _, term := range numericRow(t, c.terms) {
			for part := range 3 {
				n, err := Named("numeric part")[0].Apply(nil, value.Row{term, sums[3], value.NewInt(int64(part))})
				if err != nil {
					t.Fatalf("%s: %v", c.terms, err)
				}
				sums[part] = value.NewInt(sums[part].Int() + n.Int())
			}
		}
		got, err := Named("numeric of parts")[0].Apply(nil, sums)
		if want := numericRow(t, c.sum)[0]; err != nil || !value.Identical(got, want) {
			t.Errorf("%s sum to %s, %v; want %s", c.terms, got, err, want)
		}
	}
}

func TestNumericPartRejectsWhatItWouldChange(t *testing.T) {
	for _, v := range numericRow(t, "0.001 1e25 Infinity") {
		if got, err := numericPart(nil, value.Row{v, value.NewInt(2), value.NewInt(highPart)}); err == nil {
			t.Errorf("%s has the part %s", v, got)
		}
	}
}

func TestSumOfMoneyAllocatesNothingForARow(t *testing.T) {
	var sum exactSum
	row := numericRow(t, "-1234.50")
	_ = sum.Add(row)
	if got := testing.AllocsPerRun(10, func() { _, _ = sum.Add(row), sum.Remove(row) }); got != 0 {
		t.Errorf("%v allocations", got)
	}
}

func TestHugeNumericResultsAreErrors(t *testing.T) {
	for _, c := range []struct {
		name, args string
		want       error
	}{
		{"generate_series", "1 1000001", errLongNumberSeries},
		{"generate_series", "0 1e-16378 1e-16383", errLongNumberSeries},
		{"power", "2 1e100", errPowerExponent},
		{"power", "1e131071 1000", errPowerExponent},
		{"*", "1e131071 10", types.ErrNumericOverflow},
		{"/", "1e131071 1e-16383", types.ErrNumericOverflow},
	} {
		args := numericRow(t, c.args)
		err := errors.New("no such overload")
		for _, o := range Named(c.name) {
			if len(o.Args) == len(args) && o.Args[0].Kind == types.Numeric {
				_, err = o.Apply(nil, args)
			}
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s of %s: %v, want %v", c.name, c.args, err, c.want)
		}
	}
}

// The gap below a power of two is half that above, so printing takes a path that random floats seldom reach.
func TestPowersOfTwoPrintAsInPostgres(t *testing.T) {
	var cases []oracleCase
	for k, least := range map[types.Kind]int{types.Float4: -149, types.Float8: -1074} {
		for exponent := least; exponent <= -least; exponent++ {
			text := strconv.FormatFloat(math.Ldexp(1, exponent), 'g', -1, 64)
			ours := answerOf(func() (string, error) {
				v, err := types.Of(k).Parse(text)
				if err != nil {
					return "", err
				}
				return formatCell(types.Of(k), v)
			})
			cases = append(cases, oracleCase{sql: "SELECT $1::" + string(k), params: [][]byte{[]byte(text)}, ours: ours})
		}
	}
	startOracles(t)[0].check(t, cases)
}
