package table

import (
	"io"
	"strings"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

const (
	// pageRows is how many rows are measured together, which bounds the memory for a result of any size.
	pageRows = 1000
	// widestPadding keeps one long value from padding every other row. Longer values stick out.
	widestPadding = 100
)

// Writer prints a table with nothing cut and no styles.
type Writer struct {
	out    io.Writer
	layout layout
	page   [][]cell
	rows   int
	headed bool
}

// NewWriter starts a table. The caller ends it with Flush.
func NewWriter(out io.Writer, columns []string) *Writer {
	return &Writer{out: out, layout: newLayout(columns, whole)}
}

// Add adds a row, whose values are like those of Rows.
func (w *Writer) Add(values []any) error {
	row := newCells(values, whole)
	w.layout.widen(row)
	w.rows++
	w.page = append(w.page, row)
	if len(w.page) < pageRows {
		return nil
	}
	return w.Flush()
}

// Len returns the number of rows added.
func (w *Writer) Len() int { return w.rows }

// Flush prints the rows that are waiting.
func (w *Writer) Flush() error {
	for i, width := range w.layout.widths {
		w.layout.widths[i] = min(width, widestPadding)
	}
	asIs := func(_ int, text string) (string, int) { return text, terminal.Width(text) }
	var b strings.Builder
	if !w.headed {
		b.WriteString(w.layout.line(w.layout.names, 0, asIs) + "\n" + w.layout.rule() + "\n")
	}
	for _, row := range w.page {
		for n := range height(row) {
			b.WriteString(w.layout.line(row, n, asIs) + "\n")
		}
	}
	w.page, w.headed = w.page[:0], true
	_, err := io.WriteString(w.out, b.String())
	return err
}

// Print prints rows as a Writer does.
func Print(out io.Writer, rows Rows) error {
	w := NewWriter(out, rows.Columns())
	for i := range rows.Len() {
		if err := w.Add(rows.Row(i)); err != nil {
			return err
		}
	}
	return w.Flush()
}
