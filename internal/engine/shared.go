package engine

import (
	"slices"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/leaf"
)

// sharedPlan is the running state of a statement's shared subplans. Those read no parameter, so one copy serves all the
// statement's views. They advance once in a step, before any view, and each fills a table that the views read like any
// other.
type sharedPlan struct {
	query     *query.Query
	subplans  []*view
	tables    *leaf.Memory
	readers   int  // the views that read it
	scheduled bool // it is in Engine.readyShared
}

// sharedSnapshot is the tables of a sharedPlan as they were at one version. Builders at that version hydrate their
// views from it.
type sharedSnapshot struct {
	version uint64
	done    chan struct{} // closed once it is built
	shared  *sharedPlan   // nil if it could not be built
	tables  *leaf.Memory
	failure error // why the operators failed, if they did
}

// scheduleShared has the current step, or else the next, advance a shared plan.
func (e *Engine) scheduleShared(shared *sharedPlan) {
	if !shared.scheduled {
		shared.scheduled = true
		e.readyShared = append(e.readyShared, shared)
	}
}

// advanceShared brings a statement's shared subplans to the step's version.
func (e *Engine) advanceShared(shared *sharedPlan) {
	advanced := false
	for _, subplan := range shared.subplans {
		switch {
		case subplan.state == behind:
			advanced = e.catchUp(subplan) || advanced
		case subplan.state == current && subplan.dataflow.Busy():
			advanced = e.drain(subplan) || advanced
		}
	}
	shared.scheduled = false
	if advanced {
		e.stats.SharedSteps++
	}
}

// publishSubplan applies the output of a drained subplan to its table, and offers those changes to the table's readers.
// It also journals them, for the views that will catch up later.
func (e *Engine) publishSubplan(subplan *view) {
	var batch source.Batch
	batch.Add(subplan.table.Name, subplan.table, subplan.table.Stored, subplan.dataflow.Emitted())
	batch.Seal()
	if t := batch.Tables[0]; len(t.Changes) > 0 {
		if e.journal.now.derived == nil {
			e.journal.now.derived = map[*schema.Table]*source.TableBatch{}
		}
		e.journal.now.derived[subplan.table] = t
		subplan.shared.tables.Follow(subplan.table, t)
		e.offer(t)
	}
}

// sharedOf returns the running subplans of one of the statement's plans, or nil.
func (s *statement) sharedOf(q *query.Query) *sharedPlan {
	if i := slices.IndexFunc(s.shared, func(shared *sharedPlan) bool { return shared.query == q }); i >= 0 {
		return s.shared[i]
	}
	return nil
}

// subplans returns all that are running.
func (s *statement) subplans() (all []*view) {
	for _, shared := range s.shared {
		all = append(all, shared.subplans...)
	}
	return all
}

// dropShared discards some of a statement's shared subplans, and the views that read them.
func (e *Engine) dropShared(s *statement, shared *sharedPlan, why Reason) {
	s.shared = slices.DeleteFunc(s.shared, func(other *sharedPlan) bool { return other == shared })
	for _, subplan := range shared.subplans {
		e.discard(subplan)
		e.setBytes(subplan, 0, 0)
	}
	if shared.readers == 0 {
		return
	}
	for v := range s.views.All() {
		if v.shared == shared {
			e.invalidate(v, why)
		}
	}
}

// snapshot returns the subplans as they are at the engine's version. It returns nil if shared is, or unless all
// of them are current. The caller holds the lock.
func (shared *sharedPlan) snapshot() *sharedSnapshot {
	if shared == nil || slices.ContainsFunc(shared.subplans, func(subplan *view) bool { return subplan.state != current }) {
		return nil
	}
	return &sharedSnapshot{shared: shared, tables: shared.tables.Clone()}
}

