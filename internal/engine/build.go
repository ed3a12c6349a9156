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
	"github.com/freshet/freshet/internal/storage/store"
)

// builder builds some stale views at one version. It works without the engine's lock, so steps go on meanwhile. Its
// mark keeps their changes in the journal, from which the new views catch up.
type builder struct {
	engine          *Engine
	version, traces uint64
	schema          *store.Schema
	mark            *mark
	conn            *sqlite.Conn // pinned at the version
	stored          leaf.SQLite
	memory          *leaf.Memory // a snapshot at the version
	shared          map[*query.Query]*sharedSnapshot

	tasks    []*task
	byView   map[*view]*task
	done     chan struct{}
	finished bool // every task got an outcome

	ctx     context.Context
	catalog *catalog.Catalog
	current *task
	// prepared is the last task whose query needs no more preparing for the others of its statement.
	prepared *task
}

// task is the building of one view.
type task struct {
	view     *view
	now      time.Time // the statement's clock at the builder's version
	previous Outcome
	reruns   uint8         // a copy of view.reruns
	built    chan struct{} // the same as view.built, if other groups wait for this task

	unwatched bool         // one of its tables may have changed unseen, before it was watched
	general   *query.Query // before it is fitted to the arguments
	outcome   Outcome
	dataflow  *op.Dataflow
	watching  bool // as in view
	shared    *sharedPlan
	work      source.Work
	cost      int64
	failure   error // why the operators failed, if they did
}

// newBuilder returns a builder of the subscribers' views, at the engine's version. The caller holds the lock.
func (e *Engine) newBuilder(conn *sqlite.Conn, subscribers []*Subscriber) *builder {
	b := &builder{
		engine:  e,
		version: e.version.Load(),
		traces:  e.traces,
		schema:  e.schema,
		mark:    e.journal.newMark(unlimited),
		conn:    conn,
		memory:  e.memory.Lend(),
		shared:  map[*query.Query]*sharedSnapshot{},
		byView:  map[*view]*task{},
		done:    make(chan struct{}),
	}
	slices.SortFunc(subscribers, oldestFirst)
	for _, m := range subscribers {
		v := m.view
		s := m.view.statement
		if b.byView[v] == nil {
			b.byView[v] = &task{view: v, now: s.now, previous: v.outcome, reruns: v.reruns}
			b.tasks = append(b.tasks, b.byView[v])
		}
		for _, shared := range s.shared {
			if b.shared[shared.query] == nil {
				b.shared[shared.query] = shared.snapshot()
			}
		}
	}
	b.tasks[0].start()
	return b
}

// start lets other groups wait for the task instead of building its view themselves. It is called only when the task's
// turn comes, so that no group waits behind an earlier task whose view it does not need.
func (t *task) start() {
	if t.view.built == nil {
		t.built = make(chan struct{})
		t.view.built = t.built
	}
}

