package flow

import (
	"maps"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/base/footprint"
)

func (p *program) countSubscriptions(more int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Subscriptions += more
}

// Stats returns the counts so far. A view is a session's engine. In its Work, Offers counts the views that were woken, Changes the items
// that operators took and the functions of whole values that ran, and Fetches and RowsRead the lookups and the further
// items that they read.
func (p *Program[S, R]) Stats() freshet.Stats {
	c := p.core
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats
	s.Rebuilds = maps.Clone(s.Rebuilds)
	s.Views = len(c.views)
	s.IdleViews = c.idle.Len()
	return s
}

// Stats returns the counts of the session's engine, without the shared nodes.
func (s *Subscription[R]) Stats() freshet.SubscriptionStats {
	v := s.view
	v.lock <- struct{}{}
	defer v.lock.release()
	s.program.mu.Lock()
	defer s.program.mu.Unlock()
	stats := freshet.SubscriptionStats{
		Work:          freshet.Work(v.work),
		Steps:         v.steps,
		Subscriptions: v.holders,
		Rebuilds:      map[freshet.Reason]int64{},
	}
	if v.rebuilds > 0 {
		stats.Rebuilds[freshet.ReasonFailure] = v.rebuilds
	}
	return stats
}

// Footprint measures the program, in time that follows its bytes. Tables is the state in its sources. What a query
// holds is counted by its database.
// It follows every pointer in the values, so nothing that they refer to may be modified meanwhile.
func (p *Program[S, R]) Footprint() freshet.Footprint {
	c := p.core
	return c.measure(c.allViews(), p.Stats().Subscriptions)
}

// Footprint measures s as though it were the only subscription.
func (s *Subscription[R]) Footprint() freshet.Footprint { return s.program.measure([]*view{s.view}, 1) }

func (p *program) measure(views []*view, subscriptions int) (f freshet.Footprint) {
	var m footprint.Meter
	p.lock <- struct{}{}
	m.Walk(p.given)
	f.Tables = m.Bytes
	m.Walk(p.machine)
	f.Shared = m.Bytes - f.Tables
	p.lock.release()
	for _, v := range views {
		v.lock <- struct{}{}
		footprint.Of(&m, v)
		footprint.Of(&m, v.history)
		m.Add(footprint.ChannelSize)
		for _, part := range [...]any{v.session, v.machine, v.last.root, v.last.watches, v.own} {
			m.Walk(part)
		}
		v.history.Measure(&m, func(kept *any) { m.Walk(*kept) })
		v.lock.release()
	}
	f.Views = m.Bytes - f.Tables - f.Shared

	var one footprint.Meter
	footprint.Of(&one, new(Subscription[any]))
	one.Add(footprint.ChannelSize)
	f.Subscriptions = one.Bytes * int64(subscriptions)
	return f
}
