package btree

import (
	"sync/atomic"
	"unsafe"
)

const (
	maxSlots = 16

	// minSlots is under half, so that a node which has just split survives a few
	// deletions. Nodes on the tree's two outer edges may hold fewer.
	minSlots = 6

	// maxDepth bounds the levels of branches. One more takes over 10^11 entries.
	maxDepth = 14
)

// node is a leaf of at least one entry, or a branch of at least two children. Its stamp identifies the writer that made
// it. Only that writer may change it in place, and any other must copy it.
type node[V any] struct {
	stamp   uint64
	entries []slot[V]
	branch  *branch[V] // nil in a leaf
}

type branch[V any] struct {
	children  []slot[subtree[V]] // each under exactly its least key, which Diff relies on
	size      int
	summaries atomic.Pointer[summaries]
}

type subtree[V any] struct {
	node *node[V]
	size int
}

// newLeaf allocates a leaf together with room for at least n entries. It is fitted
// closely, since a result's leaves are copied for every version, and most trees are small.
func newLeaf[V any](stamp uint64, n int) *node[V] {
	switch {
	case n <= 1:
		block := new(leafBlock[V, [1]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 2:
		block := new(leafBlock[V, [2]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 3:
		block := new(leafBlock[V, [3]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 4:
		block := new(leafBlock[V, [4]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 5:
		block := new(leafBlock[V, [5]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 6:
		block := new(leafBlock[V, [6]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 7:
		block := new(leafBlock[V, [7]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 8:
		block := new(leafBlock[V, [8]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 10:
		block := new(leafBlock[V, [10]slot[V]])
		return block.init(stamp, block.room[:0])
	case n <= 13:
		block := new(leafBlock[V, [13]slot[V]])
		return block.init(stamp, block.room[:0])
	}
	block := new(leafBlock[V, [maxSlots]slot[V]])
	return block.init(stamp, block.room[:0])
}

type leafBlock[V, Array any] struct {
	node node[V]
	room Array
}

func (b *leafBlock[V, Array]) init(stamp uint64, entries []slot[V]) *node[V] {
	b.node.stamp, b.node.entries = stamp, entries
	return &b.node
}

// newBranch is newLeaf for a branch of n children.
func newBranch[V any](stamp uint64, n int) *node[V] {
	switch {
	case n <= 3:
		block := new(branchBlock[V, [3]slot[subtree[V]]])
		return block.init(stamp, block.room[:0])
	case n <= 6:
		block := new(branchBlock[V, [6]slot[subtree[V]]])
		return block.init(stamp, block.room[:0])
	case n <= 10:
		block := new(branchBlock[V, [10]slot[subtree[V]]])
		return block.init(stamp, block.room[:0])
	}
	block := new(branchBlock[V, [maxSlots]slot[subtree[V]]])
	return block.init(stamp, block.room[:0])
}

type branchBlock[V, Array any] struct {
	node   node[V]
	branch branch[V]
	room   Array
}

func (b *branchBlock[V, Array]) init(stamp uint64, children []slot[subtree[V]]) *node[V] {
	b.node.stamp = stamp
	b.node.branch = &b.branch
	b.branch.children = children
	return &b.node
}

// leafSlots returns n.entries, and childSlots n.branch.children. They find them by their place in
// the node's block, so the processor can load them without first waiting for the node itself.
func (n *node[V]) leafSlots() []slot[V] {
	return unsafe.Slice(&(*leafBlock[V, [1]slot[V]])(unsafe.Pointer(n)).room[0], len(n.entries))
}

func (n *node[V]) childSlots() []slot[subtree[V]] {
	block := (*branchBlock[V, [1]slot[subtree[V]]])(unsafe.Pointer(n))
	return unsafe.Slice(&block.room[0], len(block.branch.children))
}

// mutable returns n, or a copy of it, that the writer with this stamp may
// change, with room for extra more slots or else for maxSlots.
func (n *node[V]) mutable(stamp uint64, extra int) *node[V] {
	room, has := min(n.width()+extra, maxSlots), cap(n.entries)
	if n.branch != nil {
		has = cap(n.branch.children)
	}
	if n.stamp == stamp {
		if room <= has {
			return n
		}
		room = max(room, 2*has) // it is being filled
	}
	if n.branch == nil {
		c := newLeaf[V](stamp, room)
		c.entries = append(c.entries, n.entries...)
		return c
	}
	c := newBranch[V](stamp, room)
	c.branch.children = append(c.branch.children, n.branch.children...)
	c.branch.size = n.branch.size
	return c
}

// size returns the number of entries under n, which may be nil.
func (n *node[V]) size() int {
	switch {
	case n == nil:
		return 0
	case n.branch == nil:
		return len(n.entries)
	}
	return n.branch.size
}

// width returns the number of slots in use.
func (n *node[V]) width() int {
	if n.branch == nil {
		return len(n.entries)
	}
	return len(n.branch.children)
}

// asChild returns the slot that stands for n in its parent.
func (n *node[V]) asChild() slot[subtree[V]] {
	if n.branch == nil {
		return slot[subtree[V]]{subtree[V]{n, len(n.entries)}, n.entries[0].key}
	}
	return slot[subtree[V]]{subtree[V]{n, n.branch.size}, n.branch.children[0].key}
}

// childFor returns the index of the child where k is, or belongs.
func (n *node[V]) childFor(k *probe) int {
	i, found := search(n.childSlots(), k)
	if found || i == 0 {
		return i
	}
	return i - 1
}

// childAt returns the index of the child that holds the entry of a rank, and its rank there.
func (b *branch[V]) childAt(rank int) (i, rest int) {
	for rank >= b.children[i].value.size {
		rank -= b.children[i].value.size
		i++
	}
	return i, rank
}

// sizeBefore returns the number of entries under the first i children.
func (b *branch[V]) sizeBefore(i int) int {
	size := 0
	for j := range b.children[:i] {
		size += b.children[j].value.size
	}
	return size
}

func (b *branch[V]) recount() { b.size = b.sizeBefore(len(b.children)) }

// walk yields the entries under n in order, and reports whether it reached the end.
func (n *node[V]) walk(yield func(*slot[V]) bool) bool {
	if n == nil {
		return true
	}
	if n.branch != nil {
		for i := range n.branch.children {
			if !n.branch.children[i].value.node.walk(yield) {
				return false
			}
		}
	}
	for i := range n.entries {
		if !yield(&n.entries[i]) {
			return false
		}
	}
	return true
}
