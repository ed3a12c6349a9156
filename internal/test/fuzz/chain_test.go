package fuzz

import (
	"flag"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/test/fuzz/generate"
)

var chains = flag.Uint64("chains", 100, "how many cases of long chains of joins to run")

func TestChains(t *testing.T) {
	var counts tally
	dir, start := t.TempDir(), time.Now()
	for seed := *firstSeed; seed < *firstSeed+*chains; seed++ {
		r := runner{excuses: !*disputes}
		if seed%2 == 0 {
			r.dir = dir
		}
		c, err := generate.Chain(seed, *steps/2)
		if err == nil {
			err = r.run(t.Context(), c, &counts)
		}
		if err != nil {
			t.Fatalf("seed %d, %s: %v\n%s", seed, r.where(), err, c.String())
		}
	}
	t.Logf("from seed %d:\n%s", *firstSeed, counts.summary(time.Since(start)))
}
