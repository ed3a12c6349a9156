package leaf

import (
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// segment is a run of consecutive rows that one index seek finds: the order's
// first terms equal those of the start, and the next one passes a test.
//
// A start is lowered to successive segments because SQLite answers a row value,
// or an OR with IS NULL, by scanning.
type segment struct {
	equal   int
	test    test
	limited bool
	// raw keeps SQLite from converting a value of the start to its column's affinity, at the price of the seek.
	raw bool
}

type test uint8

const (
	anyValue test = iota
	above
	below
	null
	notNull
)

// appendSegments appends, in order, the segments that hold the rows from start on.
func appendSegments(dst []segment, table *schema.Table, order value.Order, start source.Start) []segment {
	if len(start.Values) == 0 || !start.After {
		dst = append(dst, segment{equal: len(start.Values)})
	}
	for i := len(start.Values) - 1; i >= 0; i-- {
		term := order[i]
		nullsFirst := term.Desc == term.NullsHigh
		if start.Values[i].IsNull() {
			if nullsFirst {
				dst = append(dst, segment{equal: i, test: notNull})
			}
			continue
		}
		if term.Desc {
			dst = append(dst, segment{equal: i, test: below})
		} else {
			dst = append(dst, segment{equal: i, test: above})
		}
		if !nullsFirst && !table.Columns[term.Column].NotNull {
			dst = append(dst, segment{equal: i, test: null})
		}
	}
	return dst
}
