package engine

import (
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Member is one subscriber's hold on a view, which it shares with all that have the same query and arguments.
type Member struct {
	// Owner is for the caller's use.
	Owner any

	group *Group
	id    int

	// The engine's lock guards these.
	view       *view // nil once closed
	prev, next *Member
	listening  bool // its outcome is the view's; otherwise it is among the group's changed
	awaited    bool // a Sync has waited for its view to be built, and may still be waiting

	// These change only during a Sync, under the lock.
	outcome   Outcome
	reporting bool
}

func oldestFirst(a, b *Member) int { return a.id - b.id }

// Add adds a live view. The next Sync reports its first outcome.
func (g *Group) Add(q Query, args sqlite.Args) *Member { return g.add(q, args, false) }

// AddOnce adds a view that only the next Sync answers. Its query need not be deterministic.
func (g *Group) AddOnce(sql string, args sqlite.Args) *Member {
	return g.add(Query{SQL: sql}, args, true)
}

func (g *Group) add(q Query, args sqlite.Args, once bool) *Member {
	e := g.engine
	e.lock.take()
	defer e.lock.release()
	v := e.viewOf(q, args, once)
	g.added++
	m := &Member{group: g, id: g.added, view: v}
	if !v.wanted() {
		e.want(v)
	}
	e.idle.Remove(&v.idle)
	e.stats.Members++
	v.history.shared.Store(v.members != nil)
	m.linkLast()
	g.changed = append(g.changed, m)
	g.Notify()
	return m
}

// Outcome returns the outcome at the version of the last Sync. Call it only while no Sync is under way, or in its report.
func (m *Member) Outcome() *Outcome { return &m.outcome }

// Holds reports whether the member, which is open, is of the view that Add would give for a query and arguments.
func (m *Member) Holds(q Query, args sqlite.Args) bool {
	e := m.group.engine
	e.lock.take()
	defer e.lock.release()
	return m.view.statement.Query == q && m.view.key == string(appendArgs(nil, args))
}

// Close ends the hold. It is idempotent.
func (m *Member) Close() { m.close(false) }

// Leave is Close for a reader that is likely to come back, and for whom the view goes on following writes while it idles.
func (m *Member) Leave() { m.close(true) }

func (m *Member) close(reader bool) {
	e := m.group.engine
	e.lock.take()
	defer e.lock.release()
	v := m.view
	if v == nil {
		return
	}
	if m.awaited {
		m.group.interruptWith(errUnwanted)
	}
	e.setReader(v, v.read || reader)
	m.unlink()
	m.view = nil
	e.stats.Members--
	if v.members != nil {
		v.history.shared.Store(v.members.next != nil)
		return
	}
	if !v.wanted() {
		v.statement.active--
	}
	e.retire(v)
}

// In a view's list, the first member's prev is the last, and the last has no next.

func (m *Member) linkLast() {
	first := m.view.members
	if first == nil {
		m.view.members, m.prev = m, m
		return
	}
	m.prev = first.prev
	first.prev.next, first.prev = m, m
}

func (m *Member) unlink() {
	v := m.view
	if m == v.members {
		v.members = m.next
	} else {
		m.prev.next = m.next
	}
	if m.next != nil {
		m.next.prev = m.prev
	} else if v.members != nil {
		v.members.prev = m.prev
	}
	m.prev, m.next = nil, nil
}

// listen has the member told of the view's next change.
func (m *Member) listen() {
	v := m.view
	if m.listening = true; m != v.members {
		m.unlink()
		m.prev, m.next = v.members.prev, v.members
		v.members.prev, v.members = m, m
	}
}
