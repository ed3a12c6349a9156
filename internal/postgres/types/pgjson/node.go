package pgjson

import (
	"iter"
	"strings"

	"github.com/freshet/freshet/internal/data/jsonscan"
)

// Kind is one of JSON's types. They are in the order of jsonb.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

// String returns the name that json_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Node is the text of one value, with no space around it. The empty Node is the lack of a value, and its Kind is Null.
// The text is taken to have been checked. Any other gives answers that mean nothing.
type Node string

// Root returns the value of a whole text.
func Root(text string) Node {
	end := len(text)
	for end > 0 && isSpace(text[end-1]) {
		end--
	}
	return Node(text[skipSpace(text[:end], 0):end])
}

// Kind returns the type of n.
func (n Node) Kind() Kind {
	switch at(string(n), 0) {
	case 0, 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Unquote returns what a String stands for. It may share n's memory.
func (n Node) Unquote() string {
	if len(n) < 2 {
		return ""
	}
	s := string(n[1 : len(n)-1])
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for ; i >= 0; i = strings.IndexByte(s, '\\') {
		r, size := jsonscan.DecodeEscape(s[i:])
		b.WriteString(s[:i])
		b.WriteRune(r)
		s = s[i+max(size, 1):]
	}
	b.WriteString(s)
	return b.String()
}

// Children yields the names and values of an Object as they are written, or the items of an Array with no names.
func (n Node) Children() iter.Seq2[Node, Node] {
	return func(yield func(name, child Node) bool) {
		kind, s := n.Kind(), string(n)
		if kind < Array {
			return
		}
		for i := skipSpace(s, 1); i < len(s)-1; {
			var name, child Node
			if kind == Object {
				name, i = next(s, i)
			}
			if child, i = next(s, i); !yield(name, child) {
				return
			}
		}
	}
}

// Member is a member of an Object.
type Member struct {
	Name  string
	Value Node
}

// Members returns those of an Object, as they are written.
func (n Node) Members() (members []Member) {
	for name, child := range n.Children() {
		members = append(members, Member{name.Unquote(), child})
	}
	return members
}

// CanonicalMembers returns those of an Object, as a jsonb has them.
func (n Node) CanonicalMembers() []Member {
	return canonicalOrder(n.Members(), func(m Member) string { return m.Name })
}

// Len returns the number of Children.
func (n Node) Len() (count int) {
	for range n.Children() {
		count++
	}
	return count
}

// Field returns the last member of an Object that has a name.
func (n Node) Field(name string) (found Node) {
	if n.Kind() != Object {
		return ""
	}
	for label, child := range n.Children() {
		if len(label) >= len(name)+2 && label.Unquote() == name {
			found = child
		}
	}
	return found
}

// Item returns an item of an Array. A negative index counts from the end.
func (n Node) Item(index int) Node {
	if n.Kind() != Array {
		return ""
	} else if index < 0 {
		index += n.Len()
	}
	for _, child := range n.Children() {
		if index == 0 {
			return child
		}
		index--
	}
	return ""
}

// next returns the value at s[i], and the position after the punctuation that follows it.
func next(s string, i int) (Node, int) {
	end := skipValue(s, i)
	return Node(s[i:end]), skipSpace(s, min(skipSpace(s, end)+1, len(s)))
}

func skipValue(s string, i int) int {
	switch at(s, i) {
	case '"':
		return skipString(s, i)
	case '[', '{':
		return skipContainer(s, i)
	}
	for i < len(s) && s[i] > ' ' && s[i] != ',' && s[i] != ']' && s[i] != '}' {
		i++
	}
	return i
}

func skipString(s string, i int) int {
	for i++; i < len(s); i++ {
		switch s[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(s)
}

func skipContainer(s string, i int) int {
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			i = skipString(s, i) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
