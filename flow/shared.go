package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/ivm/source"
)

// program is the part of a Program that does not depend on its type parameters. It evaluates the shared nodes once for
// each version and publishes their values as a frame. Each session's view then evaluates its own nodes from that frame,
// independently of the others.
type program struct {
	plan     *plan
	retained int
	idleTime time.Duration

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	stopped chan struct{}
	closing sync.Once
	dirty   atomic.Bool // a source may have changed
	awaited atomic.Bool // a view is waiting
	nudge   chan struct{}
	// unlisten ends the listening to Vars and folds.
	unlisten []func()
	// moves counts the changes to sessions' own queries, which make new versions of a result with no new frame.
	moves atomic.Uint64

	// lock is held to advance, and guards these.
	lock    ctxMutex
	sources sources
	given   []any   // the values of the origins, by step
	machine machine // nil until it is built, and after a failure

	// mu is taken last, and never held while a user's function runs.
	mu      sync.Mutex
	frame   *frame // changes under lock too
	views   map[any]*view
	idle    retain.Idle[*view]
	expiry  *time.Timer
	waiting map[*view]struct{}
	// watchers indexes the waiting views by the keys that they read, so that a change to one key wakes only those.
	watchers map[watch]map[*view]struct{}
	stats    freshet.Stats
}

// frame is an immutable snapshot of the shared nodes' values at one version, or the error that prevented them.
type frame struct {
	version uint64
	values  []stamped
	err     error
	// behind marks one that was made for a single render, of older values than the program's frame of that version has.
	behind bool
}

// watch names one key of one shared index. A view that read the key is woken when the key's items change.
type watch struct {
	step int
	key  string
}

// anyChange is watched by a view that has failed, and so does not know its keys.
var anyChange = watch{step: -1}

// ctxMutex is a mutex whose wait can be canceled by a context.
type ctxMutex chan struct{}

