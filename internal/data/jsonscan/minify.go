package jsonscan

import (
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// minified returns a readable node as JSON text with no space between its tokens.
func (n Node) minified() string {
	switch {
	case n.kind <= kindFalse:
		return typeNames[n.kind]
	case n.kind < kindString:
		return n.payload()
	case n.isBinary():
		return string(n.appendText(make([]byte, 0, 2*len(n.encoded))))
	}
	return removeSpace(n.encoded)
}

// removeSpace returns well-formed text itself if it is minified already.
func removeSpace(text string) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(text); {
		switch {
		case text[i] == '"':
			_, i = scanString(text, i)
		case isSpace(text[i]):
			b.Grow(len(text) - done)
			b.WriteString(text[done:i])
			i = skipSpace(text, i)
			done = i
		default:
			i++
		}
	}
	if done == 0 {
		return text
	}
	b.WriteString(text[done:])
	return b.String()
}

func (n Node) appendText(dst []byte) []byte {
	brackets := "[]"
	switch n.kind {
	case kindString, kindEscaped:
		return append(append(append(dst, '"'), n.payload()...), '"')
	case kindRaw:
		return value.AppendQuoted(dst, n.payload())
	case kindObject:
		brackets = "{}"
	case kindArray:
	default:
		return append(dst, n.minified()...)
	}
	dst = append(dst, brackets[0])
	for c := n.children(); c.next(); {
		if c.index > 0 {
			dst = append(dst, ',')
		}
		if n.kind == kindObject {
			dst = append(c.label.appendText(dst), ':')
		}
		dst = c.node.appendText(dst)
	}
	return append(dst, brackets[1])
}
