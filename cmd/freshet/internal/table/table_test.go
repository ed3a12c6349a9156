package table

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// grid's first row is its column names.
type grid [][]any

func (g grid) Len() int        { return len(g) - 1 }
func (g grid) Row(i int) []any { return g[i+1] }

func (g grid) Columns() (names []string) {
	for _, name := range g[0] {
		names = append(names, name.(string))
	}
	return names
}

var epoch = time.Unix(1e9, 0)

func expect(t *testing.T, lines []string, want string) {
	t.Helper()
	if got := "\n" + strings.Join(lines, "\n"); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

var mixed = grid{
	{"n", "text\a", "nested"},
	{int64(10), "日本語", json.RawMessage(`[{"a":1,"b":{"c":[null,""]}},{"a":"\u001b"},{}]`)},
	{2.0, nil, json.RawMessage(`[1,9e999]`)},
	{math.Inf(1), []byte{0, 255}, json.RawMessage(`{"a":{}}`)},
}

func TestPrint(t *testing.T) {
	var out strings.Builder
	if err := Print(&out, mixed); err != nil {
		t.Fatal(err)
	}
	expect(t, []string{out.String()}, `
    n  text\x07  nested
─────  ────────  ────────────────────────
   10  日本語    a: 1, b: {c: [null, ""]}
                 a: \x1b
                 {}
  2.0  NULL      [1, 9e999]
9e999  x'00ff'   a: {}
`)
}

func TestLiveFitsAnyCanvas(t *testing.T) {
	var live Live
	live.Set(mixed)
	for width := 3; width < 50; width++ {
		for height := range 10 {
			lines := live.Draw(terminal.Canvas{Width: width, Height: height}, epoch)
			for i, line := range lines {
				if i >= height || terminal.Width(line) > width {
					t.Fatalf("%d by %d: got %q", width, height, lines)
				}
			}
		}
	}
	expect(t, live.Draw(terminal.Canvas{Width: 30, Height: 6}, epoch), `
    n  text\x07  nested
  ───  ────────  ─────────────
   10  日本語    a: 1, b: {c:…
                 a: \x1b
                 {}
  … 2 rows not shown`)
}

func TestLiveHighlightsForAMoment(t *testing.T) {
	var live Live
	draw := func(after time.Duration) []string {
		lines := live.Draw(terminal.Canvas{Width: 40, Height: 9, Color: true}, epoch.Add(after))[2:]
		for i, line := range lines {
			lines[i] = strings.NewReplacer("\x1b[1;32m", "<new ", "\x1b[1;33m", "<changed ", "\x1b[m", ">").Replace(line)
		}
		return lines
	}
	names := []any{"k", "v"}
	live.Set(grid{names, {"a", "x"}, {"b", "x"}, {"c", json.RawMessage(`[[1]]`)}})
	expect(t, draw(0), "\n  a  x\n  b  x\n  c  [1]")
	next := grid{names, {"z", "x"}, {"b", "y"}, {"a", "x"}, {"c", json.RawMessage(`[[2],[1]]`)}}
	const marked = `
<new +> <new z>  <new x>
<changed ~> b  <changed y>
  a  x
<changed ~> c  <changed [2]>
     [1]`
	live.Set(next)
	expect(t, draw(0), marked)
	live.Set(next)
	expect(t, draw(HighlightTime/2), marked)
	expect(t, draw(HighlightTime), "\n  z  x\n  b  y\n  a  x\n  c  [2]\n     [1]")
}

// counter is a huge result that counts its reads.
type counter struct {
	first int
	reads *int
}

func (c counter) Columns() []string { return []string{"n"} }
func (c counter) Len() int          { return 1e9 }

func (c counter) Row(i int) []any {
	*c.reads++
	return []any{int64(c.first + i)}
}

func TestLiveReadsOnlyTheScreen(t *testing.T) {
	var (
		live  Live
		reads int
	)
	canvas := terminal.Canvas{Width: 40, Height: 5}
	live.Set(counter{0, &reads})
	live.Draw(canvas, epoch)
	live.Set(counter{5, &reads})
	// Rows that only moved into view are not new.
	expect(t, live.Draw(canvas, epoch), "\n  n\n  ─\n  5\n  6\n  … 999999998 rows not shown")
	if reads > 3*canvas.Height {
		t.Errorf("read %d rows", reads)
	}
}
