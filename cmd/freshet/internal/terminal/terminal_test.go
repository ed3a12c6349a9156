package terminal

import "testing"

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Escape("é日本 \\"), "é日本 \\"},
		{Escape("a\n\t\r\x1b[2J\x00\x7f"), `a\n\t\r\x1b[2J\x00\x7f`},
		{Escape("\u009b\u202e\u2028\xff\ufffd"), `\u009b\u202e\u2028\xff` + "\ufffd"},
		{EscapeLines("a\r\n\tb\a"), "a\n    b\\x07"},
		{EscapeJSON("\"\u009b\x7f\"\n"), `"\u009b\u007f"` + "\n"},
		{Clip("日本語", 6), "日本語"},
		{Clip("日本語", 4), "日…"},
		{Clip("abc", 0), ""},
		{Canvas{Width: 3, Color: true}.Line(Bold, "a\nb"), "\x1b[1ma\\…\x1b[m"},
		{Canvas{Width: 3}.Line(Bold, "a"), "a"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestScreenWritesOnlyWhatDiffers(t *testing.T) {
	var s screen
	for _, step := range []struct {
		height int
		lines  []string
		want   string
	}{
		{2, []string{"a", "b", "cut"}, "\x1b[1H\x1b[Ka\x1b[2H\x1b[Kb"},
		{2, []string{"a", "b"}, ""},
		{2, []string{"a"}, "\x1b[2H\x1b[K"},
		{1, []string{"a"}, "\x1b[1H\x1b[Ka"},
	} {
		if got := string(s.update(Canvas{Width: 9, Height: step.height}, step.lines)); got != step.want {
			t.Errorf("%q: wrote %q, want %q", step.lines, got, step.want)
		}
	}
}
