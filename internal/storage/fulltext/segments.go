package fulltext

import (
	"maps"
	"slices"
)

// leafSet is the blocks of some leaves, by rowid.
type leafSet map[int64]string

// indexSide is what one of two versions of an index has that the other lacks.
type indexSide struct {
	leaves leafSet
	// segments is nil if both have the same structure.
	segments map[int64]segment
}

// changedLeaves returns, in order, the leaves that count in only the old version, and those that do in only the new.
func changedLeaves(before, after []Row, read func(int64) (string, bool)) (gone, come []Row, ok bool) {
	old, oldOK := readSide(before)
	now, nowOK := readSide(after)
	if !oldOK || !nowOK || (old.segments == nil) != (now.segments == nil) {
		return nil, nil, false
	}
	gone, oldOK = old.only(now, read)
	come, nowOK = now.only(old, read)
	return gone, come, oldOK && nowOK
}

func readSide(rows []Row) (side indexSide, ok bool) {
	side.leaves = leafSet{}
	for _, row := range rows {
		if _, _, isLeaf := leafOf(row.Rowid); isLeaf && row.Shadow == Data {
			side.leaves[row.Rowid] = row.Block
		} else if row.Rowid == structureID && row.Shadow == Data {
			segments, ok := readStructure(row.Block)
			if !ok {
				return side, false
			}
			side.segments = map[int64]segment{}
			for _, s := range segments {
				side.segments[s.id] = s
			}
		}
	}
	return side, true
}

func (s indexSide) counts(rowid int64) bool {
	id, page, _ := leafOf(rowid)
	segment := s.segments[id]
	return s.segments == nil || 0 < segment.first && segment.first <= page && page <= segment.last
}

// only returns the leaves that count in s, and that differ or do not count in other.
func (s indexSide) only(other indexSide, read func(int64) (string, bool)) (rows []Row, ok bool) {
	leaves := maps.Clone(s.leaves)
	maps.DeleteFunc(leaves, func(rowid int64, _ string) bool { return !s.counts(rowid) })
	for id, segment := range s.segments {
		if theirs := other.segments[id]; segment.first == 0 || theirs.first == segment.first && theirs.last == segment.last {
			continue
		}
		for page := segment.first; page <= segment.last; page++ {
			rowid := leafID(id, page)
			if _, changed := leaves[rowid]; !changed && !other.counts(rowid) {
				if leaves[rowid], ok = read(rowid); !ok {
					return nil, false
				}
			}
		}
	}
	for _, rowid := range slices.Sorted(maps.Keys(leaves)) {
		rows = append(rows, Row{Shadow: Data, Rowid: rowid, Block: leaves[rowid]})
	}
	return rows, true
}

// uncoversDocument reports whether a document is listed anew and has lost a tombstone. If an index is emptied and filled
// again, its leaves can come out as they were, and then nothing else shows that document's terms.
func uncoversDocument(before, after []Row) bool {
	type tombstone struct{ segment, rowid int64 }
	lost := map[tombstone]bool{}
	for i, row := range slices.Concat(before, after) {
		if segment, ok := tombstonesOf(row.Rowid); ok && row.Shadow == Data {
			for rowid := range tombstones(row.Block) {
				lost[tombstone{segment, rowid}] = i < len(before)
			}
		}
	}
	uncovered := map[int64]bool{}
	for t, isLost := range lost {
		uncovered[t.rowid] = uncovered[t.rowid] || isLost
	}
	return slices.ContainsFunc(after, func(row Row) bool { return row.Shadow == Docsize && uncovered[row.Rowid] })
}
