package freshet

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/engine"
)

// Group is subscriptions that move from version to version together, so their results
// never disagree. One goroutine can follow any number of them, at a cost that follows
// those that changed. A slow query delays its whole group. It is safe for concurrent use.
//
// [DB.NewGroup] makes one, and has an example.
type Group struct {
	groupHandle
	db    *DB
	group *engine.Group

	pending []*Subscription // changed since the last Poll; touched only inside group.Sync
	version atomic.Uint64

	mu            sync.Mutex
	subscriptions map[*Subscription]struct{} // nil once closed
}

// groupHandle lets engine.GroupOf reach a Group's counterpart in the engine.
type groupHandle = engine.Handle[*engine.Group]

// Update is the state of one subscription of a Group.
type Update struct {
	Subscription *Subscription
	Result       Result
	// Err is a [*QueryError] while the query fails. Result is then zero.
	Err error
}

// NewGroup returns an empty group, which lasts until it or db is closed.
func (db *DB) NewGroup() *Group {
	group := db.engine.NewGroup()
	return &Group{groupHandle: engine.NewHandle(group), db: db, group: group, subscriptions: map[*Subscription]struct{}{}}
}

// Subscribe is [DB.Subscribe] for a subscription in the group. The next Poll reports its first result.
func (g *Group) Subscribe(ctx context.Context, sql string, args ...any) (*Subscription, error) {
	s, _ := g.enter()
	return s.start(ctx, sql, args)
}

// Add is [Group.Subscribe] with no wait. The next Poll computes the first result, and reports that or the query's error.
// Add itself fails only for an argument that cannot be bound, or a closed group.
func (g *Group) Add(sql string, args ...any) (*Subscription, error) {
	q := engine.Query{SQL: sql}
	bound, err := bind(&q, args, g.group.Times())
	if err != nil {
		return nil, err
	}
	s, open := g.enter()
	if !open {
		return nil, ErrClosed
	}
	s.query = q
	m := g.group.AddFor(s, q, bound)
	if s.subscriber.Store(m); s.closed.Load() {
		m.Close()
		return nil, ErrClosed
	}
	return s, nil
}

// enter returns a subscription with no query yet, which is closed with the group unless that is closed already.
func (g *Group) enter() (s *Subscription, open bool) {
	s = &Subscription{group: g.group, within: g}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.subscriptions != nil {
		g.subscriptions[s] = struct{}{}
	}
	return s, g.subscriptions != nil
}

// Version returns the [Result.Version] at which the last Poll left the group, even if no result changed.
func (g *Group) Version() uint64 { return g.version.Load() }

// Poll brings the group to a version that has every commit made before the call. It returns the
// subscriptions whose results may have changed since the last Poll, and does not wait for there to be any.
func (g *Group) Poll(ctx context.Context) ([]Update, error) {
	updates, _, err := g.poll(ctx)
	return updates, err
}

func (g *Group) poll(ctx context.Context) (updates []Update, generation uint64, err error) {
	err = g.group.Sync(ctx, func(u engine.Update) {
		g.recordChanges(u)
		generation = u.Generation
		g.version.Store(u.Version)
		if len(g.pending) > 0 {
			updates = make([]Update, 0, len(g.pending))
		}
		for _, s := range g.pending {
			s.pending = false
			if !s.closed.Load() {
				result, err := resultOf(s.subscriber.Load(), u)
				updates = append(updates, Update{s, result, err})
			}
		}
		clear(g.pending)
		g.pending = g.pending[:0]
	})
	return updates, generation, err
}

// recordChanges remembers an update's changes for the next Poll. It does nothing to a nil Group.
func (g *Group) recordChanges(u engine.Update) {
	if g == nil {
		return
	}
	for _, m := range u.Changed {
		if s, ok := m.Owner.(*Subscription); ok {
			s.subscriber.CompareAndSwap(nil, m) // Add may have yet to
			g.markPending(s)
		}
	}
}

// markPending has the next Poll report s. It does nothing to a nil Group.
func (g *Group) markPending(s *Subscription) {
	if g == nil || s.pending {
		return
	}
	if len(g.pending) == cap(g.pending) { // there may never be a Poll to drop those that have closed
		g.pending = slices.DeleteFunc(g.pending, func(other *Subscription) bool { return other.closed.Load() })
		g.pending = slices.Grow(g.pending, len(g.pending))
	}
	s.pending = true
	g.pending = append(g.pending, s)
}

// Updates yields what Poll returns, each time that there is something. An error, such as that of ctx
// or [ErrClosed], is the last thing yielded. While another process holds the file locked, it waits.
func (g *Group) Updates(ctx context.Context) iter.Seq2[[]Update, error] {
	return func(yield func([]Update, error) bool) {
		for {
			updates, generation, err := g.poll(ctx)
			if errors.Is(err, ErrLocked) { // it has waited for the busy timeout
				continue
			} else if len(updates) > 0 && !yield(updates, nil) {
				return
			}
			if err == nil {
				err = g.group.Wait(ctx, generation)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Close closes the group's subscriptions. Calls that are waiting fail with [ErrClosed]. It is idempotent.
func (g *Group) Close() {
	g.group.Close()
	g.mu.Lock()
	subscriptions := g.subscriptions
	g.subscriptions = nil
	g.mu.Unlock()
	for s := range subscriptions {
		s.Close()
	}
}

func (g *Group) remove(s *Subscription) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.subscriptions, s)
}
