package jsonscan

// cursor steps through the children of an array or an object, in either encoding.
type cursor struct {
	parent Node
	pos    int
	// failed means that next stopped at corrupt JSONB.
	failed bool

	// The rest describe the current child.
	index  int
	offset int  // in JSONB, of its label if it has one, and otherwise of its header
	label  Node // in an object
	node   Node
}

func (n Node) children() cursor { return cursor{parent: n, pos: n.start, index: -1} }

// next moves to the next child, and reports whether there is one.
func (c *cursor) next() bool {
	if !c.parent.binary {
		c.pos = skipSpace(c.parent.doc, c.pos)
	}
	if c.pos >= c.parent.end {
		return false
	}
	c.index++
	c.offset = c.pos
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
	doc := c.parent.doc
	if c.parent.binary {
		n := binaryNode(doc, c.pos, c.parent.end)
		c.pos = n.end
		return n
	}
	n, end := textNode(doc, skipSpace(doc, c.pos))
	c.pos = skipSpace(doc, end) + 1 // past a colon, a comma or the closing bracket
	return n
}

// count returns the number of n's children, unless they are corrupt.
func (n Node) count() (int, bool) {
	c, count := n.children(), 0
	for c.next() {
		count++
	}
	return count, !c.failed
}
