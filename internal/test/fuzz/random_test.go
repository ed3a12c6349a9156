package fuzz

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/test/fuzz/generate"
	"github.com/freshet/freshet/internal/verify"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random case; each next case has the next one")
	commits   = flag.Int("commits", 8000, "run random cases until this many transactions have committed")
	steps     = flag.Int("steps", 50, "transactions in each random case; fewer try more queries in the same time")
	findings  = flag.String("findings", "", "keep going after a failure, and write each shrunk case to this `directory`")
	failures  = flag.Int("failures", 50, "with -findings, stop after this many failures")
	disputes  = flag.Bool("disputes", false, "fail also where SQLite disagrees with itself, to find queries with several right answers")
	shapes    = flag.String("shapes", "", "give every query a shape from these `families`, with commas between, or none: "+
		strings.Join(generate.Families, ", "))
	doubt = flag.Int("doubt", 0, "every so many `steps`, fail if a query with a shape has several right answers, which tests the generator")
)

// hangAfter is far beyond what any case takes. Without it, a hang would not name its seed.
const hangAfter = 5 * time.Minute

func TestRandom(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the live heap is tiny
	var counts tally
	dir, start := t.TempDir(), time.Now()
	defer func() { t.Logf("from seed %d:\n%s", *firstSeed, counts.summary(time.Since(start))) }()

	for seed := *firstSeed; counts.commits < *commits && counts.mismatches < *failures; seed++ {
		r := runner{excuses: !*disputes, doubts: *doubt}
		if seed%2 == 0 {
			r.dir = dir
		}
		watchdog := time.AfterFunc(hangAfter, func() { panic(fmt.Sprintf("seed %d hangs", seed)) })
		m, report := runSeed(t, r, seed, &counts)
		if watchdog.Stop(); m == nil {
			continue
		}
		if counts.mismatches++; *findings == "" {
			t.Fatalf("\n%s", report)
		}
		path := filepath.Join(*findings, fmt.Sprintf("%s-%d.sql", strings.ReplaceAll(string(m.Kind), " ", "-"), seed))
		if err := errors.Join(os.MkdirAll(*findings, 0o755), os.WriteFile(path, []byte(report), 0o644)); err != nil {
			t.Fatal(err)
		}
		t.Errorf("%s: %s", m.Kind, path)
	}
}

// runSeed returns the fault that a seed finds, if any, and the text of a small case that shows it.
func runSeed(t *testing.T, r runner, seed uint64, counts *tally) (*verify.Mismatch, string) {
	scenario, err := generate.New(seed, *steps, strings.FieldsFunc(*shapes, func(c rune) bool { return c == ',' })...)
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	var first *verify.Mismatch
	if err = r.run(t.Context(), scenario.Case(), counts); err == nil {
		return nil, ""
	} else if !errors.As(err, &first) {
		t.Fatalf("seed %d: %v", seed, err)
	}
	scenario.Shrink(func(c casefile.Case) bool {
		var m *verify.Mismatch
		again := r.run(t.Context(), c, &tally{})
		if !errors.As(again, &m) || m.Kind != first.Kind {
			return false
		}
		err = again
		return true
	})
	fault, _, _ := strings.Cut(err.Error(), "\nin ")
	header := fmt.Sprintf("Seed %d, %s, %s", seed, r.where(), fault)
	return first, "-- " + strings.ReplaceAll(header, "\n", "\n-- ") + "\n" + scenario.Case().String()
}
