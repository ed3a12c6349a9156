package generate

import (
	"slices"
	"strings"
)

// node is a piece of SQL, with the simpler pieces that may replace it when a failing case is shrunk. Each replacement
// either leaves the query with one right answer or makes it invalid, which is harmless. A node that is used twice, as
// in a select list and its GROUP BY, is simplified in both places.
type node struct {
	parts []*node
	// join makes the text from that of the parts.
	join    func(texts []string) string
	simpler []*node
	chosen  *node // of simpler
	// owner is a node without which this one is left out.
	owner *node
	// label names the family whose shape this is, if it is one.
	label string
}

var nothing = text("")

func text(s string) *node { return &node{join: func([]string) string { return s }} }

// sql fills each % of format with a part: a node, an expr or a string.
func sql(format string, parts ...any) *node {
	n, between := &node{}, strings.Split(format, "%")
	for _, part := range parts {
		switch part := part.(type) {
		case *node:
			n.parts = append(n.parts, part)
		case expr:
			n.parts = append(n.parts, part.node)
		default:
			n.parts = append(n.parts, text(part.(string)))
		}
	}
	n.join = func(texts []string) string {
		var b strings.Builder
		for i, t := range texts {
			b.WriteString(between[i])
			b.WriteString(t)
		}
		b.WriteString(between[len(texts)])
		return b.String()
	}
	return n
}

// list separates the parts that are left.
func list(separator string, parts ...*node) *node { return clause("", separator, parts...) }

// clause is a list after a prefix, or nothing if no part is left.
func clause(prefix, separator string, parts ...*node) *node {
	return &node{parts: parts, join: func(texts []string) string {
		texts = slices.DeleteFunc(texts, func(t string) bool { return t == "" })
		if len(texts) == 0 {
			return ""
		}
		return prefix + strings.Join(texts, separator)
	}}
}

// or returns n with more ways to simplify it, which are tried first.
func (n *node) or(simpler ...*node) *node { return sql("%", n).with(simpler) }

func (n *node) with(simpler []*node) *node {
	n.simpler = simpler
	return n
}

func optional(n *node) *node { return n.or(nothing) }

// of returns n for as long as owner is there.
func (n *node) of(owner *node) *node {
	owned := sql("%", n)
	owned.owner = owner
	return owned
}

func (n *node) labelled(label string) *node {
	marked := sql("%", n)
	marked.label = label
	return marked
}

// labels returns those in the text of n, sorted.
func (n *node) labels() (found []string) {
	switch {
	case n.gone():
		return nil
	case n.chosen != nil:
		return n.chosen.labels()
	case n.label != "":
		found = append(found, n.label)
	}
	for _, part := range n.parts {
		found = append(found, part.labels()...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// standingFor returns the name of a view or a CTE, with the labels of its definition.
func standingFor(name string, definition *node) *node {
	n := text(name)
	for _, label := range definition.labels() {
		n = n.labelled(label)
	}
	return n
}

func (n *node) gone() bool { return n.chosen == nothing || n.owner != nil && n.owner.gone() }

func (n *node) String() string {
	switch {
	case n.gone():
		return ""
	case n.chosen != nil:
		return n.chosen.String()
	}
	texts := make([]string, len(n.parts))
	for i, part := range n.parts {
		texts[i] = part.String()
	}
	return n.join(texts)
}
