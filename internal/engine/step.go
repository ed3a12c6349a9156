package engine

import (
	"context"
	"errors"
	"time"

	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

const (
	// minRehydrate is the fewest changes for which a view may be hydrated again in place of taking them.
	minRehydrate = 10_000
	// A view may handle this many rows in a step, or as many as its hydration did, and some
	// for each change. Past that it is hydrated again, where it delays nobody else.
	stepRows, stepRowsPerChange = 250_000, 32
	// Likewise for the rows of the groups and partitions that SQLite reruns: this many, or a share of its hydration.
	rerunRows, rerunShare = 20_000, 8
	// Likewise for the time that SQLite spends on those, and on functions.
	stepPatience = 5 * time.Second
)

// step moves every view that can follow to the newest version, and leaves the
// others stale. It returns that version's cut, which the caller closes. The caller holds the lock.
// ctx bounds only the wait for a pin. applied, if not nil, is a commit to fed tables that is part of the step.
func (e *Engine) step(ctx context.Context, pin bool, applied *fed.Applied) (cut *store.Cut, err error) {
	if e.closed.Load() {
		return nil, store.ErrClosed
	}
	followed, now := e.followed.Load(), &e.journal.now
	// A commit to fed tables can do without the store, if no view reads it.
	if applied == nil || e.readers.stored.Len() > 0 {
		if cut, err = e.store.Take(ctx, pin); err != nil {
			return nil, err
		}
		now.moved, now.bytes, followed = cut.Version != followed, cut.Bytes, cut.Version
	}
	if applied != nil {
		e.applied++
		now.moved = true
	}

	if failure := e.absorb(cut, applied); failure != nil {
		e.discardAll(failure)
		e.endPush()
	}
	if cut != nil {
		cut.Commits = nil // a cut may stay open for as long as a hydration
	}
	e.journal.finish()
	e.version.Store(followed + e.applied)
	if cut != nil {
		e.position.Store(cut.Position)
		e.followed.Store(followed)
	}
	return cut, nil
}

// absorb takes the views through the commits of a step. It fails only by a panic.
func (e *Engine) absorb(cut *store.Cut, applied *fed.Applied) (failure error) {
	defer fault.Recover(&failure)
	now, offers := &e.journal.now, e.stats.Offers
	switch {
	case cut != nil && cut.Reset:
		e.reset(cut)
	case now.moved && len(e.statements) > 0:
		e.stats.Steps++
		if cut != nil {
			for _, commit := range cut.Commits {
				for _, t := range commit.Tables {
					now.batch.Add(t.Name, t.Watch.Table, t.Watch.Columns, t.Changes)
				}
			}
		}
		if applied != nil {
			applied.AddTo(&now.batch, len(e.journal.marks) > 0) // a build may not have said yet what it reads
		}
		now.batch.Seal()
		e.deliver(&now.batch)
	case now.moved:
		e.journal.spoil(Idled)
	}
	if len(e.ready)+len(e.behind)+len(e.flows) > 0 {
		e.push(cut, e.stats.Offers-offers)
		e.endPush()
	}
	return nil
}

func (e *Engine) reset(cut *store.Cut) {
	e.epoch++
	e.memory.DropMirrors()
	if cut.Foreign {
		e.invalidateAll(ForeignWrite)
	} else {
		e.invalidateAll(SchemaChange)
	}
}

// deliver offers a batch to the current views, and invalidates those that cannot take it.
func (e *Engine) deliver(batch *source.Batch) {
	if len(e.readers.everything) > 0 {
		for s := range e.readers.everything {
			e.invalidateReruns(s)
		}
	}
	for _, t := range batch.Tables {
		r := e.readers.tables[t.Name]
		if r == nil {
			continue
		}
		if !t.Holds(r.watch.Table, r.watch.Columns) {
			for s, columns := range r.statements {
				if !t.Holds(r.watch.Table, columns) {
					e.invalidateStatement(s, Overflow)
				}
			}
		}
		if len(r.rerun) > 0 {
			for s, columns := range r.rerun {
				if t.Affects(columns) {
					e.invalidateReruns(s)
				}
			}
		}
		fault.At(fault.Step)
		e.memory.Follow(r.watch.Table, t)
		e.offer(t)
	}
}

func (e *Engine) invalidateReruns(s *statement) {
	for v := range s.reruns {
		e.invalidate(v, Rerun)
	}
}

// push drains the views that were offered changes, and brings in those that are behind.
func (e *Engine) push(cut *store.Cut, offers int64) {
	e.cut = cut
	for _, f := range e.flows {
		e.advance(f)
	}
	if len(e.ready) > 1 {
		e.spread(offers)
	}
	for _, v := range e.ready {
		if v.state == current {
			e.drain(v)
		}
	}
	for _, v := range e.behind {
		if v.state == behind {
			e.catchUp(v)
		}
	}
}

func (e *Engine) endPush() {
	e.flows, e.ready, e.behind = emptied(e.flows), emptied(e.ready), emptied(e.behind)
	if e.unwatch != nil {
		e.leaf.End()
		e.leaf.Begin(e.stepConn, &e.stats.Work)
		e.unwatch()
	}
	e.cut, e.unwatch = nil, nil
}

// emptied returns a list with nothing in it, and with no room either if it has grown large.
func emptied[T any](list []T) []T {
	const keptRoom = 256
	if clear(list); cap(list) > keptRoom {
		return nil
	}
	return list[:0]
}

// stepConn returns a connection at the step's version.
func (e *Engine) stepConn() (*sqlite.Conn, error) {
	conn, err := e.cut.Conn(e.ctx)
	if err == nil && e.unwatch == nil {
		e.unwatch = conn.Watch(e.ctx)
	}
	return conn, err
}

// drain pushes the changes that a view was offered, and reports whether it did.
func (e *Engine) drain(v *view) bool {
	if e.spare(v) {
		return false
	}
	if e.world.Leaf = &e.memory; v.flow != nil {
		e.world.Leaf = v.flow.tables
	}
	return e.drained(v, v.drain(&e.world, &e.host))
}

// drain touches nothing but the view and the router. h is the world's host.
func (v *view) drain(world *op.World, h *host) error {
	offered, before := v.run.Offered(), *world.Work
	h.now, h.allowance, h.patience = &v.statement.now, max(rerunRows, v.cost/rerunShare), stepPatience
	err := v.run.Drain(world, max(stepRows, v.cost)+stepRowsPerChange*offered)
	v.work.Add(world.Work.Since(before))
	v.work.Offers += offered
	v.steps++
	return err
}

// drained publishes a view, or discards it, and reports whether err is nil.
func (e *Engine) drained(v *view, err error) bool {
	if err == nil && v.run.Room() < 0 && e.outgrown(v) {
		err = op.ErrStateTooLarge
	}
	switch {
	case err == nil && v.table != nil:
		e.derive(v)
	case err == nil:
		v.publish()
	case errors.Is(err, store.ErrMoved):
		e.invalidate(v, ForeignWrite)
	case errors.Is(err, op.ErrOverBudget):
		e.invalidate(v, Costly)
	case errors.Is(err, op.ErrStateTooLarge):
		e.invalidate(v, TooLarge)
	default:
		v.failure = err
		e.invalidate(v, reasonFor(err))
	}
	return err == nil
}
