package terms

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSetMatchesSortedSlice(t *testing.T) {
	term := rapid.StringOfN(rapid.RuneFrom([]rune("ab\x00é")), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		list, key := rapid.SliceOf(term).Draw(t, "list"), term.Draw(t, "key")
		want := slices.Compact(slices.Sorted(slices.Values(list)))
		set := NewSet(list)
		if got := slices.Collect(set.All()); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		prefixed := slices.ContainsFunc(want, func(s string) bool { return strings.HasPrefix(s, key) })
		if set.Matches(Token{Term: key}) != slices.Contains(want, key) || set.Matches(Token{Term: key, Prefix: true}) != prefixed {
			t.Fatalf("wrong answer for %q in %q", key, want)
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	set := NewSet([]string{"otter", "heron", "newt"})
	allocations := testing.AllocsPerRun(10, func() {
		for term := range set.All() {
			if !set.Has(term) || !set.HasPrefix(term[:2]) {
				t.Fail()
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
