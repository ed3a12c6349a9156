package table

import (
	"slices"
	"time"
)

// highlight dates what is new in after, and carries over the dates of what is not.
//
// A result has no keys, so rows are paired by their looks, from the surest sign to the
// weakest. A wrong pairing only highlights the wrong cells.
func highlight(before, after []*row, now time.Time) {
	signs := []func(i, j int) bool{
		func(i, j int) bool { return slices.EqualFunc(before[i].cells, after[j].cells, sameCell) },
		func(i, j int) bool { return sameCell(before[i].cells[0], after[j].cells[0]) },
		func(i, j int) bool { return i == j && 2*sameCells(before[i], after[j]) >= len(after[j].cells) },
	}
	taken, paired := make([]bool, len(before)), make([]bool, len(after))
	for _, sign := range signs {
		for j := range after {
			for i := 0; i < len(before) && !paired[j]; i++ {
				if !taken[i] && sign(i, j) {
					taken[i], paired[j] = true, true
					after[j].succeed(before[i], now)
				}
			}
		}
	}
	for j, r := range after {
		if !paired[j] {
			r.added = now
		}
	}
}

func sameCell(a, b cell) bool {
	return a.null == b.null && a.number == b.number && slices.Equal(a.lines, b.lines)
}

func sameCells(a, b *row) (n int) {
	for i := range a.cells {
		if sameCell(a.cells[i], b.cells[i]) {
			n++
		}
	}
	return n
}

// succeed makes r the next state of old.
func (r *row) succeed(old *row, now time.Time) {
	r.added, r.changed = old.added, map[place]time.Time{}
	for column, c := range r.cells {
		was, noticed := old.cells[column], false
		for n, line := range c.lines {
			if at := slices.Index(was.lines, line); at < 0 {
				r.changed[place{column, n}], noticed = now, true
			} else if then, ok := old.changed[place{column, at}]; ok {
				r.changed[place{column, n}] = then
			}
		}
		if !noticed && !sameCell(was, c) { // lines left or moved
			for n := range c.lines {
				r.changed[place{column, n}] = now
			}
		}
	}
}
