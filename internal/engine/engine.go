// Package engine keeps views current. It runs the step, which takes queued commits
// and moves every attached view to one new version, and it hydrates and reruns
// views away from the step, on the goroutines of those who wait for them.
//
// A statement is a query's text, prepared once. A view is a statement with arguments,
// kept once. A Member is one subscriber's hold on a view, and a Group reads its members at one version.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/engine/fed"
	"github.com/freshet/freshet/internal/ivm/op"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/leaf"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// pollInterval is how often other processes' commits are looked for, and how long an own commit may stay queued.
const pollInterval = 15 * time.Millisecond

// maxBuilders is far above the number of cores, so that a few slow queries do not keep out the quick ones.
const maxBuilders = 32

// Options configure an Engine. The store's OnCommit and Fed are the engine's to set.
type Options struct {
	store.Options
	// Retain is how many results each view keeps for resuming. Negative means none.
	Retain int
	// IdleTime is how long a view outlives its last member. Negative means not at all.
	IdleTime time.Duration
	Limits
	Logger *slog.Logger
}

// Engine is one database and its views. It is safe for concurrent use.
type Engine struct {
	store    *store.Store
	log      *slog.Logger
	keeping  keeping
	idleTime time.Duration
	limits   Limits
	catalog  struct {
		sync.Mutex
		known *catalog.Catalog
		epoch uint64
	}
	inMemory bool
	fed      atomic.Pointer[[]*schema.Table]
	fedNames sync.Map // of the same tables, by folded name
	// builders bounds the hydrations and reruns that are in progress, each on its own pin.
	builders slots

	ctx     context.Context // ends at Close
	cancel  context.CancelCauseFunc
	closed  atomic.Bool
	stopped chan struct{}
	closing sync.Once
	wake    chan struct{}
	waiters atomic.Int32 // goroutines in Group.Wait, and groups that listen
	open    atomic.Int32 // views

	// These change only under the lock, once every group has been told what changed.
	version  atomic.Uint64
	followed atomic.Uint64 // the store's part of version
	position atomic.Uint64 // that of the store's cut
	alarm    atomic.Int64  // when a view may next expire or tick, in Unix nanoseconds; 0 for never

	// lock is held for a step, and guards all that follows, and the state of statements, views and members.
	lock       lock
	applied    uint64 // the rest of version: commits to fed tables, and ticks
	applying   fed.Applied
	epoch      uint64 // grows whenever the schema may have changed
	statements map[Query]*statement
	prepared   map[Query]*query.Query // of statements that have ended
	ticking    map[*statement]struct{}
	idle       retain.Idle[*view]
	waiting    map[*view]map[*Group]struct{} // for another group's build
	retries    retries
	router     source.Router
	readers    readers
	journal    journal
	ready      []*view // offered a change in this step
	unchecked  int64   // offers since their pile was last checked
	behind     []*view
	flows      []*flow // with a part that is either
	cut        *store.Cut
	unwatch    func()
	leaf       leaf.SQLite
	memory     leaf.Memory
	host       host
	world      op.World
	scratch    *sqlite.Conn // evaluates functions in a step, so that they need no pin
	stats      Stats
}

// Open opens the database at path, which is a file name or store.Memory.
func Open(ctx context.Context, path string, opts Options) (*Engine, error) {
	e := &Engine{
		log:        cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		idleTime:   cmp.Or(opts.IdleTime, retain.DefaultIdleTime),
		limits:     opts.resolved(),
		inMemory:   path == store.Memory,
		builders:   make(slots, maxBuilders),
		stopped:    make(chan struct{}),
		wake:       make(chan struct{}, 1),
		statements: map[Query]*statement{},
		prepared:   map[Query]*query.Query{},
		ticking:    map[*statement]struct{}{},
		waiting:    map[*view]map[*Group]struct{}{},
	}
	e.lock.init()
	e.keeping.results = cmp.Or(opts.Retain, retain.DefaultVersions)
	e.readers, e.memory.Stored, opts.Fed = newReaders(), &e.leaf, fedTables{e}
	opts.OnCommit = func() {
		// With nobody waiting, the step is left to whoever next wants a result. That saves a hand-off.
		if e.waiters.Load() > 0 {
			e.nudge()
		}
	}
	var err error
	if e.store, err = store.Open(ctx, path, opts.Options); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancelCause(context.Background())
	e.journal.store = e.store
	e.host = host{conn: e.scratchConn, work: &e.stats.Work}
	e.world = op.World{Context: e.ctx, Host: &e.host, Work: &e.stats.Work, Pool: &e.router.Pool, MaxBytes: e.limits.MaxViewBytes}
	e.leaf.Begin(e.stepConn, &e.stats.Work)
	go e.follow()
	return e, nil
}

// The root package sets these, so that the other public ones need no exported way into its DB, Group and Result.
var (
	Of        func(db any) *Engine
	GroupOf   func(group any) *Group
	OutcomeOf func(result any) Outcome
)

// Store returns the database, for writing.
func (e *Engine) Store() *store.Store { return e.store }

// Close ends all waits, and closes the database. It is idempotent.
func (e *Engine) Close() error {
	e.closed.Store(true)
	e.cancel(store.ErrClosed)
	<-e.stopped
	// Only a writer can fold the WAL into the file, so every pin has to be gone before the writers close.
	e.closing.Do(func() {
		for range maxBuilders {
			e.builders.take()
			defer e.builders.release()
		}
		e.lock.take()
		defer e.lock.release()
		if e.scratch != nil {
			_ = e.scratch.Close() // it holds no data
		}
	})
	return e.store.Close()
}

func (e *Engine) nudge() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// follow runs the steps that no reader runs, and keeps time.
func (e *Engine) follow() {
	defer close(e.stopped)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
			e.store.CheckFile()
			e.keepTime()
		case <-e.wake:
		}
		if e.open.Load() == 0 && e.store.Queued() == 0 || !e.store.Pending() {
			continue
		}
		e.lock.take()
		cut, err := e.step(e.ctx, false, nil)
		failed := err != nil && !sqlite.IsBusy(err)
		if failed && !failing {
			// Their readers then meet the error themselves, and so nothing is silently stale.
			e.invalidateAll(ReadFailure)
		}
		e.lock.release()
		cut.Close()
		failing = failed
	}
}
