package engine

import (
	"context"
	"slices"

	"github.com/freshet/freshet/internal/storage/store"
)

// ride is one group's share in a build. Under a storm of writes, a rerun is stale by the time that it
// ends. It still serves every group that was waiting for the same views when it began.
type ride struct {
	builder *builder
	update  Update
	members []*Member // whose views it builds
}

// beingBuilt returns a stale view of the group that somebody is building, and what tells when they are done.
func (g *Group) beingBuilt() (*view, <-chan struct{}) {
	for _, m := range g.changed {
		if v := m.view; v.built != nil {
			return v, v.built
		} else if shaping := v.statement.shaping; shaping != nil {
			return v, shaping.done
		}
	}
	return nil, nil
}

// standBy releases the lock and the cut, and waits for done. If another group has
// by then taken this one along on a later build, it waits for that too, and returns the ride.
// With neither a ride nor an error it returns holding the lock, so that the first to wake finds the others still standing by.
func (g *Group) standBy(ctx context.Context, cut *store.Cut, v *view, done <-chan struct{}) (*ride, error) {
	e := g.engine
	if e.waiting[v] == nil {
		e.waiting[v] = map[*Group]struct{}{}
	}
	e.waiting[v][g] = struct{}{}
	e.lock.release()
	cut.Close()
	err := await(ctx, done)

	e.lock.take()
	if delete(e.waiting[v], g); len(e.waiting[v]) == 0 {
		delete(e.waiting, v)
	}
	r := g.ride
	if g.ride = nil; err == nil && r == nil {
		return nil, nil
	}
	e.lock.release()
	if err == nil {
		err = await(ctx, r.builder.done)
	}
	if err != nil || r.builder.finished {
		return r, err
	}
	return nil, e.lock.wait(ctx)
}

// board returns the ride of the group that starts a build, and takes along those that
// stand by for just the same views. The caller holds the lock.
func (b *builder) board(g *Group, update Update) *ride {
	for _, t := range b.tasks {
		for other := range b.engine.waiting[t.view] {
			if other.ride != nil {
				continue
			}
			theirs, views := other.collect(), map[*view]bool{}
			for _, m := range other.changed {
				views[m.view] = true
			}
			if len(views) == len(b.tasks) && !slices.ContainsFunc(b.tasks, func(t *task) bool { return !views[t.view] }) {
				other.ride = &ride{b, theirs, slices.Clone(other.changed)}
			}
		}
	}
	return &ride{b, update, slices.Clone(g.changed)}
}

// arrive gives a group the outcomes of a build that has ended with err.
func (r *ride) arrive(g *Group, err error) (Update, error) {
	if err != nil {
		return Update{}, err
	}
	e := g.engine
	e.lock.take()
	defer e.lock.release()
	for _, m := range r.members {
		if m.view == nil {
			continue
		}
		outcome := &r.builder.byView[m.view].outcome
		if g.note(m, outcome); m.view.state == current && m.view.outcome.serial == outcome.serial {
			m.listen()
		}
	}
	if g.changed = slices.DeleteFunc(g.changed, func(m *Member) bool { return m.listening || m.view == nil }); len(g.changed) > 0 {
		g.Notify() // the next Sync brings them further
	}
	return r.update, nil
}
