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
	root = binaryNode(doc, 0, len(doc))
	if !root.kind.exists() || root.end != len(doc) || root.kind <= kindFalse && root.start != root.end {
		return Node{}, false
	}
	// A short JSON text can start with what happens to be the right header. SQLite then checks the whole blob.
	if c := doc[0]; (c == '{' || c == '[' || isDigit(c)) && !root.checkBinary(0) {
		return declined, true
	}
	return root, true
}

// binaryNode returns the node whose header is at i, and which must end by limit.
func binaryNode(doc string, i, limit int) Node {
	if i >= limit {
		return declined
	}
	k, size, start := kind(doc[i]&0xf), uint64(doc[i]>>4), i+1
	if size > maxInlineSize {
		start += 1 << (size - maxInlineSize - 1)
		if start > limit {
			return declined
		}
		size = 0
		for _, c := range []byte(doc[i+1 : start]) {
			size = size<<8 | uint64(c)
		}
	}
	if !k.exists() || size > uint64(limit-start) {
		return declined
	}
	return Node{doc: doc, start: start, end: start + int(size), kind: k, binary: true, wide: start > i+1}
}

// checkBinary reports whether n and all that is in it is well-formed, and has nothing of JSON5.
func (n Node) checkBinary(depth int) bool {
	switch payload := n.payload(); n.kind {
	case kindNull, kindTrue, kindFalse:
		return payload == "" && !n.wide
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

// toBinary returns the root of the JSONB that SQLite makes of n, which is text.
func (n Node) toBinary() Node {
	const slack = 16 // JSONB is seldom longer than the text
	doc := string(n.appendBinary(make([]byte, 0, n.end-n.start+slack)))
	return binaryNode(doc, 0, len(doc))
}

func (n Node) appendBinary(dst []byte) []byte {
	switch {
	case n.kind <= kindFalse:
		return appendHeader(dst, n.kind, 0)
	case !n.kind.isContainer():
		return append(appendHeader(dst, n.kind, n.end-n.start), n.payload()...)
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
