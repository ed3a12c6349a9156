package store

import (
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/pages"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// queueTables turns the changes of b-trees, by root, into a Commit. It reports false if some table has only its name in that.
func (s *Store) queueTables(conn *sqlite.Conn, changes map[uint32]pages.Change) (whole bool) {
	var commit Commit
	var charged int64
	whole = true
	for _, t := range s.tracer.tables {
		changed := slices.ContainsFunc(t.stored, func(stored storedTable) bool { return changes[stored.layout.Root].Root != 0 })
		if t.outdated {
			s.queue.addName(t.watch.Table.Name)
		} else if changed {
			rows, bytes := s.decodeTable(conn, t, changes)
			if bytes == 0 || !s.budget.charge(bytes) {
				s.queue.addName(t.watch.Table.Name)
				whole = false
			} else if s.times.noteArrival(t.watch.Table, rows) {
				s.budget.free(bytes)
				s.queue.addName(t.watch.Table.Name)
			} else {
				commit.Tables = append(commit.Tables, TableChanges{Name: t.watch.Table.Name, Watch: t.watch, Changes: rows})
				charged += bytes
			}
		}
	}
	if commit.Tables != nil {
		s.queue.add(commit, charged)
	}
	return whole
}

// decodeTable returns a table's changes, and their size. That is 0 if they are not known.
func (s *Store) decodeTable(conn *sqlite.Conn, t tracedTable, changes map[uint32]pages.Change) (rows []change.Change, bytes int64) {
	if !s.tracer.catalog.UTF8 {
		return nil, 0
	} else if t.watch.Table.Virtual != nil {
		return s.queue.documentRows(compareShadows(conn, t, changes))
	}
	layout := t.stored[0].layout
	c := changes[layout.Root]
	if c.Lost {
		return nil, 0
	}
	rows, bytes = make([]change.Change, 0, len(c.Removed)+len(c.Added)), tableOverhead
	for i, record := range slices.Concat(c.Removed, c.Added) {
		row, err := layout.Row(record, t.watch.Columns)
		if bytes += changeOverhead + int64(row.Size()); err != nil || bytes > s.budget.limit {
			return nil, 0
		} else if i < len(c.Removed) {
			rows = append(rows, change.Change{Old: row})
		} else {
			rows = append(rows, change.Change{New: row})
		}
	}
	return rows, bytes
}

// compareShadows finds a virtual table's changed documents from the changes of its shadow tables.
func compareShadows(conn *sqlite.Conn, t tracedTable, changes map[uint32]pages.Change) fulltext.Changes {
	var before, after []fulltext.Row
	for _, stored := range t.stored {
		c := changes[stored.layout.Root]
		_, suffix := schema.SplitShadow(stored.name)
		shadow := fulltext.ShadowNamed(suffix)
		if c.Lost {
			return fulltext.Anything
		}
		for i, record := range slices.Concat(c.Removed, c.Added) {
			row := fulltext.Row{Shadow: shadow, Rowid: record.Rowid}
			if shadow == fulltext.Data {
				values, err := stored.layout.Row(record, change.ColumnsOf(blockColumn))
				if err != nil || len(values) <= blockColumn || values[blockColumn].Kind() != value.Blob {
					return fulltext.Anything
				}
				row.Block = values[blockColumn].Bytes()
			}
			if i < len(c.Removed) {
				before = append(before, row)
			} else {
				after = append(after, row)
			}
		}
	}
	return fulltext.Compare(t.watch.Table.Virtual.FullText, before, after, func(rowid int64) (string, bool) {
		data := schema.Quote(t.watch.Table.Name + "_data")
		block, err := conn.Eval("SELECT block FROM main."+data+" WHERE id = ?", value.Row{value.NewInt(rowid)})
		return block.Bytes(), err == nil && block.Kind() == value.Blob
	})
}
