package op

import (
	lists "container/list"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
)

// recall is what the merges of a run have fetched in one step or hydration. A merge's part holds until its input pushes.
type recall struct {
	byMerge  map[*merging]*memory
	byGrowth *lists.List // of the merges, the latest first
	bytes    int64
}

// memory is one merge's part of a recall.
type memory struct {
	answers map[question]recalled // nil once it is forgotten
	bytes   int64
	place   *lists.Element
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

func (r *recall) of(m *merging) *memory {
	if r.byMerge == nil {
		r.byMerge, r.byGrowth = map[*merging]*memory{}, lists.New()
	}
	if r.byMerge[m] == nil {
		r.byMerge[m] = &memory{answers: map[question]recalled{}, place: r.byGrowth.PushFront(m)}
	}
	return r.byMerge[m]
}

func (r *recall) forget(m *merging) {
	if own := r.byMerge[m]; own != nil {
		r.bytes, own.answers = r.bytes-own.bytes, nil
		r.byGrowth.Remove(own.place)
		delete(r.byMerge, m)
	}
}

// take finds room for more in a memory, at the expense of those that grew longest ago, or reports that there is none.
func (r *recall) take(own *memory, bytes int, limit int64) bool {
	if own.answers == nil || own.bytes+int64(bytes) > limit {
		return false
	}
	r.byGrowth.MoveToFront(own.place)
	for own.bytes, r.bytes = own.bytes+int64(bytes), r.bytes+int64(bytes); r.bytes > limit; {
		r.forget(r.byGrowth.Back().Value.(*merging))
	}
	return true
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
	own := r.of(m)
	known := own.answers[q]
	if slices.ContainsFunc(known.rows, func(row value.Row) bool { return !run.read() || !yield(row) }) {
		return false
	} else if known.whole {
		return true
	}
	yielded := map[string]bool{} // they need not come first again
	for _, row := range known.rows {
		yielded[m.Identity.Key(row)] = true
	}
	rows, fits := slices.Clip(known.rows), true
	more = true
	fetch(func(row value.Row) bool {
		if len(yielded) > 0 && yielded[m.Identity.Key(row)] {
			return true
		}
		if fits = fits && r.take(own, row.Size()+EntryBytes, limit); fits {
			rows = append(rows, row)
		} else {
			rows = nil
		}
		more = yield(row)
		return more
	})
	if fits && r.take(own, len(q.key)+2*EntryBytes, limit) {
		own.answers[q] = recalled{rows, more}
	}
	return more && run.Err == nil
}
