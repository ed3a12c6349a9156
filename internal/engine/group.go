package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// Group is a set of subscribers that are read together, always at one version. A view that is slow to build delays only
// the groups that subscribe to it. A Group is safe for concurrent use.
type Group struct {
	engine *Engine

	// turn is held for the whole of a Sync, and guards the next two fields.
	turn       lock
	reported   uint64        // the generation of the last Update that was reported
	unreported []*Subscriber // those with a new outcome since then

	// The engine's lock guards these.
	added   int           // how many subscribers have been added, which gives them their ids
	changed []*Subscriber // those whose view may differ from their outcome
	ticket  *ticket       // given by another group's builder while this group waits

	quota int64        // of bytes, or 0
	user  *Account     // or nil
	held  atomic.Int64 // the bytes of its subscribers' views, and of those that it is building

	generation atomic.Uint64 // grows whenever a Sync might have something new
	closed     atomic.Bool
	listener   func()
	signalling sync.Mutex
	signal     atomic.Pointer[chan struct{}] // closed when the generation next grows; nil if nobody waits
	interrupt  context.CancelCauseFunc       // cancels the Sync that is waiting for a build
}

// errUnwanted interrupts a wait for builds when the subscriber that needed one of them closes.
var errUnwanted = errors.New("a member has closed")

// Update brings a group to one version.
type Update struct {
	Version uint64
	// Position is the version's place in the history of the database that a replica follows.
	Position uint64
	// Changed lists the subscribers whose outcome may differ from the last one reported, oldest first.
	// It is valid until the next Sync.
	Changed []*Subscriber
	// Generation counts the group's notifications so far. Give it to Wait, to wait for the next.
	Generation uint64
}

// NewGroup returns an empty group, which the caller closes as well as its subscribers.
func (e *Engine) NewGroup() *Group {
	g := &Group{engine: e}
	g.turn.init()
	return g
}

// Close interrupts the group's calls, which then fail with store.ErrClosed.
func (g *Group) Close() {
	g.closed.Store(true)
	g.Notify()
	g.interruptWith(store.ErrClosed)
}

func (g *Group) interruptWith(cause error) {
	g.signalling.Lock()
	defer g.signalling.Unlock()
	if g.interrupt != nil {
		g.interrupt(cause)
	}
}

func (g *Group) ended() bool { return g.closed.Load() || g.engine.closed.Load() }

// Notify ends any Wait and calls the listener, as though a result had changed.
func (g *Group) Notify() {
	g.generation.Add(1)
	if g.signal.Load() != nil {
		if signal := g.signal.Swap(nil); signal != nil {
			close(*signal)
		}
	}
	if g.listener != nil {
		g.listener()
	}
}

// Listen has a new group call f whenever a Wait would end, until stop is called. That
// needs no goroutine while nothing happens. f may be called under the engine's lock, and must not block.
func (g *Group) Listen(f func()) (stop func()) {
	e := g.engine
	g.listener = f
	e.waiters.Add(1)
	forget := context.AfterFunc(e.ctx, f)
	return func() {
		forget()
		e.waiters.Add(-1)
	}
}

