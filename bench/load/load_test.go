package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestASmallLoadEndsExact(t *testing.T) {
	var out strings.Builder
	s := settings{clients: 40, audience: 5, rate: 200, stalledShare: 0.1, duration: 500 * time.Millisecond}
	if err := s.run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "4 never read") || !strings.Contains(out.String(), "writes:   100,") ||
		!strings.Contains(out.String(), "all 36 reading clients") {
		t.Errorf("got\n%s", &out)
	}
}

func TestASmallComparisonOfWritersEndsExact(t *testing.T) {
	var out strings.Builder
	s := settings{clients: 20, audience: 1, rate: 200, duration: 200 * time.Millisecond, outside: true}
	if err := s.run(t.Context(), &out); err != nil || !strings.Contains(out.String(), "page map: 0.") {
		t.Errorf("got %v, and\n%s", err, &out)
	}
}

func TestASmallComparisonOfTransportsEndsExact(t *testing.T) {
	for _, job := range []string{"deflate", "event stream", "membership"} {
		var out strings.Builder
		c := comparison{listeners: 10, rounds: 1, turn: 200 * time.Millisecond, only: job}
		if err := c.run(t.Context(), &out); err != nil || !strings.Contains(out.String(), job) {
			t.Errorf("got %v, and\n%s", err, &out)
		}
	}
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		main()
	}
	m.Run()
}
