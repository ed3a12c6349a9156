package op

import (
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// transform replaces each row of a batch by f(row), or drops it where that is nil.
func transform(changes []change.Change, f func(value.Row) value.Row) []change.Change {
	kept := changes[:0]
	for _, c := range changes {
		if c.Old != nil {
			c.Old = f(c.Old)
		}
		if c.New != nil {
			c.New = f(c.New)
		}
		kept = appendChange(kept, c.Old, c.New)
	}
	return kept
}

// appendChange appends the change from before to after, unless there is none. Either row may be nil.
func appendChange(changes []change.Change, before, after value.Row) []change.Change {
	if c := (change.Change{Old: before, New: after}); !c.Empty() {
		return append(changes, c)
	}
	return changes
}

// widened returns a copy of row with NULLs added up to a width.
func widened(row value.Row, width int) value.Row {
	wide := make(value.Row, width)
	copy(wide, row)
	return wide
}

// pick returns some columns of a row.
func pick(row value.Row, positions []int) value.Row {
	values := make(value.Row, len(positions))
	place(values, row, positions)
	return values
}

// place copies some columns of a row to dst. It copies nothing if row is nil.
func place(dst, row value.Row, positions []int) {
	if row != nil {
		for i, position := range positions {
			dst[i] = row[position]
		}
	}
}

// emptied returns a scratch slice with nothing in it, and with no capacity either if it has grown large.
func emptied[T any](scratch []T) []T {
	const keptCapacity = 4 // enough for a usual write, and little for each idle view to keep
	if cap(scratch) > keptCapacity {
		return nil
	}
	clear(scratch[:cap(scratch)])
	return scratch[:0]
}

// pop removes and returns the last item of a scratch list, or returns nil if there is none.
func pop[T any](list *[]*T) *T {
	last := len(*list) - 1
	if last < 0 {
		return nil
	}
	item := (*list)[last]
	*list = (*list)[:last]
	if last == 0 {
		*list = emptied(*list)
	}
	return item
}
