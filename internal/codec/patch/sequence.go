package patch

import (
	"github.com/freshet/freshet/internal/base/align"
	"github.com/freshet/freshet/internal/data/value"
)

// diffSequences patches an array whose elements have no identity. It leaves a
// long common subsequence alone, and pairs the rest from the surest evidence to
// the weakest. A wrong guess makes the patch longer, never incorrect.
func (b *builder) diffSequences(before, after array) {
	x, y := before.rows(), after.rows()
	same := func(i, j int) bool { return equalElements(before.element(x[i]), after.element(y[j])) }
	start := 0
	for start < min(len(x), len(y)) && same(start, start) {
		start++
	}
	for start < min(len(x), len(y)) && same(len(x)-1, len(y)-1) {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	x, y = x[start:], y[start:]
	if len(x) == 1 && len(y) == 1 {
		b.diffElements(start, before.element(x[0]), after.element(y[0]))
		return
	}

	names := spellings{number: make(map[string]int32, len(x))}
	xs, ys := names.numberRows(before, x), names.numberRows(after, y)
	common := align.Common(xs, ys, len(names.text))
	s := script{make([]entry, 0, len(x)-len(common)), make([]entry, 0, len(y)-len(common))}
	next := align.Match{}
	for _, m := range append(common, align.Match{X: len(x), Y: len(y)}) {
		for i := next.X; i < m.X; i++ {
			s.before = append(s.before, entry{element: before.element(x[i]), rank: start + i, label: names.text[xs[i]]})
		}
		for j := next.Y; j < m.Y; j++ {
			s.after = append(s.after, entry{element: after.element(y[j]), rank: start + j, label: names.text[ys[j]]})
		}
		next = align.Match{X: m.X + 1, Y: m.Y + 1}
	}

	s.pairByLabel(func(e *entry) (string, bool) { return e.label, true })
	s.pairInPlace(func(x, y element, alone bool) bool { return alone && 2*commonCells(x, y) >= x.width() })
	s.pairByLabel(firstField)
	s.settle()
	s.pairInPlace(func(x, y element, alone bool) bool { return alone || x.width() == 1 || commonCells(x, y) > 0 })
	b.play(&s)
}

// spellings gives each distinct JSON text a number, so that elements can be compared as integers.
type spellings struct {
	number map[string]int32
	text   []string
}

func (s *spellings) numberRows(a array, rows []value.Row) []int32 {
	numbers := make([]int32, len(rows))
	var buf []byte
	for i, row := range rows {
		buf = a.element(row).appendJSON(buf[:0])
		n, ok := s.number[string(buf)]
		if !ok {
			n = int32(len(s.text))
			s.text = append(s.text, string(buf))
			s.number[s.text[n]] = n
		}
		numbers[i] = n
	}
	return numbers
}

// firstField spells the first column of a row, or the first member of an object, which is often an id.
func firstField(e *entry) (string, bool) {
	first := e.cell(0)
	if e.width() == 1 {
		first = first.resolve()
		if first.shape() != objectShape || len(first.Doc().Members()) == 0 {
			return "", false
		}
		first = memberDatum(first.Doc().Members()[0])
	}
	return string(first.appendJSON(nil)), true
}

func commonCells(a, b element) int {
	n := 0
	for i := range a.width() {
		if equal(a.cell(i), b.cell(i)) {
			n++
		}
	}
	return n
}
