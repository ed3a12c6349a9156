package align

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func checkCommon(t rapid.TB, x, y []int32, matches []Match) {
	last := Match{-1, -1}
	for _, m := range matches {
		if m.X <= last.X || m.Y <= last.Y || x[m.X] != y[m.Y] {
			t.Fatalf("%v after %v is no part of a common subsequence", m, last)
		}
		last = m
	}
}

func TestShortSequencesAlignPerfectly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		symbols := rapid.Int32Range(1, 20).Draw(t, "symbols")
		sequence := rapid.SliceOfN(rapid.Int32Range(0, symbols-1), 0, minEdits/2)
		x, y := sequence.Draw(t, "x"), sequence.Draw(t, "y")
		var longest [minEdits][minEdits]int
		for i := range x {
			for j := range y {
				longest[i+1][j+1] = max(longest[i][j+1], longest[i+1][j])
				if x[i] == y[j] {
					longest[i+1][j+1] = longest[i][j] + 1
				}
			}
		}
		matches := Common(x, y, int(symbols))
		checkCommon(t, x, y, matches)
		if want := longest[len(x)][len(y)]; len(matches) != want {
			t.Fatalf("found %d matches, want %d", len(matches), want)
		}
	})
}

func TestSearchIsLinear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{10_000, 100_000} {
		for _, symbols := range []int32{2, 3, 200, 1 << 20} {
			x := make([]int32, size)
			for i := range x {
				x[i] = random.Int32N(symbols)
			}
			shuffled := slices.Clone(x)
			random.Shuffle(size, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			for _, y := range [][]int32{shuffled, x[300:], slices.Concat(x[size/10:], x[:size/10])} {
				var counted search
				checkCommon(t, x, y, counted.align(nil, x, y, Match{}))
				if each := counted.steps / (2 * size); each > stepsPerElement+minEdits {
					t.Errorf("%d symbols: %d steps for each of %d elements", symbols, each, 2*size)
				}
			}
		}
	}
}
