package diagnose

import (
	"strings"
	"testing"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/sql/query"
)

func TestCaretIsUnderTheCulprit(t *testing.T) {
	for _, sql := range []string{
		"#", "a\r\n\t'日本語\x1b' # b\r\nc", strings.Repeat("long ", 99) + "#" + strings.Repeat(" long", 99), "\xff\xfe #",
	} {
		report := Report(WithHint(&query.Error{Message: "bad\a", SQL: sql, Offset: strings.Index(sql, "#")}, "mend it"))
		lines := strings.Split(report, "\n")
		if len(lines) != 4 || lines[3] != "hint: mend it" || len(lines[1]) > 140 || strings.ContainsAny(report, "\a\x1b\r\t") {
			t.Fatalf("got %q", report)
		}
		if before, _, _ := strings.Cut(lines[1], "#"); terminal.Width(before) != strings.Index(lines[2], "^") {
			t.Errorf("the caret is astray:\n%s", report)
		}
	}
}
