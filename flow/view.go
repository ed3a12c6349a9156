package flow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/ivm/source"
)

// view evaluates the per-session nodes for one session, and is shared by all subscribers to that session. It keeps no
// frame, so a view that seldom changes does not keep old state in memory.
type view struct {
	session any
	history *retain.History[any] // apart, since a Result holds it and must not pin the machine

	// notifications counts the times that its own queries may have changed. It grows under the program's mu.
	notifications atomic.Uint64

	// lock is held to render, and guards these.
	lock     ctxMutex
	machine  machine // nil until it is built, and after a failure
	broken   bool
	own      *ownQueries // nil until it has asked one, and while nobody holds it
	outdated bool        // they may have changed since the last rendering
	polled   uint64      // the notifications before their last poll
	last     rendering
	work     source.Work
	steps    int64
	rebuilds int64

	// The program's mu guards these.
	holders int
	idle    *retain.Entry[*view]
	signal  chan struct{} // nil unless it is waiting
	watched []watch
}

// rendering is a view's value at one version.
type rendering struct {
	version       uint64
	frame         uint64  // the version of the frame that it shows, or 0 if that was behind
	notifications uint64  // how many of the view's it has taken in
	root          stamped // its stamp is its serial number in the history
	err           error
	watches       []watch
}

// key returns that of a session's view. All have one view if none is ever read.
func (p *program) key(session any) any {
	if !p.plan.readsSession {
		return nil
	}
	return session
}

// find returns the view of a session, or nil if there is none.
func (p *program) find(session any) *view {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.views[p.key(session)]
}

func (p *program) allViews() []*view {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.views))
}

// hold returns the view of a session, and keeps it until release.
func (p *program) hold(session any) *view {
	session = p.key(session)
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.views[session]
	if v == nil {
		v = &view{session: session, history: new(retain.History[any]), lock: make(ctxMutex, 1)}
		v.history.Start()
		p.views[session] = v
	}
	p.idle.Remove(&v.idle)
	v.holders++
	return v
}

func (p *program) release(v *view) {
	if p.plan.asks {
		defer p.dropQueries(v) // once mu is free, since the database calls notify under its own lock
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	v.holders--
	if v.holders > 0 {
		return
	}
	p.wake(v)
	v.idle = p.idle.Add(v, time.Now().Add(p.idleTime))
	p.dropExpired()
}

func (p *program) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropExpired()
}

// dropExpired also sets the time at which to do so again. The caller holds mu.
func (p *program) dropExpired() {
	for first := p.idle.First(); first != nil; first = p.idle.First() {
		if left := time.Until(first.Expires); left > 0 && !p.idle.Crowded() && p.ctx.Err() == nil {
			p.expiry.Reset(left)
			return
		}
		v := first.View
		p.idle.Remove(&v.idle)
		v.history.End()
		delete(p.views, v.session)
		if len(p.views) == 0 { // a map never shrinks
			p.views = map[any]*view{}
			p.waiting = map[*view]struct{}{}
			p.watchers = map[watch]map[*view]struct{}{}
		}
	}
}

// latest renders a view with every change made before the call. With retry, it does not return an old failure.
func (p *program) latest(ctx context.Context, v *view, retry bool) (rendering, error) {
	if err := v.lock.take(ctx); err != nil { // first, so that its versions never go back
		return rendering{}, err
	}
	defer v.lock.release()
	for {
		f, err := p.frameFor(ctx, v, retry)
		if err != nil {
			return rendering{}, err
		}
		if f.version == v.last.frame && !f.behind && !v.outdated && (v.last.err == nil || !retry) {
			break
		}
		if root, err := p.render(v, f); !errors.Is(err, errUnanswered) {
			p.record(v, f, root, err)
			break
		}
		v.outdated = true
	}
	v.last.notifications = v.polled
	return v.last, nil
}

// record makes a render the view's last.
func (p *program) record(v *view, f *frame, root stamped, err error) {
	next := rendering{frame: f.version, root: v.last.root, err: err, watches: []watch{anyChange}}
	if f.behind {
		next.frame = 0
	}
	if err == nil {
		next.watches = p.watchesOf(v)
		if next.root.stamp == 0 || !p.plan.steps[p.plan.root].same(next.root.value, root.value) {
			next.root = stamped{root.value, next.root.stamp + 1}
		}
	}
	if p.plan.asks && next.root.stamp != v.last.root.stamp {
		p.moves.Add(1)
	}
	next.version = f.version + p.moves.Load()
	v.last, v.outdated = next, false
}

// render brings a view's machine to a frame, which may be an old one. The caller holds its lock.
func (p *program) render(v *view, f *frame) (root stamped, err error) {
	if f.err != nil {
		return root, f.err
	}
	var work source.Work
	built, again := v.machine == nil, v.broken
	if built {
		v.machine = make(machine, len(p.plan.steps)-p.plan.shared)
	}
	given := func(step int, inputs []any) any {
		if p.plan.steps[step].unbound != nil {
			return p.answer(v, step, inputs[0].(*query))
		}
		return v.session
	}
	err = p.plan.run(v.machine, f.values, given, &work)
	if v.broken = err != nil && !errors.Is(err, errUnanswered); v.broken {
		v.machine = nil
	} else if err == nil {
		root = v.machine.valueOf(f.values, p.plan.root)
	}
	v.work.Add(work)
	v.steps++
	if again {
		v.rebuilds++
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count(work, built, again)
	return root, err
}

// watchesOf returns the keys that a view has picked from shared indexes.
func (p *program) watchesOf(v *view) (watches []watch) {
	for i, s := range v.machine {
		if picker, ok := s.op.(interface{ picked() string }); ok {
			if index := p.plan.steps[p.plan.shared+i].inputs[0]; index < p.plan.shared {
				watches = append(watches, watch{index, picker.picked()})
			}
		}
	}
	return watches
}
