package engine

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/store"
)

// readers records which statements read what, and so what the store has to capture.
type readers struct {
	tables map[string]*tableReaders
	fed    map[string]*fed.Table
	stored btree.Tree[store.Watch] // of the tables that are not fed
	// everything holds the statements with a current view that any commit may change.
	everything map[*statement]struct{}
}

func newReaders() readers {
	return readers{tables: map[string]*tableReaders{}, fed: map[string]*fed.Table{}, everything: map[*statement]struct{}{}}
}

type tableReaders struct {
	// watch covers every reader's columns. It does not shrink until the last reader leaves.
	watch      store.Watch
	statements map[*statement]change.Columns
	// rerun holds those with a current view that has no operators for the router to reach.
	rerun map[*statement]change.Columns
}

// register replaces what s is known to read. None of its views may be current.
func (e *Engine) register(s *statement, reads query.Reads) {
	r := &e.readers
	var altered []string
	for _, read := range s.reads.Tables {
		if t := r.tables[read.Table.Name]; t != nil {
			delete(t.statements, s)
		}
	}
	for _, read := range reads.Tables {
		t := r.tables[read.Table.Name]
		if t == nil || t.watch.Table != read.Table { // the schema changed, so the earlier readers are all stale
			t = &tableReaders{store.Watch{Table: read.Table}, map[*statement]change.Columns{}, map[*statement]change.Columns{}}
			r.tables[read.Table.Name] = t
		}
		if !t.watch.Columns.Covers(read.Columns) {
			t.watch.Columns, altered = t.watch.Columns.Union(read.Columns), append(altered, read.Table.Name)
		}
		t.statements[s] = read.Columns
	}
	for _, read := range s.reads.Tables {
		if t := r.tables[read.Table.Name]; t != nil && len(t.statements) == 0 {
			delete(r.tables, read.Table.Name)
			altered = append(altered, read.Table.Name)
		}
	}
	for _, name := range altered {
		e.rewatch(name)
	}
	if s.reads = reads; len(altered) > 0 {
		e.store.SetWatches(r.stored.Snapshot())
	}
}

// rewatch acts on a change in what is read of one table.
func (e *Engine) rewatch(name string) {
	r := &e.readers
	t := r.tables[name]
	if old, found := r.stored.Delete(name); found && (t == nil || t.watch.Table != old.Table) {
		e.memory.DropMirror(old.Table)
	}
	if t != nil && !t.watch.Table.Fed {
		r.stored.Set(name, t.watch)
	}
	if fed := r.fed[name]; fed != nil {
		fed.Read = t != nil
	}
}

func (r *readers) addRerun(v *view) {
	s := v.statement
	if s.reruns == nil {
		s.reruns = map[*view]struct{}{}
		for _, read := range s.reads.Tables {
			r.tables[read.Table.Name].rerun[s] = read.Columns
		}
		if s.reads.Everything {
			r.everything[s] = struct{}{}
		}
	}
	s.reruns[v] = struct{}{}
}

func (r *readers) removeRerun(v *view) {
	s := v.statement
	if delete(s.reruns, v); len(s.reruns) > 0 {
		return
	}
	s.reruns = nil
	delete(r.everything, s)
	for _, read := range s.reads.Tables {
		delete(r.tables[read.Table.Name].rerun, s)
	}
}
