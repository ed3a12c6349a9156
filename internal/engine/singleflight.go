package engine

import (
	"context"
	"slices"

	"github.com/freshet/freshet/internal/storage/store"
)

// ticket entitles one group to the outcomes of a build.
//
// Builds are single flight: groups that wait for the same views share one. Under constant writes a rerun is already
// stale when it ends, so those groups cannot simply read the view afterwards. Instead each gets a ticket when the build
// begins, and reports the build's outcomes at the build's version.
type ticket struct {
	builder     *builder
	update      Update
	subscribers []*Subscriber // those of the group whose views are being built
}

// beingBuilt returns a stale view of the group that another group is building, and a channel that is closed when that
// build ends. It returns nil if there is none.
func (g *Group) beingBuilt() (*view, <-chan struct{}) {
	for _, m := range g.changed {
		if v := m.view; v.built != nil {
			return v, v.built
		} else if sharedBuild := v.statement.sharedBuild; sharedBuild != nil {
			return v, sharedBuild.done
		}
	}
	return nil, nil
}

// awaitBuild releases the lock and the snapshot, and waits for done. If another group has meanwhile started a later
// build and given this one a ticket, it waits for that build too, and returns the ticket.
//
// If it returns neither a ticket nor an error, it holds the lock. The first group to wake thus finds the others still
// waiting, and can give them tickets for its own build.
func (g *Group) awaitBuild(ctx context.Context, snapshot *store.Snapshot, v *view, done <-chan struct{}) (*ticket, error) {
	e := g.engine
	if e.waiting[v] == nil {
		e.waiting[v] = map[*Group]struct{}{}
	}
	e.waiting[v][g] = struct{}{}
	e.lock.release()
	snapshot.Close()
	err := await(ctx, done)

	e.lock.take()
	delete(e.waiting[v], g)
	if len(e.waiting[v]) == 0 {
		delete(e.waiting, v)
	}
	t := g.ticket
	g.ticket = nil
	if err == nil && t == nil {
		return nil, nil
	}
	e.lock.release()
	if err == nil {
		err = await(ctx, t.builder.done)
	}
	if err != nil || t.builder.finished && !t.builder.overQuota {
		return t, err
	}
	return nil, e.lock.wait(ctx)
}

// issueTickets returns the ticket of g, which is starting a build. It also gives one to each waiting group that needs
// exactly the same views. The caller holds the lock.
func (b *builder) issueTickets(g *Group, update Update) *ticket {
	for _, t := range b.tasks {
		for other := range b.engine.waiting[t.view] {
			if other.ticket != nil {
				continue
			}
			theirs := other.collect()
			views := map[*view]bool{}
			for _, m := range other.changed {
				views[m.view] = true
			}
			notTheirs := func(t *task) bool { return !views[t.view] }
			if len(views) == len(b.tasks) && !slices.ContainsFunc(b.tasks, notTheirs) {
				other.ticket = &ticket{b, theirs, slices.Clone(other.changed)}
			}
		}
	}
	return &ticket{b, update, slices.Clone(g.changed)}
}

// redeem gives a group the outcomes of a build, unless that ended with err.
func (t *ticket) redeem(g *Group, err error) (Update, error) {
	if err != nil {
		return Update{}, err
	}
	e := g.engine
	e.lock.take()
	defer e.lock.release()
	for _, m := range t.subscribers {
		if m.view == nil {
			continue
		}
		outcome := &t.builder.byView[m.view].outcome
		if g.record(m, outcome); m.view.outcome.serial != outcome.serial { // it was not installed, but is held all the same
			m.charge(t.builder.byView[m.view].bytes)
		}
		refused := outcome.overQuota() && m.view.outcome.overQuota()
		if refused {
			m.refusedAt = m.view.outcome.serial
		}
		if m.view.state == current && (refused || m.view.outcome.serial == outcome.serial) {
			m.listen()
		}
	}
	g.changed = slices.DeleteFunc(g.changed, func(m *Subscriber) bool { return m.listening || m.view == nil })
	if len(g.changed) > 0 {
		g.Notify() // some views have moved on, which the next Sync reports
	}
	return t.update, nil
}
