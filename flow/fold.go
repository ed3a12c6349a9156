package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet"
)

// Rules define a Fold. Events and snapshots of the state are stored as JSON, so give their types exported fields.
type Rules[S, E any] struct {
	// Name tells the fold from others in the database.
	Name string
	// Initial is the state before any event.
	Initial S
	// Apply returns the state after an event. It must depend only on its arguments, and must not modify them:
	// put times and random numbers in the event.
	Apply func(S, E) S
	// Revision is stored with snapshots. Change it when Initial or Apply changes, and the log is replayed from its start.
	// A change to the fields of S has that effect by itself.
	Revision int
	// SnapshotEvery is how many events pass between snapshots, which are written in the background and at Close.
	// The default is 1,000, or one for each 100 bytes of the last snapshot if that is more. A negative number means never.
	// A state that JSON would change, such as by dropping an unexported field or a time's zone, is not saved, and the Logger
	// is told. An empty slice may come back as nil.
	SnapshotEvery int
	// Tables shows maps of the state to SQL.
	Tables []Table[S]
	// Logger receives what no call can return, such as why there is no snapshot. The default is that of package slog.
	Logger *slog.Logger
}

// Fold is state that is the result of applying a log of events, which is kept in a database. It is safe for concurrent use.
// Several Folds, in any processes, may have one log open. Each follows the others' events.
type Fold[S, E any] struct {
	rules    Rules[S, E]
	log      eventLog
	state    Var[S]
	timeline timeline
	end      *freshet.Subscription // to the number of the last event

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	working sync.WaitGroup
	closing sync.Once
	size    atomic.Int64 // of the last snapshot, in bytes, even if it could not be saved

	// lock is held to add events, and guards these.
	lock     ctxMutex
	count    int64     // of the events in the state
	pending  *batch[S] // commands that are decided and not yet committed, or nil
	tables   fedTables[S]
	saved    int64    // the count when a snapshot was last begun
	snapshot ctxMutex // held while one is written
}

// OpenFold restores a fold from its last snapshot and the events after that, or starts an empty one. It keeps
// them in the tables freshet_fold and freshet_event. The caller closes it before db.
func OpenFold[S, E any](ctx context.Context, db *freshet.DB, rules Rules[S, E]) (_ *Fold[S, E], err error) {
	if rules.Name == "" || rules.Apply == nil {
		return nil, errors.New("a fold's Rules need a Name and an Apply")
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("open the fold %s: %w", rules.Name, err)
		}
	}()
	rules.Logger = cmp.Or(rules.Logger, slog.Default()).With("fold", rules.Name)
	f := &Fold[S, E]{rules: rules, log: eventLog{db.SQL(), rules.Name}, lock: make(ctxMutex, 1), snapshot: make(ctxMutex, 1)}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.timeline.length, f.timeline.state = lengthQuery(db, rules.Name), &f.state
	if err = f.log.create(ctx); err == nil {
		err = f.restore(ctx)
	}
	if err == nil {
		err = f.tables.declare(ctx, db, rules.Tables, f.State())
	}
	if err == nil {
		f.end, err = db.Subscribe(ctx, lastEventQuery, rules.Name)
	}
	if err != nil {
		f.cancel()
		f.working.Wait()
		return nil, err
	}
	f.timeline.add(&epoch{state: f.State(), events: f.count})
	f.working.Go(f.follow)
	return f, nil
}

// State returns the state after every event that is known to be committed. It must not be modified.
func (f *Fold[S, E]) State() S { return f.state.Get() }

// Value returns the state as a source.
func (f *Fold[S, E]) Value() Value[S] {
	n := newNode[S]("fold "+f.rules.Name, Source, nil)
	n.origin = &f.timeline
	return Value[S]{n}
}

// contain turns a panic into an error.
func (f *Fold[S, E]) contain(err *error, what string) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%s caused a panic: %v", what, fault)
		f.rules.Logger.Error("a function of the fold panicked", "error", *err, "stack", string(debug.Stack()))
	}
}

// publish makes committed events known. The caller holds the lock.
func (f *Fold[S, E]) publish(state S, count int64) {
	if err := f.feed(state); err != nil {
		f.rules.Logger.Error("the fold's tables are behind its state", "error", err)
	}
	f.count = count
	f.state.Set(state)
	f.timeline.add(&epoch{state: state, events: count, fed: f.tables.version})
	if f.snapshotIsDue() {
		f.startSnapshot()
	}
}

func (f *Fold[S, E]) feed(state S) (err error) {
	defer f.contain(&err, "a row of a table")
	return f.tables.feed(state)
}

// catchUp applies the events that others have committed. The caller holds the lock.
func (f *Fold[S, E]) catchUp(ctx context.Context) error {
	end, err := f.end.Latest(ctx)
	if err != nil || as[int64](end.Row(0)[0]) == f.count {
		return err
	}
	return f.replay(ctx)
}

// replay applies the events after those that the state has.
func (f *Fold[S, E]) replay(ctx context.Context) error {
	state, count := f.State(), f.count
	apply := func(number int64, text []byte) (err error) {
		defer f.contain(&err, fmt.Sprint("event ", number))
		event, err := fromJSON[E](text)
		if err != nil {
			return fmt.Errorf("event %d cannot be read: %w", number, err)
		}
		state, count = f.rules.Apply(state, event), number
		return nil
	}
	err := f.log.read(ctx, count, apply)
	if err == nil && count > f.count {
		f.publish(state, count)
	}
	return err
}

func (f *Fold[S, E]) follow() {
	for _, err := range f.end.Updates(f.ctx) {
		if err == nil && f.lock.take(f.ctx) == nil {
			err = f.catchUp(f.ctx)
			f.lock.release()
		}
		if err != nil && f.ctx.Err() == nil {
			f.rules.Logger.Error("the fold cannot follow its log", "error", err)
			f.timeline.stall()
		}
	}
}

// Close waits for a running command, and writes a last snapshot. Its tables keep their rows until the database is closed. It is idempotent.
func (f *Fold[S, E]) Close() {
	f.closing.Do(func() {
		f.cancel()
		f.lock <- struct{}{}
		defer f.lock.release()
		f.commit(context.Background())
		f.working.Wait()
		f.timeline.stall()
		if f.rules.SnapshotEvery >= 0 && f.count > f.saved {
			f.save(f.State(), f.count)
		}
		f.end.Close()
	})
}
