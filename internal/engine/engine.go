// Package engine keeps the results of queries current.
//
// A statement is a query's text, which is prepared once. A view is a statement with one set of arguments, and is
// maintained once however many callers subscribe to it. A Subscriber is one caller's reference to a view. A Group is a
// set of subscribers whose results are always read at the same version.
//
// A step takes the queued commits and moves every attached view to one new version. A view that cannot follow them
// becomes stale, and has to be built: either hydrated, which fills new operators from the tables, or rerun by SQLite.
// Builds happen outside the step, on the goroutines of those who wait for them.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/base/quiet"
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// pollInterval is how often the engine looks for other processes' commits, besides being told of them. It is also the longest
// that a commit of this process stays queued.
const pollInterval = 15 * time.Millisecond

// Options configure an Engine. The store's OnCommit, Fed and FindFed are the engine's to set.
type Options struct {
	store.Options
	// Times is the format of the times that Go programs give it.
	Times gotype.TimeFormat
	// Retain is how many results each view keeps for resuming. Negative means none.
	Retain int
	// IdleTime is how long a view outlives its last subscriber. Negative means not at all.
	IdleTime time.Duration
	Limits
	Logger *slog.Logger
}

// Engine is one database and its views. It is safe for concurrent use.
type Engine struct {
	times           gotype.TimeFormat
	store           *store.Store
	dialect         query.Dialect
	log             *slog.Logger
	retention       retention
	opened          time.Time
	idleTime        time.Duration
	limits          Limits
	checking, tight atomic.Bool // see CheckOperators and TightenPages
	fed             atomic.Pointer[[]*schema.Table]
	fedNames        sync.Map // of the same tables, by folded name
	turns           turns
	used            memoryUse

	ctx            context.Context // ends at Close
	cancel         context.CancelCauseFunc
	closed         atomic.Bool
	background     sync.WaitGroup
	loggedReplaced atomic.Bool
	closing        sync.Once
	wake           chan struct{}
	waiters        atomic.Int32 // goroutines in Group.Wait, and groups that have a listener
	open           atomic.Int32 // how many views there are

	// These change only under the lock, and only after every group has been notified of what changed.
	version      atomic.Uint64
	storeVersion atomic.Uint64 // the store's version at the last step
	position     atomic.Uint64 // the follower's position at the last step
	alarm        atomic.Int64  // when a view may next expire or tick, in Unix nanoseconds; 0 for never

	// listeners lets one listener at a time line up for the lock. That is handed on in order, so a crowd in its line would each
	// have to be scheduled before the next could go.
	listeners sync.Mutex
	// lock is held for the whole of a step. It guards the fields below, and the state of all statements, views and
	// subscribers.
	lock         lock
	localVersion uint64 // counts ticks and commits to fed tables; version is this plus storeVersion
	applying     fed.Applied
	schema       *store.Schema // of the last step
	traces       uint64        // likewise
	advisedWAL   bool
	statements   map[Query]*statement
	prepared     map[Query]*query.Query // kept from statements that have ended, in case they return
	ticking      map[*statement]struct{}
	manualNow    time.Time                     // see SetClock
	idle         [2]retain.Idle[*view]         // see idleQueue
	waiting      map[*view]map[*Group]struct{} // the groups that wait for another group to build a view
	retries      map[*view]retry
	allowance    stepAllowance
	stepStart    time.Duration // since opened, or 0 if the step is not being timed
	crowded      bool          // views have grown past the memory budget in this step
	router       source.Router
	deltaBudget  source.Budget
	dependencies dependencies
	journal      journal
	ready        []*view         // the views that were offered a change in this step
	unchecked    int64           // offers made since the size of their backlog was last checked
	behind       []*view         // the views that will catch up in the next step
	readyShared  []*sharedPlan   // the shared plans with a subplan that is ready or behind
	snapshot     *store.Snapshot // what the step in progress reads
	unwatch      func()
	leaf         leaf.SQLite
	memory       leaf.Memory
	host         host
	resources    op.Resources
	scratch      *sqlite.Conn // evaluates functions in a step, so that they need no pin
	stats        Stats
}

