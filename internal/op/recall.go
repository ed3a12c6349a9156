package op

import (
	"slices"

	"github.com/freshet/freshet/internal/value"
)

// recall is what the merges of a run have fetched in one step or hydration. A merge's part holds until its input pushes.
type recall struct {
	answers map[*merging]map[question]recalled
	bytes   int64
	era     int // how often it has been emptied to make room
}

// question is a request by a path, or one for all that comes of one row of an origin.
type question struct {
	path   *Path
	origin Operator
	key    string
}

// recalled is the rows that were taken of an answer, which may not be the whole.
type recalled struct {
	rows  []value.Row
	whole bool
}

func (r *recall) forget(m *merging) { delete(r.answers, m) }

func (r *recall) store(m *merging, q question, answer recalled) {
	if r.answers == nil {
		r.answers = map[*merging]map[question]recalled{}
	}
	if r.answers[m] == nil {
		r.answers[m] = map[question]recalled{}
	}
	r.answers[m][q] = answer
}

// take accounts for bytes, and starts a new era if they pass the limit.
func (r *recall) take(bytes int, limit int64) {
	if r.bytes += int64(bytes); r.bytes > limit {
		*r = recall{era: r.era + 1}
	}
}

// fetchByOrigin answers a request in no order to the input, or reports that it has no origin. Requests by different
// columns of one table lead to the same rows. So it asks the origin directly, and recalls what comes of each row.
func (m *merging) fetchByOrigin(req Request, yield func(value.Row) bool) (answered bool) {
	from := originOf(m.input, req.Path)
	if from.Operator == nil {
		return false
	}
	expand := m.recallingExpander(from, req.Path)
	req.Path = from.path
	from.Fetch(req, func(row value.Row) bool { return expand(row, yield) })
	return true
}

// fetchRecalling answers any request to the input, which it asks only the first time.
func (m *merging) fetchRecalling(req Request, yield func(value.Row) bool) {
	var key []byte
	for _, v := range slices.Concat(req.Key, req.Start.Values, value.Row{value.NewBool(req.Start.After)}) {
		key = value.AppendExactKey(key, v)
	}
	m.answer(question{path: req.Path, key: string(key)}, func(yield func(value.Row) bool) { m.input.Fetch(req, yield) }, yield)
}

// recallingExpander is expanderFrom for the merge's input. It goes below only for what it does not recall.
func (m *merging) recallingExpander(from origin, path *Path) expander {
	var below expander
	return func(row value.Row, yield func(value.Row) bool) bool {
		return m.answer(question{origin: from.Operator, key: from.identity.Key(row)}, func(yield func(value.Row) bool) {
			if below == nil {
				below = expanderFrom(from, m.input, path)
			}
			below(row, yield)
		}, yield)
	}
}

// answer yields the rows that it recalls for q, and then any others that fetch has. It reports whether yield wants more.
func (m *merging) answer(q question, fetch func(yield func(value.Row) bool), yield func(value.Row) bool) (more bool) {
	run := m.scope.run
	r, limit := &run.world.recall, run.world.spare()
	known, era := r.answers[m][q], r.era
	if slices.ContainsFunc(known.rows, func(row value.Row) bool { return !run.read() || !yield(row) }) {
		return false
	} else if known.whole {
		return true
	}
	yielded := map[string]bool{} // they need not come first again
	for _, row := range known.rows {
		yielded[m.Identity.Key(row)] = true
	}
	rows := slices.Clip(known.rows)
	more = true
	fetch(func(row value.Row) bool {
		if len(yielded) > 0 && yielded[m.Identity.Key(row)] {
			return true
		}
		if r.era == era {
			rows = append(rows, row)
			r.take(row.Size()+EntryBytes, limit)
		} else {
			rows = nil
		}
		more = yield(row)
		return more
	})
	if r.take(len(q.key)+2*EntryBytes, limit); r.era == era {
		r.store(m, q, recalled{rows, more})
	}
	return more && run.Err == nil
}
