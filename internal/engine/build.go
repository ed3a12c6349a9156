package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/base/fault"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// builder builds views at one version, without the engine's lock.
type builder struct {
	engine         *Engine
	version, epoch uint64
	mark           *mark
	conn           *sqlite.Conn // pinned at the version
	stored         leaf.SQLite
	memory         *leaf.Memory // a snapshot at the version
	flows          map[*statement]*shaping

	tasks    []*task
	byView   map[*view]*task
	done     chan struct{}
	finished bool // every task has its outcome

	ctx     context.Context
	catalog *catalog.Catalog
	now     time.Time // of the task in progress
}

// task is the building of one view.
type task struct {
	view     *view
	now      time.Time // its statement's, at the builder's version
	previous Outcome
	reruns   uint8         // its view's
	built    chan struct{} // the view's, if this is the build that others wait for

	outcome Outcome
	run     *op.Run
	flow    *flow
	work    source.Work
	cost    int64
	failure error // of its operators
}

// newBuilder returns a builder of the members' views, at the engine's version. The caller holds the lock.
func (e *Engine) newBuilder(conn *sqlite.Conn, members []*Member) *builder {
	b := &builder{
		engine: e, version: e.version.Load(), epoch: e.epoch, mark: e.journal.hold(unlimited), conn: conn, memory: e.memory.Lend(),
		flows: map[*statement]*shaping{}, byView: map[*view]*task{}, done: make(chan struct{}),
	}
	slices.SortFunc(members, oldestFirst)
	for _, m := range members {
		v, s := m.view, m.view.statement
		if b.byView[v] == nil {
			b.byView[v] = &task{view: v, now: s.now, previous: v.outcome, reruns: v.reruns}
			b.tasks = append(b.tasks, b.byView[v])
		}
		if s.flow != nil && b.flows[s] == nil {
			b.flows[s] = e.snapshot(s)
		}
	}
	b.tasks[0].start()
	return b
}

// start lets other groups wait for a task. They do not wait for one that is queued behind a view which they may not hold.
func (t *task) start() {
	if t.view.built == nil {
		t.built = make(chan struct{})
		t.view.built = t.built
	}
}

// run builds the views, and has each join the step.
func (b *builder) run(ctx context.Context) (err error) {
	e := b.engine
	defer close(b.done)
	defer b.conn.Watch(ctx)()
	defer b.conn.UseFed(b.memory)()

	b.ctx, b.memory.Stored = ctx, &b.stored
	b.catalog, err = e.loadCatalog(b.conn, b.epoch)
	for i, t := range b.tasks {
		if err == nil {
			err = b.build(t)
		}
		e.lock.take()
		if e.stats.Add(t.work); err == nil {
			b.admit(t)
		}
		if t.built != nil {
			close(t.built)
			t.view.built = nil
		}
		if i == len(b.tasks)-1 {
			e.journal.release(b.mark)
			b.memory.Return()
		} else if err == nil {
			b.tasks[i+1].start()
		}
		e.lock.release()
	}
	b.finished = err == nil
	return err
}

// build returns an error only if it says nothing about the query, as with a cancelled context.
func (b *builder) build(t *task) error {
	b.now = t.now
	outer, sql := b.ctx, t.view.statement.SQL
	err := b.engine.inTime(outer, b.conn, sql, "explain may name an index that helps", func(ctx context.Context) error {
		b.ctx = ctx
		return b.compute(t)
	})
	if b.ctx = outer; errors.Is(err, ErrTimeout) {
		t.failure = nil
	}
	if _, panicked := errors.AsType[*fault.Panic](err); panicked {
		b.engine.logFailure("a query could not be run", err, "sql", sql)
		err = &query.Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: err}
	}
	if _, ofQuery := errors.AsType[*query.Error](err); ofQuery && b.ctx.Err() == nil {
		t.outcome, t.run, t.flow, err = Outcome{Err: err}, nil, nil, nil
	}
	return err
}

