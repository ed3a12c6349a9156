package fuzz

import (
	"testing"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
	"github.com/freshet/freshet/internal/test/fuzz/generate"
)

// A finding is of use only if its text can be read back.
func TestGeneratedCasesSurviveTheirText(t *testing.T) {
	for _, family := range generate.Families {
		for seed := range uint64(5) {
			scenario, err := generate.New(seed, 10, family)
			if err != nil {
				t.Fatal(err)
			}
			text := scenario.Case().String()
			if c, err := casefile.Parse(text); err != nil || c.String() != text || c.Tight != scenario.Case().Tight {
				t.Errorf("%s, seed %d: error %v; wrote\n%s\nand read\n%s", family, seed, err, text, c)
			}
		}
	}
}
