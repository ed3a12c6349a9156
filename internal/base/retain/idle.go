package retain

import "time"

// mostIdle bounds what a client can leave behind by asking with ever new arguments.
const mostIdle = 1 << 14

// Idle is a queue of views that have no subscriber, in the order in which they expire. The zero Idle is empty.
type Idle[V any] struct {
	first, last *Entry[V]
	count       int
}

// Entry is a view's place in an Idle.
type Entry[V any] struct {
	View       V
	Expires    time.Time
	prev, next *Entry[V]
}

// Len returns the number of views.
func (l *Idle[V]) Len() int { return l.count }

// First returns the entry that expires first, or nil.
func (l *Idle[V]) First() *Entry[V] { return l.first }

// Crowded reports whether the first view should go before its time.
func (l *Idle[V]) Crowded() bool { return l.count > mostIdle }

// Add adds a view that expires no earlier than the others.
func (l *Idle[V]) Add(view V, expires time.Time) *Entry[V] {
	entry := &Entry[V]{View: view, Expires: expires, prev: l.last}
	if l.last == nil {
		l.first = entry
	} else {
		l.last.next = entry
	}
	l.last = entry
	l.count++
	return entry
}

// Remove takes out the entry that held points at, if any, and clears held.
func (l *Idle[V]) Remove(held **Entry[V]) {
	entry := *held
	if entry == nil {
		return
	}
	if entry.prev == nil {
		l.first = entry.next
	} else {
		entry.prev.next = entry.next
	}
	if entry.next == nil {
		l.last = entry.prev
	} else {
		entry.next.prev = entry.prev
	}
	*held = nil
	l.count--
}
