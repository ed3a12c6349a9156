package fuzz

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/verify"
)

var churn = flag.Int("churn", 40, "random writes after the steps of each case in testdata")

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), ".sql")
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			c, err := casefile.Parse(string(text))
			if err != nil || len(c.Watches) == 0 {
				t.Fatalf("found no query: %v", err)
			}
			r := runner{tolerant: true, after: writeAtRandom}
			// A shrunk case promises one right answer only for the values that it writes.
			if strings.HasPrefix(name, "regressions/") {
				r = runner{}
			}
			for _, r.dir = range []string{"", t.TempDir()} {
				if err := r.run(t.Context(), c, &tally{}); err != nil {
					t.Errorf("%s, %v", r.where(), err)
				}
			}
		})
	}
}

func writeAtRandom(ctx context.Context, r *run) error {
	writer, err := r.NewWriter(ctx, *firstSeed, r.present()...)
	if errors.Is(err, verify.ErrNoTable) {
		return nil
	}
	for i := 0; err == nil && i < *churn; i++ {
		var script string
		if script, err = writer.Write(ctx); err != nil {
			break
		}
		r.steps++
		if err = r.check(ctx); err != nil {
			err = fmt.Errorf("%w\nwith seed %d, whose last write was %s", err, *firstSeed, script)
		}
	}
	return err
}
