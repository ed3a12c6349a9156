package main

import (
	"io"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/test/fixture"
)

func TestRunPrintsARowForEachChosenScreen(t *testing.T) {
	for args, want := range map[string]string{
		"-issues 200 -screen leaderboard":                       "window/leaderboard, window/leaderboard of sums",
		"-issues 200 -screen overdue -analyze=false":            "clock/overdue of all",
		"-suite tpch -lineitems 200 -screen Q11":                "Q11 valuable stock",
		"-suite tpch -lineitems 200 -screen Q03 -analyze=false": "Q03 unshipped orders",
	} {
		var out strings.Builder
		fixture.Must(t, run(t.Context(), strings.Fields(args+" -runs 1"), &out))
		var names []string
		for _, row := range strings.Split(strings.TrimSpace(out.String()), "\n")[2:] {
			names = append(names, strings.TrimSpace(strings.Split(row, "|")[1]))
		}
		fixture.WantEqual(t, strings.Join(names, ", "), want)
	}
}

func TestRunRefusesAnUnknownSuite(t *testing.T) {
	fixture.WantMessage(t, run(t.Context(), []string{"-suite", "tpcc"}, io.Discard), `"tpcc"`, "screens or tpch")
}
