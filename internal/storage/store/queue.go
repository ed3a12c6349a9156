package store

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/freshet/freshet/internal/data/change"
)

// Commit is what one transaction did to the tables of main, or the net effect on the watched tables of some that were traced.
//
// SQLite reports no writes to its own tables, such as sqlite_sequence. A write to a shadow
// table counts for its virtual table too. If that is watched, it has one added row for each changed document, with
// all the columns of schema.NewVirtual, and is left out if no document changed.
type Commit struct {
	Tables []TableChanges
}

// TableChanges is what one Commit did to one table.
type TableChanges struct {
	Name string
	// Watch is what the rows were captured with. Its Table is nil if the table was
	// written but its rows were not kept: it was not watched, the budget was spent,
	// or they could not be found.
	Watch Watch
	// Changes are in the order that they happened, and are not netted. An update may
	// change the identity, or come as a removal and an addition. Columns that are virtual or not watched are NULL.
	Changes []change.Change
}

// budget bounds the memory of all captured rows.
type budget struct {
	limit int64
	used  atomic.Int64
}

// charge takes bytes from the budget, and reports false if they do not fit.
func (b *budget) charge(bytes int64) bool {
	if b.used.Add(bytes) > b.limit {
		b.free(bytes)
		return false
	}
	return true
}

func (b *budget) free(bytes int64) { b.used.Add(-bytes) }

// maxNames bounds the names in a queue, which the budget does not cover.
const maxNames = 1 << 14

// queue is what has happened since the last Take. A commit that kept no rows adds
// only names, so it takes no memory of its own.
type queue struct {
	commits []Commit
	bytes   int64
	names   map[string]struct{} // tables written without their rows
	reset   bool
	foreign bool
	serial  int64 // of the last row that was made for a virtual table; it outlives each Take
}

func (q *queue) add(c Commit, bytes int64) {
	q.commits = append(q.commits, c)
	q.bytes += bytes
}

func (q *queue) addName(name string) {
	if q.names == nil {
		q.names = map[string]struct{}{}
	}
	q.names[name] = struct{}{}
	if len(q.names) > maxNames {
		q.names = nil
		q.reset = true
	}
}

// moveTo empties the queue into a snapshot.
func (q *queue) moveTo(snap *Snapshot) {
	snap.Commits = q.commits
	snap.Bytes = q.bytes
	snap.Reset = q.reset
	snap.Foreign = q.foreign
	if len(q.names) > 0 {
		tables := make([]TableChanges, len(q.names))
		for i, name := range slices.Sorted(maps.Keys(q.names)) {
			tables[i].Name = name
		}
		snap.Commits = append(snap.Commits, Commit{Tables: tables})
		clear(q.names)
	}
	*q = queue{names: q.names, serial: q.serial}
}
