package btree

import "iter"

// Edit is the difference between two versions at one key.
type Edit[V any] struct {
	key              key
	Old, New         V // zero where the key is absent
	InOld, InNew     bool
	OldRank, NewRank int // how many keys of each version are less than the key
}

// Key returns the key.
func (e *Edit[V]) Key() string { return e.key.String() }

// Diff yields, in key order, the keys that only one version has and those whose
// values are not the same. It skips the subtrees that both share without asking
// same, so versions that are δ writes apart cost O(δ log n).
func Diff[V any](before, after Snapshot[V], same func(a, b V) bool) iter.Seq[Edit[V]] {
	return func(yield func(Edit[V]) bool) { diff(before.root, after.root, same, yield) }
}

// diff returns the number of entries and child slots that it examined.
//
// It never opens a shared node. Such a node has one least key in both trees, so
// both frontiers come to that key together, and the larger head is opened until
// the two are that node.
func diff[V any](before, after *node[V], same func(a, b V) bool, yield func(Edit[V]) bool) int {
	var a, b frontier[V]
	a.start(before)
	b.start(after)
	for !a.done() || !b.done() {
		if a.head.value.node != nil && a.head.value.node == b.head.value.node {
			a.skip()
			b.skip()
			continue
		}
		order := a.compare(&b)
		inOld, inNew := order <= 0, order >= 0
		switch oldSize, newSize := a.head.value.size, b.head.value.size; {
		case inOld && oldSize > 0 && (!inNew || oldSize >= newSize):
			a.open()
		case inNew && newSize > 0:
			b.open()
		case order == 0 && same(a.entries[0].value, b.entries[0].value):
			a.take()
			b.take()
		default:
			edit := Edit[V]{InOld: inOld, InNew: inNew, OldRank: a.rank, NewRank: b.rank}
			if inOld {
				edit.key, edit.Old = a.take()
			}
			if inNew {
				edit.key, edit.New = b.take()
			}
			if !yield(edit) {
				return a.examined + b.examined
			}
		}
	}
	return a.examined + b.examined
}

// frontier is the part of one tree that a diff has not visited yet. In key order, that is the rest of the current leaf
// (entries) or else a subtree that has not been opened (head), followed by the later siblings of each open node.
type frontier[V any] struct {
	entries  []slot[V]
	head     slot[subtree[V]] // zero while there are entries
	siblings [maxDepth][]slot[subtree[V]]
	depth    int
	rank     int // entries passed
	examined int
}

func (f *frontier[V]) start(root *node[V]) {
	if root != nil {
		f.head = root.asChild()
	}
}

func (f *frontier[V]) done() bool { return len(f.entries) == 0 && f.head.value.node == nil }

func (f *frontier[V]) least() key {
	if len(f.entries) > 0 {
		return f.entries[0].key
	}
	return f.head.key
}

// compare orders two frontiers by their least keys. A finished one comes last.
func (f *frontier[V]) compare(other *frontier[V]) int {
	switch {
	case f.done():
		return 1
	case other.done():
		return -1
	}
	return compareKeys(f.least(), other.least())
}

// open replaces the head with its slots.
func (f *frontier[V]) open() {
	n := f.head.value.node
	f.examined += n.width()
	if n.branch == nil {
		f.entries, f.head = n.entries, slot[subtree[V]]{}
		return
	}
	f.siblings[f.depth] = n.branch.children
	f.depth++
	f.nextHead()
}

// skip passes the head without opening it.
func (f *frontier[V]) skip() {
	f.rank += f.head.value.size
	f.nextHead()
}

// take passes the first entry.
func (f *frontier[V]) take() (key, V) {
	entry := &f.entries[0]
	f.rank++
	f.entries = f.entries[1:]
	if len(f.entries) == 0 {
		f.nextHead()
	}
	return entry.key, entry.value
}

func (f *frontier[V]) nextHead() {
	for ; f.depth > 0; f.depth-- {
		if rest := f.siblings[f.depth-1]; len(rest) > 0 {
			f.head, f.siblings[f.depth-1] = rest[0], rest[1:]
			return
		}
	}
	f.head = slot[subtree[V]]{}
}
