// Package btree is a copy-on-write B+tree from strings, in bytewise order, to values.
//
// A Tree has one writer, which edits its own nodes in place. A Snapshot freezes
// them in O(1), and later writes copy only the paths that they touch. Subtree
// counts give rank and select in O(log n), and Diff compares two versions in
// time that follows their difference.
package btree

import (
	"iter"
	"sync/atomic"
)

// stamps numbers the writers of all trees, since trees may share nodes through Edit.
var stamps atomic.Uint64

// Tree is a mutable ordered map. The zero Tree is empty and ready for use.
// It belongs to one goroutine at a time, and must not be copied after use.
type Tree[V any] struct {
	root    *node[V]
	stamp   uint64 // of the nodes that may be edited in place; zero if there are none
	readers int    // cursors and iterations that were opened under stamp and are still open
}

// Len returns the number of entries.
func (t *Tree[V]) Len() int { return t.root.size() }

// Get returns the value under key.
func (t *Tree[V]) Get(key string) (V, bool) { return Snapshot[V]{t.root}.Get(key) }

// Rank returns how many keys are less than key.
func (t *Tree[V]) Rank(key string) int { return Snapshot[V]{t.root}.Rank(key) }

// At returns the value of rank i. It panics if there is none.
func (t *Tree[V]) At(i int) V { return Snapshot[V]{t.root}.At(i) }

// KeyAt returns the key of rank i. It panics if there is none.
func (t *Tree[V]) KeyAt(i int) string { return Snapshot[V]{t.root}.KeyAt(i) }

// Set puts v under key, and returns the value that it replaced.
func (t *Tree[V]) Set(key string, v V) (old V, replaced bool) {
	stamp, k := t.writeStamp(), makeProbe(key)
	if t.root == nil {
		t.root = newLeaf[V](stamp, 1)
	}
	var at path[V]
	replaced = at.descend(t.root, &k)
	if replaced {
		t.own(&at, stamp, 0)
		entry := &at.leaf.entries[at.index[at.depth]]
		old, entry.value = entry.value, v
	} else {
		t.own(&at, stamp, 1)
		t.insert(&at, stamp, slot[V]{v, k.keep()})
	}
	return old, replaced
}

// Delete removes key and returns its value. If key is absent, nothing is copied.
func (t *Tree[V]) Delete(key string) (old V, found bool) {
	var at path[V]
	if k := makeProbe(key); t.root == nil || !at.descend(t.root, &k) {
		return old, false
	}
	old = at.leaf.entries[at.index[at.depth]].value
	if t.root.size() == 1 {
		t.root = nil
	} else {
		stamp := t.writeStamp()
		t.own(&at, stamp, 0)
		t.remove(&at, stamp)
	}
	return old, true
}

// Fit gives back the spare room of a small tree that has just been filled.
func (t *Tree[V]) Fit() {
	if n := t.root; n != nil && n.branch == nil && n.stamp == t.stamp && t.readers == 0 && len(n.entries) < cap(n.entries) {
		t.root = newLeaf[V](t.stamp, len(n.entries))
		t.root.entries = append(t.root.entries, n.entries...)
	}
}

// Snapshot returns the current content in O(1). Later writes do not affect it.
func (t *Tree[V]) Snapshot() Snapshot[V] {
	t.stamp, t.readers = 0, 0
	return Snapshot[V]{t.root}
}

// Loan is a temporary snapshot, which is valid until Return is called.
type Loan[V any] struct {
	Snapshot[V]
	tree  *Tree[V]
	stamp uint64
}

// Lend returns a temporary snapshot. If it is returned before the next write, that write copies nothing.
func (t *Tree[V]) Lend() Loan[V] { return Loan[V]{Snapshot[V]{t.root}, t, t.hold()} }

// Return ends the loan, after which nothing derived from its snapshot may be used. It counts as a use of the tree, so
// only the tree's goroutine may call it.
func (l Loan[V]) Return() { l.tree.release(l.stamp) }

// Cursor returns a cursor over the current content, which later writes do not
// affect. Close it, or the next write will copy nodes for its sake.
func (t *Tree[V]) Cursor() Cursor[V] {
	return Cursor[V]{root: t.root, tree: t, stamp: t.hold()}
}

// All yields, in key order, the entries that the tree has when the loop starts.
// The loop may write to the tree.
func (t *Tree[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		stamp := t.hold()
		Snapshot[V]{t.root}.All()(yield)
		t.release(stamp)
	}
}

// Values is All without the keys.
func (t *Tree[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		stamp := t.hold()
		Snapshot[V]{t.root}.Values()(yield)
		t.release(stamp)
	}
}

// hold keeps the current nodes from changing until release is called with its result.
func (t *Tree[V]) hold() uint64 {
	if t.stamp != 0 {
		t.readers++
	}
	return t.stamp
}

func (t *Tree[V]) release(stamp uint64) {
	if stamp != 0 && stamp == t.stamp {
		t.readers--
	}
}

// writeStamp returns a stamp that no node visible to a snapshot or an open cursor bears.
func (t *Tree[V]) writeStamp() uint64 {
	if t.stamp == 0 || t.readers > 0 {
		t.stamp, t.readers = stamps.Add(1), 0
	}
	return t.stamp
}
