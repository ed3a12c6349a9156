package flow

import (
	"context"
	"errors"
)

// A query with a Value among its arguments is followed by each session, in a group of the session's own. So a slow query delays only
// those who asked for it, and the database says whom a write concerns. The work here is to show those queries and the shared nodes at
// one version.

// errUnanswered stops a session's machine at a query whose arguments are new. The machine can go on once that has been polled.
var errUnanswered = errors.New("a query has new arguments")

// ownQueries is the queries of one view.
type ownQueries struct {
	sources
	byStep map[int]*query
}

// answer returns the value of a query's step. If the arguments are new it subscribes, and returns nil.
func (p *program) answer(v *view, step int, q *query) any {
	if v.own == nil {
		v.own = &ownQueries{sources: sources{changed: func() { p.notify(v) }}, byStep: map[int]*query{}}
	}
	old := v.own.byStep[step]
	if old == q {
		return q.read(&v.own.sources)
	}
	v.own.follow(q)
	if v.own.byStep[step] = q; old != nil {
		v.own.unfollow(old)
	}
	return nil
}

// notify tells a view that one of its own queries may have changed.
func (p *program) notify(v *view) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if v.notifications.Add(1); v.signal != nil {
		p.stats.Work.Offers++
		p.wake(v)
	}
}

// pollOwn brings a view's queries to the newest version. The caller holds the view's lock.
func (p *program) pollOwn(ctx context.Context, v *view) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.ctx, func() { cancel(errClosed) })()
	notifications := v.notifications.Load()
	moved, err := v.own.poll(ctx)
	if v.outdated = v.outdated || moved; err != nil {
		return context.Cause(ctx)
	}
	v.polled = notifications
	return nil
}

// frameFor brings a view's queries to the newest version, and returns the shared nodes at a version at which those hold.
func (p *program) frameFor(ctx context.Context, v *view, retry bool) (*frame, error) {
	if v.own == nil {
		v.polled = v.notifications.Load()
	} else if err := p.pollOwn(ctx, v); err != nil {
		return nil, err
	}
	f, versions, err := p.advance(ctx, retry)
	// A database tells a group of a change before anybody can see its version. So with no word of one, the answers still hold.
	if err != nil || v.own == nil || v.notifications.Load() == v.polled {
		return f, err
	}
	for i, shared := range p.sources.databases {
		if own := v.own.on(shared.db); own != nil && own.group.Version() != versions[i] {
			return p.frameBetweenWrites(ctx, v)
		}
	}
	return f, nil
}

// frameBetweenWrites is frameFor where a commit between the two polls concerns the view. Since one could every time, the view reads
// the shared sources in its own group. It does so only for one poll, or else each change to them would wake it.
func (p *program) frameBetweenWrites(ctx context.Context, v *view) (*frame, error) {
	for _, shared := range p.sources.databases {
		if own := v.own.on(shared.db); own != nil {
			defer borrow(&v.own.sources, own, shared)()
		}
	}
	if err := p.pollOwn(ctx, v); err != nil {
		return nil, err
	}
	return p.frameWith(ctx, func(step int) any {
		if o := p.plan.steps[step].origin; v.own.on(o.database()) != nil {
			return o.read(&v.own.sources)
		}
		return p.given[step]
	})
}

// borrow has own, which is one of s, follow what shared does, until giveBack is called. What shared follows is fixed by Prepare.
func borrow(s *sources, own, shared *database) (giveBack func()) {
	for _, f := range shared.queries {
		s.follow(f.query)
	}
	for _, f := range shared.folds {
		own.folds = append(own.folds, &foldAt{timeline: f.timeline})
	}
	return func() {
		own.folds = nil
		for _, f := range shared.queries {
			s.unfollow(f.query)
		}
	}
}

// dropQueries ends the subscriptions of a view that nobody holds. The database keeps their views for a while, at no cost to writes.
func (p *program) dropQueries(v *view) {
	drop := func() {
		defer v.lock.release()
		p.mu.Lock()
		unwanted := v.holders == 0 || p.ctx.Err() != nil
		p.mu.Unlock()
		if unwanted && v.own != nil {
			v.own.close()
			v.own, v.outdated = nil, true
		}
	}
	select {
	case v.lock <- struct{}{}:
		drop()
	default: // a render is under way, which may be slow
		go func() {
			v.lock <- struct{}{}
			drop()
		}()
	}
}
