package pgjson

import "errors"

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
const maxWork = 50_000_000

var errWork = errors.New("two values of jsonb are too large to test for containment")

// few is how many children may each be looked for by a pass over their container.
const few = 4

// Contains is the operator @>.
func (n Node) Contains(other Node) (bool, error) {
	part, err := other.Tree()
	if err != nil {
		return false, err
	}
	whole, err := n.treeToSearch(&part)
	if err != nil {
		return false, err
	} else if whole.Kind == Array && part.Kind < Array { // which is allowed only at the top
		part = Tree{Kind: Array, Children: []Tree{part}}
	}
	var c containment
	contains := c.contains(&whole, &part)
	if c.work > maxWork {
		return false, errWork
	}
	return contains, nil
}

// treeToSearch is Tree, but may leave out the members that part does not name. A filter mostly asks for a few of many.
func (n Node) treeToSearch(part *Tree) (Tree, error) {
	if n.Kind() != Object || part.Kind != Object || len(part.Children) > few {
		return n.Tree()
	}
	whole := Tree{Kind: Object}
	for _, wanted := range part.Children {
		field := n.Field(wanted.Name)
		if field == "" {
			break
		}
		member, err := field.Tree()
		if err != nil {
			return Tree{}, err
		}
		member.Name = wanted.Name
		whole.Children = append(whole.Children, member)
	}
	return whole, nil
}

type containment struct{ work int }

func (c *containment) contains(whole, part *Tree) bool {
	c.work += 1 + len(whole.Text)/8 + len(part.Text)/8
	if whole.Kind != part.Kind || c.work > maxWork {
		return false
	} else if whole.Kind < Array {
		return whole.Text == part.Text || whole.Kind == Number && c.equalNumbers(whole, part)
	}
	var scalars map[string]bool
	if whole.Kind == Array && len(part.Children) > few {
		scalars = map[string]bool{}
		for i := range whole.Children {
			scalars[c.scalarKey(&whole.Children[i])] = true
		}
	}
	for i := range part.Children {
		if child := &part.Children[i]; scalars != nil && child.Kind < Array {
			if !scalars[c.scalarKey(child)] {
				return false
			}
		} else if !c.hasChild(whole, child) {
			return false
		}
	}
	return true
}

// scalarKey is empty for a container.
func (c *containment) scalarKey(t *Tree) string {
	c.work += 10 + len(t.Text)/8
	if t.Kind >= Array {
		return ""
	}
	return t.EqualityKey()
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
func (c *containment) equalNumbers(a, b *Tree) bool {
	areNatural := skipDigits(a.Text, 0) == len(a.Text) && skipDigits(b.Text, 0) == len(b.Text)
	return !areNatural && c.scalarKey(a) == c.scalarKey(b)
}
