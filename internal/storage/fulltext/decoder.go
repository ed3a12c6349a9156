// Package fulltext reads FTS5: which documents and terms a transaction changed, and which terms a query searches for.
//
// An FTS5 index is a list of segments, each a sorted run of leaves in the shadow table %_data. An entry for a term and a
// document hides any in an older segment. FTS5 collects writes in memory, and flushes them as a new segment that has an
// entry or a delete marker for each term that was added or removed. So the flushed segments say what changed, and the
// segments that merges write say nothing new.
//
// One misuse escapes this. A contentless_delete table accepts a second INSERT of a rowid, and a later DELETE leaves a
// tombstone for only that one. The merge that drops the tombstone uncovers older entries, and no event shows it.
package fulltext

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
)

// Event is a change to a row of a shadow table. A REPLACE is a Delete and then an Insert.
type Event struct {
	Shadow Shadow
	Op     Op
	Rowid  int64
	// Block is the blob of the row of Data that is inserted or deleted. It is not retained.
	Block string
}

// Shadow is one of the shadow tables.
type Shadow uint8

// The shadow tables.
const (
	Config Shadow = iota
	Content
	Data
	Docsize
	Idx
)

// ShadowNamed returns the shadow table with a folded suffix. One that is not known counts as Config, which may change anything.
func ShadowNamed(suffix string) Shadow {
	switch suffix {
	case "content":
		return Content
	case "data":
		return Data
	case "docsize":
		return Docsize
	case "idx":
		return Idx
	}
	return Config
}

// Op is what an Event does to its row.
type Op uint8

// The operations. FTS5 itself never updates a row.
const (
	Insert Op = iota
	Delete
	Update
)

// Document is what a transaction did to one document. See schema.FlagsColumn and schema.TermsColumn.
type Document struct {
	Rowid int64
	Flags int64
	Terms terms.Set
}

// Changes is what some commits did to one table.
type Changes interface {
	// Unknown reports whether anything may have changed. Documents then means nothing.
	Unknown() bool
	Documents() iter.Seq[Document]
}

// Anything is the Changes of which nothing is known.
var Anything Changes = &Decoder{unknown: true}

// Decoder turns one transaction's events on one table into its changed documents. It needs them in the order that they
// happened, and reads nothing else.
type Decoder struct {
	table *schema.FullText
	// listed means that a shadow table has a row for each document.
	listed bool
	// consistent means that the index has exactly the terms of the listed documents, since FTS5 rejects a second insert of a
	// rowid and finds for itself what to delete. In other tables a wrong 'delete' or a repeated insert leaves stale terms,
	// which no later event reveals. There, even a rowid that is not listed may have terms, and may lose them.
	consistent bool
	// marksLosses means that a delete writes a marker for each term that it takes, unless it erases the entry in place.
	marksLosses bool

	unknown bool
	// recounted means that the totals on which ranks depend were written. In a table that is not listed, nothing else
	// shows a document that has no terms.
	recounted bool
	documents map[int64]*document
	termBytes int64
	undos     int
	write     indexWrite
	leaf      leafReader // of the segment that is being flushed
}

type document struct {
	terms     []byte // each after its length in two bytes, with repeats
	termBytes int64  // that they would take in a terms.Set
	removed   bool
	isNew     bool // it was not listed before the transaction
	// complete means that it was indexed or deleted as a whole, when the Decoder had seen this many undos.
	complete bool
	undos    int
}

// maxTermBytes keeps a document's terms within what a terms.Set can hold.
const maxTermBytes = 1 << 30

// NewDecoder returns a decoder for a table. If that is nil, as for another module, any event may change anything.
func NewDecoder(table *schema.FullText) *Decoder {
	d := &Decoder{table: table, unknown: table == nil}
	if table != nil {
		d.listed = table.ColumnSize || table.StoresContent()
		d.consistent = table.Content == schema.OwnContent || table.ContentlessDelete && table.StoresContent()
		d.marksLosses = !table.StoresContent() && !table.ContentlessDelete
		d.documents = map[int64]*document{}
		d.leaf.detail = table.Detail
	}
	return d
}

