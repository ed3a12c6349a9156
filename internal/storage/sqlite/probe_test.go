package sqlite

import (
	"strings"
	"testing"
)

func TestAMisreadIsAnErrorThatNamesTheCause(t *testing.T) {
	if err := setUp(); err != nil {
		t.Fatal(err)
	}
	for _, run := range []func(prober) bool{
		func(prober) bool { return false },
		func(prober) bool { return *at[int32](1 << 30) == 0 },
	} {
		err := checkInternals([]probe{{"its secrets", run}})
		if err == nil || !strings.Contains(err.Error(), "keeps its secrets in a way") || !strings.Contains(err.Error(), "go.mod") {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkProbes(b *testing.B) {
	for b.Loop() {
		if err := checkInternals(probes); err != nil {
			b.Fatal(err)
		}
	}
}
