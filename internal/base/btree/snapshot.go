package btree

import "iter"

// Snapshot is an immutable version of a Tree, safe for concurrent use. The zero
// Snapshot is empty. Two snapshots that are == have the same content.
type Snapshot[V any] struct {
	root *node[V]
}

// Len returns the number of entries.
func (s Snapshot[V]) Len() int { return s.root.size() }

// Get returns the value under key.
func (s Snapshot[V]) Get(key string) (v V, found bool) {
	n, k := s.root, makeProbe(key)
	if n == nil {
		return v, false
	}
	for n.branch != nil {
		n = n.branch.children[n.childFor(&k)].value.node
	}
	i, found := search(n.leafSlots(), &k)
	if !found {
		return v, false
	}
	return n.entries[i].value, true
}

// Rank returns how many keys are less than key.
func (s Snapshot[V]) Rank(key string) int {
	n, k := s.root, makeProbe(key)
	if n == nil {
		return 0
	}
	rank := 0
	for n.branch != nil {
		i := n.childFor(&k)
		rank += n.branch.sizeBefore(i)
		n = n.branch.children[i].value.node
	}
	i, _ := search(n.leafSlots(), &k)
	return rank + i
}

// At returns the value of rank i. It panics if there is none.
func (s Snapshot[V]) At(i int) V { return s.at(i).value }

// KeyAt returns the key of rank i. It panics if there is none.
func (s Snapshot[V]) KeyAt(i int) string { return s.at(i).key.String() }

func (s Snapshot[V]) at(i int) *slot[V] {
	n := s.root
	if i < 0 || i >= n.size() {
		panic("btree: rank out of range")
	}
	for n.branch != nil {
		var child int
		child, i = n.branch.childAt(i)
		n = n.branch.children[child].value.node
	}
	return &n.entries[i]
}

// Cursor returns a cursor over s. Closing it is optional.
func (s Snapshot[V]) Cursor() Cursor[V] { return Cursor[V]{root: s.root} }

// All yields the entries in key order.
func (s Snapshot[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		s.root.walk(func(e *slot[V]) bool { return yield(e.key.String(), e.value) })
	}
}

// Values yields the values in key order.
func (s Snapshot[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		s.root.walk(func(e *slot[V]) bool { return yield(e.value) })
	}
}

// Edit returns a new tree that starts with the content of s, in O(1).
func (s Snapshot[V]) Edit() Tree[V] { return Tree[V]{root: s.root} }
