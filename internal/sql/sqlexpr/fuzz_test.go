package sqlexpr

import (
	"errors"
	"flag"
	"math/rand/v2"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random expression")
	trials    = flag.Uint64("trials", 10_000, "how many random expressions to compare with SQLite")
)

// checkSeed reports whether the expression could be compared.
func checkSeed(t *testing.T, o *oracle, seed uint64) bool {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	tr := g.trial(len(o.rows))
	err := o.check(tr)
	if errors.Is(err, errInvalid) || errors.As(err, new(Unsupported)) {
		return false
	}
	if err != nil {
		t.Errorf("-seed %d: %q with %v\n%v", seed, tr.text, tr.params, err)
	}
	return true
}

func TestRandomExpressions(t *testing.T) {
	o := newOracle(t)
	var compared uint64
	for i := range *trials {
		if checkSeed(t, o, *firstSeed+i) {
			compared++
		}
	}
	t.Logf("compared %d of %d expressions", compared, *trials)
	if compared < *trials*9/10 {
		t.Error("too many expressions were invalid or unsupported")
	}
}

func FuzzExpressions(f *testing.F) {
	o := newOracle(f)
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { checkSeed(t, o, seed) })
}
