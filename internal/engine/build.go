package engine

import (
	"context"
	"errors"
	"slices"
	"time"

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
	group           *Group
	turn            *turn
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
	// overQuota is set if a task was refused for the group's quota, so that the outcomes are of no use to other groups.
	overQuota bool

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

	resumption      *resumption  // if the view is deferred
	resumed         bool         // it has caught up, and was not built
	why             Reason       // if it could not
	earlierFailure  error        // likewise
	running         bool         // the view has had a result
	credit          int64        // what the view counts for until it is replaced
	reserved        int64        // of the memory budget
	bytes, retained int64        // its size, if that is known
	lane            uint8        // that its work called for
	unwatched       bool         // one of its tables may have changed unseen, before it was watched
	general         *query.Query // before it is fitted to the arguments
	outcome         Outcome
	dataflow        *op.Dataflow
	watching        bool // as in view
	shared          *sharedPlan
	work            source.Work
	cost            int64
	failure         error // why the operators failed, if they did
}

// newBuilder returns a builder of the group's stale and deferred views, at the engine's version. The caller holds the lock.
func (g *Group) newBuilder(conn *sqlite.Conn, turn *turn) *builder {
	e, subscribers := g.engine, g.changed
	b := &builder{
		engine:  e,
		group:   g,
		turn:    turn,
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
			b.byView[v] = &task{
				view: v, now: s.now, previous: v.outcome, reruns: v.reruns, lane: v.lane, running: v.hadResult, credit: v.bytes,
			}
			if b.tasks = append(b.tasks, b.byView[v]); v.state == deferred {
				b.byView[v].resumption = e.takeDeferred(v)
			}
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
	ctx = b.turn.begin(ctx)
	defer b.turn.stop(nil)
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
	if b.finished = err == nil; !b.finished && errors.Is(context.Cause(ctx), errNoTurn) {
		return errNoTurn
	}
	return err
}

// finish ends a task, which may not have been built. The caller holds the lock.
func (b *builder) finish(t *task, built bool) {
	b.unreserve(t)
	if !t.resumed && t.resumption == nil {
		t.view.lane = t.lane
	}
	if b.engine.stats.Add(t.work); built {
		b.install(t)
	}
	if t.built != nil {
		close(t.built)
		t.view.built = nil
	}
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
		return query.PrepareOnce(b.conn, b.catalog, s.SQL, e.dialect)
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
		opts := query.Options{Clock: s.Refresh > 0, Gate: s.Gate, Dialect: e.dialect, Options: e.planOptions()}
		q, err = query.Prepare(b.conn, b.catalog, s.SQL, opts)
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
	if v.outcome.overQuota() && !t.outcome.overQuota() {
		e.invalidate(v, Retry)
	}
	if t.resumed {
		e.countResumed(t)
	} else {
		e.count(t)
	}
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
		switch {
		case !t.resumed && t.outcome.serial != v.outcome.serial:
			e.countBuilt(v, t.bytes)
		case !t.resumed && t.dataflow != nil: // a new watcher of the same result
			v.counted = t.dataflow.Room()
		case t.resumed && t.bytes > 0:
			e.countMeasured(v, t.bytes, t.retained)
		}
		v.cost, v.outcome = t.cost, t.outcome
		v.hadResult = v.hadResult || v.outcome.Err == nil
		if v.statement.once {
			v.state = current
		} else {
			e.resumeFrom(v, b.mark.ref())
			e.scheduleRetry(v)
		}
		if t.resumed && !e.countGrowth(v) {
			e.invalidate(v, TooLarge)
		}
	}
	t.dataflow, t.shared, t.previous = nil, nil, Outcome{}
}
