package fulltext

import "github.com/freshet/freshet/internal/data/schema"

// entry is one document's place in a doclist.
type entry struct {
	rowid   int64
	size    uint64 // of the position list
	deletes bool   // it is a delete marker, which may have new positions too
}

// leafReader reads the doclists of a leaf, and the entries that start on it. It keeps the last key when it opens another
// leaf, since that doclist may go on there.
//
// A leaf has a header of two offsets: of the first rowid, if that precedes every key, and of the footer. The footer has the
// offset of each key, as a difference from the last. Each key is followed by its doclist.
type leafReader struct {
	detail schema.Detail

	key       []byte // the index's byte and then the term; empty if the doclist starts on a leaf that was not read
	entry     entry
	positions string // as much of the entry's position list as is on this leaf
	overflow  string // the end of a position list that starts on an earlier leaf
	failed    bool   // the leaf is malformed

	body      string // the leaf without its footer
	footer    reader
	continued string // the entries before the first key, until they are read
	firstKey  uint64 // its offset, or the body's length if there is none
	nextKey   uint64 // likewise
	doclist   reader
}

func (l *leafReader) open(leaf string) {
	const headerSize = 4
	*l = leafReader{detail: l.detail, key: l.key}
	header := reader{rest: leaf}
	firstRowid, footerStart := header.uint16(), header.uint16()
	if footerStart < headerSize || footerStart > uint64(len(leaf)) {
		l.failed = true
		return
	}
	l.body, l.footer = leaf[:footerStart], reader{rest: leaf[footerStart:]}
	l.findNextKey()
	l.firstKey = l.nextKey
	if l.firstKey < headerSize || firstRowid != 0 && (firstRowid < headerSize || firstRowid > l.firstKey) {
		l.failed = true
	}
	switch {
	case l.failed:
	case firstRowid == 0:
		l.overflow = l.body[headerSize:l.firstKey]
	default:
		l.overflow, l.continued = l.body[headerSize:firstRowid], l.body[firstRowid:l.firstKey]
	}
}

func (l *leafReader) findNextKey() {
	end := uint64(len(l.body))
	if l.footer.rest == "" {
		l.nextKey = end
		return
	}
	distance := l.footer.varint()
	l.failed = l.failed || distance == 0 || distance >= end-l.nextKey
	l.nextKey += distance
}

// nextDoclist skips any entries that are left, and reports whether there is another doclist.
func (l *leafReader) nextDoclist() bool {
	l.entry = entry{}
	if l.continued != "" {
		l.doclist, l.continued = reader{rest: l.continued}, ""
		return true
	}
	start := l.nextKey
	if l.failed || start == uint64(len(l.body)) {
		return false
	}
	l.findNextKey()
	if l.failed {
		return false
	}
	l.doclist = reader{rest: l.body[start:l.nextKey]}
	var shared uint64 // with the key before, on this leaf
	if start != l.firstKey {
		shared = l.doclist.varint()
	}
	suffix := l.doclist.bytes(l.doclist.varint())
	if l.doclist.failed || shared > uint64(len(l.key)) {
		l.failed = true
		return false
	}
	l.key = append(l.key[:shared], suffix...)
	return true
}

// nextEntry reports whether the doclist has another entry on this leaf. The first rowid is whole, and the others are
// differences.
func (l *leafReader) nextEntry() bool {
	r, e := &l.doclist, &l.entry
	if r.rest == "" {
		return false
	}
	e.rowid += int64(r.varint())
	if l.detail == schema.DetailNone {
		// One zero makes a delete marker, and a second says that the document has the term again.
		e.deletes, e.size = r.accept("\x00"), 1
		if e.deletes && !r.accept("\x00") {
			e.size = 0
		}
	} else {
		header := r.varint()
		e.deletes, e.size = header&1 != 0, header>>1
		onLeaf := e.size
		if l.nextKey == uint64(len(l.body)) { // the last position list may go on in the next leaf
			onLeaf = min(onLeaf, uint64(len(r.rest)))
		}
		l.positions = r.bytes(onLeaf)
	}
	l.failed = l.failed || r.failed
	return !r.failed
}
