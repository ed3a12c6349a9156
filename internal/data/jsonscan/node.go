// Package jsonscan reads JSON text and JSONB in place, and gives the answers that SQLite's JSON functions would.
//
// It covers standard JSON. It declines anything else, such as JSON5, a corrupt blob or a bad path, and the caller then
// asks SQLite. So no error message is written here. A general JSON parser would not do, because SQLite keeps the
// spelling of numbers and escapes, takes the first of two equal keys, and lets invalid UTF-8 through.
package jsonscan

import (
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// maxDepth is the deepest nesting that is handled. SQLite allows 1,000, but a walk scans text once for each level.
const maxDepth = 64

// kind is the type of a node. Up to kindObject, the numbers are those of the JSONB format.
type kind uint8

const (
	kindNull kind = iota
	kindTrue
	kindFalse
	kindInteger
	kindInteger5
	kindReal
	kindReal5
	kindString  // it has no escape, and needs none
	kindEscaped // it may have JSON's escapes
	kindString5
	kindRaw // it has no escape, but may need some
	kindArray
	kindObject

	kindMissing   // a NULL argument, or a path that leads nowhere
	kindMalformed // text that is certainly not standard JSON
	kindDeclined  // anything else that only SQLite can answer for
)

var typeNames = [...]string{
	kindNull: "null", kindTrue: "true", kindFalse: "false",
	kindInteger: "integer", kindInteger5: "integer", kindReal: "real", kindReal5: "real",
	kindString: "text", kindEscaped: "text", kindString5: "text", kindRaw: "text",
	kindArray: "array", kindObject: "object",
}

func (k kind) exists() bool      { return k <= kindObject }
func (k kind) isContainer() bool { return k == kindArray || k == kindObject }

// Node is one value in a document, or the lack of one. Lookups can be chained without a check between them: the method
// that finally gives a value.Value reports false if any step was declined, and gives NULL if any found nothing.
type Node struct {
	// The compiler keeps a struct in registers only up to four fields and four words. BenchmarkWalk shows the difference.
	encoded string // with its header, quotes or brackets
	offset  int    // of encoded in a JSONB document
	kind    kind
	header  uint8 // the length of its JSONB header, or 0 in text
}

var (
	missing  = Node{kind: kindMissing}
	declined = Node{kind: kindDeclined}
)

// Parse returns the root of a function's JSON argument. It checks all of a text, but only the first header of JSONB, as
// SQLite does. A BLOB that is not JSONB is read as text.
func Parse(v value.Value) Node {
	if v.IsNull() {
		return missing
	}
	doc := v.AsText()
	if v.Kind() == value.Blob {
		if root, ok := parseBinary(doc); ok {
			return root
		}
	}
	return parseText(doc)
}

func (n Node) isBinary() bool { return n.header > 0 }

// payload returns n without its header, quotes or brackets.
func (n Node) payload() string {
	if !n.isBinary() && n.kind >= kindString {
		return n.encoded[1 : len(n.encoded)-1]
	}
	return n.encoded[n.header:]
}

// readable reports whether n exists and everything in it is standard.
func (n Node) readable() bool { return n.kind.exists() && (!n.isBinary() || n.checkBinary(0)) }

// absent is the answer for a node that cannot be read.
func (n Node) absent() (value.Value, bool) { return value.Value{}, n.kind == kindMissing }

// Value returns n as json_extract does. TEXT may share the document's memory.
func (n Node) Value() (value.Value, bool) {
	if !n.readable() {
		return n.absent()
	}
	return n.value(), true
}

func (n Node) value() value.Value {
	switch n.kind {
	case kindNull:
		return value.Value{}
	case kindTrue, kindFalse:
		return value.NewBool(n.kind == kindTrue)
	case kindInteger:
		return integer(n.payload())
	case kindReal:
		return value.NewReal(value.NewText(n.payload()).AsReal())
	case kindString, kindRaw:
		return value.NewText(n.payload())
	case kindEscaped:
		return value.NewText(unescape(n.payload()))
	}
	return value.NewJSON(n.minified())
}

// integer reads well-formed digits, which become a REAL if they overflow.
func integer(text string) value.Value {
	const alwaysFit = 18
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) > alwaysFit {
		return value.NewText(text).AsNumber()
	}
	var i int64
	for _, c := range []byte(digits) {
		i = i*10 + int64(c-'0')
	}
	if negative {
		i = -i
	}
	return value.NewInt(i)
}

// JSON returns n as the operator -> does. It may share the document's memory.
func (n Node) JSON() (value.Value, bool) {
	if !n.readable() {
		return n.absent()
	}
	return value.NewJSON(n.minified()), true
}

// JSONB returns what jsonb does. Like SQLite, it does not check a node that is JSONB already.
func (n Node) JSONB() (value.Value, bool) {
	if !n.kind.exists() {
		return n.absent()
	}
	return value.NewBlob(n.toBinary().encoded), true
}

// BinaryValue returns n as jsonb_extract does. It may share the document's memory.
func (n Node) BinaryValue() (value.Value, bool) {
	if n.kind.isContainer() {
		return n.JSONB()
	}
	return n.Value()
}

// Type returns what json_type does.
func (n Node) Type() (value.Value, bool) {
	if !n.kind.exists() {
		return n.absent()
	}
	return value.NewText(typeNames[n.kind]), true
}

// ArrayLength returns what json_array_length does.
func (n Node) ArrayLength() (value.Value, bool) {
	switch {
	case !n.kind.exists():
		return n.absent()
	case n.kind != kindArray:
		return value.NewInt(0), true
	}
	count, ok := n.count()
	return value.NewInt(int64(count)), ok
}

// Valid returns what json_valid does, for a root. It accepts neither JSON5 nor JSONB.
func (n Node) Valid() (value.Value, bool) {
	if n.kind == kindMissing || n.kind == kindDeclined {
		return n.absent()
	}
	return value.NewBool(n.kind.exists() && !n.isBinary()), true
}
