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

	// lock is held to advance, and guards these.
	lock    ctxMutex
	sources sources
	reads   map[int]func() any // by step
	given   []any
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
		_, _ = p.advance(p.ctx, false) // it fails only at Close
	}
}

// advance returns a frame with every change made before the call. With retry, it does not return an old failure.
func (p *program) advance(ctx context.Context, retry bool) (*frame, error) {
	if err := p.lock.take(ctx); err != nil {
		return nil, err
	}
	defer p.lock.release()
	if p.ctx.Err() != nil {
		return nil, errClosed
	}
	p.dirty.Store(false)
	if err := p.sources.poll(ctx); err != nil {
		p.sourceChanged()
		return nil, err
	}
	last, moved := p.frame, p.frame.version == 0
	for i, read := range p.reads {
		next := read()
		p.given[i], moved = next, moved || !p.plan.steps[i].same(p.given[i], next)
	}
	if !moved && (last.err == nil || !retry) {
		return last, nil
	}

	var work source.Work
	next, built := &frame{version: last.version + 1}, p.machine == nil
	if built {
		p.machine = make(machine, p.plan.shared)
	}
	next.err = p.plan.run(p.machine, nil, func(step int) any { return p.given[step] }, &work)
	if next.err != nil {
		p.machine = nil
	}
	for _, s := range p.machine {
		next.values = append(next.values, s.out)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Steps++
	p.stats.SharedSteps++
	p.count(work, built, last.err != nil)
	if !moved && next.err != nil {
		return &frame{version: last.version, err: next.err}, nil // nothing new for those who wait
	}
	p.frame = next
	p.wakeFor(last, next)
	return next, nil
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
	if p.frame.version != r.version || v.holders == 0 {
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
