package op

import "github.com/freshet/freshet/internal/data/value"

// matchChanges nets the matches that one batch gave to rows and took from them. Outer joins and EXISTS need to know
// which rows got their first match or lost their last. This finds them with no stored counts: if a row gained
// two matches and now has exactly two, it had none before.
type matchChanges struct {
	rows  []netMatches
	index map[string]int // of all rows but the first, so that a batch with one row needs no map
}

type netMatches struct {
	row value.Row
	net int
}

// add records whether the row that key tells apart had a certain match before, and whether it has it now.
func (m *matchChanges) add(key value.Order, row value.Row, was, is bool) {
	switch {
	case is && !was:
		m.find(key, row).net++
	case was && !is:
		m.find(key, row).net--
	}
}

func (m *matchChanges) find(key value.Order, row value.Row) *netMatches {
	if len(m.rows) > 0 {
		if key.Compare(m.rows[0].row, row) == 0 {
			return &m.rows[0]
		}
		k := key.Key(row)
		if i, found := m.index[k]; found {
			return &m.rows[i]
		}
		if m.index == nil {
			m.index = map[string]int{}
		}
		m.index[k] = len(m.rows)
	}
	m.rows = append(m.rows, netMatches{row: row})
	return &m.rows[len(m.rows)-1]
}

// crossings visits the rows that got their first match or lost their last. count returns how many matches a row
// has now, and may stop at limit. It is not called if single says that no row can have more than one.
func (m *matchChanges) crossings(single bool, count func(row value.Row, limit int) int, visit func(row value.Row, matched bool)) {
	for _, r := range m.rows {
		gained := max(r.net, 0)
		if r.net != 0 && (single || count(r.row, gained+1) == gained) {
			visit(r.row, r.net > 0)
		}
	}
}
