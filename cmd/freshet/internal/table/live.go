package table

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// HighlightTime is how long a change stands out.
const HighlightTime = 1500 * time.Millisecond

// Live draws the top of a changing result. It reads only the rows that could be on
// screen. The zero value has no result yet. It is not safe for concurrent use.
type Live struct {
	latest Rows
	fresh  bool // latest has not been drawn
	drawn  window
	// layout only ever widens, so that columns do not jump about. It starts again when the terminal is resized.
	layout layout
	width  int
}

// window caches the first rows of a result, as many as have been needed for drawing.
type window struct {
	source Rows
	rows   []*row
}

type row struct {
	cells   []cell
	added   time.Time
	changed map[place]time.Time
}

// place is one line of one cell.
type place struct {
	column, line int
}

func (w *window) first(n int) []*row {
	n = min(n, w.source.Len())
	for i := len(w.rows); i < n; i++ {
		w.rows = append(w.rows, &row{cells: newCells(w.source.Row(i), onScreen)})
	}
	return w.rows[:n]
}

// Set replaces the result, which must not change afterwards.
func (t *Live) Set(rows Rows) { t.latest, t.fresh = rows, true }

// Draw returns the lines of the table at a moment. They fit the canvas.
func (t *Live) Draw(c terminal.Canvas, now time.Time) []string {
	if t.latest == nil || c.Height == 0 {
		return nil
	}
	t.catchUp(c, now)
	const header, gutter = 2, "  "
	rows := t.drawn.first(c.Height)
	rows = rows[:fitting(rows, c.Height-header)]
	for _, r := range rows {
		t.layout.widen(r.cells)
	}
	l := t.layout.fit(c.Width - len(gutter))
	hiddenColumns := len(t.layout.widths) - len(l.widths)
	room := c.Height
	if len(rows) < t.latest.Len() || hiddenColumns > 0 {
		room--
		// A first row that is too tall is better cut than left out.
		rows = t.drawn.first(max(fitting(rows, room-header), min(room-header, 1)))
	}

	dressed := func(style func(column int) terminal.Style) func(int, string) (string, int) {
		return func(column int, text string) (string, int) {
			text = terminal.Clip(text, l.widths[column])
			return c.Paint(style(column), text), terminal.Width(text)
		}
	}
	lines := []string{
		gutter + l.line(l.names, 0, dressed(func(int) terminal.Style { return terminal.Bold })),
		gutter + c.Paint(terminal.Dim, l.rule()),
	}
	for _, r := range rows {
		margin := r.margin(c, now)
		for n := range height(r.cells[:len(l.widths)]) {
			style := func(column int) terminal.Style { return r.style(place{column, n}, now) }
			lines = append(lines, margin+l.line(r.cells, n, dressed(style)))
			margin = gutter
		}
	}
	lines = lines[:min(len(lines), room)]
	if room < c.Height {
		lines = append(lines, c.Line(terminal.Dim, gutter+notShown(t.latest.Len()-len(rows), hiddenColumns)))
	}
	return lines
}

func (t *Live) catchUp(c terminal.Canvas, now time.Time) {
	restart := c.Width != t.width
	if t.fresh {
		next := window{source: t.latest}
		if t.drawn.source != nil && slices.Equal(t.drawn.source.Columns(), t.latest.Columns()) {
			// Rows from below the screen are compared too, so that moving up into view does not make them new.
			highlight(t.drawn.first(2*c.Height), next.first(c.Height), now)
		} else {
			restart = true
		}
		t.drawn, t.fresh = next, false
	}
	if restart {
		t.layout, t.width = newLayout(t.latest.Columns(), onScreen), c.Width
	}
}

// fitting returns how many of rows fit in a number of lines.
func fitting(rows []*row, lines int) int {
	for i, r := range rows {
		lines -= height(r.cells)
		if lines < 0 {
			return i
		}
	}
	return len(rows)
}

func notShown(rows, columns int) string {
	var parts []string
	if rows > 0 {
		parts = append(parts, Count(rows, "row"))
	}
	if columns > 0 {
		parts = append(parts, Count(columns, "column"))
	}
	return "… " + strings.Join(parts, " and ") + " not shown"
}

func recent(then, now time.Time) bool { return now.Sub(then) < HighlightTime }

// margin marks a change in a way that needs no color.
func (r *row) margin(c terminal.Canvas, now time.Time) string {
	if recent(r.added, now) {
		return c.Paint(terminal.Added, "+") + " "
	}
	for _, then := range r.changed {
		if recent(then, now) {
			return c.Paint(terminal.Changed, "~") + " "
		}
	}
	return "  "
}

func (r *row) style(p place, now time.Time) terminal.Style {
	switch {
	case recent(r.changed[p], now):
		return terminal.Changed
	case recent(r.added, now):
		return terminal.Added
	case r.cells[p.column].null:
		return terminal.Dim
	}
	return terminal.Plain
}
