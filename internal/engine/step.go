package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	// A view that is offered no more than minRehydrate changes always takes them, and is not hydrated again instead.
	minRehydrate = 10_000
	// In one step SQLite may rerun a view's groups and partitions over rerunRows rows, or over the cost of its
	// hydration divided by rerunShare if that is more. For pieces and searches, all views share the rerunRows.
	rerunRows, rerunShare = 20_000, 8
	// stepSQLTime bounds the time that SQLite spends on one view's groups, partitions and functions in a step.
	stepSQLTime = 250 * time.Millisecond
	// rowTime is how much of that counts as one row of the step's allowance.
	rowTime = 500 * time.Nanosecond
	// slowStep is the time from which a step is logged.
	slowStep = 250 * time.Millisecond
)

// step moves every view that can follow to the newest version, and leaves the others stale. It returns a snapshot of
// that version, which the caller closes. The caller holds the lock.
//
// With pin, the snapshot is pinned at once, and ctx bounds only the wait for that. applied, if not nil, is a commit to
// fed tables that is part of the step.
func (e *Engine) step(ctx context.Context, pin bool, applied *fed.Applied) (snapshot *store.Snapshot, err error) {
	if e.closed.Load() {
		return nil, store.ErrClosed
	}
	storeVersion := e.storeVersion.Load()
	now := &e.journal.now
	// A commit to fed tables can do without the store, if no view reads it.
	if applied == nil || e.dependencies.stored.Len() > 0 {
		if snapshot, err = e.store.Take(ctx, pin); err != nil {
			return nil, err
		}
		now.moved = snapshot.Version != storeVersion
		now.bytes = snapshot.Bytes
		storeVersion = snapshot.Version
	}
	if applied != nil {
		e.localVersion++
		now.moved = true
	}

	if snapshot != nil && now.moved || applied != nil && applied.Len() > 1 {
		e.timeStep()
	}
	e.allowance.offers = 0
	if e.allowance.rows.Store(stepRows); e.tight.Load() && storeVersion%3 == 0 {
		e.allowance.rows.Store(-1)
	}
	if failure := e.applyCommits(snapshot, applied); failure != nil {
		e.discardAll(failure)
		e.endPush()
	}
	e.router.EndStep()
	if snapshot != nil {
		snapshot.Commits = nil // frees the rows, since a snapshot may stay open for a whole hydration
	}
	e.journal.finish()
	if e.crowded {
		e.crowded = false
		e.shed(e.limits.MaxMemory)
	}
	e.version.Store(storeVersion + e.localVersion)
	if snapshot != nil {
		e.position.Store(snapshot.Position)
		e.storeVersion.Store(storeVersion)
		e.schema, e.traces = snapshot.Schema, snapshot.Traces
	}
	if e.stepStart != 0 {
		e.noteSlowStep()
	}
	return snapshot, nil
}

// timeStep starts the step's clock, unless it runs. To read it would be a tenth of a write that reaches no view.
func (e *Engine) timeStep() {
	if e.stepStart == 0 {
		e.stepStart = time.Since(e.opened)
	}
}

func (e *Engine) noteSlowStep() {
	took := time.Since(e.opened) - e.stepStart
	if e.stepStart = 0; took > slowStep {
		e.stats.SlowSteps++
		e.log.Warn("a write held up every subscriber", "for", took.Round(time.Millisecond))
	}
}

// applyCommits takes the views through the commits of a step. It fails only by a panic.
func (e *Engine) applyCommits(snapshot *store.Snapshot, applied *fed.Applied) (failure error) {
	defer fault.Recover(&failure)
	now := &e.journal.now
	offers := e.stats.Offers
	switch {
	case snapshot != nil && snapshot.Reset:
		e.reset(snapshot)
	case now.moved && len(e.statements) > 0:
		e.stats.Steps++
		if snapshot != nil {
			if snapshot.Schema != e.schema {
				e.followSchema(snapshot.Schema.Loaded())
				now.lost = SchemaChange
			} else if snapshot.Foreign {
				now.lost = ForeignWrite
			}
			for _, commit := range snapshot.Commits {
				for _, t := range commit.Tables {
					now.batch.Add(t.Name, t.Watch.Table, t.Watch.Columns, t.Changes)
				}
			}
		}
		if applied != nil {
			// While there are marks, unread tables are journaled too: a build may not have registered its reads yet.
			applied.AddTo(&now.batch, len(e.journal.marks) > 0)
		}
		now.batch.Seal()
		e.deliver(&now.batch, cmp.Or(now.lost, Overflow))
	case now.moved:
		e.journal.abandonMarks(Idled)
	}
	if len(e.ready)+len(e.behind)+len(e.readyShared) > 0 {
		e.push(snapshot, e.stats.Offers-offers)
		e.endPush()
	}
	return nil
}

