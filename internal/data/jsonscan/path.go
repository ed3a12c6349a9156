package jsonscan

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
)

// Find returns the node at a path, such as $.tags[0], $."a b" or $[#-1].
func (n Node) Find(path value.Value) Node { return n.locate(path).node }

// Arrow is Find for the right side of -> or ->>, which may also be a bare key or index.
func (n Node) Arrow(operand value.Value) Node {
	if !n.kind.exists() {
		return n
	}
	switch operand.Kind() {
	case value.Null:
		return missing
	case value.Integer:
		return n.element(operand.Int()).node
	case value.Text:
	default:
		return declined
	}
	switch text := operand.Bytes(); {
	case at(text, 0) == '$':
		return n.Find(operand)
	case len(text) >= len("[0]") && text[0] == '[' && text[len(text)-1] == ']':
		return n.follow(text).node
	case text == "" || strings.ContainsAny(text, "\"\\\x00"):
		return declined
	default:
		return n.member(text).node
	}
}

// place is a node, and how a path led to it.
type place struct {
	node     Node
	offset   int  // as in cursor
	first    bool // it is its parent's first child
	lastStep int  // the length of the path's last step
}

func (n Node) locate(path value.Value) place {
	switch {
	case !n.kind.exists():
		return place{node: n}
	case path.IsNull():
		return place{node: missing}
	case path.Kind() != value.Text || at(path.Bytes(), 0) != '$':
		return place{node: declined}
	}
	return n.follow(path.Bytes()[1:])
}

// follow takes the steps of a path. Like SQLite, it does not look at those after one that finds nothing.
func (n Node) follow(steps string) place {
	if strings.IndexByte(steps, 0) >= 0 {
		return place{node: declined}
	}
	p := place{node: n}
	for depth := 0; steps != "" && p.node.kind.exists(); depth++ {
		var size int
		switch {
		case depth < maxDepth && steps[0] == '.':
			p, size = p.node.keyStep(steps)
		case depth < maxDepth && steps[0] == '[':
			p, size = p.node.indexStep(steps)
		default:
			return place{node: declined}
		}
		p.lastStep, steps = size, steps[size:]
	}
	return p
}

// keyStep takes the step .key or ."key" that steps starts with, and returns its length too.
func (n Node) keyStep(steps string) (place, int) {
	if at(steps, 1) == '"' {
		key, _, closed := strings.Cut(steps[2:], `"`)
		if !closed || strings.Contains(key, `\`) {
			return place{node: declined}, 0
		}
		return n.member(key), len(`.""`) + len(key)
	}
	end := 1
	for end < len(steps) && steps[end] != '.' && steps[end] != '[' {
		end++
	}
	if end == 1 {
		return place{node: declined}, 0
	}
	return n.member(steps[1:end]), end
}

// indexStep is keyStep for [1] and [#-1].
func (n Node) indexStep(steps string) (place, int) {
	inside, _, closed := strings.Cut(steps[1:], "]")
	digits, fromEnd := strings.CutPrefix(inside, "#-")
	index, err := strconv.ParseUint(digits, 10, 31)
	switch size := len("[]") + len(inside); {
	case !closed || err != nil || fromEnd && index == 0:
		return place{node: declined}, 0
	case fromEnd:
		return n.element(-int64(index)), size
	default:
		return n.element(int64(index)), size
	}
}

// member finds the first member that has a key.
func (n Node) member(key string) place {
	if n.kind != kindObject {
		return place{node: missing}
	}
	c := n.children()
	for c.next() {
		label := c.label.payload()
		if k := c.label.kind; k != kindString && k != kindRaw {
			// SQLite compares these by code point, and more than one invalid sequence can stand for the same one.
			if !c.label.readable() || !utf8.ValidString(label) || !utf8.ValidString(key) {
				return place{node: declined}
			}
			label = unescape(label)
		}
		if label == key {
			return c.place()
		}
	}
	return c.notFound()
}

// element finds an element of an array. A negative index counts from the end.
func (n Node) element(index int64) place {
	if n.kind != kindArray {
		return place{node: missing}
	}
	if index < 0 {
		count, ok := n.count()
		if !ok {
			return place{node: declined}
		}
		index += int64(count)
	}
	c := n.children()
	for c.next() {
		if int64(c.index) == index {
			return c.place()
		}
	}
	return c.notFound()
}

func (c *cursor) place() place { return place{node: c.node, offset: c.offset, first: c.index == 0} }

func (c *cursor) notFound() place {
	if c.failed {
		return place{node: declined}
	}
	return place{node: missing}
}
