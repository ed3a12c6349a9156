// Package table shows rows as text: whole, or fitted to a terminal with their changes highlighted.
package table

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// Rows is a result that can be read in any order. A value is nil, an int64, a
// float64, a string, a []byte or a valid json.RawMessage.
type Rows interface {
	Columns() []string
	Len() int
	Row(i int) []any
}

// Count returns "1 row" or "2 rows", for a noun with a regular plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

const (
	gap = "  "
	// narrowest is how far a column shrinks before columns are left out.
	narrowest = 8
)

// layout is the names and widths of the columns.
type layout struct {
	names  []cell
	widths []int
}

func newLayout(columns []string, limit limits) layout {
	l := layout{widths: make([]int, len(columns))}
	for _, name := range columns {
		l.names = append(l.names, newCell(name, limit))
	}
	l.widen(l.names)
	return l
}

func (l layout) widen(row []cell) {
	for i, c := range row {
		l.names[i].number = l.names[i].number || c.number
		for _, line := range c.lines {
			l.widths[i] = max(l.widths[i], terminal.Width(line), 1)
		}
	}
}

// fit returns the layout within width. It narrows the widest columns, and if that is not enough, drops the last ones.
func (l layout) fit(width int) layout {
	total := func(widths []int, most int) int {
		sum := len(gap) * (len(widths) - 1)
		for _, w := range widths {
			sum += min(w, most)
		}
		return sum
	}
	n := min(1, len(l.widths))
	for n < len(l.widths) && total(l.widths[:n+1], narrowest) <= width {
		n++
	}
	widths, most := slices.Clone(l.widths[:n]), max(width, 1)
	for most > 1 && total(widths, most) > width {
		most--
	}
	for i, w := range widths {
		widths[i] = min(w, most)
	}
	return layout{l.names[:n], widths}
}

func (l layout) rule() string {
	parts := make([]string, len(l.widths))
	for i, w := range l.widths {
		parts[i] = strings.Repeat("─", w)
	}
	return strings.Join(parts, gap)
}

func height(row []cell) int {
	h := 1
	for _, c := range row {
		h = max(h, len(c.lines))
	}
	return h
}

// line returns line n of a row. dress gets a column's text, and returns it as drawn, with the cells that it takes.
func (l layout) line(row []cell, n int, dress func(column int, text string) (string, int)) string {
	var b strings.Builder
	spaces := 0 // held back, so that no line ends in padding
	for i, width := range l.widths {
		if c := row[i]; n < len(c.lines) && c.lines[n] != "" {
			text, used := dress(i, c.lines[n])
			width = max(width-used, 0)
			if c.number {
				spaces, width = spaces+width, 0
			}
			b.WriteString(strings.Repeat(" ", spaces) + text)
			spaces = 0
		}
		spaces += width + len(gap)
	}
	return b.String()
}
