package terminal

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// cells counts characters of ambiguous width as narrow in every locale, as nearly all terminals draw them.
var cells = &runewidth.Condition{StrictEmojiNeutral: true}

// Width returns the number of terminal cells that s takes. s must have no control characters.
func Width(s string) int { return cells.StringWidth(s) }

// Clip cuts s to width cells, and marks a cut with an ellipsis.
func Clip(s string, width int) string {
	if width <= 0 {
		return ""
	}
	return cells.Truncate(s, width, "…")
}

// isControl reports whether r could move the cursor, change the terminal's state or reorder text.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells control characters and invalid UTF-8 with backslashes, so that s is one harmless line.
func Escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch short := strings.IndexRune("\n\r\t", r); {
		case short >= 0:
			b.WriteString(`\` + "nrt"[short:short+1])
		case size == 1 && (r == utf8.RuneError || isControl(r)):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case isControl(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// EscapeLines is Escape for text that is meant to have line ends and tabs.
func EscapeLines(s string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(s), "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// EscapeJSON escapes the control characters that JSON allows in a string. The value stays the same.
func EscapeJSON(text string) string {
	var b strings.Builder
	for _, r := range text {
		if isRawInJSON(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// JSONWriter returns a writer that applies EscapeJSON. Each write must be whole characters, as a line of a log or a message is.
func JSONWriter(w io.Writer) io.Writer { return jsonWriter{w} }

type jsonWriter struct{ out io.Writer }

func (w jsonWriter) Write(p []byte) (int, error) {
	if utf8.Valid(p) && !bytes.ContainsFunc(p, isRawInJSON) {
		return w.out.Write(p)
	}
	if _, err := io.WriteString(w.out, EscapeJSON(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func isRawInJSON(r rune) bool { return r > '~' && isControl(r) }

// Style is the parameters of an SGR sequence.
type Style string

// The styles use the terminal's own palette, so that they suit light and dark themes.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Code    Style = "36"
	Failure Style = "1;31"
	Added   Style = "1;32"
	Changed Style = "1;33"
)

// Canvas is the room that there is to draw in.
type Canvas struct {
	Width, Height int
	Color         bool
}

// Paint returns s in a style, if the canvas has color.
func (c Canvas) Paint(style Style, s string) string {
	if !c.Color || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[m"
}

// Line returns any text as one line that fits the canvas.
func (c Canvas) Line(style Style, s string) string { return c.Paint(style, Clip(Escape(s), c.Width)) }

// WithHeight returns c with another height, which is at least 0.
func (c Canvas) WithHeight(height int) Canvas {
	c.Height = max(height, 0)
	return c
}