// Open opens the database at path, which is a file name or store.Memory.
func Open(ctx context.Context, path string, opts Options) (*Engine, error) {
	e := &Engine{
		log:        quiet.Logger(opts.Logger),
		idleTime:   cmp.Or(opts.IdleTime, retain.DefaultIdleTime),
		limits:     opts.resolved(),
		opened:     time.Now(),
		times:      opts.Times,
		retries:    map[*view]retry{},
		wake:       make(chan struct{}, 1),
		statements: map[Query]*statement{},
		prepared:   map[Query]*query.Query{},
		ticking:    map[*statement]struct{}{},
		waiting:    map[*view]map[*Group]struct{}{},
	}
	e.lock.init()
	e.turns.init()
	e.retention.results = cmp.Or(opts.Retain, retain.DefaultVersions)
	e.dependencies = newDependencies()
	e.memory.Stored = &e.leaf
	opts.Fed, opts.FindFed = fedTables{e}, fedTables{e}.named
	opts.OnCommit = func() {
		// With nobody waiting, the step is left to whoever next wants a result. That saves a hand-off.
		if e.waiters.Load() > 0 {
			e.requestStep()
		}
	}
	opts.Budget = cmp.Or(opts.Budget, min(store.DefaultBudget, e.limits.MaxMemory/8))
	err := e.adoptDialect(ctx, &opts)
	if err != nil {
		return nil, err
	}
	if e.store, err = store.Open(ctx, path, opts.Options); err != nil {
		return nil, err
	}
	if !sqlite.HeapIsBounded() {
		e.log.Warn("SQLite's own memory is not bounded, since the process used modernc.org/sqlite first: call Open before that")
	}
	e.deltaBudget.Limit = e.store.Budget()
	e.ctx, e.cancel = context.WithCancelCause(context.Background())
	e.journal.store = e.store
	e.host = host{conn: e.scratchConn, pinned: e.stepConn, work: &e.stats.Work}
	e.resources = op.Resources{Context: e.ctx, Host: &e.host, Work: &e.stats.Work, Pool: new(change.Pool), MaxBytes: e.limits.MaxViewBytes}
	e.leaf.Begin(e.stepConn, &e.stats.Work)
	e.background.Go(e.stepInBackground)
	e.background.Go(func() { e.store.Follow(e.ctx, e.requestStep) })
	return e, nil
}

// Times returns the format of the times that Go programs give it.
func (e *Engine) Times() gotype.TimeFormat { return e.times }

// Times is that of the group's engine.
func (g *Group) Times() gotype.TimeFormat { return g.engine.times }

// Store returns the database, for writing.
func (e *Engine) Store() *store.Store { return e.store }

// Close ends all waits, and closes the database. It is idempotent.
func (e *Engine) Close() error {
	e.closed.Store(true)
	e.cancel(store.ErrClosed)
	e.background.Wait()
	// Only a writer can fold the WAL into the file, so every pin has to be gone before the writers close.
	e.closing.Do(func() {
		e.turns.pins.Lock()
		defer e.turns.pins.Unlock()
		e.lock.take()
		defer e.lock.release()
		if e.scratch != nil {
			_ = e.scratch.Close() // it holds no data
		}
	})
	defer e.logReplaced()
	return e.store.Close()
}

// logReplaced says once that the file can no longer be used, since there may be no subscriber to tell.
func (e *Engine) logReplaced() {
	if err := e.store.Replaced(); err != nil && !e.loggedReplaced.Swap(true) {
		e.log.Error("the database can no longer be used", "error", err)
	}
}

// requestStep asks the background goroutine to run a step. It does not block.
func (e *Engine) requestStep() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// stepInBackground runs the steps that no reader runs, and the timers, until the engine is closed.
func (e *Engine) stepInBackground() {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
			e.store.CheckFile()
			e.logReplaced()
			e.runTimers()
		case <-e.wake:
		}
		if e.open.Load() == 0 && e.store.Queued() == 0 || !e.store.Pending() {
			continue
		}
		e.lock.take()
		snapshot, err := e.step(e.ctx, false, nil)
		failed := err != nil && !sqlite.IsBusy(err)
		if failed && !failing {
			// Each view's reader will then meet the error itself, so no result is silently out of date.
			e.invalidateAll(ReadFailure)
		}
		e.lock.release()
		snapshot.Close()
		failing = failed
	}
}

// CheckOperators sets whether later plans check that their operators keep the contract. That is for tests, and is slow.
func (e *Engine) CheckOperators(on bool) { e.checking.Store(on) }

// TightenPages gives the pages of the queries that are planned from now on tiny reserves and allowances, and defers the
// views of some steps. It is for tests.
func (e *Engine) TightenPages(on bool) { e.tight.Store(on) }

func (e *Engine) planOptions() plan.Options {
	return plan.Options{Check: e.checking.Load(), Tight: e.tight.Load()}
}