func (b *builder) compute(t *task) (err error) {
	defer fault.Recover(&err)
	fault.At(fault.Build)
	q, err := b.prepare(t)
	if err != nil {
		return err
	}
	params, err := q.Bind(t.view.args)
	if err != nil {
		return err
	}
	maxBytes := b.engine.limits.MaxViewBytes
	b.conn.SetMaxBytes(maxBytes)
	defer b.conn.SetMaxBytes(0)
	if q.Plan != nil && t.reruns == 0 {
		switch err = b.hydrate(t, q, params); {
		case t.run != nil:
			t.outcome.Result = patch.Result{Columns: q.Columns, Rows: t.run.Rows(), Keys: q}
			return nil
		case err != nil:
			return err
		case errors.Is(t.failure, op.ErrResultTooLarge):
			return q.TooLarge(maxBytes)
		}
		// Only SQLite can say that the query fails. If it does not, its answer stands until an input changes.
	}
	b.conn.SetNow(t.now)
	defer b.conn.SetNow(time.Time{})
	t.outcome.Result.Columns = q.Columns
	if t.outcome.Result.Rows, err = q.Run(b.conn, params, maxBytes, &t.work); err == nil && identical(t.previous, t.outcome) {
		t.outcome = t.previous // so nobody is told, and nothing more is retained
	}
	return err
}

// identical reports whether a rerun gave just what the one before it did.
func identical(before, after Outcome) bool {
	a, b := before.Result, after.Result
	if before.Err != nil || a.Keys != nil || !slices.Equal(a.Columns, b.Columns) {
		return false
	}
	for range btree.Diff(a.Rows, b.Rows, func(x, y value.Item) bool { return slices.EqualFunc(x.Row(), y.Row(), value.Identical) }) {
		return false
	}
	return true
}

// fresh reports whether what a task builds can still be brought up to date. The caller holds the lock.
func (b *builder) fresh(t *task) bool {
	return b.mark.spoiled == noReason && t.view.state != dropped && t.now.Equal(t.view.statement.now)
}

// prepare also starts the capture of what the statement reads, so that its view can catch up afterwards.
func (b *builder) prepare(t *task) (q *query.Query, err error) {
	e, s := b.engine, t.view.statement
	if err := e.checkText(s.SQL); err != nil {
		return nil, err
	} else if s.once {
		return query.Check(b.conn, s.SQL)
	}
	s.preparing.Lock()
	defer s.preparing.Unlock()
	e.lock.take()
	q = s.query
	known := q != nil && q.Catalog == b.catalog
	if !known {
		e.lock.release()
		q, err = query.Prepare(b.conn, b.catalog, s.SQL, query.Options{Clock: s.Refresh > 0})
		q.Compact()
		e.lock.take()
		e.stats.Prepared++
	}
	defer e.lock.release()
	if _, ofQuery := errors.AsType[*query.Error](err); !b.fresh(t) || err != nil && (b.ctx.Err() != nil || !ofQuery || mayPass(err)) {
		return q, err
	}
	if s.query != q {
		e.invalidateStatement(s, SchemaChange)
	}
	if s.query = q; err == nil {
		e.register(s, q.Reads)
	} else {
		e.register(s, query.Reads{Everything: true})
	}
	return q, err
}

// admit gives a view what was built, unless another build was quicker. The caller holds the lock.
func (b *builder) admit(t *task) {
	e, v := b.engine, t.view
	if t.outcome.history == nil {
		t.outcome.history, t.outcome.serial = v.history, v.history.next()
	}
	e.count(t)
	switch {
	case v.state != stale:
	case !b.fresh(t):
		v.why = max(b.mark.spoiled, v.why)
	case t.flow != nil && t.flow != v.statement.flow:
	default:
		v.run, v.flow, v.cost, v.outcome = t.run, t.flow, t.cost, t.outcome
		if v.statement.once {
			v.state = current
		} else {
			e.enlist(v, b.mark.share())
			if mayPass(v.outcome.Err) {
				e.retryLater(v)
			}
		}
	}
	t.run, t.flow, t.previous = nil, nil, Outcome{}
}
