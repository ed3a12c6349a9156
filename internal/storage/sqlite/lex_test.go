package sqlite

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesAreAtRestWhereSQLiteFindsAnEnd(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"x", " ", "\n", "\n", ";", ";", "'", `"`, "`", "[", "]", "-", "--", "/", "*", "/*", "*/"})
	rapid.Check(t, func(t *rapid.T) {
		var lines Lines
		text := ";"
		for line := range strings.SplitSeq(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""), "\n") {
			text += line + "\n"
			if _, atRest := lines.Add(line); atRest != IsComplete(text) {
				t.Fatalf("%q is complete: %v", text, IsComplete(text))
			}
		}
	})
}
