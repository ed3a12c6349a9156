// Package postgres keeps a SQLite replica equal to a Postgres database, by logical replication.
//
// After every commit, all tables of the replica are as they were in Postgres at one LSN, and the replica stores that
// LSN. No later LSN is ever confirmed to the replication slot. So a slot that is ahead of the replica cannot continue
// it, and everything is copied again.
//
// The replication stream carries no DDL. To notice migrations, a watcher compares the catalogs with the stored table
// definitions, every second and whenever the stream says that a table may have changed. Tables that differ are copied
// again from the snapshot of a temporary slot. The other tables are then streamed up to that snapshot in the same
// SQLite transaction, so readers see the migration as one step.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// The pause after a failure doubles from one to the other.
const firstPause, longestPause = 100 * time.Millisecond, 3 * time.Second

// After a failure of the replica's disk the pause is as long as the attempt was, up to this.
const longestDiskPause = time.Minute

// Options configure a Follower. Only From is needed.
type Options struct {
	From *Address
	// Publication chooses the tables. Without one, all are followed that can be.
	Publication string
	// Node names the slot. Without one, the replica keeps its name, or is given a random one.
	Node string
	// MaxLag is the lag past which clients are told that they are stale.
	MaxLag time.Duration
	// Progress is told often how a copy is going.
	Progress func(Progress)
	Logger   *slog.Logger

	clock *clock // the real one if nil
}

// clock times the attempts to follow, and the pauses between them.
type clock struct {
	now   func() time.Time
	sleep func(context.Context, time.Duration) bool
}

// Follower keeps one replica current, through any failure, until it is closed.
type Follower struct {
	from        *Address
	publication publication
	slot        slot
	progress    func(Progress)
	log         *slog.Logger
	tracker     *upstream.Tracker
	store       *store.Store

	stop    context.CancelFunc
	stopped chan struct{}
	settle  sync.Once
	settled chan struct{} // closed once Ready has its answer
	fault   error

	// The rest belongs to the goroutine that follows, but for warned, which is its watcher's.
	replica  *replica.Replica
	visible  upstream.LSN // is ahead of the replica's own while the followed tables are idle
	reached  bool         // Postgres has answered at some time
	streamed bool         // in this session
	slotLost bool
	diverged map[uint32]bool // tables to copy again, whatever the catalog says
	warned   map[tables.Omission]bool
}

// Follow makes the engine's database, which must be empty or a replica, follow Postgres.
// ctx bounds only the start. The caller closes the Follower before the engine.
func Follow(ctx context.Context, e *engine.Engine, opts Options) (*Follower, error) {
	err := e.Inspect(ctx, func(conn *sqlite.Conn, _ *catalog.Catalog) error { return replica.Check(e.Store(), conn) })
	if err != nil {
		return nil, err
	}
	f := &Follower{
		from: opts.From, publication: publication{cmp.Or(opts.Publication, managedPublication), opts.Publication == ""},
		progress: opts.Progress,
		log:      cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		tracker:  upstream.NewTracker(cmp.Or(opts.MaxLag, upstream.DefaultMaxLag)),
		stopped:  make(chan struct{}), settled: make(chan struct{}), diverged: map[uint32]bool{}, store: e.Store(),
	}
	if f.progress == nil {
		f.progress = func(Progress) {}
	}
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	f.replica, err = replica.Open(ctx, e.Store(), f.log)
	if err != nil {
		f.stop()
		return nil, err
	} else if err := f.takeName(opts.Node); err != nil {
		f.stop()
		return nil, errors.Join(err, f.replica.Close())
	}
	f.visible = f.replica.Durable()
	f.tracker.Attach(f.store)
	f.tracker.CutOff(f.visible)
	go f.run(ctx, cmp.Or(opts.clock, &clock{time.Now, sleep}))
	return f, nil
}

// takeName stores the node's name before there is a slot of that name, so that no crash can leave one that nobody knows.
func (f *Follower) takeName(given string) error {
	state := &f.replica.State
	node := cmp.Or(given, state.Node, randomName())
	f.slot = slotOf(node)
	if state.Node != "" && f.slot != slotOf(state.Node) {
		f.log.Warn("the replica has a new name: unless another node has the old one, remove its slot with freshet unfollow --node",
			"old", state.Node)
	}
	state.Node = node
	return f.replica.Commit()
}

// Ready returns once the replica may be served: it has caught up with Postgres as that was at the start, or
// it is whole and Postgres is out of reach. It fails if the set-up is at fault, and the Follower then does no more.
func (f *Follower) Ready(ctx context.Context) error {
	select {
	case <-f.settled:
		return f.fault
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// decide gives Ready its answer, and reports whether it had none.
func (f *Follower) decide(fault error) (first bool) {
	f.settle.Do(func() {
		f.fault, first = fault, true
		close(f.settled)
	})
	return first
}

// Close stops following. The slot stays, so that the node can go on from where it is.
func (f *Follower) Close() error {
	f.stop()
	<-f.stopped
	return f.replica.Close()
}

func (f *Follower) run(ctx context.Context, clock *clock) {
	defer close(f.stopped)
	defer f.decide(context.Canceled)
	pause, complaint := firstPause, ""
	for {
		f.streamed = false
		start := clock.now()
		err := f.followOnce(ctx)
		f.tracker.CutOff(f.visible)
		err = errors.Join(err, f.replica.Reload())
		if ctx.Err() != nil {
			return
		}
		_, misconfigured := errors.AsType[setupError](err)
		_, unreachable := errors.AsType[unreachableError](err)
		whole := f.replica.Durable() != 0
		if (misconfigured || unreachable && !whole && !f.reached) && f.decide(err) {
			return
		}
		if f.streamed {
			pause, complaint = firstPause, ""
		}
		if err.Error() != complaint {
			complaint = err.Error()
			f.log.Warn("Postgres is not being followed, and will be tried again", "error", err)
		}
		if whole {
			f.decide(nil)
		}
		// A disk that is too small would otherwise have Postgres send the same tables without end.
		if sqlite.IsTrouble(err) && !sqlite.IsBusy(err) {
			pause = max(pause, min(clock.now().Sub(start), longestDiskPause))
		}
		if !clock.sleep(ctx, pause) {
			return
		}
		pause = min(2*pause, longestPause)
	}
}
