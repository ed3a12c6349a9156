package leaf

import (
	"encoding/binary"
	"maps"
	"reflect"
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
)

// shelf has a loan of each table of a Memory that has not changed since it was last lent. So a copy of the
// Memory costs nothing for those, and opens only the tables that it reads.
type shelf struct {
	tables    btree.Tree[shelved]
	missing   []*schema.Table // the others, perhaps with repeats
	borrowers int
	snapshots int
}

type shelved struct {
	table     *schema.Table // so that its address stays its own
	rows      source.Loan
	columns   change.Columns
	snapshots int // how many there had been before it
}

// shelfKey is a table's address, since an outdated one may share its name with another.
func shelfKey(buf *[8]byte, table *schema.Table) string {
	return btree.Borrow(binary.BigEndian.AppendUint64(buf[:0], uint64(reflect.ValueOf(table).Pointer())))
}

// Snapshot returns a copy that later changes do not reach. m must not be such a copy itself.
func (m *Memory) Snapshot() *Memory {
	copied := &Memory{borrowed: m.restock()}
	m.shelf.snapshots++
	return copied
}

// Lend is Snapshot for a while. If the copy is returned before a table next changes, that change copies nothing.
func (m *Memory) Lend() *Memory {
	copied := &Memory{borrowed: m.restock()}
	copied.lender = m.shelf
	m.shelf.borrowers++
	return copied
}

// Return ends the use of what Lend returned. It is also a use of the lender.
func (m *Memory) Return() {
	m.lender.borrowers--
	*m = Memory{}
}

func (m *Memory) restock() btree.Snapshot[shelved] {
	if m.shelf == nil {
		m.shelf = &shelf{missing: slices.Collect(maps.Keys(m.tables))}
	}
	var buf [8]byte
	s := m.shelf
	for _, table := range s.missing {
		h, key := m.tables[table], shelfKey(&buf, table)
		if _, repeated := s.tables.Get(key); h != nil && !repeated {
			s.tables.Set(key, shelved{table, h.rows.Lend(func() { m.unshelve(table) }), h.columns, s.snapshots})
		}
	}
	s.missing = nil
	return s.tables.Snapshot()
}

// unshelve precedes a change to what m holds of a table.
func (m *Memory) unshelve(table *schema.Table) {
	if s := m.shelf; s != nil {
		var buf [8]byte
		if old, found := s.tables.Delete(shelfKey(&buf, table)); found && s.borrowers == 0 && old.snapshots == s.snapshots {
			old.rows.Return()
		}
		s.missing = append(s.missing, table)
	}
}

// find returns what m holds of a table, or nil.
func (m *Memory) find(table *schema.Table) *held {
	if h := m.tables[table]; h != nil || !table.InMemory {
		return h
	}
	var buf [8]byte
	if found, ok := m.borrowed.Get(shelfKey(&buf, table)); ok {
		m.Hold(table, found.columns, found.rows.Open())
	}
	return m.tables[table]
}
