package op

import (
	"slices"
	"sort"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
)

// keyRange is the keys from one up to, but not including, another.
type keyRange struct{ from, to string }

const afterAll = "\xff" // value.AfterAll

// partitionDiff finds the rows whose window functions may differ between two versions of a partition.
//
// Those are the changed rows, the rows whose frames reach them, and some of the runs of rows in between. A run is told
// by its ends (see appendState). So a row that moves costs the rows that it passes, and one that is appended costs no others.
type partitionDiff struct {
	before, after      value.List
	oldReader, reader  windowReader
	oldState, newState []byte
	// differs has positions in after.
	differs []span
}

// changedRanges returns the keys that may differ, in order. With byPeers, it does not divide rows that tie.
func changedRanges(calls []windowCall, before, after value.List, byPeers bool) []keyRange {
	// Past one change for so many rows, it is quicker to compute them all.
	const rowsPerChange = 8
	whole := []keyRange{{"", afterAll}}
	d := partitionDiff{before: before, after: after, oldReader: newWindowReader(calls), reader: newWindowReader(calls)}
	cuts, changesLeft := []int{0, after.Len()}, after.Len()/rowsPerChange
	for edit := range btree.Diff(before, after, sameItem) {
		changesLeft--
		if changesLeft < 0 {
			return whole
		}
		item := edit.New
		if !edit.InNew {
			item = edit.Old
		}
		s := spotOf(after, edit.Key(), item.Identity())
		near := d.reaching(s.at)
		d.differs = append(d.differs, near)
		cuts = append(cuts, near.from, near.to, s.peers().from, s.peers().to)
	}
	d.compareRuns(cuts)
	return d.ranges(byPeers)
}

func sameItem(a, b value.Item) bool { return slices.EqualFunc(a.Row(), b.Row(), value.Unchanged) }

// reaching returns the rows that have a position within their reach. Its neighbours are among them.
func (d *partitionDiff) reaching(at int) span {
	n := d.after.Len()
	near := span{max(at-1, 0), min(at+1, n)}
	for i := range d.reader.calls {
		c := &d.reader.calls[i]
		if !c.Frame.Start.HasOffset() && !c.Frame.End.HasOffset() {
			continue
		}
		reach := func(row int) span {
			s := spotAt(d.after, row)
			return c.reach(&s)
		}
		near.from = sort.Search(near.from, func(row int) bool { return reach(row).to >= at })
		near.to += sort.Search(n-near.to, func(i int) bool { return reach(near.to+i).from > at+1 })
	}
	return near
}

// compareRuns adds the runs between some cuts that differ.
func (d *partitionDiff) compareRuns(cuts []int) {
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	known := merged(d.differs)
	d.differs = slices.Clone(known)
	for i, to := range cuts[1:] {
		from := cuts[i]
		for len(known) > 0 && known[0].to <= from {
			known = known[1:]
		}
		if (len(known) == 0 || known[0].from > from) && (d.stateDiffers(from) || d.stateDiffers(to-1)) {
			d.differs = append(d.differs, span{from, to})
		}
	}
}

func (d *partitionDiff) stateDiffers(at int) bool {
	is := spotAt(d.after, at)
	was := spotOf(d.before, d.after.KeyAt(at), len(is.sortKey))
	d.oldState, d.newState = d.oldReader.appendState(d.oldState[:0], &was), d.reader.appendState(d.newState[:0], &is)
	return string(d.oldState) != string(d.newState)
}

// merged sorts spans, and joins those that touch.
func merged(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.from <= joined[last].to {
			joined[last].to = max(joined[last].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// ranges returns the keys of the spans that differ. A span that has the first or the last row goes on beyond it.
func (d *partitionDiff) ranges(byPeers bool) (ranges []keyRange) {
	keyAt := func(at int) string {
		if byPeers {
			return spotAt(d.after, at).sortKey
		}
		return d.after.KeyAt(at)
	}
	for _, s := range merged(d.differs) {
		if byPeers { // a row that is not in the partition may have the values of the one before it or the one after
			s = span{s.from - 1, s.to + 1}
		}
		r := keyRange{"", afterAll}
		if s.from > 0 {
			r.from = keyAt(s.from)
		}
		if s.to < d.after.Len() {
			r.to = keyAt(s.to-1) + afterAll
		}
		if last := len(ranges) - 1; last >= 0 && r.from < ranges[last].to {
			ranges[last].to = r.to
		} else {
			ranges = append(ranges, r)
		}
	}
	return ranges
}
