package source

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Batch is the net effect of some commits. It is immutable once sealed.
type Batch struct {
	Tables []*TableBatch // in the order first written

	byName map[string]*TableBatch // those after the first few
}

// fewTables is how many are found sooner by comparing names.
const fewTables = 8

// TableBatch holds at most one change for each row of a table: its first old image and its last new one.
type TableBatch struct {
	Name string
	// Table is nil if the table was written but its rows are not known.
	Table *schema.Table
	// Columns are those that the rows hold.
	Columns change.Columns
	Changes []change.Change
}

// Add appends changes to a table, in the order they happened. An edit may change the identity.
func (b *Batch) Add(name string, table *schema.Table, columns change.Columns, changes []change.Change) {
	t := b.Find(name)
	switch {
	case t == nil:
		t = b.grow(name)
		t.Table, t.Columns = table, columns
	case t.Table != table:
		*t = TableBatch{Name: name}
	case !columns.Covers(t.Columns):
		t.Columns = t.Columns.Intersect(columns)
	}
	if t.Table == nil {
		return
	}
	t.Changes = slices.Grow(t.Changes, len(changes))
	for _, c := range changes {
		if c.Old != nil && c.New != nil && table.Identity.Compare(c.Old, c.New) != 0 {
			t.Changes = append(t.Changes, change.Change{Old: c.Old})
			c.Old = nil
		}
		t.Changes = append(t.Changes, c)
	}
}

// grow adds an empty table, which may be one that Reset left.
func (b *Batch) grow(name string) *TableBatch {
	n := len(b.Tables)
	b.Tables = slices.Grow(b.Tables, 1)[:n+1]
	if b.Tables[n] == nil {
		b.Tables[n] = new(TableBatch)
	}
	b.Tables[n].Name = name
	if n == fewTables {
		b.byName = map[string]*TableBatch{}
	}
	if n >= fewTables {
		b.byName[name] = b.Tables[n]
	}
	return b.Tables[n]
}

// Reset empties a batch that nothing refers to any more. It keeps a little room.
func (b *Batch) Reset() {
	const keptChanges = 1024
	for _, t := range b.Tables {
		clear(t.Changes)
		if cap(t.Changes) > keptChanges {
			t.Changes = nil
		}
		t.Table, t.Changes = nil, t.Changes[:0]
	}
	b.Tables, b.byName = b.Tables[:0], nil
}

// Find returns a table's part of the batch, or nil.
func (b *Batch) Find(name string) *TableBatch {
	for _, t := range b.Tables[:min(len(b.Tables), fewTables)] {
		if t.Name == name {
			return t
		}
	}
	return b.byName[name]
}

var seed = maphash.MakeSeed()

// Net merges each row's later changes into its first, and leaves them empty.
func Net(identity value.Order, changes []change.Change) {
	var small [16]int32
	firsts := small[:] // a hash table of positions, counted from 1
	if 2*len(changes) > len(small) {
		firsts = make([]int32, 2<<bits.Len(uint(len(changes))))
	}
	var buf [64]byte
	mask := len(firsts) - 1
	gone := map[int32]value.Row{} // rows that came and went, and whose change no longer names them
	for i, c := range changes {
		at := int(maphash.Bytes(seed, identity.AppendKey(buf[:0], c.Row()))) & mask
		for ; firsts[at] != 0; at = (at + 1) & mask {
			first := &changes[firsts[at]-1]
			row := first.Row()
			if row == nil {
				row = gone[firsts[at]]
			}
			if identity.Compare(row, c.Row()) == 0 {
				first.New = c.New
				changes[i] = change.Change{}
				if first.Row() == nil {
					gone[firsts[at]] = row
				}
				break
			}
		}
		if firsts[at] == 0 {
			firsts[at] = int32(i + 1)
		}
	}
}

// Seal nets the changes, and drops those that came to nothing.
func (b *Batch) Seal() {
	for _, t := range b.Tables {
		if len(t.Changes) > 1 {
			Net(t.Table.Identity, t.Changes)
		} else if len(t.Changes) == 0 || t.Changes[0].Affects(t.Columns) {
			continue
		}
		t.Changes = slices.DeleteFunc(t.Changes, func(c change.Change) bool { return !c.Affects(t.Columns) })
	}
}

// Holds reports whether the batch has the given columns of every changed row of table.
func (t *TableBatch) Holds(table *schema.Table, columns change.Columns) bool {
	return t.Table != nil && t.Table == table && t.Columns.Covers(columns)
}

// Affects reports whether a reader of columns could tell that the batch happened.
func (t *TableBatch) Affects(columns change.Columns) bool {
	return slices.ContainsFunc(t.Changes, func(c change.Change) bool { return c.Affects(columns) })
}
