package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
)

// A fetch from SQLite costs as much as reading a few rows. So a join that has many rows to probe for asks for their
// partners in one fetch.
const (
	// probesAtOnce is how many rows share a fetch. A join reads so many one by one first, in case its caller wants few.
	probesAtOnce = 128
	// mostPrefetched bounds the partners that are held. With more for each row, the fetches are a small part of the cost anyway.
	mostPrefetched = 16 * probesAtOnce
)

// prefetched is the candidate partners of some rows, sorted by key.
type prefetched struct {
	partners []value.Row
	// valid means that it has all those of the rows that it was last filled for.
	valid, givenUp bool
}

// prefetches reports whether the probes of one side can share a fetch.
func (j *join) prefetches(side int) bool {
	p := &j.Sides[side].Probe
	return len(p.Key) == 1 && p.Range == nil && p.Path.Multi && p.Path.Stored && !p.Path.Unindexed
}

func (p *prefetched) fill(j *join, side int, rows []value.Row) {
	if p.valid = false; p.givenUp || len(rows) == 0 {
		return
	}
	probe, partnerKey := &j.Sides[side].Probe, j.Sides[1-side].Probe.Key
	keys := make([]value.Row, len(rows))
	for i, row := range rows {
		keys[i] = probe.Key.Values(row)
	}
	compare := value.Order{{Collation: probe.Key[0].Collation}}.Compare
	slices.SortFunc(keys, compare)
	keys = slices.CompactFunc(keys, func(a, b value.Row) bool { return compare(a, b) == 0 })

	p.partners = p.partners[:0]
	j.inputs[1-side].Fetch(Request{Path: probe.Path, Keys: keys}, func(partner value.Row) bool {
		p.partners = append(p.partners, partner)
		p.givenUp = len(p.partners) > mostPrefetched
		return !p.givenUp
	})
	slices.SortFunc(p.partners, partnerKey.Compare) // which they mostly are already
	p.valid = !p.givenUp
}

// of returns the partners of one of the rows.
func (p *prefetched) of(j *join, side int, row value.Row) []value.Row {
	key, partnerKey := j.Sides[side].Probe.Key.Values(row), j.Sides[1-side].Probe.Key
	from, _ := slices.BinarySearchFunc(p.partners, key, partnerKey.CompareTo)
	to := from
	for to < len(p.partners) && partnerKey.CompareTo(p.partners[to], key) == 0 {
		to++
	}
	return p.partners[from:to]
}

// fetchAhead is a fetch of all the rows of one side, which prefetches for each batch of them before it visits any.
func (j *join) fetchAhead(side int, ahead *prefetched, req Request, visit func(value.Row) bool) {
	var batch []value.Row
	singly, more := probesAtOnce, true
	visitBatch := func() {
		ahead.fill(j, side, batch)
		more, batch = yieldAll(batch, visit), batch[:0]
	}
	j.scope.fetch(j.inputs[side], req, func(row value.Row) bool {
		if singly > 0 {
			singly--
			more = visit(row)
		} else if batch = append(batch, row); len(batch) == probesAtOnce {
			visitBatch()
		}
		return more
	})
	if more && len(batch) > 0 {
		visitBatch()
	}
}

// probing returns the rows of some changes that need their partners.
func (s *JoinSide) probing(changes []change.Change) (rows []value.Row) {
	for _, c := range changes {
		for _, row := range [...]value.Row{c.Old, c.New} {
			if row != nil && c.Affects(s.Reads) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}
