package builtin

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// TestAgreeOnIntervals covers what the samples, which every version of Postgres must read, leave out.
func TestAgreeOnIntervals(t *testing.T) {
	oracle := startOracles(t)[0]
	interval := types.Of(types.Interval)

	t.Run("literals", func(t *testing.T) {
		source := samplesFor(t)
		var cases []oracleCase
		for _, fields := range slices.Sorted(maps.Keys(intervalMasks)) {
			for range *agreeSamples {
				text := source.Odd(interval)
				if source.OneIn(2) {
					text = source.Pick("1", "-1.5", "1 2", "1 2:03", "2:03", "-2:03", "61:03", "1-2", "1 day 2")
				}
				cases = append(cases, oracleCase{sql: "SELECT INTERVAL '" + text + "' " + fields, ours: answerOf(func() (string, error) {
					v, err := types.ParseInterval(text, []int{intervalMasks[fields]})
					if err != nil {
						return "", err
					}
					return formatCell(interval, v)
				})})
			}
		}
		oracle.check(t, cases)
	})

	extremes := []string{
		"infinity", "-infinity", "2147483647 mons", "-2147483648 mons", "2147483647 days", "-2147483648 days", "9223372036854775807 us",
		"-9223372036854775807 us -0.001 ms", "2147483647 mons 2147483647 days 9223372036854775806 us", "-1 mon 2147483647 days 48:00",
	}
	for _, o := range timeOverloads() {
		if o.Call == nil || !slices.Contains(o.Args, interval) || o.Name == "generate_series" {
			continue
		}
		t.Run(o.Name+"("+kindsOf(o.Args...)+")", func(t *testing.T) {
			b := boundOverload{Overload: o, oracle: oracle, source: samplesFor(t)}
			cases := make([]oracleCase, *agreeSamples)
			for i := range cases {
				params := b.drawArguments(o.Args)
				for position, arg := range o.Args {
					if arg == interval && !b.source.OneIn(4) {
						params[position] = []byte(b.source.Pick(extremes...))
					}
				}
				cases[i] = oracleCase{sql: b.selectOf(placeholdersFor(o.Args, 1)), params: params, ours: answerOf(func() (string, error) {
					args, err := parseParams(o.Args, params)
					if err != nil {
						return "", err
					}
					result, err := o.Apply(nil, args)
					if err != nil {
						return "", err
					}
					return formatCell(o.Result, result)
				})}
			}
			oracle.check(t, cases)
		})
	}
}

func TestIntervalSumRecoversFromRowsThatLeave(t *testing.T) {
	sum := new(intervalSum)
	for _, step := range [][2]string{
		{"+ 9223372036854775807 us", "2562047788:00:54.775807"},
		{"+ 1 day 1 us", "interval out of range"},
		{"- 9223372036854775807 us", "1 day 00:00:00.000001"},
		{"+ -infinity", "-infinity"},
		{"+ infinity", "interval out of range"},
		{"- -infinity", "infinity"},
		{"- infinity", "1 day 00:00:00.000001"},
	} {
		v, err := types.Of(types.Interval).Parse(step[0][2:])
		if err != nil {
			t.Fatal(err)
		} else if step[0][0] == '+' {
			_ = sum.Add(value.Row{v})
		} else {
			_ = sum.Remove(value.Row{v})
		}
		v, err = sum.Result()
		got := fmt.Sprint(err)
		if err == nil {
			got, _ = types.Of(types.Interval).Format(v)
		}
		if got != step[1] {
			t.Errorf("after %s: got %s, want %s", step[0], got, step[1])
		}
	}
}

func TestInstantOfRoundsToMilliseconds(t *testing.T) {
	v, err := Named("instant of")[0].Apply(nil, value.Row{value.NewReal(1709179506.7889996)})
	if got, _ := types.Of(types.Timestamptz).Format(v); err != nil || got != "2024-02-29 04:05:06.789+00" {
		t.Errorf("got %s, %v", got, err)
	}
}
