package pgjson

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

// Concat is the operator ||.
func Concat(a, b Tree) Tree {
	if a.Kind == Object && b.Kind == Object {
		return newObject(slices.Concat(a.Children, b.Children))
	}
	return Tree{Kind: Array, Children: slices.Concat(a.asItems(), b.asItems())}
}

func (t *Tree) asItems() []Tree {
	if t.Kind == Array {
		return t.Children
	}
	return []Tree{*t}
}

var errDeleteScalar = errors.New("cannot delete from scalar")

// DeleteStrings removes the members of an Object that have one of some names, or those strings from an Array.
func (t *Tree) DeleteStrings(texts map[string]bool) error {
	if t.Kind < Array {
		return errDeleteScalar
	}
	t.Children = slices.DeleteFunc(t.Children, func(child Tree) bool {
		return t.Kind == Object && texts[child.Name] || t.Kind == Array && child.Kind == String && texts[child.Text]
	})
	return nil
}

// DeleteItem removes an item from an Array, if it has that one. A negative index counts from the end.
func (t *Tree) DeleteItem(index int) error {
	if t.Kind < Array {
		return errDeleteScalar
	} else if t.Kind == Object {
		return errors.New("cannot delete from object using integer index")
	}
	if i, found := t.position(index); found {
		t.Children = slices.Delete(t.Children, i, i+1)
	}
	return nil
}

// position returns where an item is, or else the end of the Array that its index is beyond.
func (t *Tree) position(index int) (int, bool) {
	if index < 0 {
		index += len(t.Children)
	}
	return min(max(index, 0), len(t.Children)), index >= 0 && index < len(t.Children)
}

// Edit is what to do at the end of a path.
type Edit uint8

// The edits. Those from Set on also add what is missing at the last step.
const (
	Delete Edit = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

// Edit changes t at a path of TEXT values. A path that leads nowhere changes nothing.
func (t *Tree) Edit(edit Edit, path value.Row, with Tree) error {
	switch {
	case t.Kind < Array && edit == Delete:
		return errors.New("cannot delete path in scalar")
	case t.Kind < Array:
		return errors.New("cannot set path in scalar")
	case len(t.Children) == 0 && edit < Set:
		return nil
	}
	for depth, step := range path {
		if step.IsNull() {
			return fmt.Errorf("path element at position %d is null", depth+1)
		} else if t.Kind < Array {
			break
		}
		var i int
		var found bool
		if t.Kind == Object {
			i, found = t.find(step.AsText())
		} else if index, ok := stepIndex(step.AsText()); ok {
			i, found = t.position(index)
		} else {
			return fmt.Errorf("path element at position %d is not an integer", depth+1)
		}
		if depth == len(path)-1 {
			with.Name = step.AsText()
			return t.editChild(edit, i, found, with)
		} else if !found {
			break
		}
		t = &t.Children[i]
	}
	return nil
}

func (t *Tree) editChild(edit Edit, i int, found bool, with Tree) error {
	switch {
	case !found && edit < Set:
	case !found:
		t.Children = slices.Insert(t.Children, i, with)
	case edit == Delete:
		t.Children = slices.Delete(t.Children, i, i+1)
	case edit <= Set:
		t.Children[i] = with
	case t.Kind == Object:
		return errors.New("cannot replace existing key")
	case edit == InsertBefore:
		t.Children = slices.Insert(t.Children, i, with)
	default:
		t.Children = slices.Insert(t.Children, i+1, with)
	}
	return nil
}

// StripNulls removes the members that are null from all objects.
func (t *Tree) StripNulls() {
	if t.Kind == Object {
		t.Children = slices.DeleteFunc(t.Children, func(member Tree) bool { return member.Kind == Null })
	}
	for i := range t.Children {
		t.Children[i].StripNulls()
	}
}

// WithoutNulls is StripNulls for a json. The result has no spaces and its strings are escaped afresh, but all else is as written.
func (n Node) WithoutNulls() string {
	s := string(n)
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); {
		if strings.IndexByte("]}, \t\n\r", s[i]) >= 0 {
			if s[i] == ']' || s[i] == '}' {
				out = append(out, s[i])
			}
			i++
			continue
		}
		end := i + 1
		if s[i] != '[' && s[i] != '{' {
			end = max(skipValue(s, i), end)
		}
		token := Node(s[i:end])
		i = skipSpace(s, end)
		isName := at(s, i) == ':'
		if isName {
			if i = skipSpace(s, i+1); at(s, i) == 'n' {
				i += len("null")
				continue
			}
		}
		if len(out) > 0 && strings.IndexByte("[{:", out[len(out)-1]) < 0 {
			out = append(out, ',')
		}
		if token.Kind() == String {
			out = value.AppendQuoted(out, token.Unquote())
		} else {
			out = append(out, token...)
		}
		if isName {
			out = append(out, ':')
		}
	}
	return string(out)
}
