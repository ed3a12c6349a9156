package engine

import (
	"math"
	"slices"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// hydrate builds a view's operators and fills them from the tables. It leaves them in the task. If the operators fail,
// it sets t.failure and returns nil, since SQLite may still answer the query.
func (b *builder) hydrate(t *task, q *query.Query, p *plan.Plan, params value.Row) error {
	b.stored.Begin(b.connection, &t.work)
	defer b.stored.End()
	defer b.working()()
	if err := b.prepareMemory(t, p.Scans); err != nil {
		return err
	}
	tables := b.memory
	if len(p.Subplans) > 0 {
		shared, err := b.sharedFor(t, q, &t.work)
		if err != nil {
			return err
		}
		t.failure = shared.failure
		if t.failure != nil {
			return nil
		}
		t.shared = shared.shared
		tables = shared.tables
		shared.tables.Stored = b.memory
	}
	before := t.work
	t.dataflow, t.failure = op.Hydrate(p.Output, params, b.resources(tables, &t.work))
	if t.failure != nil {
		t.dataflow, t.shared = nil, nil
	} else {
		t.bytes += b.engine.limits.MaxViewBytes - t.dataflow.Room()
	}
	t.cost = t.work.Since(before).Cost()
	return nil
}

func (b *builder) connection() (*sqlite.Conn, error) { return b.conn, nil }

func (b *builder) resources(tables source.Leaf, work *source.Work) *op.Resources {
	h := &host{
		conn: b.connection, pinned: b.connection, work: work, statement: b.current.view.statement, now: b.current.now,
		queryRows: math.MaxInt64, rowsLeft: math.MaxInt64, timeLeft: math.MaxInt64,
	}
	return &op.Resources{
		Context: b.ctx, Leaf: tables, Host: h, Work: work,
		Pool: new(change.Pool), MaxBytes: b.engine.limits.MaxViewBytes, Reserve: b.reserve, Checkpoint: b.turn.checkpoint,
	}
}

// prepareMemory builds the in-memory mirrors and indexes that a plan's scans will use, so that no later write has to.
// It builds them in the builder's snapshot, and then hands them to the engine.
func (b *builder) prepareMemory(t *task, scans []*op.Scan) error {
	var added []*schema.Table
	for _, scan := range scans {
		if !scan.Table.InMemory || scan.Table.Derived {
			continue
		}
		grew := !scan.Table.Fed && b.memory.Rows(scan.Table, scan.Columns) == nil
		if grew {
			if err := b.memory.Mirror(scan.Table, scan.Columns); err != nil {
				return err
			}
		}
		for _, path := range scan.Paths {
			grew = b.memory.Prepare(&scan.Scan, path.Request()) || grew
		}
		if grew && !slices.Contains(added, scan.Table) {
			added = append(added, scan.Table)
		}
	}
	if len(added) == 0 {
		return nil
	}
	e := b.engine
	e.lock.take()
	defer e.lock.release()
	for i := 0; i < len(added) && b.canCatchUp(t); i++ {
		var missed []*source.TableBatch
		e.journal.each(b.mark, func(n *entry) {
			if batch := n.find(added[i]); batch != nil {
				missed = append(missed, batch)
			}
		})
		e.memory.Adopt(b.memory, added[i], missed)
	}
	return nil
}
