package engine

import (
	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/store"
)

// dependencies records which statements read which tables and columns. That decides what the store captures, and which
// views a commit makes stale.
type dependencies struct {
	tables map[string]*tableDependents
	fed    map[string]*fed.Table
	stored btree.Tree[store.Watch] // what the store captures, for each table that is not fed
	// everything holds the statements with a current view that any commit may change.
	everything map[*statement]struct{}
}

func newDependencies() dependencies {
	return dependencies{
		tables:     map[string]*tableDependents{},
		fed:        map[string]*fed.Table{},
		everything: map[*statement]struct{}{},
	}
}

// tableDependents is the statements that read one table.
type tableDependents struct {
	// watch covers the columns of all the statements. It does not shrink until the last of them leaves.
	watch store.Watch
	// since is the store's count of traces once the table was watched. Earlier ones may have passed over it.
	since      uint64
	statements map[*statement]change.Columns
	// rerun has the statements with a current view that SQLite reruns. Such a view has no operators, so the router
	// cannot reach it.
	rerun map[*statement]change.Columns
}

// register replaces what s is known to read. None of its views may be current.
func (e *Engine) register(s *statement, reads query.Reads) {
	deps := &e.dependencies
	var altered []string
	var added []*tableDependents
	for _, read := range s.reads.Tables {
		if t := deps.tables[read.Table.Name]; t != nil {
			delete(t.statements, s)
		}
	}
	for _, read := range reads.Tables {
		t := deps.tables[read.Table.Name]
		// If the table's description differs, the schema has changed, and its earlier dependents are all stale.
		if t == nil || t.watch.Table != read.Table {
			t = &tableDependents{
				watch:      store.Watch{Table: read.Table},
				statements: map[*statement]change.Columns{},
				rerun:      map[*statement]change.Columns{},
			}
			deps.tables[read.Table.Name] = t
			added = append(added, t)
		}
		if !t.watch.Columns.Covers(read.Columns) {
			t.watch.Columns = t.watch.Columns.Union(read.Columns)
			altered = append(altered, read.Table.Name)
		}
		t.statements[s] = read.Columns
	}
	for _, read := range s.reads.Tables {
		if t := deps.tables[read.Table.Name]; t != nil && len(t.statements) == 0 {
			delete(deps.tables, read.Table.Name)
			altered = append(altered, read.Table.Name)
		}
	}
	for _, name := range altered {
		e.rewatch(name)
	}
	s.reads = reads
	if len(altered) > 0 {
		e.store.SetWatches(deps.stored.Snapshot())
	}
	for _, t := range added {
		if !t.watch.Table.Fed {
			t.since = e.store.Traces()
		}
	}
}

// watchedSince returns the count of traces from which on every change to what s reads has been reported.
func (deps *dependencies) watchedSince(s *statement) (since uint64) {
	for _, read := range s.reads.Tables {
		since = max(since, deps.tables[read.Table.Name].since)
	}
	return since
}

// rewatch updates what is captured and mirrored of a table, after a change in what is read of it.
func (e *Engine) rewatch(name string) {
	deps := &e.dependencies
	t := deps.tables[name]
	if old, found := deps.stored.Delete(name); found && (t == nil || t.watch.Table != old.Table) {
		e.memory.DropMirror(old.Table)
	}
	if t != nil && !t.watch.Table.Fed {
		deps.stored.Set(name, t.watch)
	}
	if fed := deps.fed[name]; fed != nil {
		fed.Read = t != nil
	}
}

func (deps *dependencies) addRerun(v *view) {
	s := v.statement
	if s.reruns == nil {
		s.reruns = map[*view]struct{}{}
		for _, read := range s.reads.Tables {
			deps.tables[read.Table.Name].rerun[s] = read.Columns
		}
		if s.reads.Everything {
			deps.everything[s] = struct{}{}
		}
	}
	s.reruns[v] = struct{}{}
}

func (deps *dependencies) removeRerun(v *view) {
	s := v.statement
	delete(s.reruns, v)
	if len(s.reruns) > 0 {
		return
	}
	s.reruns = nil
	delete(deps.everything, s)
	for _, read := range s.reads.Tables {
		delete(deps.tables[read.Table.Name].rerun, s)
	}
}
