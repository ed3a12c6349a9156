package fulltext

import "strings"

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

// newestSegment returns the last segment of a structure's level 0, or 0 if that is empty.
func newestSegment(structure string) (segment int64, ok bool) {
	r := reader{rest: structure}
	r.bytes(4) // the configuration's cookie

	// A segment is its number and its first and last pages. With contentless_delete, five numbers about tombstones follow.
	fields := 3
	if r.accept("\xff\x00\x00\x01") {
		fields = 8
	}
	levels := r.varint()
	r.varint() // the segments of all levels
	r.varint() // the leaves ever written
	if levels == 0 {
		return 0, !r.failed
	}
	r.varint() // the segments that are being merged
	for n := r.varint(); n > 0 && !r.failed; n-- {
		segment = int64(r.varint())
		for range fields - 1 {
			r.varint()
		}
	}
	return segment, !r.failed
}
