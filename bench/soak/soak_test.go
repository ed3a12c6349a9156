package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	obeyAsOutsider()
	os.Exit(m.Run())
}

func TestAShortSoakIsExactAndLeavesNothing(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), 4*time.Second, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, part := range []string{"from another process", "rerun:", "not judged", "after Close:"} {
		if !strings.Contains(out.String(), part) {
			t.Errorf("there is no %q in\n%s", part, &out)
		}
	}
}

func TestTheOracleRulesOnlyOnItsOwnVersion(t *testing.T) {
	err := withSoak(t.Context(), filepath.Join(t.TempDir(), "soak.db"), time.Second, func(s *soak) error {
		now, err := s.oracle.clock.Latest(t.Context())
		if err != nil {
			return err
		}
		for _, c := range []struct {
			version          uint64
			rows             string
			compared, differ bool
		}{
			{now.Version(), `[{"tick":0}]`, true, false},
			{now.Version(), `[{"tick":1}]`, true, true},
			{now.Version(), `[]`, true, true},
			{now.Version() - 1, `[]`, false, false},
		} {
			compared, err := s.oracle.compare(t.Context(), atVersion(c.version), call{query: query{sql: tickQuery}}, []byte(c.rows))
			if compared != c.compared || (err != nil) != c.differ {
				t.Errorf("%+v: got %v, %v", c, compared, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyLastingGrowthFails(t *testing.T) {
	for name, c := range map[string]struct {
		at    func(i int) int
		grows bool
	}{
		"warm-up":  {func(i int) int { return min(5*i, 100) }, false},
		"sawtooth": {func(i int) int { return 100 + 20*(i%5) }, false},
		"spike":    {func(i int) int { return 100 + 1000*(i/98) }, false},
		"leak":     {func(i int) int { return 100 + i/2 }, true},
	} {
		m := &measure{name: name, slack: 1}
		for i := range 100 {
			m.samples = append(m.samples, float64(c.at(i)))
		}
		if err := judge(io.Discard, []*measure{m}); (err != nil) != c.grows {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
