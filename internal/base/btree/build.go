package btree

import (
	"slices"
	"unsafe"

	"github.com/freshet/freshet/internal/base/footprint"
)

// Builder makes a tree of many entries at once, in O(n) if they come in order, and with no room to spare.
// The zero Builder is empty.
type Builder[V any] struct {
	entries  []slot[V]
	unsorted bool
}

// Grow makes room for n more entries.
func (b *Builder[V]) Grow(n int) { b.entries = slices.Grow(b.entries, n) }

// Add adds an entry, whose key must differ from all the others.
func (b *Builder[V]) Add(key string, v V) {
	k := makeProbe(key)
	b.unsorted = b.unsorted || len(b.entries) > 0 && b.entries[len(b.entries)-1].key.compare(&k) > 0
	b.entries = append(b.entries, slot[V]{v, k.keep()})
}

// Tree returns the tree of the entries.
func (b *Builder[V]) Tree() Tree[V] {
	if b.unsorted {
		slices.SortFunc(b.entries, func(x, y slot[V]) int { return compareKeys(x.key, y.key) })
	}
	stamp := stamps.Add(1)
	level := pack(b.entries, func(part []slot[V]) *node[V] {
		n := newLeaf[V](stamp, len(part))
		n.entries = append(n.entries, part...)
		return n
	})
	for len(level) > 1 {
		level = pack(level, func(part []slot[subtree[V]]) *node[V] {
			n := newBranch[V](stamp, len(part))
			n.branch.children = append(n.branch.children, part...)
			n.branch.recount()
			return n
		})
	}
	if len(level) == 0 {
		return Tree[V]{}
	}
	return Tree[V]{root: level[0].value.node, stamp: stamp}
}

// pack deals slots evenly into the fewest nodes.
func pack[T, V any](slots []slot[T], newNode func([]slot[T]) *node[V]) []slot[subtree[V]] {
	nodes := make([]slot[subtree[V]], (len(slots)+maxSlots-1)/maxSlots)
	for i := range nodes {
		nodes[i] = newNode(slots[i*len(slots)/len(nodes) : (i+1)*len(slots)/len(nodes)]).asChild()
	}
	return nodes
}

// Measure counts the nodes that are new to m, and calls value, which may be nil, for their entries.
func (t *Tree[V]) Measure(m *footprint.Meter, value func(V)) { t.root.measure(m, value) }

// Measure is that of Tree.
func (s Snapshot[V]) Measure(m *footprint.Meter, value func(V)) { s.root.measure(m, value) }

func (n *node[V]) measure(m *footprint.Meter, value func(V)) {
	if n == nil {
		return
	}
	size := unsafe.Sizeof(*n) + uintptr(cap(n.entries))*unsafe.Sizeof(slot[V]{})
	if b := n.branch; b != nil {
		size += unsafe.Sizeof(*b) + uintptr(cap(b.children))*unsafe.Sizeof(b.children[0])
	}
	if !m.Block(unsafe.Pointer(n), size) {
		return
	}
	for _, e := range n.entries {
		m.Block(unsafe.Pointer(e.key.tail), uintptr(4+len(e.key.rest())))
		if value != nil {
			value(e.value)
		}
	}
	if n.branch != nil {
		for item := n.branch.summaries.Load(); item != nil; item = item.next {
			m.Add(item.bytes)
		}
		for _, child := range n.branch.children {
			child.value.node.measure(m, value)
		}
	}
}