func (m ctxMutex) take(ctx context.Context) error {
	if ctx.Err() == nil {
		select {
		case m <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (m ctxMutex) release() { <-m }

// attach connects the program to its origins, and checks its queries.
func (p *program) attach(ctx context.Context) error {
	queried := map[*freshet.DB]bool{}
	for _, s := range p.plan.steps {
		var err error
		switch o := s.origin.(type) {
		case *query:
			queried[o.db] = true
			p.sources.follow(o)
			if _, err = p.sources.poll(ctx); err == nil {
				first := o.read(&p.sources).(answer)
				if err = first.err; err == nil {
					err = o.fits(first.Columns)
				}
			}
		case interface{ listen(*program) func() }:
			p.unlisten = append(p.unlisten, o.listen(p))
		}
		if q := s.unbound; q != nil {
			queried[q.db] = true
			err = q.check(ctx)
		}
		if err != nil {
			return &Failure{Node: s.name, Place: s.place, Err: err}
		}
	}
	for _, s := range p.plan.steps {
		if t, ok := s.origin.(*timeline); ok && queried[t.length.db] {
			p.sources.followFold(t)
		}
	}
	return nil
}

func (p *program) sourceChanged() {
	p.dirty.Store(true)
	if !p.awaited.Load() {
		return
	}
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

// follow advances the shared nodes in the background while some view is waiting for a change. If none is waiting, the
// next reader advances them.
func (p *program) follow() {
	defer close(p.stopped)
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-p.nudge:
		}
		_, _, _ = p.advance(p.ctx, false) // it fails only at Close
	}
}

// advance returns a frame with every change made before the call. With retry, it does not return an old failure.
// If sessions have queries of their own, it also returns the version of each of its databases at which the frame holds.
func (p *program) advance(ctx context.Context, retry bool) (f *frame, versions []uint64, err error) {
	if err := p.lock.take(ctx); err != nil {
		return nil, nil, err
	}
	defer p.lock.release()
	f, err = p.publish(ctx, retry)
	for i := 0; p.plan.asks && i < len(p.sources.databases); i++ {
		versions = append(versions, p.sources.databases[i].group.Version())
	}
	return f, versions, err
}

// frameWith returns a frame whose origins have some values, which are recent but may not be the newest.
func (p *program) frameWith(ctx context.Context, given func(step int) any) (*frame, error) {
	if err := p.lock.take(ctx); err != nil {
		return nil, err
	}
	defer p.lock.release()
	f, err := p.publish(ctx, false)
	for i, s := range p.plan.steps[:p.plan.shared] {
		if err == nil && s.origin != nil && !s.same(given(i), p.given[i]) {
			older := p.compute(given)
			older.version, older.behind = f.version, true
			return older, nil
		}
	}
	return f, err
}

// publish is advance for a caller that holds the lock.
func (p *program) publish(ctx context.Context, retry bool) (*frame, error) {
	if p.ctx.Err() != nil {
		return nil, errClosed
	}
	p.dirty.Store(false)
	if _, err := p.sources.poll(ctx); err != nil {
		p.sourceChanged()
		return nil, err
	}
	last, moved := p.frame, p.frame.version == 0
	for i, s := range p.plan.steps[:p.plan.shared] {
		if s.origin != nil {
			next := s.origin.read(&p.sources)
			p.given[i], moved = next, moved || !s.same(p.given[i], next)
		}
	}
	if !moved && (last.err == nil || !retry) {
		return last, nil
	}

	next := p.compute(func(step int) any { return p.given[step] })
	if next.version = last.version; !moved && next.err != nil {
		return next, nil // nothing new for those who wait
	}
	next.version++
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frame = next
	p.wakeFor(last, next)
	return next, nil
}

// compute brings the shared machine to some values of the origins. The frame has yet to get its version. The caller holds the lock.
func (p *program) compute(given func(step int) any) *frame {
	var work source.Work
	f, built := new(frame), p.machine == nil
	if built {
		p.machine = make(machine, p.plan.shared)
	}
	f.err = p.plan.run(p.machine, nil, func(step int, _ []any) any { return given(step) }, &work)
	if f.err != nil {
		p.machine = nil
	}
	for _, s := range p.machine {
		f.values = append(f.values, s.out)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Steps++
	p.stats.SharedSteps++
	p.count(work, built, p.frame.err != nil)
	return f
}

// count adds a run of a machine to the stats. The caller holds mu.
func (p *program) count(work source.Work, built, afterFailure bool) {
	(*source.Work)(&p.stats.Work).Add(work)
	if built {
		p.stats.Builds++
	}
	if built && afterFailure {
		p.stats.Rebuilds[freshet.ReasonFailure]++
	}
}

// wakeFor wakes the views that the step between two frames concerns. The caller holds mu.
func (p *program) wakeFor(last, next *frame) {
	wakeEach := func(views map[*view]struct{}) {
		for v := range views {
			p.stats.Work.Offers++
			p.wake(v)
		}
	}
	if len(p.waiting) == 0 {
		return
	} else if last.err != nil || next.err != nil {
		wakeEach(p.waiting)
		return
	}
	wakeEach(p.watchers[anyChange])
	for i, s := range p.plan.steps[:p.plan.shared] {
		switch before, after := last.values[i], next.values[i]; {
		case before.stamp == after.stamp:
		case s.wakesAll:
			wakeEach(p.waiting)
		case s.keys != nil:
			s.keys(before.value, after.value, func(key string) { wakeEach(p.watchers[watch{i, key}]) })
		}
	}
}

// wake ends the waits for a view, and takes it out of the index. The caller holds mu.
func (p *program) wake(v *view) {
	if v.signal == nil {
		return
	}
	close(v.signal)
	delete(p.waiting, v)
	p.awaited.Store(len(p.waiting) > 0)
	for _, w := range v.watched {
		delete(p.watchers[w], v)
		if len(p.watchers[w]) == 0 {
			delete(p.watchers, w)
		}
	}
	v.signal, v.watched = nil, nil
}

// news returns a channel that is closed once a view may differ from r, its last rendering. It returns nil if the view
// may differ already.
func (p *program) news(v *view, r rendering) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.frame.version != r.frame || v.notifications.Load() != r.notifications || v.holders == 0 {
		return nil
	} else if v.signal != nil {
		return v.signal
	}
	v.signal = make(chan struct{})
	v.watched = r.watches
	p.waiting[v] = struct{}{}
	for _, w := range v.watched {
		if p.watchers[w] == nil {
			p.watchers[w] = map[*view]struct{}{}
		}
		p.watchers[w][v] = struct{}{}
	}
	p.awaited.Store(true)
	if p.dirty.Load() { // that change may have found nobody waiting
		p.sourceChanged()
	}
	return v.signal
}
