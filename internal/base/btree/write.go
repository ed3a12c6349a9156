package btree

import "slices"

// edges says which outer edges of the tree a node lies on.
type edges uint8

const (
	leftEdge edges = 1 << iota
	rightEdge
)

// ofChild returns the edges of child i of n.
func (e edges) ofChild(i, n int) edges {
	if i > 0 {
		e &^= leftEdge
	}
	if i < n-1 {
		e &^= rightEdge
	}
	return e
}

// path is the way from a root to one place in a leaf.
type path[V any] struct {
	leaf  *node[V]
	nodes [maxDepth]*node[V]  // the branches above it
	index [maxDepth + 1]uint8 // the slot taken in each branch, and then in the leaf
	depth uint8               // branches in use
}

// descend stops where k is or would be inserted, which may be one past the
// last entry of a leaf, and reports whether k is there.
func (p *path[V]) descend(n *node[V], k *probe) bool {
	for p.depth = 0; n.branch != nil; {
		n = p.enter(n, n.childFor(k))
	}
	i, found := search(n.leafSlots(), k)
	p.leaf, p.index[p.depth] = n, uint8(i)
	return found
}

// enter extends the path through child i of n.
func (p *path[V]) enter(n *node[V], i int) *node[V] {
	p.nodes[p.depth], p.index[p.depth] = n, uint8(i)
	p.depth++
	return n.childSlots()[i].value.node
}

// edges returns those of the node at a depth.
func (p *path[V]) edges(depth uint8) edges {
	e := leftEdge | rightEdge
	for d := range depth {
		e = e.ofChild(int(p.index[d]), p.nodes[d].width())
	}
	return e
}

// link puts n in the place of the path's node at a depth. Those above must be the writer's own.
func (t *Tree[V]) link(p *path[V], depth uint8, n *node[V]) {
	if depth == 0 {
		t.root = n
	} else {
		p.nodes[depth-1].branch.children[p.index[depth-1]].value.node = n
	}
}

// own replaces the nodes of a path by ones that the writer may change, with room in the leaf for extra entries.
func (t *Tree[V]) own(p *path[V], stamp uint64, extra int) {
	for d := range p.depth {
		if p.nodes[d].stamp != stamp {
			p.nodes[d] = p.nodes[d].mutable(stamp, 0)
			t.link(p, d, p.nodes[d])
		}
	}
	if leaf := p.leaf.mutable(stamp, extra); leaf != p.leaf {
		p.leaf = leaf
		t.link(p, p.depth, leaf)
	}
}

// insert puts an entry at the end of an owned path.
func (t *Tree[V]) insert(p *path[V], stamp uint64, entry slot[V]) {
	n, i := p.leaf, int(p.index[p.depth])
	var sibling *node[V] // of n, if it has split
	if len(n.entries) < maxSlots {
		n.entries = insert(n.entries, i, entry)
	} else {
		sibling = newLeaf[V](stamp, maxSlots)
		split(&n.entries, &sibling.entries, i, entry, p.edges(p.depth).ofChild(i, maxSlots+1).splitPoint(1))
	}
	least := i == 0
	for d := p.depth; d > 0; d-- {
		parent, i := p.nodes[d-1], int(p.index[d-1])
		b := parent.branch
		b.size++
		if sibling == nil && !least {
			b.children[i].value.size++
		} else {
			b.children[i] = n.asChild()
		}
		least = least && i == 0
		switch {
		case sibling == nil:
		case len(b.children) < maxSlots:
			parent = parent.mutable(stamp, 1)
			parent.branch.children = insert(parent.branch.children, i+1, sibling.asChild())
			t.link(p, d-1, parent)
			sibling = nil
		default:
			right := newBranch[V](stamp, maxSlots)
			split(&b.children, &right.branch.children, i+1, sibling.asChild(), p.edges(d).splitPoint(2))
			b.recount()
			right.branch.recount()
			sibling = right
		}
		n = parent
	}
	if sibling != nil {
		t.root = newBranch[V](stamp, 2)
		t.root.branch.children = append(t.root.branch.children, n.asChild(), sibling.asChild())
		t.root.branch.recount()
	}
}

// insert is slices.Insert for one slot, where there is room.
func insert[T any](slots []slot[T], i int, s slot[T]) []slot[T] {
	slots = slots[:len(slots)+1]
	if i < len(slots)-1 {
		copy(slots[i+1:], slots[i:])
	}
	slots[i] = s
	return slots
}

// splitPoint returns how many slots stay on the left when a full node grows at
// these edges. Keys that arrive in order, up or down, leave full nodes behind.
func (e edges) splitPoint(fewest int) int {
	switch e {
	case leftEdge:
		return fewest
	case rightEdge:
		return maxSlots + 1 - fewest
	}
	return maxSlots / 2
}

// split inserts s at i in the full left, and moves all but keep slots to the empty right.
func split[T any](left, right *[]slot[T], i int, s slot[T], keep int) {
	if i < keep {
		shift(left, right, keep-1)
		*left = insert(*left, i, s)
	} else {
		shift(left, right, keep)
		*right = insert(*right, i-keep, s)
	}
}

// shift moves slots between neighbors until the left one has keep. Both have the room.
func shift[T any](left, right *[]slot[T], keep int) {
	if n := len(*left); keep < n {
		*right = slices.Insert(*right, 0, (*left)[keep:]...)
		*left = slices.Delete(*left, keep, n)
	} else {
		*left = append(*left, (*right)[:keep-n]...)
		*right = slices.Delete(*right, 0, keep-n)
	}
}

// remove takes out the entry at the end of an owned path, which is not the tree's last.
func (t *Tree[V]) remove(p *path[V], stamp uint64) {
	n, i := p.leaf, int(p.index[p.depth])
	n.entries = slices.Delete(n.entries, i, i+1)
	least := i == 0
	for d := p.depth; d > 0; d-- {
		b, i := p.nodes[d-1].branch, int(p.index[d-1])
		b.size--
		b.children[i].value.size--
		if b.children[i].value.size == 0 {
			b.children = slices.Delete(b.children, i, i+1)
		} else {
			if least {
				b.children[i] = n.asChild()
			}
			if n.width() < minSlots {
				b.rebalance(stamp, max(i-1, 0))
			}
		}
		n, least = p.nodes[d-1], least && i == 0
	}
	if b := t.root.branch; b != nil && len(b.children) == 1 {
		t.root = b.children[0].value.node
	}
}

// rebalance merges children i and i+1 if they fit in one node, and evens them out if not.
func (b *branch[V]) rebalance(stamp uint64, i int) {
	left, right := b.children[i].value.node, b.children[i+1].value.node
	total := left.width() + right.width()
	left = left.mutable(stamp, right.width())
	if total <= maxSlots {
		left.absorb(right)
		b.children[i] = left.asChild()
		b.children = slices.Delete(b.children, i+1, i+2)
		return
	}
	right = right.mutable(stamp, left.width())
	if left.branch == nil {
		shift(&left.entries, &right.entries, total/2)
	} else {
		shift(&left.branch.children, &right.branch.children, total/2)
		left.branch.recount()
		right.branch.recount()
	}
	b.children[i], b.children[i+1] = left.asChild(), right.asChild()
}

// absorb appends the slots of the next node, which it leaves untouched.
func (n *node[V]) absorb(next *node[V]) {
	if n.branch == nil {
		n.entries = append(n.entries, next.entries...)
		return
	}
	n.branch.children = append(n.branch.children, next.branch.children...)
	n.branch.size += next.branch.size
}