// Wait returns once something may have changed since the Update that gave generation.
func (g *Group) Wait(ctx context.Context, generation uint64) error {
	signal := g.signal.Load()
	for ; signal == nil && g.generation.Load() == generation; signal = g.signal.Load() {
		made := make(chan struct{})
		g.signal.CompareAndSwap(nil, &made)
	}
	e := g.engine
	if g.generation.Load() == generation && !g.ended() {
		e.waiters.Add(1)
		defer e.waiters.Add(-1)
		if e.store.Pending() { // that commit may have found nobody waiting
			e.requestStep()
		}
		select {
		case <-*signal:
		case <-e.ctx.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if g.ended() {
		return store.ErrClosed
	}
	return nil
}

// Sync brings the group to a version that has every commit made before the call,
// and passes the update to report. Calls take turns, report included.
// After an error nothing is lost: the next Sync reports it all.
func (g *Group) Sync(ctx context.Context, report func(Update)) error {
	return g.sync(ctx, report, true)
}

// SyncNoticed is Sync for a listener that has been called. It leaves out any foreign commits that the engine has yet to notice, so
// that beside a busy writer each listener does not run a step of its own.
func (g *Group) SyncNoticed(ctx context.Context, report func(Update)) error {
	return g.sync(ctx, report, false)
}

func (g *Group) sync(ctx context.Context, report func(Update), look bool) error {
	if err := g.turn.wait(ctx); err != nil {
		return err
	}
	defer g.turn.release()
	// A step notifies the groups before it moves the version. Reading those in the opposite order means that a new
	// version is never seen without its notification.
	e := g.engine
	version := e.storeVersion.Load()
	quiet := !look && e.store.Noticed(version) || e.store.At(version)
	update := g.now()
	var err error
	if !quiet || update.Generation != g.reported {
		update, err = g.advance(ctx, quiet, !look)
		for err == nil && g.followGates() {
			update, err = g.advance(ctx, true, false)
		}
	}
	if g.ended() {
		return store.ErrClosed
	} else if err != nil {
		return err
	}
	g.reported = update.Generation
	if len(g.unreported) > 1 {
		slices.SortFunc(g.unreported, oldestFirst)
	}
	for _, m := range g.unreported {
		m.reporting = false
	}
	update.Changed = g.unreported
	report(update)
	g.unreported = emptied(g.unreported)
	return nil
}

// advance collects the group's outcomes at the newest version, and builds the views that are stale there. It runs a
// step first, unless quiet says that there is no new commit and nothing has to catch up.
func (g *Group) advance(ctx context.Context, quiet, listener bool) (Update, error) {
	update, ready, err := g.collectNewest(ctx, quiet, listener)
	if err != nil {
		return Update{}, err
	}
	if ready {
		return update, nil
	}
	for {
		if update, err := g.buildUnlessInterrupted(ctx); !errors.Is(err, errUnwanted) {
			return update, err
		}
	}
}

// collectNewest reports whether it left no view to be built.
func (g *Group) collectNewest(ctx context.Context, quiet, listener bool) (update Update, ready bool, err error) {
	e := g.engine
	if listener {
		e.listeners.Lock()
		defer e.listeners.Unlock()
	}
	if err := e.lock.wait(ctx); err != nil {
		return update, false, err
	}
	var snapshot *store.Snapshot
	if !quiet || len(e.behind)+len(e.readyShared) > 0 {
		snapshot, err = e.step(ctx, false, nil)
	}
	if err == nil {
		update = g.collect()
		ready = len(g.changed) == 0
	}
	e.lock.release()
	snapshot.Close()
	return update, ready, err
}

func (g *Group) buildUnlessInterrupted(ctx context.Context) (Update, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(g.engine.ctx, func() { cancel(nil) })()
	g.signalling.Lock()
	g.interrupt = cancel
	if g.closed.Load() {
		cancel(nil)
	}
	g.signalling.Unlock()
	defer func() {
		g.signalling.Lock()
		defer g.signalling.Unlock()
		g.interrupt = nil
	}()
	update, err := g.build(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errUnwanted) {
		err = errUnwanted
	}
	return update, err
}

// collect records the outcome of each changed subscriber whose view is current, and leaves in g.changed only those
// whose views are stale, or were refused for another's quota. The caller holds the lock, and no view is behind.
func (g *Group) collect() Update {
	kept := g.changed[:0]
	for _, m := range g.changed {
		switch {
		case m.view == nil:
		case m.view.state == current && m.view.outcome.overQuota():
			if m.refusedAt == m.view.outcome.serial {
				m.listen()
			} else {
				kept = append(kept, m)
			}
		case m.view.state == current && !g.evict(m):
			g.record(m, &m.view.outcome)
			m.listen()
		default:
			kept = append(kept, m)
		}
	}
	clear(g.changed[len(kept):])
	if len(kept) == 0 {
		kept = emptied(kept)
	}
	g.changed = kept
	return g.now()
}

func (g *Group) now() Update {
	return Update{Version: g.engine.version.Load(), Position: g.engine.position.Load(), Generation: g.generation.Load()}
}

// record gives a subscriber an outcome for Sync to report, unless it has that one already.
func (g *Group) record(m *Subscriber, outcome *Outcome) {
	m.awaited = false
	m.charge(m.view.bytes)
	if m.outcome.history == outcome.history && m.outcome.serial == outcome.serial {
		return
	}
	if m.outcome = *outcome; m.gate != nil {
		m.outcome.reader = m.gate.reader
	}
	if !m.reporting {
		m.reporting = true
		g.unreported = append(g.unreported, m)
	}
}

// build is advance for a group that has stale or deferred views. If another group is already building one of them, it waits for
// that build, but only once in each lane: under constant writes it could otherwise wait for ever.
func (g *Group) build(ctx context.Context) (Update, error) {
	e := g.engine
	e.turns.pins.RLock()
	defer e.turns.pins.RUnlock()
	turn := &turn{engine: e, user: g.user}
	defer turn.release()
	waitedIn := -1
	if err := e.lock.wait(ctx); err != nil {
		return Update{}, err
	}
	for {
		snapshot, err := e.step(ctx, turn.held, nil)
		if err != nil {
			e.lock.release()
			return Update{}, err
		}
		update := g.collect()
		if len(g.changed) == 0 {
			e.lock.release()
			snapshot.Close()
			return update, nil
		}
		for _, m := range g.changed {
			if m.awaited = true; !turn.held && m.view.state == stale {
				turn.lane = max(turn.lane, m.view.lane)
			}
		}
		if v, done := g.beingBuilt(); v != nil && waitedIn < int(turn.lane) {
			waitedIn = int(turn.lane)
			turn.release()
			if t, err := g.awaitBuild(ctx, snapshot, v, done); err != nil || t != nil {
				return t.redeem(g, err)
			}
			continue
		}

		var conn *sqlite.Conn
		if turn.try() {
			conn, err = snapshot.Conn(ctx)
		}
		if conn == nil {
			e.lock.release()
			snapshot.Close()
		} else {
			t := g.newBuilder(conn, turn).issueTickets(g, update)
			e.lock.release()
			err = t.builder.run(ctx)
			if snapshot.Close(); !errors.Is(err, errNoTurn) {
				return t.redeem(g, err)
			}
			turn.release()
		}
		// With no slot, wait for one while holding no pin, and then start again.
		if !turn.held {
			err = turn.wait(ctx)
		}
		if err == nil || errors.Is(err, store.ErrMoved) {
			err = e.lock.wait(ctx)
		}
		if err != nil {
			return Update{}, err
		}
	}
}
