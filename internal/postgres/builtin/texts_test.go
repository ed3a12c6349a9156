package builtin

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

func callOnTexts(call Func, texts ...string) (string, error) {
	var args value.Row
	for _, text := range texts {
		args = append(args, value.NewText(text))
	}
	result, err := call(types.Of(types.Text), args)
	return result.AsText(), err
}

// TestAgree passes over what is refused, so this checks that everyday patterns are not.
func TestEverydayRegexpsGiveTheirGroups(t *testing.T) {
	for _, c := range [][3]string{
		{"ann@x.io", `@(.*)$`, "x.io"},
		{"https://www.x.io/a", `^https?://(?:www\.)?([^/]+)`, "x.io"},
		{"v1.25 beta", `(\d+(?:\.\d+)?)`, "1.25"},
		{"<b>x</b>", `<(.*?)>`, "b"},
		{"task-12", `^(bug|task)-(\d+)$`, "task"},
		{"a cat", `\mcat\M`, "cat"},
	} {
		if got, err := callOnTexts(regexpSubstring, c[0], c[1]); got != c[2] || err != nil {
			t.Errorf("%s in %q gives %q, %v", c[1], c[0], got, err)
		}
	}
}

func TestCostlyTextsAreRefused(t *testing.T) {
	long := strings.Repeat("a", 1<<16)
	for name, c := range map[string]struct {
		call Func
		args []string
	}{
		"repeat":         {repeatText, []string{long, "2000000000"}},
		"lpad":           {padText("lpad"), []string{"a", "2000000000"}},
		"replace":        {replaceText, []string{long, "a", long}},
		"nested bounds":  {regexpLike, []string{"a", "((a{255}){255}){255}"}},
		"repeated scans": {regexpCount, []string{long, "a|a.*b{200}"}},
	} {
		if _, err := callOnTexts(c.call, c.args...); !errors.Is(err, types.ErrUnsupported) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if matches, err := matchLike(long, strings.Repeat("%a", 100)+"b"); matches || err != nil {
		t.Errorf("a LIKE with many wildcards gives %v, %v", matches, err)
	}
}
