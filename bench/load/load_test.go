package main

import (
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
