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

// loanCache makes it cheap to copy a Memory. It keeps a copy-on-write reference, a source.Loan, to each table that has
// not changed since the last copy. A new copy costs nothing for those tables, and opens only the ones that it reads.
type loanCache struct {
	tables    btree.Tree[cachedLoan]
	missing   []*schema.Table // the tables with no loan here, perhaps with repeats
	borrowers int             // copies from Lend that have not been returned
	snapshots int             // calls of Snapshot so far
}

type cachedLoan struct {
	table     *schema.Table // keeps the table alive, so that no other gets its address
	rows      source.Loan
	columns   change.Columns
	snapshots int // loanCache.snapshots when the loan was made
}

// loanKey returns a table's address as a key. Its name would not do, since an outdated table may share that with
// another.
func loanKey(buf *[8]byte, table *schema.Table) string {
	return btree.Borrow(binary.BigEndian.AppendUint64(buf[:0], uint64(reflect.ValueOf(table).Pointer())))
}

// Snapshot returns a copy that later changes do not reach. m must not be such a copy itself.
func (m *Memory) Snapshot() *Memory {
	copied := &Memory{borrowed: m.refreshLoans()}
	m.loans.snapshots++
	return copied
}

// Lend returns a temporary Snapshot, which the caller ends with Return. If that happens before a table next changes,
// the change need not copy any of the table's nodes.
func (m *Memory) Lend() *Memory {
	copied := &Memory{borrowed: m.refreshLoans()}
	copied.lender = m.loans
	m.loans.borrowers++
	return copied
}

// Return ends the use of a copy that Lend returned. It modifies the lender too, so no other goroutine may be using
// that.
func (m *Memory) Return() {
	m.lender.borrowers--
	*m = Memory{}
}

// refreshLoans makes a loan of each table that has none, and returns all the loans.
func (m *Memory) refreshLoans() btree.Snapshot[cachedLoan] {
	if m.loans == nil {
		m.loans = &loanCache{missing: slices.Collect(maps.Keys(m.tables))}
	}
	var buf [8]byte
	s := m.loans
	for _, table := range s.missing {
		h := m.tables[table]
		key := loanKey(&buf, table)
		if _, repeated := s.tables.Get(key); h != nil && !repeated {
			s.tables.Set(key, cachedLoan{table, h.rows.Lend(func() { m.invalidateLoan(table) }), h.columns, s.snapshots})
		}
	}
	s.missing = nil
	return s.tables.Snapshot()
}

// invalidateLoan drops the cached loan of a table. It must be called before the table changes.
func (m *Memory) invalidateLoan(table *schema.Table) {
	if s := m.loans; s != nil {
		var buf [8]byte
		if old, found := s.tables.Delete(loanKey(&buf, table)); found && s.borrowers == 0 && old.snapshots == s.snapshots {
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
	if found, ok := m.borrowed.Get(loanKey(&buf, table)); ok {
		m.Hold(table, found.columns, found.rows.Open())
	}
	return m.tables[table]
}
