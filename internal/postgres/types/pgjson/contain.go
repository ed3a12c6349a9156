package pgjson

import (
	"errors"
	"strings"
)

// Has reports whether a string is a name in an Object, an item of an Array, or n itself.
func (n Node) Has(text string) bool {
	for s := range n.Strings {
		if s == text {
			return true
		}
	}
	return false
}

// Strings yields all that n Has.
func (n Node) Strings(yield func(string) bool) {
	if n.Kind() == String {
		yield(n.Unquote())
	}
	for name, child := range n.Children() {
		if name == "" {
			name = child
		}
		if name.Kind() == String && !yield(name.Unquote()) {
			return
		}
	}
}

// maxWork bounds a test of containment, in which each item of one array may meet each item of another.
const maxWork = 200_000_000

var errWork = errors.New("two values of jsonb are too large to test for containment")

// Contains is the operator @>.
func (t *Tree) Contains(part *Tree) (bool, error) {
	if t.Kind == Array && part.Kind < Array { // which is allowed only at the top
		part = &Tree{Kind: Array, Children: []Tree{*part}}
	}
	var c containment
	contains := c.contains(t, part)
	if c.work > maxWork {
		return false, errWork
	}
	return contains, nil
}

type containment struct{ work int }

func (c *containment) contains(whole, part *Tree) bool {
	c.work += 1 + len(whole.Text)/8 + len(part.Text)/8
	if whole.Kind != part.Kind || c.work > maxWork {
		return false
	} else if whole.Kind < Array {
		return whole.Text == part.Text || whole.Kind == Number && c.equalNumbers(whole.Text, part.Text)
	}
	for i := range part.Children {
		if !c.hasChild(whole, &part.Children[i]) {
			return false
		}
	}
	return true
}

func (c *containment) hasChild(whole, child *Tree) bool {
	if whole.Kind == Object {
		c.work += len(child.Name) / 8
		i, found := whole.find(child.Name)
		return found && c.contains(&whole.Children[i], child)
	}
	for i := 0; i < len(whole.Children) && c.work <= maxWork; i++ {
		if c.contains(&whole.Children[i], child) {
			return true
		}
	}
	return false
}

// equalNumbers is for two that are not spelled alike.
func (c *containment) equalNumbers(a, b string) bool {
	if skipDigits(a, 0) == len(a) && skipDigits(b, 0) == len(b) {
		return false
	}
	c.work += 10 + strings.Count(a, "0") + strings.Count(b, "0")
	var x, y [32]byte
	return string(appendNumberKey(x[:0], a)) == string(appendNumberKey(y[:0], b))
}