// Add takes the next event.
func (d *Decoder) Add(e Event) {
	if d.unknown {
		return
	}
	ok := true
	switch e.Shadow {
	case Config: // which 'delete-all' and 'rebuild' write too
		ok = false
	case Data, Idx:
		ok = d.addIndexEvent(e)
	case Content:
		// A table that FTS5 did not create can have a shadow table's name.
		if d.table.StoresContent() {
			ok = d.addListEvent(e, !d.table.ColumnSize)
		}
	case Docsize:
		if d.table.ColumnSize {
			ok = d.addListEvent(e, true)
		}
	}
	if !ok || d.termBytes > maxTermBytes {
		*d = Decoder{unknown: true}
	}
}

// addListEvent takes an event on a table that has a row for each document. indexes says whether FTS5 writes that row only
// when it indexes or deletes the whole document.
func (d *Decoder) addListEvent(e Event, indexes bool) bool {
	// FTS5 does neither of these, so somebody is writing the shadow tables directly.
	if e.Op == Update || d.write.open {
		return false
	}
	doc := d.documents[e.Rowid]
	if doc == nil {
		doc = &document{isNew: e.Op == Insert}
		d.documents[e.Rowid] = doc
	}
	doc.removed = doc.removed || e.Op == Delete && !d.marksLosses
	if indexes {
		doc.complete, doc.undos = true, d.undos
	}
	return true
}

// addTerm gives a document the term of a key, if that is in the main index.
func (d *Decoder) addTerm(doc *document, key []byte) {
	if len(key) == 0 || key[0] != mainIndex {
		return
	}
	term := key[1:] // shorter than its page, whose offsets have 16 bits
	doc.terms = append(binary.LittleEndian.AppendUint16(doc.terms, uint16(len(term))), term...)
	size := int64(len(term) + terms.Overhead)
	doc.termBytes += size
	d.termBytes += size
}

// Undo says that some of the events so far may have been undone. They all still count, because FTS5 flushes while a
// savepoint opens, and so an event cannot be placed before or after one.
func (d *Decoder) Undo() {
	d.undos++
	d.write = indexWrite{}
}

// Size returns upper bounds on the number of documents so far, and on the bytes of their terms.
func (d *Decoder) Size() (documents int, termBytes int64) {
	return max(len(d.documents), 1), d.termBytes
}

// Unknown implements Changes, for a transaction that ends here.
func (d *Decoder) Unknown() bool {
	// FTS5 ends each write of the index with the structure, so an open one was somebody else's.
	return d.unknown || d.write.open
}

// Documents yields the changed documents in the order of their rowids. If all that changed have no terms and are not listed,
// the rowid 0 stands for them.
func (d *Decoder) Documents() iter.Seq[Document] {
	return func(yield func(Document) bool) {
		if d.recounted && len(d.documents) == 0 {
			yield(Document{})
			return
		}
		var list []string
		for _, rowid := range slices.Sorted(maps.Keys(d.documents)) {
			doc := d.documents[rowid]
			list = list[:0]
			for rest := string(doc.terms); rest != ""; {
				end := 2 + int(binary.LittleEndian.Uint16([]byte(rest[:2])))
				list = append(list, rest[2:end])
				rest = rest[end:]
			}
			if !yield(Document{Rowid: rowid, Flags: d.flags(doc), Terms: terms.NewSet(list)}) {
				return
			}
		}
	}
}

func (d *Decoder) flags(doc *document) (flags int64) {
	// An undo may have brought back the document's old form, whose terms need not have been flushed.
	if d.consistent && (doc.isNew || doc.complete && doc.undos == d.undos) {
		flags |= schema.Fresh
	}
	if doc.removed {
		flags |= schema.Removed
	}
	return flags
}
