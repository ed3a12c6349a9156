package jsonscan

// cursor steps through the children of an array or an object, in either encoding.
type cursor struct {
	parent Node
	pos    int // in parent.encoded
	// failed means that next stopped at corrupt JSONB.
	failed bool

	// The rest describe the current child.
	index  int
	offset int  // in JSONB, of its label if it has one, and otherwise of its header
	label  Node // in an object
	node   Node
}

func (n Node) children() cursor {
	c := cursor{parent: n, pos: int(n.header), index: -1}
	if !n.isBinary() {
		c.pos = skipSpace(n.encoded, 1)
		if c.pos == len(n.encoded)-1 { // it is empty
			c.pos++
		}
	}
	return c
}

// next moves to the next child, and reports whether there is one.
func (c *cursor) next() bool {
	if c.pos == len(c.parent.encoded) {
		return false
	}
	c.index++
	c.offset = c.parent.offset + c.pos
	if c.parent.kind == kindObject {
		c.label = c.read()
		if c.label.kind < kindString || c.label.kind > kindRaw {
			c.failed = true
			return false
		}
	}
	c.node = c.read()
	c.failed = !c.node.kind.exists()
	return !c.failed
}

func (c *cursor) read() Node {
	s := c.parent.encoded
	if c.parent.isBinary() {
		n := binaryNode(s[c.pos:], c.parent.offset+c.pos)
		c.pos += len(n.encoded)
		return n
	}
	start := skipSpace(s, c.pos)
	k, end := scanValue(s, start, 0)
	c.pos = skipSpace(s, end) + 1 // past a colon, a comma or the closing bracket
	return Node{encoded: s[start:end], kind: k}
}

// count returns the number of n's children, unless they are corrupt.
func (n Node) count() (int, bool) {
	c, count := n.children(), 0
	for c.next() {
		count++
	}
	return count, !c.failed
}