// sharedFor returns the shared subplans of a task's statement at the builder's version. It prefers those that the
// statement is running, then those that another builder is hydrating, and otherwise hydrates new ones.
func (b *builder) sharedFor(t *task, q *query.Query, work *source.Work) (*sharedSnapshot, error) {
	e := b.engine
	s := t.view.statement
	if known := b.shared[q]; known != nil {
		return known, nil
	}
	e.lock.take()
	theirs := s.sharedBuild
	// Comparing versions would not be enough: subplans catch up in steps that make no new version, and a tick makes a
	// version with no step. So this compares the journal's position and the clock.
	if own := s.sharedOf(q).snapshot(); own != nil && e.journal.atEnd(b.mark) && t.now.Equal(s.now) {
		e.lock.release()
		b.shared[q] = own
		return own, nil
	}
	if theirs != nil && theirs.version == b.version {
		e.lock.release()
		if err := b.turn.await(b.ctx, theirs.done); err != nil {
			return nil, err
		}
		e.lock.take()
		if theirs.shared != nil && theirs.shared.query == q {
			b.shared[q] = &sharedSnapshot{shared: theirs.shared, tables: theirs.tables.Clone()}
			e.lock.release()
			return b.shared[q], nil
		}
	}
	made := &sharedSnapshot{version: b.version, done: make(chan struct{})}
	if s.sharedBuild == nil {
		s.sharedBuild = made
	}
	e.lock.release()

	shared, failure := b.hydrateShared(s, q, work)
	own := &sharedSnapshot{failure: failure}
	e.lock.take()
	defer e.lock.release()
	if failure == nil {
		made.shared = shared
		made.tables = shared.tables.Clone()
		own.shared = shared
		own.tables = shared.tables.Clone()
		if s.sharedOf(q) == nil && b.canCatchUp(t) && s.query == t.general {
			s.shared = append(s.shared, shared)
			shared.tables.Stored = &e.memory
			for _, subplan := range shared.subplans {
				subplan.counted = subplan.dataflow.Room()
				subplan.measured = e.limits.MaxViewBytes - subplan.counted
				e.setBytes(subplan, subplan.measured, 0)
				e.resumeFrom(subplan, b.mark.ref())
			}
		}
	}
	close(made.done)
	if s.sharedBuild == made {
		s.sharedBuild = nil
	}
	b.shared[q] = own
	return own, nil
}

// hydrateShared hydrates each shared subplan of a query, and fills its table.
func (b *builder) hydrateShared(s *statement, q *query.Query, work *source.Work) (_ *sharedPlan, failure error) {
	defer fault.Recover(&failure) // other builders are waiting, and must be woken
	fault.At(fault.Build)
	shared := &sharedPlan{query: q, tables: &leaf.Memory{Stored: b.memory}}
	for _, subplan := range q.Plan.Subplans {
		shared.tables.Hold(subplan.Table, subplan.Table.Stored, source.NewSet(subplan.Table.Identity))
	}
	for _, scan := range q.Plan.Scans {
		for _, path := range scan.Paths {
			shared.tables.Prepare(&scan.Scan, path.Request())
		}
	}
	for _, subplan := range q.Plan.Subplans {
		before := *work
		dataflow, err := op.Hydrate(subplan.Root, nil, b.resources(shared.tables, work))
		if err != nil {
			return nil, err
		}
		shared.tables.Rows(subplan.Table, subplan.Table.Stored).Apply(dataflow.Emitted())
		shared.subplans = append(shared.subplans, &view{
			statement: s, table: subplan.Table, shared: shared, dataflow: dataflow, cost: work.Since(before).Cost(),
		})
		// The operators have not counted the keys of the table, so a subplan that has used over a quarter of its limit
		// is measured.
		e := b.engine
		if dataflow.Room() < e.limits.MaxViewBytes/4*3 && e.overMemoryLimit(shared.subplans[len(shared.subplans)-1]) {
			return nil, op.ErrStateTooLarge
		}
	}
	return shared, nil
}
