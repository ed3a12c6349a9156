package leaf

import (
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Memory is the leaf for tables that are held in trees: fed tables, and mirrors
// of stored ones. Other tables it leaves to Stored. One goroutine uses it at a time.
type Memory struct {
	Stored source.Leaf
	tables map[*schema.Table]*held
	loans  *loanCache // once it has been copied

	// In a copy, borrowed has the original's tables. Each is opened into tables when it is first read.
	borrowed btree.Snapshot[cachedLoan]
	lender   *loanCache
}

type held struct {
	rows    *source.Set
	columns change.Columns
	scans   int // how often Lookup has scanned it for want of an index
}

// Hold makes rows, in which columns are filled, the content of a table.
func (m *Memory) Hold(table *schema.Table, columns change.Columns, rows *source.Set) {
	if m.tables == nil {
		m.tables = map[*schema.Table]*held{}
	}
	m.invalidateLoan(table)
	m.tables[table] = &held{rows: rows, columns: columns}
}

// Rows returns a table's content, or nil unless it is held with those columns.
func (m *Memory) Rows(table *schema.Table, columns change.Columns) *source.Set {
	if h := m.find(table); h != nil && h.columns.Covers(columns) {
		return h.rows
	}
	return nil
}

// Mirror reads a stored table into memory, with columns and whatever was mirrored of it before.
func (m *Memory) Mirror(table *schema.Table, columns change.Columns) error {
	rows := source.NewSet(table.Identity)
	if h := m.find(table); h != nil {
		rows = h.rows.Emptied()
		columns = columns.Union(h.columns)
	}
	err := m.Stored.Fetch(&source.Scan{Table: table, Columns: columns}, nil, new(source.Request), func(row value.Row) bool {
		rows.Put(row)
		return true
	})
	if err == nil {
		m.Hold(table, columns, rows)
	}
	return err
}

// Adopt takes the columns and indexes of a table that an older snapshot has and m lacks.
// missed holds the table's changes since. If they are incomplete, it takes nothing.
func (m *Memory) Adopt(older *Memory, table *schema.Table, missed []*source.TableBatch) {
	theirs, own := older.find(table), m.find(table)
	if own != nil && !theirs.columns.Covers(own.columns) {
		return
	}
	rows := theirs.rows.Clone()
	for _, t := range missed {
		if !t.Holds(table, theirs.columns) {
			return
		}
		rows.Apply(t.Changes)
	}
	if own != nil && own.columns.Covers(theirs.columns) {
		own.rows.Adopt(rows)
	} else {
		m.Hold(table, theirs.columns, rows)
	}
}

// Follow applies a stored table's changes to its mirror, or drops the mirror if they are incomplete.
func (m *Memory) Follow(table *schema.Table, t *source.TableBatch) {
	switch h := m.find(table); {
	case h == nil || table.Fed:
	case t.Holds(table, h.columns):
		h.rows.Apply(t.Changes)
	default:
		m.DropMirror(table)
	}
}

// DropMirror drops the mirror of a stored table.
func (m *Memory) DropMirror(table *schema.Table) {
	if m.tables[table] != nil {
		m.invalidateLoan(table)
		delete(m.tables, table)
	}
}

// DropMirrors drops the mirror of every stored table.
func (m *Memory) DropMirrors() {
	for table := range m.tables {
		if !table.Fed {
			m.DropMirror(table)
		}
	}
}

// Clone is Snapshot with every table opened at once, so that it can be measured, or cloned in turn.
func (m *Memory) Clone() *Memory {
	clone := new(Memory)
	for table, h := range m.tables {
		clone.Hold(table, h.columns, h.rows.Clone())
	}
	return clone
}

// Measure counts the tables.
func (m *Memory) Measure(meter *footprint.Meter) {
	for _, h := range m.tables {
		h.rows.Measure(meter)
	}
}

// InMemory implements source.Leaf.
func (m *Memory) InMemory(scan *source.Scan) *source.Set {
	if rows := m.Rows(scan.Table, scan.Columns); rows != nil {
		return rows
	}
	return m.Stored.InMemory(scan)
}

// Fetch implements source.Leaf.
func (m *Memory) Fetch(scan *source.Scan, args value.Row, req *source.Request, yield func(value.Row) bool) error {
	rows := m.InMemory(scan)
	if rows == nil {
		return m.Stored.Fetch(scan, args, req, yield)
	}
	rows.Scan(scan, args, req, yield)
	return nil
}

// Tally implements source.Leaf.
func (m *Memory) Tally(
	scan *source.Scan, args value.Row, c source.Constraint, by []int, yield func(value.Row, int64) bool,
) (bool, error) {
	rows := m.InMemory(scan)
	if rows == nil {
		return m.Stored.Tally(scan, args, c, by, yield)
	} else if len(by) == 0 {
		yield(nil, int64(rows.Count(c)))
	}
	return len(by) == 0, nil
}

// Select implements source.Leaf.
func (m *Memory) Select(s *source.Select, args, into value.Row, yield func(value.Row) bool) error {
	return m.Stored.Select(s, args, into, yield)
}

// Prepare builds the index that a scan's requests like req will use, and reports whether there was none.
func (m *Memory) Prepare(scan *source.Scan, req *source.Request) bool {
	rows := m.Rows(scan.Table, scan.Columns)
	return rows != nil && rows.PrepareScan(scan, req)
}

// Lookup implements sqlite.FedData.
func (m *Memory) Lookup(table *schema.Table, columns value.Order, values value.Row) (rows []value.Row) {
	h := m.find(table)
	if h == nil {
		return nil
	}
	constraint := source.Constraint{Columns: columns, Values: values}
	req := &source.Request{Constraint: constraint}
	if !h.rows.Prepared(req) {
		h.scans++
		if h.scans < scansBeforeIndex {
			req = new(source.Request)
		}
	}
	h.rows.Fetch(req, func(row value.Row) bool {
		if constraint.Holds(row) {
			rows = append(rows, row)
		}
		return true
	})
	slices.SortFunc(rows, table.Identity.Compare)
	return rows
}
