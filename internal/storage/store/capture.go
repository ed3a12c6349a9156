package store

import (
	"strings"
	"unsafe"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// What the queue spends on a change, and on a table of a commit, besides the rows.
const (
	changeOverhead = int64(unsafe.Sizeof(change.Change{}))
	tableOverhead  = int64(unsafe.Sizeof(TableChanges{}) + unsafe.Sizeof(Commit{}))
)

// Bounds on the scratch that a session keeps between transactions.
const (
	keptEvents = 4096
	keptTables = 1024
)

// capture collects the row changes of one session's open transaction.
//
// A table's rows are kept whole or not at all. A table that loses its rows is
// still reported by name, even if the write is then undone by ROLLBACK TO.
type capture struct {
	budget  *budget
	watches Watches

	events   []event
	bytes    int64 // charged for events
	marks    []int // len(events) at each open savepoint
	written  []*tableState
	virtuals []*virtualState
	dropped  bool // no more rows are kept in this transaction

	tables map[string]*tableState // outlives transactions, to spare an allocation for each name
	last   *tableState
}

type event struct {
	change change.Change
	table  *tableState
	bytes  int64
}

type tableState struct {
	name string

	// The rest describes the open transaction.
	written bool
	watch   Watch // zero if the rows are not kept
	events  int
	changes []change.Change // filled by flush

	owner   *tableState     // of a shadow table, its virtual table
	shadow  fulltext.Shadow // which of the owner's it is
	virtual *virtualState   // of a watched virtual table
}

// adopt makes the transaction use watches unless it has already changed a row,
// and reports whether it may keep rows.
func (c *capture) adopt(watches Watches) bool {
	if len(c.written) == 0 {
		c.watches = watches
	}
	return c.watches.Len() > 0
}

func (c *capture) record(e *sqlite.RowEvent) {
	t, first := c.table(e.Table())
	if first && e.Shadow() {
		c.findOwner(t)
	}
	if t.owner != nil && t.owner.watch.Table != nil {
		c.recordShadow(t, e)
	}
	if t.watch.Table == nil {
		return
	}
	ch, ok := readChange(e, t.watch)
	if !ok {
		t.watch = Watch{}
		return
	}
	bytes := changeOverhead + int64(ch.Old.Size()+ch.New.Size())
	if t.events == 0 {
		bytes += tableOverhead
	}
	if !c.budget.charge(bytes) {
		c.dropRows()
		return
	}
	t.events++
	c.bytes += bytes
	c.events = append(c.events, event{ch, t, bytes})
}

// table returns the state of a table that is being written, and whether this is the transaction's first write to it.
// name is not retained.
func (c *capture) table(name string) (t *tableState, first bool) {
	t = c.last
	if t == nil || t.name != name {
		if t = c.tables[name]; t == nil {
			if c.tables == nil {
				c.tables = map[string]*tableState{}
			}
			t = &tableState{name: strings.Clone(name)}
			c.tables[t.name] = t
		}
		c.last = t
	}
	first = !t.written
	if first {
		t.written = true
		c.written = append(c.written, t)
		if !c.dropped {
			t.watch, _ = c.watches.Get(t.name)
		}
	}
	return t, first
}

// readChange copies the watched columns of a changed row. It fails if the event cannot be read, or if the watch
// predates a change of the table's shape. A watch that is out of date in another way does no harm, since
// whatever read the table has been told of the change.
func readChange(e *sqlite.RowEvent, w Watch) (ch change.Change, ok bool) {
	// A panic would unwind through SQLite, in the middle of somebody's write.
	defer func() { ok = recover() == nil && ok }()
	fault.At(fault.Write)
	table := w.Table
	if columns, hasRowid := e.Shape(); columns != table.Declared || hasRowid != (table.Rowid >= 0) || !e.Reliable() {
		return ch, false
	}
	if table.Virtual != nil { // an ordinary table has taken its name
		return ch, false
	}
	if e.HasOld() {
		ch.Old = make(value.Row, len(table.Columns))
	}
	if e.HasNew() {
		ch.New = make(value.Row, len(table.Columns))
	}
	for i := range table.Declared {
		column := &table.Columns[i]
		if i == table.Rowid || column.Virtual || !w.Columns.Has(i) {
			continue
		}
		var v value.Value
		if ch.Old != nil {
			if v, ok = e.Old(i); !ok {
				return ch, false
			}
			ch.Old[i] = asSelected(v, column)
		}
		if ch.New != nil {
			if v, ok = e.New(i, v); !ok {
				return ch, false
			}
			ch.New[i] = asSelected(v, column)
		}
	}
	if table.Rowid >= 0 {
		before, after := e.Rowids()
		if ch.Old != nil {
			ch.Old[table.Rowid] = value.NewInt(before)
		}
		if ch.New != nil {
			ch.New[table.Rowid] = value.NewInt(after)
		}
	}
	return ch, true
}

// asSelected applies the one conversion that SQLite makes on reading: a REAL column
// may store, or default to, an integer.
func asSelected(v value.Value, column *schema.Column) value.Value {
	if column.Affinity == value.RealAffinity && v.Kind() == value.Integer {
		return value.NewReal(float64(v.Int()))
	}
	return v
}

// mark records where a savepoint starts. Any outer savepoint that was not announced opened before the first event.
func (c *capture) mark(depth int) {
	for len(c.marks) < depth {
		c.marks = append(c.marks, 0)
	}
	c.marks = append(c.marks[:depth], len(c.events))
}

// keepsRows reports whether the transaction has anything that a partial rollback would affect.
func (c *capture) keepsRows() bool { return len(c.events) > 0 || len(c.virtuals) > 0 }

func (c *capture) rollbackTo(depth int) {
	for _, v := range c.virtuals {
		v.decoder.Undo()
	}
	switch {
	case depth < 0:
		c.truncate(0)
	case depth < len(c.marks):
		c.truncate(min(c.marks[depth], len(c.events)))
	default: // a savepoint that was never announced
		c.dropRows()
	}
}

func (c *capture) truncate(n int) {
	var bytes int64
	for _, e := range c.events[n:] {
		e.table.events--
		bytes += e.bytes
	}
	clear(c.events[n:])
	c.events = c.events[:n]
	c.bytes -= bytes
	c.budget.free(bytes)
}

// dropRows gives up on the rows of the whole transaction.
func (c *capture) dropRows() {
	c.truncate(0)
	c.dropVirtuals()
	c.dropped = true
	for _, t := range c.written {
		t.watch = Watch{}
	}
}

// flush moves the transaction to the queue, along with its charge on the budget.
func (c *capture) flush(q *queue) {
	var tables []TableChanges
	var bytes int64
	for _, t := range c.written {
		if t.virtual != nil && t.watch.Table != nil {
			if changes, charged := t.virtual.flush(q); len(changes) > 0 {
				tables = append(tables, TableChanges{Name: t.name, Watch: t.watch, Changes: changes})
				bytes += charged
			}
		}
		switch {
		case t.watch.Table == nil:
			q.addName(t.name)
		case t.events > 0:
			if tables == nil {
				tables = make([]TableChanges, 0, len(c.written))
			}
			changes := make([]change.Change, t.events)
			t.changes = changes[:0]
			tables = append(tables, TableChanges{Name: t.name, Watch: t.watch, Changes: changes})
		}
	}
	if tables != nil {
		for _, e := range c.events {
			if t := e.table; t.watch.Table != nil {
				t.changes = append(t.changes, e.change)
				bytes += e.bytes
				c.bytes -= e.bytes
			}
		}
		q.add(Commit{Tables: tables}, bytes)
	}
	c.discard()
}

// discard forgets the transaction and refunds what it is still charged. The watches
// stay: a statement that finds the schema changed rolls back and starts again.
func (c *capture) discard() {
	c.marks, c.dropped = c.marks[:0], false
	if len(c.written) == 0 {
		return
	}
	c.budget.free(c.bytes)
	c.bytes = 0
	c.dropVirtuals()
	for _, t := range c.written {
		*t = tableState{name: t.name}
	}
	c.written = c.written[:0]
	clear(c.events)
	c.events = c.events[:0]
	if cap(c.events) > keptEvents {
		c.events = nil
	}
	if len(c.tables) > keptTables {
		c.tables, c.written, c.last = nil, nil, nil
	}
}