// run builds the views one after another, and installs each as soon as it is built. But it does not wait for a step
// between two views of one statement, since under constant writes they would all fall ever further behind.
func (b *builder) run(ctx context.Context) (err error) {
	e := b.engine
	defer close(b.done)
	defer b.conn.Watch(ctx)()
	defer b.conn.UseFed(b.memory)()

	b.ctx = ctx
	b.memory.Stored = &b.stored
	b.catalog, err = b.schema.Catalog(b.conn)
	installed, built := 0, 0
	for i, t := range b.tasks {
		if err == nil {
			if err = b.build(t); err == nil {
				built++
			}
		}
		last := i == len(b.tasks)-1
		if last || err != nil || b.tasks[i+1].view.statement != t.view.statement {
			e.lock.take()
		} else if !e.lock.try() {
			continue
		}
		for ; installed <= i; installed++ {
			b.finish(b.tasks[installed], installed < built)
		}
		if last {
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

// finish ends a task, which may not have been built. The caller holds the lock.
func (b *builder) finish(t *task, built bool) {
	if b.engine.stats.Add(t.work); built {
		b.install(t)
	}
	if t.built != nil {
		close(t.built)
		t.view.built = nil
	}
}

// build computes a task's outcome. An error of the query becomes that outcome. Only an error that says nothing about
// the query, such as a cancelled context, is returned.
func (b *builder) build(t *task) error {
	b.current = t
	outer := b.ctx
	sql := t.view.statement.SQL
	err := b.engine.withTimeout(outer, b.conn, sql, "explain may name an index that helps", func(ctx context.Context) error {
		b.ctx = ctx
		return b.compute(t)
	})
	b.ctx = outer
	if errors.Is(err, ErrTimeout) {
		t.failure = nil
	}
	if _, panicked := errors.AsType[*fault.Panic](err); panicked {
		b.engine.logFailure("a query could not be run", err, "sql", sql)
		err = &query.Error{Message: err.Error(), SQL: sql, Offset: -1, Cause: err}
	}
	if _, ofQuery := errors.AsType[*query.Error](err); ofQuery && b.ctx.Err() == nil {
		t.outcome = Outcome{Err: err}
		t.dataflow, t.shared = nil, nil
		return nil
	}
	return err
}

// compute hydrates the task's view if it can, and otherwise has SQLite run the query.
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
	again := t.general != nil
	t.general = q
	if q, err = q.Fit(b.conn, params); err != nil {
		return err
	}
	maxBytes := b.engine.limits.MaxViewBytes
	b.conn.SetMaxBytes(maxBytes)
	defer b.conn.SetMaxBytes(0)
	if q.Plan != nil && t.reruns == 0 {
		switch err = b.hydrate(t, q, q.Plan, params); {
		case t.dataflow != nil:
			t.outcome.Result = patch.Result{Columns: q.Columns, Rows: t.dataflow.Rows(), Keys: q}
			return nil
		case err != nil:
			return err
		case errors.Is(t.failure, op.ErrResultTooLarge):
			return q.TooLarge(maxBytes)
		case errors.Is(t.failure, op.ErrOutdated) && !again:
			b.outdate(t)
			return b.compute(t)
		}
		// The operators failed, but only SQLite can say that the query does. If SQLite has an answer, that stands until
		// an input changes.
	}
	b.conn.SetNow(t.now)
	defer b.conn.SetNow(time.Time{})
	t.outcome.Result.Columns = q.Columns
	t.outcome.Result.Rows, err = b.rerun(t, q, params)
	if err == nil && identical(t.previous, t.outcome) {
		t.outcome = t.previous // so that nobody is notified, and no new result is retained
	}
	if err == nil && q.Watcher != nil {
		err = b.hydrate(t, q, q.Watcher, params)
		t.watching, t.failure = t.dataflow != nil, nil // without one, any change to its tables is cause for a rerun
	}
	return err
}

// outdate has the task's query planned again.
func (b *builder) outdate(t *task) {
	b.engine.lock.take()
	defer b.engine.lock.release()
	s := t.view.statement
	b.prepared = nil
	s.outdated = s.outdated || s.query == t.general
}

// rerun has SQLite answer a query. If the operators have found a recursion in it to be endless, SQLite can answer only by
// not reading that far. So unless a LIMIT would stop it, it gets a few times the work that they did, and not until the timeout.
func (b *builder) rerun(t *task, q *query.Query, params value.Row) (value.List, error) {
	const timesTheWork = 4
	endless, proved := errors.AsType[*op.EndlessError](t.failure)
	if proved && !endless.MayStop {
		leastSteps := int64(1 << 20)
		if endless.Lengthens { // these take about as long
			leastSteps = 1 << 17
		}
		failure := &query.Error{Message: endless.Error(), SQL: q.SQL, Offset: -1, Cause: query.ErrTooLarge}
		defer b.conn.LimitSteps(leastSteps+timesTheWork*t.work.VMSteps, failure)()
	}
	return q.Run(b.conn, params, b.engine.limits.MaxViewBytes, &t.work)
}

// identical reports whether a rerun gave exactly the result of the rerun before it.
func identical(before, after Outcome) bool {
	a, b := before.Result, after.Result
	if before.Err != nil || a.Keys != nil || !slices.Equal(a.Columns, b.Columns) {
		return false
	}
	sameRow := func(x, y value.Item) bool { return slices.EqualFunc(x.Row(), y.Row(), value.Identical) }
	for range btree.Diff(a.Rows, b.Rows, sameRow) {
		return false
	}
	return true
}

// canCatchUp reports whether the view that a task builds can still be brought up to date. The caller holds the lock.
func (b *builder) canCatchUp(t *task) bool {
	s := t.view.statement
	return b.overtakenBy(t) == noReason && t.view.state != dropped && (t.now.Equal(s.now) || !s.hidesClock.Load())
}

// overtakenBy returns why the journal is of no use to a task, if it is not.
func (b *builder) overtakenBy(t *task) Reason {
	switch {
	case b.mark.lost != noReason:
		return b.mark.lost
	case b.schema != b.engine.schema:
		return SchemaChange
	case t.unwatched:
		return ForeignWrite
	}
	return noReason
}

// prepare returns the task's query, planned for the builder's schema. It also starts the capture of the tables that the
// query reads, so that the view can catch up afterwards.
func (b *builder) prepare(t *task) (q *query.Query, err error) {
	e := b.engine
	s := t.view.statement
	if err := e.checkText(s.SQL); err != nil {
		return nil, err
	} else if s.once {
		return query.Check(b.conn, s.SQL)
	} else if like := b.prepared; like != nil && like.view.statement == s && like.general != nil {
		t.unwatched = like.unwatched
		return like.general, nil
	}
	s.preparing.Lock()
	defer s.preparing.Unlock()
	e.lock.take()
	q = s.query
	known := q != nil && q.Suits(b.catalog) && !s.outdated
	if !known {
		e.lock.release()
		q, err = query.Prepare(b.conn, b.catalog, s.SQL, query.Options{Clock: s.Refresh > 0, Options: e.planOptions()})
		q.Compact()
		e.lock.take()
		e.stats.Prepared++
	}
	defer e.lock.release()
	_, ofQuery := errors.AsType[*query.Error](err)
	inconclusive := err != nil && (b.ctx.Err() != nil || !ofQuery || isTransient(err))
	if err == nil && (b.canCatchUp(t) || b.overtakenBy(t) != noReason) {
		b.prepared = t
	}
	if !b.canCatchUp(t) || inconclusive {
		return q, err
	}
	if s.query != q && s.outdated {
		e.invalidateStatement(s, Referral)
	} else if s.query != q {
		e.invalidateStatement(s, SchemaChange)
	}
	s.query, s.outdated = q, s.outdated && s.query == q
	if err == nil {
		e.register(s, q.Reads)
	} else {
		e.register(s, query.Reads{Everything: true})
	}
	t.unwatched = e.dependencies.watchedSince(s) > b.traces
	return q, err
}

// install gives a view what its task built, unless another build was quicker. The caller holds the lock.
func (b *builder) install(t *task) {
	e := b.engine
	v := t.view
	if t.outcome.history == nil {
		t.outcome.history = v.history
		t.outcome.serial = v.history.next()
	}
	e.count(t)
	switch {
	case v.state != stale:
	case !b.canCatchUp(t) || (t.dataflow == nil || t.watching) && !t.now.Equal(v.statement.now):
		v.why = max(b.overtakenBy(t), v.why)
	case t.shared != nil && !slices.Contains(v.statement.shared, t.shared):
	default:
		v.dataflow, v.watching = t.dataflow, t.watching
		if v.shared = t.shared; v.shared != nil {
			v.shared.readers++
		}
		v.cost = t.cost
		v.outcome = t.outcome
		if v.statement.once {
			v.state = current
		} else {
			e.resumeFrom(v, b.mark.ref())
			if isTransient(v.outcome.Err) {
				e.retryLater(v)
			}
		}
	}
	t.dataflow, t.shared, t.previous = nil, nil, Outcome{}
}
