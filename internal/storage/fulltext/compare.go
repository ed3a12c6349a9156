package fulltext

import (
	"hash/maphash"

	"github.com/freshet/freshet/internal/data/schema"
)

// Row is a row of a shadow table. Only those of Data have a Block.
type Row struct {
	Shadow Shadow
	Rowid  int64
	Block  string
}

// Compare finds the changed documents from the net effect of some commits: the rows of the shadow tables that are only in
// the old version, and those that are only in the new. If table is nil, anything may have changed.
// read returns a block of Data that is in both.
//
// That does not tell a flush from a merge. But a merge only moves entries, so an entry that has gone once and come once,
// just as it was, is no change. Every other entry in those leaves names a document and a term that may have changed.
func Compare(table *schema.FullText, before, after []Row, read func(rowid int64) (string, bool)) Changes {
	if table == nil {
		return Anything
	}
	c := comparison{Decoder: NewDecoder(table), moves: map[uint64]move{}}
	c.consistent = table.Content == schema.OwnContent
	if !c.listDocuments(before, Delete) || !c.listDocuments(after, Insert) || uncoversDocument(before, after) {
		return Anything
	}
	for _, doc := range c.documents {
		doc.complete = false // an entry that it keeps may be in a leaf that has not changed
	}
	oldLeaves, newLeaves, ok := changedLeaves(before, after, read)
	ok = ok && c.eachEntry(oldLeaves, func(e *placedEntry) { c.count(e, 1, 0) }) &&
		c.eachEntry(newLeaves, func(e *placedEntry) { c.count(e, 0, 1) })
	listed := make(map[int64]bool, len(c.documents))
	for rowid := range c.documents {
		listed[rowid] = true
	}
	c.eachEntry(oldLeaves, func(e *placedEntry) { c.take(e, listed[e.rowid], false) })
	c.eachEntry(newLeaves, func(e *placedEntry) { c.take(e, listed[e.rowid], true) })
	if !ok || c.unknown || c.termBytes > maxTermBytes {
		return Anything
	}
	return c.Decoder
}

type comparison struct {
	*Decoder
	moves map[uint64]move // by the hash of a key and a rowid
}

// move is what has happened to the entries of one key and rowid.
type move struct {
	gone, come int32
	difference uint64 // of their hashes
}

// placedEntry is an entry with its key. That is empty if the doclist starts on a leaf that has not changed.
type placedEntry struct {
	entry
	key []byte
	// orphan means that this is only the end of a position list, which starts on such a leaf.
	orphan bool
	// place identifies the key and the rowid, and content the whole entry.
	place, content uint64
}

var seed = maphash.MakeSeed()

// listDocuments takes the rows of one version that are not leaves.
func (c *comparison) listDocuments(rows []Row, op Op) bool {
	for _, row := range rows {
		switch row.Shadow {
		case Data:
			c.recounted = c.recounted || row.Rowid == averagesID
		case Idx:
		default:
			c.Add(Event{Shadow: row.Shadow, Op: op, Rowid: row.Rowid})
		}
	}
	return !c.unknown
}

func (c *comparison) count(e *placedEntry, gone, come int32) {
	m := c.moves[e.place]
	c.moves[e.place] = move{m.gone + gone, m.come + come, m.difference ^ e.content}
}

// take gives an entry to its document, unless it has only moved. One that is listed as changed gets those too.
func (c *comparison) take(e *placedEntry, listed, isNew bool) {
	// A merge may drop a delete marker, and so one that is just like it may be new.
	moved := c.moves[e.place] == move{gone: 1, come: 1} && (e.size > 0 || e.orphan)
	switch {
	case moved && (!listed || e.orphan || len(e.key) == 0):
		return
	case e.orphan || len(e.key) == 0 && isNew:
		c.unknown = true
		return
	}
	doc := c.documents[e.rowid]
	if doc == nil {
		doc = c.addDocument(e.rowid)
	}
	if len(e.key) == 0 {
		doc.removed = true
	} else if e.key[0] == mainIndex {
		c.addTerm(doc, e.key)
	} else if !c.consistent { // a prefix may then come or go with no term that has it
		c.addTerm(doc, append([]byte{mainIndex}, e.key[1:]...))
	}
}

// eachEntry visits the entries of some leaves, which are in order. It reports false if one is malformed.
func (c *comparison) eachEntry(leaves []Row, visit func(*placedEntry)) bool {
	var (
		leaf    = leafReader{detail: c.table.Detail}
		e       placedEntry // it is visited once its positions are complete
		pending bool
		run     int64 // the first of the consecutive leaves so far, which stands for a key that is not known
		h       maphash.Hash
	)
	h.SetSeed(seed)
	next := func(key []byte, at entry, orphan bool) {
		if pending {
			e.content = h.Sum64()
			visit(&e)
		}
		e, pending = placedEntry{entry: at, key: append(e.key[:0], key...), orphan: orphan}, true
		h.Reset()
		if _, _ = h.Write(key); len(key) == 0 {
			maphash.WriteComparable(&h, run)
		}
		maphash.WriteComparable(&h, at.rowid)
		e.place = h.Sum64()
		maphash.WriteComparable(&h, at)
	}
	for i, row := range leaves {
		follows := i > 0 && leaves[i-1].Rowid == row.Rowid-1
		if !follows {
			leaf.key, run = leaf.key[:0], row.Rowid
		}
		if leaf.open(row.Block); leaf.overflow != "" && (!follows || !pending) {
			next(nil, entry{}, true)
		}
		_, _ = h.WriteString(leaf.overflow)
		for leaf.nextDoclist() {
			for leaf.nextEntry() {
				next(leaf.key, leaf.entry, false)
				_, _ = h.WriteString(leaf.positions)
			}
		}
		if leaf.failed {
			return false
		}
	}
	next(nil, entry{}, false)
	return true
}
