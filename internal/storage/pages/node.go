package pages

import (
	"encoding/binary"
	"math"
)

// The bits of the first byte of a b-tree's page.
const (
	indexPage = 0x02
	tablePage = 0x05
	leafBit   = 0x08
)

// deepestTree is SQLite's own limit on the levels of a b-tree.
const deepestTree = 20

// node is a page of a b-tree. No method trusts its content.
type node struct {
	image        []byte // without the reserved bytes
	pointers     []byte // to the cells, two bytes each
	leaf         bool
	withoutRowid bool
	last         uint32 // the rightmost child of an interior page
}

// cell is a row as its page stores it.
type cell struct {
	// bytes leave out any child. They differ between any two cells of a tree, since they have the key or the number of the
	// page that does.
	bytes    []byte
	local    []byte // the start of the record
	rowid    int64
	size     int    // of the whole record
	overflow uint32 // the page with the next part of it, or 0
	page     uint32 // that holds the cell
}

func parseNode(image []byte, withoutRowid bool) (node, error) {
	const cellCount, lastChild, leafHeader, interiorHeader = 3, 8, 8, 12
	n := node{image: image, leaf: image[0]&leafBit != 0, withoutRowid: withoutRowid}
	want, start := byte(tablePage), leafHeader
	if withoutRowid {
		want = indexPage
	}
	if !n.leaf {
		n.last, start = binary.BigEndian.Uint32(image[lastChild:]), interiorHeader
	}
	end := start + 2*int(binary.BigEndian.Uint16(image[cellCount:]))
	if image[0]&^leafBit != want || end > len(image) {
		return n, errCorrupt
	}
	n.pointers = image[start:end]
	return n, nil
}

// content returns the page from the start of a cell on. It has at least four bytes.
func (n *node) content(i int) ([]byte, error) {
	offset := int(binary.BigEndian.Uint16(n.pointers[2*i:]))
	if offset < len(n.pointers) || offset+4 > len(n.image) {
		return nil, errCorrupt
	}
	return n.image[offset:], nil
}

// appendChildren appends nothing for a leaf.
func (n *node) appendChildren(children []uint32) ([]uint32, error) {
	if n.leaf {
		return children, nil
	}
	for i := range len(n.pointers) / 2 {
		content, err := n.content(i)
		if err != nil {
			return nil, err
		}
		children = append(children, binary.BigEndian.Uint32(content))
	}
	return append(children, n.last), nil
}

// appendCells appends those that hold rows. page is the node's own number.
func (n *node) appendCells(cells []cell, page uint32) ([]cell, error) {
	if !n.leaf && !n.withoutRowid {
		return cells, nil
	}
	for i := range len(n.pointers) / 2 {
		content, err := n.content(i)
		if err != nil {
			return nil, err
		}
		if !n.leaf {
			content = content[4:]
		}
		cells = append(cells, cell{page: page})
		if !n.parseCell(content, &cells[len(cells)-1]) {
			return nil, errCorrupt
		}
	}
	return cells, nil
}

func (n *node) parseCell(content []byte, c *cell) bool {
	size, start := varint(content)
	if start == 0 || size > math.MaxInt32 {
		return false
	}
	if !n.withoutRowid {
		rowid, length := varint(content[start:])
		if length == 0 {
			return false
		}
		c.rowid = int64(rowid)
		start += length
	}
	c.size = int(size)
	local := n.localSize(c.size)
	end := start + local
	if local < c.size {
		end += 4
	}
	if end > len(content) {
		return false
	}
	c.bytes, c.local = content[:end], content[start:start+local]
	if local < c.size {
		c.overflow = binary.BigEndian.Uint32(content[end-4:])
		return c.overflow != 0
	}
	return true
}

// localSize returns how much of a record stays on its page, by the rule of the file format.
func (n *node) localSize(size int) int {
	usable := len(n.image)
	most := usable - 35
	if n.withoutRowid {
		most = (usable-12)*64/255 - 23
	}
	if size <= most {
		return size
	}
	least := (usable-12)*32/255 - 23
	if local := least + (size-least)%(usable-4); local <= most {
		return local
	}
	return least
}

// walkOverflow visits the overflow pages of a cell, each with its image and the part of the record that is in it.
// Those last only until the next.
func (c *cell) walkOverflow(read readPage, at Position, visit func(page uint32, image, part []byte) error) error {
	left := c.size - len(c.local)
	if int64(left) > int64(at.Pages)*int64(at.Usable) {
		return errCorrupt
	}
	image := make([]byte, at.PageSize)
	for page := c.overflow; left > 0; page = binary.BigEndian.Uint32(image) {
		if err := read(page, image); err != nil {
			return err
		}
		part := image[4:min(at.Usable, 4+left)]
		left -= len(part)
		if err := visit(page, image, part); err != nil {
			return err
		}
	}
	return nil
}

// varint reads SQLite's big-endian kind, in which a ninth byte has all eight bits. Its length is 0 if it does not fit.
func varint(b []byte) (v uint64, length int) {
	for i, x := range b {
		if i == 8 {
			return v<<8 | uint64(x), 9
		}
		v = v<<7 | uint64(x&0x7f)
		if x < 0x80 {
			return v, i + 1
		}
	}
	return 0, 0
}
