package engine

import (
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Subscriber is one caller's reference to a view. All that have the same query and arguments share that view.
type Subscriber struct {
	// Owner is for the caller's use.
	Owner any

	group  *Group
	id     int
	checks *gate // set for the hidden subscriber of a gate

	// The engine's lock guards these.
	view       *view // nil once closed, and until its gate has been checked
	gate       *gate // that it is behind, or nil
	prev, next *Subscriber
	bytes      int64  // of its view, at the last Sync
	charged    int64  // its share of those, for its group's quota
	refusedAt  uint64 // the serial of its view's outcome when its own group was last refused for a quota
	listening  bool   // it has the view's current outcome; otherwise it is in group.changed
	awaited    bool   // a Sync has waited for its view to be built, and may still be waiting

	// These change only during a Sync, under the lock.
	outcome   Outcome
	reporting bool // it is in group.unreported
}

func oldestFirst(a, b *Subscriber) int { return a.id - b.id }

// Add adds a live view. The next Sync reports its first outcome.
func (g *Group) Add(q Query, args sqlite.Args) *Subscriber { return g.add(nil, q, args, false) }

// AddFor is Add with an Owner, for a caller whose Sync may be running on another goroutine.
func (g *Group) AddFor(owner any, q Query, args sqlite.Args) *Subscriber {
	return g.add(owner, q, args, false)
}

// AddOnce adds a view that only the next Sync answers. Its query need not be deterministic.
func (g *Group) AddOnce(sql string, args sqlite.Args) *Subscriber {
	return g.add(nil, Query{SQL: sql}, args, true)
}

func (g *Group) add(owner any, q Query, args sqlite.Args, once bool) *Subscriber {
	e := g.engine
	e.lock.take()
	defer e.lock.release()
	g.added++
	e.stats.Subscribers++
	m := &Subscriber{Owner: owner, group: g, id: g.added}
	if q.Gate == nil || !m.addGate(q, args) {
		q.Gate = nil
		m.moveTo(e.viewOf(q, args, once))
	}
	return m
}

// moveTo gives the subscriber a view, in place of any other that it has. The caller holds the lock.
func (m *Subscriber) moveTo(v *view) {
	g, e := m.group, m.group.engine
	if m.view == nil || m.listening {
		g.changed = append(g.changed, m)
	}
	if !v.wanted() {
		e.activate(v)
	}
	e.endIdleness(v) // first, since to retire the old view may drop any that is idle
	m.leaveView(false)
	m.view, m.listening, m.refusedAt = v, false, 0
	v.subscriberCount++
	v.history.shared.Store(v.subscribers != nil)
	m.linkLast()
	g.Notify()
}

// Outcome returns the outcome at the version of the last Sync. Call it only from that Sync's report function, or while
// no Sync is under way.
func (m *Subscriber) Outcome() *Outcome { return &m.outcome }

// Holds reports whether Add would give the subscriber's own view for a query and arguments. The subscriber must be
// open.
func (m *Subscriber) Holds(q Query, args sqlite.Args) bool {
	e := m.group.engine
	e.lock.take()
	defer e.lock.release()
	q.Gate = nil
	if m.gate != nil {
		return m.gate.whole == q && string(appendArgs(nil, m.gate.args)) == string(appendArgs(nil, args))
	}
	return m.view.statement.Query == q && m.view.key == string(appendArgs(nil, args))
}

// Close ends the subscription. It is idempotent.
func (m *Subscriber) Close() { m.close(false) }

// Leave is Close for a reader that is likely to come back. The view goes on following writes while it is idle.
func (m *Subscriber) Leave() { m.close(true) }

func (m *Subscriber) close(reader bool) {
	e := m.group.engine
	e.lock.take()
	defer e.lock.release()
	if m.view != nil || m.gate != nil {
		e.stats.Subscribers--
		m.dropGate(reader)
		m.leaveView(reader)
	}
}

func (m *Subscriber) leaveView(reader bool) {
	e, v := m.group.engine, m.view
	if v == nil {
		return
	}
	if m.awaited {
		m.group.interruptWith(errUnwanted)
	}
	e.setKeptByReader(v, v.keptByReader || reader)
	m.unlink()
	m.charge(0)
	m.view = nil
	v.subscriberCount--
	if v.subscribers != nil {
		v.history.shared.Store(v.subscribers.next != nil)
		return
	}
	if !v.wanted() {
		v.statement.active--
	}
	e.retire(v)
}

// A view's subscribers are a doubly linked list. The first one's prev is the last, and the last has no next.

func (m *Subscriber) linkLast() {
	first := m.view.subscribers
	if first == nil {
		m.view.subscribers, m.prev = m, m
		return
	}
	m.prev = first.prev
	first.prev.next, first.prev = m, m
}

func (m *Subscriber) unlink() {
	v := m.view
	if m == v.subscribers {
		v.subscribers = m.next
	} else {
		m.prev.next = m.next
	}
	if m.next != nil {
		m.next.prev = m.prev
	} else if v.subscribers != nil {
		v.subscribers.prev = m.prev
	}
	m.prev, m.next = nil, nil
}

// listen asks for a notification of the view's next change. It moves the subscriber to the front of the view's list, so
// that notifySubscribers can stop at the first that is not listening.
func (m *Subscriber) listen() {
	v := m.view
	m.listening = true
	if m != v.subscribers {
		m.unlink()
		m.prev, m.next = v.subscribers.prev, v.subscribers
		v.subscribers.prev, v.subscribers = m, m
	}
}
