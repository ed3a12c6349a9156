package engine

import (
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/leaf"
)

// flow is a statement's shared dataflow: the parts of its plan that read no parameter. They
// advance once in a step, before any view, and fill tables that the views read like any other.
type flow struct {
	query    *query.Query
	parts    []*view
	tables   *leaf.Memory
	attended bool // it is in the engine's list
}

// shaping is a flow as it was at one version, for the builders at that version to hydrate views on.
type shaping struct {
	version uint64
	done    chan struct{}
	flow    *flow // nil if it could not be built
	tables  *leaf.Memory
	failure error // of its operators
}

func (e *Engine) attend(f *flow) {
	if !f.attended {
		f.attended, e.flows = true, append(e.flows, f)
	}
}

// advance brings the parts of a flow to the step's version.
func (e *Engine) advance(f *flow) {
	advanced := false
	for _, part := range f.parts {
		switch {
		case part.state == behind:
			advanced = e.catchUp(part) || advanced
		case part.state == current && part.run.Busy():
			advanced = e.drain(part) || advanced
		}
	}
	if f.attended = false; advanced {
		e.stats.SharedSteps++
	}
}

// derive passes on the changes of a part that has been drained.
func (e *Engine) derive(part *view) {
	var batch source.Batch
	batch.Add(part.table.Name, part.table, part.table.Stored, part.run.Emitted())
	batch.Seal()
	if t := batch.Tables[0]; len(t.Changes) > 0 {
		if e.journal.now.derived == nil {
			e.journal.now.derived = map[*schema.Table]*source.TableBatch{}
		}
		e.journal.now.derived[part.table] = t
		part.flow.tables.Follow(part.table, t)
		e.offer(t)
	}
}

// dropFlow discards a statement's flow, if it has one, and the views that read it.
func (e *Engine) dropFlow(s *statement, why Reason) {
	f := s.flow
	if f == nil {
		return
	}
	s.flow = nil
	for _, part := range f.parts {
		e.discard(part)
	}
	for v := range s.views.All() {
		if v.flow == f {
			e.invalidate(v, why)
		}
	}
}

// snapshot returns the statement's flow as it is at the engine's version, or nil. The caller holds the lock.
func (e *Engine) snapshot(s *statement) *shaping {
	if s.flow == nil {
		return nil
	}
	for _, part := range s.flow.parts {
		if part.state != current {
			return nil
		}
	}
	return &shaping{flow: s.flow, tables: s.flow.tables.Clone()}
}

// flowFor returns a flow at the builder's version: the statement's own, one that another builder is making, or a new one.
func (b *builder) flowFor(t *task, q *query.Query, work *source.Work) (*shaping, error) {
	e, s := b.engine, t.view.statement
	if known := b.flows[s]; known != nil && (known.flow == nil || known.flow.query == q) {
		return known, nil
	}
	e.lock.take()
	theirs := s.shaping
	// An equal version is not enough, since parts catch up in steps that make none. A tick makes one with no step.
	if own := e.snapshot(s); own != nil && e.journal.atEnd(b.mark) && t.now.Equal(s.now) && own.flow.query == q {
		e.lock.release()
		b.flows[s] = own
		return own, nil
	}
	if theirs != nil && theirs.version == b.version {
		e.lock.release()
		if err := await(b.ctx, theirs.done); err != nil {
			return nil, err
		}
		e.lock.take()
		if theirs.flow != nil && theirs.flow.query == q {
			b.flows[s] = &shaping{flow: theirs.flow, tables: theirs.tables.Clone()}
			e.lock.release()
			return b.flows[s], nil
		}
	}
	made := &shaping{version: b.version, done: make(chan struct{})}
	if s.shaping == nil {
		s.shaping = made
	}
	e.lock.release()

	f, failure := b.hydrateFlow(s, q, work)
	own := &shaping{failure: failure}
	e.lock.take()
	defer e.lock.release()
	if failure == nil {
		made.flow, made.tables = f, f.tables.Clone()
		own.flow, own.tables = f, f.tables.Clone()
		if s.flow == nil && b.fresh(t) && s.query == q {
			s.flow, f.tables.Stored = f, &e.memory
			for _, part := range f.parts {
				e.enlist(part, b.mark.share())
			}
		}
	}
	if close(made.done); s.shaping == made {
		s.shaping = nil
	}
	b.flows[s] = own
	return own, nil
}

func (b *builder) hydrateFlow(s *statement, q *query.Query, work *source.Work) (_ *flow, failure error) {
	defer fault.Recover(&failure) // other builders are waiting
	fault.At(fault.Build)
	f := &flow{query: q, tables: &leaf.Memory{Stored: b.memory}}
	for _, part := range q.Plan.Parts {
		f.tables.Hold(part.Table, part.Table.Stored, source.NewSet(part.Table.Identity))
	}
	for _, scan := range q.Plan.Scans {
		for _, path := range scan.Paths {
			f.tables.Prepare(&scan.Scan, path.Request())
		}
	}
	for _, part := range q.Plan.Parts {
		before := *work
		run, err := op.Hydrate(part.Root, nil, b.world(f.tables, work))
		if err != nil {
			return nil, err
		}
		f.tables.Rows(part.Table, part.Table.Stored).Apply(run.Emitted())
		f.parts = append(f.parts, &view{statement: s, table: part.Table, flow: f, run: run, cost: costOf(work.Since(before))})
		// The run has not counted the keys of the table.
		if e := b.engine; run.Room() < e.limits.MaxViewBytes/4*3 && e.outgrown(f.parts[len(f.parts)-1]) {
			return nil, op.ErrStateTooLarge
		}
	}
	return f, nil
}
