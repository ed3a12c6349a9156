package pgjson

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// Tree is a value of jsonb.
type Tree struct {
	Kind Kind
	// Name is that of a member of an Object.
	Name string
	// Text is what a String stands for, or any other scalar as it was written.
	Text string
	// Children of an Object are in the order of compareNames, and no two have one name.
	Children []Tree
}

// compareNames is the order in which jsonb keeps the members of an object.
func compareNames(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// Tree reads all of n.
func (n Node) Tree() (Tree, error) {
	b := builder{text: string(n)}
	return b.value(0)
}

type builder struct {
	text string
	pos  int
	// pending has the children of all the containers that are open, so that each gets a slice of just its size.
	pending []Tree
}

// scalar reads a value that has no children, and any space after it.
func (b *builder) scalar() Node {
	start := b.pos
	end := skipValue(b.text, start)
	b.pos = skipSpace(b.text, end)
	return Node(b.text[start:end])
}

// take passes over a mark and any space after it, if that is next.
func (b *builder) take(mark byte) bool {
	if at(b.text, b.pos) != mark {
		return false
	}
	b.pos = skipSpace(b.text, b.pos+1)
	return true
}

func (b *builder) value(depth int) (Tree, error) {
	switch {
	case depth > maxDepth:
		return Tree{}, errDepth
	case b.take('['):
		return b.container(Array, ']', depth)
	case b.take('{'):
		return b.container(Object, '}', depth)
	}
	n := b.scalar()
	if n == "" {
		return Tree{}, errSyntax
	} else if n.Kind() == String {
		return Tree{Kind: String, Text: n.Unquote()}, nil
	}
	return Tree{Kind: n.Kind(), Text: string(n)}, nil
}

func (b *builder) container(kind Kind, closer byte, depth int) (Tree, error) {
	first := len(b.pending)
	for ; !b.take(closer); b.take(',') {
		var name string
		if kind == Object {
			name = b.scalar().Unquote()
			b.take(':')
		}
		child, err := b.value(depth + 1)
		if err != nil {
			return Tree{}, err
		}
		child.Name = name
		b.pending = append(b.pending, child)
	}
	children := slices.Clone(b.pending[first:])
	b.pending = b.pending[:first]
	if kind == Object {
		return newObject(children), nil
	}
	return Tree{Kind: Array, Children: children}, nil
}

// newObject returns the object of some members, which it takes over.
func newObject(members []Tree) Tree {
	return Tree{Kind: Object, Children: canonicalOrder(members, func(t Tree) string { return t.Name })}
}

// canonicalOrder sorts members in place, and keeps the last of those that have one name.
func canonicalOrder[M any](members []M, name func(M) string) []M {
	slices.SortStableFunc(members, func(a, b M) int { return compareNames(name(a), name(b)) })
	kept := members[:0]
	for i, member := range members {
		if i+1 == len(members) || name(members[i+1]) != name(member) {
			kept = append(kept, member)
		}
	}
	return kept
}

// find returns the position in an Object at which a name is, or would be.
func (t *Tree) find(name string) (int, bool) {
	return slices.BinarySearchFunc(t.Children, name, func(member Tree, name string) int { return compareNames(member.Name, name) })
}

// maxZeros bounds what exponents add to a text, since 1e99999 is printed in full.
const maxZeros = 64 << 20

var errZeros = errors.New("the numbers in a jsonb are too long to print")

// Append appends t as Postgres prints it.
func (t *Tree) Append(dst []byte) ([]byte, error) {
	p := printer{out: dst}
	if err := p.print(t); err != nil {
		return nil, err
	}
	return p.out, nil
}

type printer struct {
	out   []byte
	zeros int
	// key means that equal numbers are to have one text, which need not be JSON.
	key bool
}

// EqualityKey returns a text that only equal values share.
func (t *Tree) EqualityKey() string {
	p := printer{key: true}
	_ = p.print(t) // which fails only for a number that it prints in full
	return string(p.out)
}

func (p *printer) print(t *Tree) error {
	switch t.Kind {
	case String:
		p.out = value.AppendQuoted(p.out, t.Text)
	case Number:
		return p.number(t.Text)
	case Array:
		return p.container(t, '[', ']')
	case Object:
		return p.container(t, '{', '}')
	default:
		p.out = append(p.out, t.Text...)
	}
	return nil
}

func (p *printer) number(text string) (err error) {
	if p.key {
		p.out = appendNumberKey(p.out, text)
		return nil
	}
	expected := len(p.out) + len(text)
	if p.out, err = appendNumber(p.out, text); err != nil {
		return err
	}
	if p.zeros += len(p.out) - expected; p.zeros > maxZeros {
		return errZeros
	}
	return nil
}

func (p *printer) container(t *Tree, opener, closer byte) error {
	p.out = append(p.out, opener)
	for i := range t.Children {
		if i > 0 {
			p.out = append(p.out, ", "...)
		}
		if t.Kind == Object {
			p.out = append(value.AppendQuoted(p.out, t.Children[i].Name), ": "...)
		}
		if err := p.print(&t.Children[i]); err != nil {
			return err
		}
	}
	p.out = append(p.out, closer)
	return nil
}
