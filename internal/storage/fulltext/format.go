package fulltext

import (
	"iter"
	"strings"
)

// The records of %_data. Only the structure and the leaves say what the index holds: the others are totals for ranking,
// indexes of long doclists, and tombstones, which come with a deletion from %_docsize.

// The rowids of the record that counts all documents and their tokens, and of the one that lists the segments.
const averagesID, structureID = 1, 10

// mainIndex is the first byte of every key in the main index. Those of the prefix indexes start with later ones.
const mainIndex = '0'

// leafOf returns the segment and the page number, from 1, of the leaf with a rowid. It reports false for any other record.
//
// From the low end, a rowid has 31 bits of page number, 6 that are set only in a doclist index, and 16 of segment.
// A tombstone page sets the next bit.
func leafOf(rowid int64) (segment, page int64, ok bool) {
	segment, page = rowid>>37, rowid&(1<<31-1)
	return segment, page, 0 < segment && segment < 1<<16 && rowid>>31&(1<<6-1) == 0
}

func leafID(segment, page int64) int64 { return segment<<37 + page }

// tombstonesOf returns the segment of the page of tombstones with a rowid. It reports false for any other record.
func tombstonesOf(rowid int64) (segment int64, ok bool) {
	return rowid >> 37 & (1<<16 - 1), rowid>>53 == 1
}

// tombstones yields the rowids on a page of them. That is a hash table, after a header whose first byte is the size of a
// slot, and whose second is set for the rowid 0.
func tombstones(page string) iter.Seq[int64] {
	const headerSize = 8
	return func(yield func(int64) bool) {
		if len(page) < headerSize || page[1] != 0 && !yield(0) {
			return
		}
		size := 8
		if page[0] == 4 {
			size = 4
		}
		for slots := page[headerSize:]; len(slots) >= size; slots = slots[size:] {
			var rowid int64
			for _, b := range []byte(slots[:size]) {
				rowid = rowid<<8 | int64(b)
			}
			if rowid != 0 && !yield(rowid) {
				return
			}
		}
	}
}

// reader reads a record. After a read that does not fit, it is empty and has failed.
type reader struct {
	rest   string
	failed bool
}

func (r *reader) fail() { *r = reader{failed: true} }

// varint reads SQLite's big-endian kind, in which a ninth byte has all eight bits.
func (r *reader) varint() uint64 {
	var v uint64
	for i := range len(r.rest) {
		b := r.rest[i]
		if i == 8 {
			r.rest = r.rest[9:]
			return v<<8 | uint64(b)
		}
		v = v<<7 | uint64(b&0x7f)
		if b < 0x80 {
			r.rest = r.rest[i+1:]
			return v
		}
	}
	r.fail()
	return 0
}

func (r *reader) bytes(n uint64) string {
	if n > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) uint16() uint64 {
	if b := r.bytes(2); b != "" {
		return uint64(b[0])<<8 | uint64(b[1])
	}
	return 0
}

// accept skips prefix, if it is next.
func (r *reader) accept(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// segment is the leaves of a segment that count. A merge that has read them all sets first to 0, and deletes them later.
type segment struct {
	id, level, first, last int64
}

// readStructure returns the segments of a structure, each level's from the oldest to the newest.
func readStructure(structure string) (segments []segment, ok bool) {
	r := reader{rest: structure}
	r.bytes(4) // the configuration's cookie

	// With contentless_delete, five numbers about tombstones follow each segment's own.
	extra := 0
	if r.accept("\xff\x00\x00\x01") {
		extra = 5
	}
	levels := r.varint()
	r.varint() // the segments of all levels
	r.varint() // the leaves ever written
	for level := uint64(0); level < levels && !r.failed; level++ {
		r.varint() // the segments that are being merged
		for n := r.varint(); n > 0 && !r.failed; n-- {
			segments = append(segments, segment{int64(r.varint()), int64(level), int64(r.varint()), int64(r.varint())})
			for range extra {
				r.varint()
			}
		}
	}
	return segments, !r.failed
}

// newestSegment returns the last segment of a structure's level 0, or 0 if that is empty.
func newestSegment(structure string) (id int64, ok bool) {
	segments, ok := readStructure(structure)
	for _, s := range segments {
		if s.level == 0 {
			id = s.id
		}
	}
	return id, ok
}
