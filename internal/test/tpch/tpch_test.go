package tpch_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/internal/test/screens"
	"github.com/freshet/freshet/internal/test/tpch"
)

const lineitems = 2000

func TestQueriesStayExact(t *testing.T) {
	for name, statistics := range map[string]string{"with statistics": "ANALYZE", "without": "SELECT 1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture.EmptyWith(t, freshet.Options{IdleTime: -1})
			fixture.Must(t, tpch.Load(f.Ctx, f.SQL(), lineitems))
			f.Exec(statistics)
			for _, query := range tpch.All {
				t.Run(query.Name, func(t *testing.T) {
					own := *f
					own.T = t
					checkQuery(&own, query)
				})
			}
		})
	}
}

func checkQuery(f *fixture.Fixture, query screens.Screen) {
	sql := screens.Fill(query.SQL, lineitems)
	plan, err := f.Explain(f.Ctx, sql)
	if fixture.Must(f.T, err); plan.Mode == freshet.Recompute {
		f.T.Errorf("it is not maintained:\n%s", plan)
	}
	sub := f.Join(f.DB, sql)
	defer sub.Close()
	exactRows := func(when string) [][]any {
		got, want := f.Rows(sub), f.Query(sql)
		if !slices.EqualFunc(got, want, func(a, b []any) bool { return slices.EqualFunc(a, b, nearlyEqual) }) {
			f.T.Errorf("%s:\n got %v\nwant %v", when, got, want)
		}
		return want
	}

	first := exactRows("at first")
	if len(first) == 0 || first[0][0] == nil {
		f.T.Errorf("the result is empty: %v", first)
	}
	last, changed := first, false
	f.WithNoBuild(func() {
		for _, write := range query.Writes {
			f.Exec(write)
			last = exactRows("after " + write)
			changed = changed || !reflect.DeepEqual(last, first)
		}
	})
	if !changed {
		f.T.Error("no write changed the result")
	}
	fixture.WantEqual(f.T, last, first)
}

// nearlyEqual allows for a sum of REALs that was taken in another order.
func nearlyEqual(a, b any) bool {
	x, aIsReal := a.(float64)
	y, bIsReal := b.(float64)
	if aIsReal && bIsReal {
		return math.Abs(x-y) <= 1e-12*math.Abs(y)
	}
	return a == b
}
