package fulltext

import (
	"bytes"
	"strings"
)

// indexWrite follows one write of the index, which is a flush if there is anything to flush, then any merges, and last the
// structure record. It tells the flush from the merges, so that a merge costs little and adds no documents.
//
// Only the first segment that is written can be the flush. But 'merge' and 'optimize' start with a merge, and nothing shows
// that until the structure arrives. So the documents that only the first segment names are tentative until then.
type indexWrite struct {
	open    bool
	merging bool // the flush is over, or there is none

	segment  int64 // the first that was written, or 0
	lastPage int64
	consumed bool // a leaf of that segment has been deleted, so a merge has read it

	tentative []int64

	// The leaf that the last event deleted, if it did. Its block is kept only if a rewrite would be compared with it.
	deleted      int64
	deletedBlock string
}

// addIndexEvent takes an event on %_data or %_idx, and reports whether it was understood.
func (d *Decoder) addIndexEvent(e Event) bool {
	w := &d.write
	deleted, deletedBlock := w.deleted, w.deletedBlock
	w.deleted, w.deletedBlock = 0, ""

	segment, page, isLeaf := leafOf(e.Rowid)
	switch {
	case e.Op == Update:
		return false
	case e.Shadow == Data && e.Rowid == structureID && e.Op == Insert:
		return d.endWrite(e.Block)
	case e.Shadow == Idx || e.Rowid == structureID:
		w.open = true
		return true
	case !isLeaf:
		d.recounted = d.recounted || e.Rowid == averagesID && !d.listed
		return true
	}
	w.open = true
	comparesRewrites := !d.consistent && !w.merging
	switch {
	case e.Op == Delete:
		w.consumed = w.consumed || segment == w.segment
		w.deleted = e.Rowid
		if comparesRewrites {
			w.deletedBlock = strings.Clone(e.Block)
		}
		return true
	case e.Rowid == deleted:
		return !comparesRewrites || d.rewriteLeaf(deletedBlock, e.Block)
	}
	return d.addLeaf(segment, page, e.Block)
}

func (d *Decoder) addLeaf(segment, page int64, block string) bool {
	w := &d.write
	if w.segment == 0 && page == 1 && !w.merging {
		w.segment = segment
		d.leaf.key = d.leaf.key[:0]
	}
	w.merging = w.merging || segment != w.segment || page != w.lastPage+1
	if w.merging {
		return true
	}
	w.lastPage = page
	leaf := &d.leaf
	for leaf.open(block); leaf.nextDoclist(); {
		for leaf.nextEntry() {
			d.addEntry(leaf.key, leaf.entry)
		}
	}
	return !leaf.failed
}

func (d *Decoder) addEntry(key []byte, e entry) {
	doc := d.documents[e.rowid]
	if doc == nil {
		// Where documents are listed, only the deletion of stale terms comes with no event on the list.
		if d.consistent || d.listed && !e.deletes {
			return
		}
		doc = d.addDocument(e.rowid)
	}
	doc.removed = doc.removed || e.deletes && !d.marksLosses
	d.addTerm(doc, key)
}

// addErased takes an entry that is gone with no marker. A wrong delete may erase that of a prefix, and none of a term.
func (d *Decoder) addErased(key []byte, rowid int64) {
	d.addEntry(key, entry{rowid: rowid, deletes: true})
	d.documents[rowid].removed = true
}

// addDocument adds one that only the index names.
func (d *Decoder) addDocument(rowid int64) *document {
	doc := &document{}
	d.documents[rowid] = doc
	if w := &d.write; w.segment != 0 { // before the first segment, no merge has started
		w.tentative = append(w.tentative, rowid)
	}
	return doc
}

// endWrite drops the tentative documents if the first segment was a merge's. A flushed one is the newest of level 0, unless a
// merge has read it already.
func (d *Decoder) endWrite(structure string) bool {
	w := d.write
	d.write = indexWrite{}
	newest, ok := newestSegment(structure)
	if newest != w.segment && !w.consumed {
		for _, rowid := range w.tentative {
			d.termBytes -= d.documents[rowid].termBytes
			delete(d.documents, rowid)
		}
	}
	return ok
}

// rewriteLeaf takes a leaf that was changed in place. With secure-delete, a flush does that to take an entry out, and writes
// no delete marker. A merge that pauses does it too, to drop what it has read. What stays is in the same order.
func (d *Decoder) rewriteLeaf(oldBlock, newBlock string) bool {
	before, after := leafReader{detail: d.table.Detail}, leafReader{detail: d.table.Detail}
	before.open(oldBlock)
	after.open(newBlock)
	more := after.nextDoclist()
	for before.nextDoclist() {
		if !more || !bytes.Equal(before.key, after.key) {
			for before.nextEntry() {
				d.addErased(before.key, before.entry.rowid)
			}
			continue
		}
		if !d.rewriteDoclist(&before, &after) {
			return false
		}
		more = after.nextDoclist()
	}
	return !more && !before.failed && !after.failed
}

// rewriteDoclist records the entries that are gone, or have become delete markers. It fails if any were added.
// A secure delete rewrites a leaf for each term, so this stops decoding as soon as the rest is the same.
func (d *Decoder) rewriteDoclist(before, after *leafReader) bool {
	for before.doclist != after.doclist || before.entry.rowid != after.entry.rowid {
		more := after.nextEntry()
		for {
			if !before.nextEntry() {
				return !more
			}
			if !more || before.entry != after.entry {
				d.addErased(before.key, before.entry.rowid)
			}
			if more && before.entry.rowid == after.entry.rowid {
				break
			}
		}
	}
	return true
}
