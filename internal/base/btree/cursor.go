package btree

import "strings"

// Cursor moves over the entries that a tree had when the cursor was opened. It
// allocates nothing. Of the copies of a cursor, use and close only one.
//
// Each move reports whether the cursor is now on an entry. A new cursor is on
// none, and neither is one that ran off an end: Next and Prev then keep
// returning false until a seek puts it somewhere.
type Cursor[V any] struct {
	root  *node[V]
	tree  *Tree[V] // to release on Close; nil for a snapshot
	stamp uint64

	path[V] // with no leaf when on no entry
}

// Open is Tree.Cursor for a cursor that is new or closed, and spares a copy.
func (c *Cursor[V]) Open(t *Tree[V]) {
	c.root, c.tree = t.root, t
	c.stamp = t.hold()
}

// Key returns the key of the current entry. It panics if there is none.
func (c *Cursor[V]) Key() string { return c.leaf.entries[c.index[c.depth]].key.String() }

// Value returns the value of the current entry. It panics if there is none.
func (c *Cursor[V]) Value() V { return c.leaf.entries[c.index[c.depth]].value }

// Prefix is the start of some keys. The zero Prefix starts them all.
type Prefix struct {
	probe
	mask head
}

// NewPrefix returns a prefix that shares no memory with s.
func NewPrefix(s string) Prefix {
	const ones = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	k, mask := makeProbe(s), makeProbe(ones[:min(len(s), inline)]).head
	mask.low &^= 0xff
	return Prefix{probe{k.head, strings.Clone(k.rest)}, mask}
}

// Under reports whether the key of the current entry starts with p. It panics if there is none.
func (c *Cursor[V]) Under(p *Prefix) bool {
	k := &c.leaf.entries[c.index[c.depth]].key
	return k.high&p.mask.high == p.high && k.low&p.mask.low == p.low&^0xff && byte(k.low) >= byte(p.low) &&
		(!p.long() || strings.HasPrefix(k.rest(), p.rest))
}

// SeekGE moves to the least key that is not less than key.
func (c *Cursor[V]) SeekGE(key string) bool {
	c.descendTo(key)
	return c.leaf != nil && (int(c.index[c.depth]) < len(c.leaf.entries) || c.nextLeaf())
}

// SeekLT moves to the greatest key that is less than key.
func (c *Cursor[V]) SeekLT(key string) bool {
	c.descendTo(key)
	return c.Prev()
}

// SeekRank moves to the entry that has i entries before it.
func (c *Cursor[V]) SeekRank(i int) bool {
	n := c.root
	if i < 0 || i >= n.size() {
		c.leaf = nil
		return false
	}
	for c.depth = 0; n.branch != nil; {
		var child int
		child, i = n.branch.childAt(i)
		n = c.enter(n, child)
	}
	c.leaf, c.index[c.depth] = n, uint8(i)
	return true
}

// Next moves to the next greater key.
func (c *Cursor[V]) Next() bool {
	if c.leaf == nil {
		return false
	}
	c.index[c.depth]++
	return int(c.index[c.depth]) < len(c.leaf.entries) || c.nextLeaf()
}

// Prev moves to the next lesser key.
func (c *Cursor[V]) Prev() bool {
	if c.leaf == nil {
		return false
	}
	if c.index[c.depth] == 0 {
		return c.prevLeaf()
	}
	c.index[c.depth]--
	return true
}

// Close lets the tree edit its nodes in place again, and leaves the cursor
// empty. Closing twice is harmless.
func (c *Cursor[V]) Close() {
	if c.tree != nil {
		c.tree.release(c.stamp)
	}
	c.root, c.tree, c.leaf = nil, nil, nil
}

func (c *Cursor[V]) nextLeaf() bool {
	for d := c.depth; d > 0; d-- {
		if b, i := c.nodes[d-1].branch, c.index[d-1]+1; int(i) < len(b.children) {
			c.index[d-1] = i
			return c.descendToEnd(d, b.children[i].value.node, leftEdge)
		}
	}
	c.leaf = nil
	return false
}

func (c *Cursor[V]) prevLeaf() bool {
	for d := c.depth; d > 0; d-- {
		if i := c.index[d-1]; i > 0 {
			b := c.nodes[d-1].branch
			c.index[d-1] = i - 1
			return c.descendToEnd(d, b.children[i-1].value.node, rightEdge)
		}
	}
	c.leaf = nil
	return false
}

func (c *Cursor[V]) descendTo(key string) {
	if c.root != nil {
		k := makeProbe(key)
		c.descend(c.root, &k)
	}
}

// descendToEnd moves to one end of n, which lies below depth branches of the path.
func (c *Cursor[V]) descendToEnd(depth uint8, n *node[V], end edges) bool {
	if n == nil {
		return false
	}
	for c.depth = depth; ; {
		i := 0
		if end == rightEdge {
			i = n.width() - 1
		}
		if n.branch == nil {
			c.leaf, c.index[c.depth] = n, uint8(i)
			return true
		}
		n = c.enter(n, i)
	}
}