// reset discards every view, after a commit that may have changed anything.
func (e *Engine) reset(snapshot *store.Snapshot) {
	e.memory.DropMirrors()
	if !e.advisedWAL && e.open.Load() > 0 && e.store.InRollbackJournal() {
		e.advisedWAL = true
		e.log.Warn("every commit rebuilds every view, since the database has a rollback journal; " +
			"after PRAGMA journal_mode = WAL, only the changed rows would cost anything")
	}
	if snapshot.Foreign {
		e.invalidateAll(ForeignWrite)
	} else {
		e.invalidateAll(SchemaChange)
	}
}

// deliver offers a batch to the current views, and invalidates those that cannot take it. lost is why it may lack rows.
func (e *Engine) deliver(batch *source.Batch, lost Reason) {
	if len(e.dependencies.everything) > 0 {
		for s := range e.dependencies.everything {
			e.invalidateReruns(s)
		}
	}
	for _, t := range batch.Tables {
		dependents := e.dependencies.tables[t.Name]
		if dependents == nil {
			continue
		}
		if !t.Holds(dependents.watch.Table, dependents.watch.Columns) {
			for s, columns := range dependents.statements {
				if !t.Holds(dependents.watch.Table, columns) {
					e.invalidateStatement(s, lost)
				}
			}
		}
		if len(dependents.rerun) > 0 {
			for s, columns := range dependents.rerun {
				if t.Affects(columns) {
					e.invalidateReruns(s)
				}
			}
		}
		fault.At(fault.Step)
		e.memory.Follow(dependents.watch.Table, t)
		e.offer(t)
	}
}

func (e *Engine) invalidateReruns(s *statement) {
	for v := range s.reruns {
		e.invalidate(v, Rerun)
	}
}

// push drains the views that were offered changes, and has those that are behind catch up. Shared subplans go first,
// since views read their output.
func (e *Engine) push(snapshot *store.Snapshot, offers int64) {
	e.timeStep()
	e.snapshot, e.host.queryRows = snapshot, rerunRows
	for _, shared := range e.readyShared {
		e.advanceShared(shared)
	}
	if len(e.ready) > 1 {
		e.drainInParallel(offers)
	}
	for _, v := range e.ready {
		if v.state == current {
			e.drain(v)
		}
	}
	e.catchUpBehind()
}

func (e *Engine) endPush() {
	e.readyShared = emptied(e.readyShared)
	e.ready = emptied(e.ready)
	e.behind = emptied(e.behind)
	if e.unwatch != nil {
		e.leaf.End()
		e.leaf.Begin(e.stepConn, &e.stats.Work)
		e.unwatch()
	}
	e.snapshot, e.unwatch = nil, nil
}

// emptied clears a list for reuse. It returns nil if the list has grown large, so that its memory is freed.
func emptied[T any](list []T) []T {
	const keptRoom = 256
	clear(list)
	if cap(list) > keptRoom {
		return nil
	}
	return list[:0]
}

// stepConn returns a connection at the step's version.
func (e *Engine) stepConn() (*sqlite.Conn, error) {
	conn, err := e.snapshot.Conn(e.ctx)
	if err == nil && e.unwatch == nil {
		e.unwatch = conn.Watch(e.ctx)
	}
	return conn, err
}

// drain pushes the changes that a view was offered through its operators. It reports false if the view was parked or
// discarded instead.
func (e *Engine) drain(v *view) bool {
	if e.skipDrain(v) {
		return false
	}
	e.resources.Leaf = &e.memory
	if v.shared != nil {
		e.resources.Leaf = v.shared.tables
	}
	return e.drained(v, v.drain(&e.resources, &e.host))
}

// drain runs the view's operators within the limits of one step. It touches nothing but the view and the router, so
// workers can call it in parallel. h must be the host that the operators use.
func (v *view) drain(resources *op.Resources, h *host) error {
	offered := v.dataflow.Offered()
	before := *resources.Work
	h.statement, h.now, h.ownQueryRows = v.statement, v.statement.now, v.cost/rerunShare
	h.rowsLeft = max(rerunRows, v.cost/rerunShare)
	h.timeLeft = stepSQLTime
	maxRows := stepRows + rowsPerChange*offered
	if v.table != nil {
		maxRows = sharedRows + offered
	}
	err := v.dataflow.Drain(resources, maxRows)
	work := resources.Work.Since(before)
	v.statement.engine.allowance.spend(offered + max(work.Cost(), maxRows-v.dataflow.RowsLeft(), int64((stepSQLTime-h.timeLeft)/rowTime)))
	v.work.Add(work)
	v.work.Offers += offered
	v.steps++
	return err
}

// drained finishes a drain that ended with err. It publishes the view's result and reports true, or else discards the
// view.
func (e *Engine) drained(v *view, err error) bool {
	if err == nil && (v.dataflow.Room() < 0 && e.overMemoryLimit(v) || !e.countGrowth(v)) {
		err = op.ErrStateTooLarge
	}
	switch {
	case err == nil && v.table != nil:
		e.publishSubplan(v)
	case err == nil && v.watching:
	case err == nil:
		v.publish()
	case v.watching:
		e.invalidate(v, Rerun)
	default:
		why := reasonToDiscard(err)
		if why == Costly {
			v.heavy = heavyFor
		} else if why >= Referral {
			v.failure = err
		}
		e.invalidate(v, why)
	}
	return err == nil
}
