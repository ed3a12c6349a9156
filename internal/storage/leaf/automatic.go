package leaf

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

const (
	// scansBeforeIndex is about how many scans inside SQLite cost as much as reading the table once.
	scansBeforeIndex = 16
	// maxAutomaticBytes bounds the rows held at once. Past it, fetches go on scanning.
	maxAutomaticBytes = 128 << 20
)

// automaticIndexes holds tables that one step or hydration looks up many times
// with no index to help. Without it, an unindexed join would take quadratic time.
type automaticIndexes struct {
	byScan map[*source.Scan]*automaticIndex
	bytes  int
}

type automaticIndex struct {
	scans int
	rows  *source.Set
}

// automaticIndex returns the table in memory, once req's kind has been seen often enough.
func (l *SQLite) automaticIndex(scan *source.Scan, req *source.Request) (*source.Set, error) {
	if !req.Unindexed || len(req.Constraint.Columns) == 0 {
		return nil, nil
	}
	a := &l.automatic
	x := a.byScan[scan]
	if x == nil {
		if a.byScan == nil {
			a.byScan = map[*source.Scan]*automaticIndex{}
		}
		x = new(automaticIndex)
		a.byScan[scan] = x
	}
	x.scans++
	if x.scans != scansBeforeIndex {
		return x.rows, nil
	}
	rows := source.NewSet(scan.Table.Identity)
	bytes := a.bytes
	err := l.Fetch(&source.Scan{Table: scan.Table, Columns: scan.Columns}, nil, &source.Request{}, func(row value.Row) bool {
		l.work.RowsRead++
		rows.Put(row)
		bytes += row.Size()
		return bytes <= maxAutomaticBytes
	})
	if err == nil && bytes <= maxAutomaticBytes {
		x.rows = rows
		a.bytes = bytes
	}
	return x.rows, err
}
