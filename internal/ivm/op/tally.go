package op

import "github.com/freshet/freshet/internal/data/value"

// tally nets the matches that a batch gave to rows and took from them. From that
// and a bounded count of their matches now, it finds the rows whose matches
// crossed zero, with no stored counts.
type tally struct {
	index   map[string]int
	entries []tallyEntry
}

type tallyEntry struct {
	row value.Row
	net int
}

// add records that the row told apart by key was matched before, and whether it is now.
func (t *tally) add(key value.Order, row value.Row, was, is bool) {
	if was == is {
		return
	}
	i := 0
	if len(t.entries) > 0 && key.Compare(t.entries[0].row, row) != 0 {
		if t.index == nil {
			t.index = map[string]int{}
		}
		k, found := key.Key(row), false
		if i, found = t.index[k]; !found {
			i, t.index[k] = len(t.entries), len(t.entries)
		}
	}
	if i == len(t.entries) {
		t.entries = append(t.entries, tallyEntry{row: row})
	}
	if is {
		t.entries[i].net++
	} else {
		t.entries[i].net--
	}
}

// crossings visits the rows that got their first match or lost their last.
// count returns how many matches a row has now, and may stop at limit. There is no need of it if a row can have just a single match.
func (t *tally) crossings(single bool, count func(row value.Row, limit int) int, visit func(row value.Row, matched bool)) {
	for _, e := range t.entries {
		if gained := max(e.net, 0); e.net != 0 && (single || count(e.row, gained+1) == gained) {
			visit(e.row, e.net > 0)
		}
	}
}
