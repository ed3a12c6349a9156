package store

import (
	"unsafe"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// documentOverhead is what the queue spends on a changed document, besides its terms. A decoder spends about as much.
const documentOverhead = changeOverhead + schema.VirtualColumns*int64(unsafe.Sizeof(value.Value{}))

// blockColumn is where the shadow table %_data has its blobs.
const blockColumn = 1

// virtualState is what the open transaction has done to a watched virtual table. It is apart from the capture's events,
// because a partial rollback drops none of it.
type virtualState struct {
	table   *tableState
	decoder *fulltext.Decoder
	bytes   int64 // charged, and enough for the rows that it will make
}

// findOwner notes which virtual table a shadow table belongs to, and that this is written too.
func (c *capture) findOwner(t *tableState) {
	name, suffix := schema.SplitShadow(t.name)
	t.owner, _ = c.table(name)
	t.shadow = fulltext.ShadowNamed(suffix)
	if table := t.owner.watch.Table; table != nil && table.Virtual == nil { // the watch predates the virtual table
		t.owner.watch = Watch{}
	}
}

// recordShadow takes an event on a shadow table whose owner is watched.
func (c *capture) recordShadow(t *tableState, e *sqlite.RowEvent) {
	owner := t.owner
	if owner.virtual == nil {
		owner.virtual = &virtualState{table: owner, decoder: fulltext.NewDecoder(owner.watch.Table.Virtual.FullText)}
		c.virtuals = append(c.virtuals, owner.virtual)
	}
	v := owner.virtual
	if !v.decode(t.shadow, e) {
		owner.watch = Watch{}
		return
	}
	documents, termBytes := v.decoder.Size()
	bytes := tableOverhead + int64(max(documents, 1))*documentOverhead + termBytes
	if bytes < v.bytes {
		c.budget.free(v.bytes - bytes)
	} else if bytes > v.bytes && !c.budget.charge(bytes-v.bytes) {
		c.dropRows()
		return
	}
	v.bytes = bytes
}

// decode hands an event to the decoder. It fails if the event cannot be read.
func (v *virtualState) decode(shadow fulltext.Shadow, e *sqlite.RowEvent) (ok bool) {
	// A panic would unwind through SQLite, in the middle of somebody's write.
	defer func() { ok = recover() == nil && ok }()
	fault.At(fault.Write)
	event := fulltext.Event{Shadow: shadow, Op: fulltext.Update}
	before, after := e.Rowids()
	switch {
	case !e.HasOld():
		event.Op, event.Rowid = fulltext.Insert, after
	case !e.HasNew():
		event.Op, event.Rowid = fulltext.Delete, before
	}
	if shadow == fulltext.Data {
		if event.Block, ok = e.Blob(blockColumn); !ok {
			return false
		}
	}
	v.decoder.Add(event)
	return true
}

// flush makes the rows of a virtual table, and returns the part of its charge that passes to them.
// If it fails, the table is no longer watched.
func (v *virtualState) flush(q *queue) (changes []change.Change, bytes int64) {
	// The gate is held, and a panic would leave it locked.
	defer func() {
		if recover() != nil {
			v.table.watch = Watch{}
			changes, bytes = nil, 0
		}
	}()
	if changes, bytes = q.documentRows(v.decoder); len(changes) == 0 {
		return nil, 0
	}
	v.bytes -= bytes
	return changes, bytes
}

// documentRows makes the rows of a virtual table, and returns their size.
func (q *queue) documentRows(found fulltext.Changes) (changes []change.Change, bytes int64) {
	add := func(document value.Value, flags int64, set terms.Set) {
		q.serial++
		changes = append(changes, change.Change{New: value.Row{
			schema.SerialColumn:   value.NewInt(q.serial),
			schema.DocumentColumn: document,
			schema.FlagsColumn:    value.NewInt(flags),
			schema.TermsColumn:    value.NewBlob(string(set)),
		}})
		bytes += documentOverhead + int64(len(set))
	}
	if found.Unknown() {
		add(value.Value{}, schema.Removed, "")
	} else {
		for doc := range found.Documents() {
			add(value.NewInt(doc.Rowid), doc.Flags, doc.Terms)
		}
	}
	return changes, bytes + tableOverhead
}

// dropVirtuals forgets the virtual tables' documents, and refunds what they are still charged.
func (c *capture) dropVirtuals() {
	for _, v := range c.virtuals {
		c.budget.free(v.bytes)
		v.table.virtual = nil
	}
	clear(c.virtuals)
	c.virtuals = c.virtuals[:0]
}
