package jsonscan

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// A JSONB node is a header and then a payload. The low four bits of the header's first byte are the kind. The high four
// are the payload's size, up to maxInlineSize. Above that they say that the size is in the next 1, 2, 4 or 8 bytes.
// The payload of a scalar is its text, and that of a container is its children, with a label before each member.
const maxInlineSize = 11

// parseBinary returns the root of a blob, unless SQLite would read it as text.
func parseBinary(doc string) (root Node, isBinary bool) {
	root = binaryNode(doc, 0)
	if !root.kind.exists() || len(root.encoded) != len(doc) || root.kind <= kindFalse && root.payload() != "" {
		return Node{}, false
	}
	// A short JSON text can start with what happens to be the right header. SQLite then checks the whole blob.
	if c := doc[0]; (c == '{' || c == '[' || isDigit(c)) && !root.checkBinary(0) {
		return declined, true
	}
	return root, true
}

// binaryNode returns the node that s starts with. s is at offset in its document.
func binaryNode(s string, offset int) Node {
	if s == "" {
		return declined
	}
	k, size, header := kind(s[0]&0xf), uint64(s[0]>>4), 1
	if size > maxInlineSize {
		header += 1 << (size - maxInlineSize - 1)
		if header > len(s) {
			return declined
		}
		size = 0
		for _, c := range []byte(s[1:header]) {
			size = size<<8 | uint64(c)
		}
	}
	if !k.exists() || size > uint64(len(s)-header) {
		return declined
	}
	return Node{encoded: s[:header+int(size)], offset: offset, kind: k, header: uint8(header)}
}

// checkBinary reports whether n and all that is in it is well-formed, and has nothing of JSON5.
func (n Node) checkBinary(depth int) bool {
	switch payload := n.payload(); n.kind {
	case kindNull, kindTrue, kindFalse:
		return len(n.encoded) == 1
	case kindInteger, kindReal:
		k, end := scanNumber(payload, 0)
		return k == n.kind && end == len(payload)
	case kindString, kindEscaped:
		k, end := scanCharacters(payload, 0)
		return (k == kindString || k == n.kind) && end == len(payload)
	case kindRaw:
		return strings.IndexByte(payload, 0) < 0 // SQLite would cut a full key there
	case kindArray, kindObject:
		if depth >= maxDepth {
			return false
		}
		c := n.children()
		for c.next() {
			if n.kind == kindObject && !c.label.checkBinary(depth+1) || !c.node.checkBinary(depth+1) {
				return false
			}
		}
		return !c.failed
	}
	return false
}

// toBinary returns n, or if it is text, the root of the JSONB that SQLite makes of it.
func (n Node) toBinary() Node {
	if n.isBinary() {
		return n
	}
	const slack = 16 // JSONB is seldom longer than the text
	doc := string(n.appendBinary(make([]byte, 0, len(n.encoded)+slack)))
	return binaryNode(doc, 0)
}

func (n Node) appendBinary(dst []byte) []byte {
	switch {
	case n.kind <= kindFalse:
		return appendHeader(dst, n.kind, 0)
	case !n.kind.isContainer():
		return append(appendHeader(dst, n.kind, len(n.payload())), n.payload()...)
	}
	start := len(dst)
	for c := n.children(); c.next(); {
		if n.kind == kindObject {
			dst = c.label.appendBinary(dst)
		}
		dst = c.node.appendBinary(dst)
	}
	var header [5]byte
	return slices.Insert(dst, start, appendHeader(header[:0], n.kind, len(dst)-start)...)
}

// appendHeader writes the shortest header.
func appendHeader(dst []byte, k kind, size int) []byte {
	switch {
	case size <= maxInlineSize:
		return append(dst, byte(size<<4)|byte(k))
	case size <= math.MaxUint8:
		return append(dst, 0xc0|byte(k), byte(size))
	case size <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, 0xd0|byte(k)), uint16(size))
	}
	return binary.BigEndian.AppendUint32(append(dst, 0xe0|byte(k)), uint32(size))
}
