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

// Group is members that are read together, always at one version. A view that is
// slow to build delays only the groups that hold it. It is safe for concurrent use.
type Group struct {
	engine *Engine

	// turn is held for a Sync.
	turn    lock
	heard   uint64    // the news at which no member had anything more to tell
	unheard []*Member // noted since the last Sync that returned

	// The engine's lock guards these.
	added   int
	changed []*Member // those that are not listening
	ride    *ride

	news       atomic.Uint64 // grows whenever a Sync might have something new
	closed     atomic.Bool
	listener   func()
	signalling sync.Mutex
	signal     atomic.Pointer[chan struct{}] // closed when there is news, if anyone waits
	interrupt  context.CancelCauseFunc       // of the Sync that is waiting for a build
}

// errUnwanted interrupts a wait for builds, one of which was for a member that has closed.
var errUnwanted = errors.New("a member has closed")

// Update brings a group to one version.
type Update struct {
	Version uint64
	// Position is the one that a follower gave to the version.
	Position uint64
	// Changed lists the members whose outcome may differ from the last one reported, oldest first.
	// It is valid until the next Sync.
	Changed []*Member
	// News is what to give to Wait.
	News uint64
}

// NewGroup returns an empty group, which the caller closes as well as its members.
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

// Notify ends any Wait, as though there were news.
func (g *Group) Notify() {
	if g.news.Add(1); g.signal.Load() != nil {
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

// Wait returns once something may have changed since the Update that gave news.
func (g *Group) Wait(ctx context.Context, news uint64) error {
	signal := g.signal.Load()
	for ; signal == nil && g.news.Load() == news; signal = g.signal.Load() {
		fresh := make(chan struct{})
		g.signal.CompareAndSwap(nil, &fresh)
	}
	e := g.engine
	if g.news.Load() == news && !g.ended() {
		e.waiters.Add(1)
		defer e.waiters.Add(-1)
		if e.store.Pending() { // that commit may have found nobody waiting
			e.nudge()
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
	if err := g.turn.wait(ctx); err != nil {
		return err
	}
	defer g.turn.release()
	// The order matters: a step tells the groups before it moves the version.
	e := g.engine
	quiet := e.store.At(e.followed.Load())
	update := g.now()
	var err error
	if !quiet || update.News != g.heard {
		update, err = g.advance(ctx, quiet)
	}
	if g.ended() {
		return store.ErrClosed
	} else if err != nil {
		return err
	}
	if g.heard = update.News; len(g.unheard) > 1 {
		slices.SortFunc(g.unheard, oldestFirst)
	}
	for _, m := range g.unheard {
		m.reporting = false
	}
	update.Changed = g.unheard
	report(update)
	g.unheard = emptied(g.unheard)
	return nil
}

// advance runs a step, unless the engine is known to be up to date, and builds what is stale at that version.
func (g *Group) advance(ctx context.Context, quiet bool) (Update, error) {
	e := g.engine
	if err := e.lock.wait(ctx); err != nil {
		return Update{}, err
	}
	var cut *store.Cut
	if !quiet || len(e.behind)+len(e.flows) > 0 {
		var err error
		if cut, err = e.step(ctx, false, nil); err != nil {
			e.lock.release()
			return Update{}, err
		}
	}
	update := g.collect()
	ready := len(g.changed) == 0
	e.lock.release()
	if cut.Close(); ready {
		return update, nil
	}
	for {
		if update, err := g.buildUnlessInterrupted(ctx); !errors.Is(err, errUnwanted) {
			return update, err
		}
	}
}

func (g *Group) buildUnlessInterrupted(ctx context.Context) (Update, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(g.engine.ctx, func() { cancel(nil) })()
	g.signalling.Lock()
	if g.interrupt = cancel; g.closed.Load() {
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

// collect notes the outcomes at the engine's version, and leaves only the members with stale views
// among the changed. The caller holds the lock, and no view is behind.
func (g *Group) collect() Update {
	kept := g.changed[:0]
	for _, m := range g.changed {
		switch {
		case m.view == nil:
		case m.view.state == current:
			g.note(m, &m.view.outcome)
			m.listen()
		default:
			kept = append(kept, m)
		}
	}
	if clear(g.changed[len(kept):]); len(kept) == 0 {
		kept = emptied(kept)
	}
	g.changed = kept
	return g.now()
}

func (g *Group) now() Update {
	return Update{Version: g.engine.version.Load(), Position: g.engine.position.Load(), News: g.news.Load()}
}

func (g *Group) note(m *Member, outcome *Outcome) {
	if m.awaited = false; m.outcome.history != nil && m.outcome.serial == outcome.serial {
		return
	}
	if m.outcome = *outcome; !m.reporting {
		m.reporting, g.unheard = true, append(g.unheard, m)
	}
}

// build is advance for a group with stale views. If another group is building one of them, it waits for that, but only once.
func (g *Group) build(ctx context.Context) (Update, error) {
	e, hasSlot, patient := g.engine, false, true
	release := func() {
		if hasSlot {
			e.builders.release()
		}
		hasSlot = false
	}
	defer release()
	if err := e.lock.wait(ctx); err != nil {
		return Update{}, err
	}
	for {
		cut, err := e.step(ctx, hasSlot, nil)
		if err != nil {
			e.lock.release()
			return Update{}, err
		}
		update := g.collect()
		if len(g.changed) == 0 {
			e.lock.release()
			cut.Close()
			return update, nil
		}
		for _, m := range g.changed {
			m.awaited = true
		}
		if v, done := g.beingBuilt(); patient && v != nil {
			patient = false
			release()
			if r, err := g.standBy(ctx, cut, v, done); err != nil || r != nil {
				return r.arrive(g, err)
			}
			continue
		}

		var conn *sqlite.Conn
		if hasSlot = hasSlot || !e.store.LullIsDue() && e.builders.try(); hasSlot {
			conn, err = cut.Conn(ctx)
		}
		if conn != nil {
			defer cut.Close()
			r := e.newBuilder(conn, g.changed).board(g, update)
			e.lock.release()
			return r.arrive(g, r.builder.run(ctx))
		}
		e.lock.release()
		cut.Close()
		if !hasSlot { // wait for one with no pin, and start again
			if err = e.builders.wait(ctx); err == nil {
				hasSlot, err = true, e.store.Lull(ctx)
			}
		}
		if err == nil || errors.Is(err, store.ErrMoved) {
			err = e.lock.wait(ctx)
		}
		if err != nil {
			return Update{}, err
		}
	}
}
