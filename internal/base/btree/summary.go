package btree

import "unsafe"

// Summary is a way to sum up a range of values, in which the zero S stands for none. It must not be copied after use.
//
// Each branch remembers the summaries of its children, from when it is first folded. A write makes new branches only on
// its path, so a fold costs O(log n) in the version that follows too.
type Summary[V, S any] struct {
	// Add puts one more value after those of s, and Merge all those of another summary, which it must not change or keep.
	Add   func(s *S, v V)
	Merge func(s, later *S)
}

// summaries is those that a branch remembers, as a list with an item for each Summary.
type summaries struct {
	of       any // a *Summary[V, S]
	children any // an []S
	bytes    uintptr
	next     *summaries
}

// Fold adds to s the values of the ranks from one up to, but not including, another. The snapshot must not be a loan.
func (m *Summary[V, S]) Fold(s *S, values Snapshot[V], from, to int) {
	if from < to {
		m.fold(s, values.root, from, to)
	}
}

func (m *Summary[V, S]) fold(s *S, n *node[V], from, to int) {
	if n.branch == nil {
		for i := max(from, 0); i < min(to, len(n.entries)); i++ {
			m.Add(s, n.entries[i].value)
		}
		return
	}
	var whole []S
	for i := 0; i < len(n.branch.children) && to > 0; i++ {
		child := n.branch.children[i].value
		switch {
		case from >= child.size:
		case from > 0 || to < child.size:
			m.fold(s, child.node, from, to)
		default:
			if whole == nil {
				whole = m.ofChildren(n.branch)
			}
			m.Merge(s, &whole[i])
		}
		from, to = from-child.size, to-child.size
	}
}

func (m *Summary[V, S]) ofChildren(b *branch[V]) []S {
	known := b.summaries.Load()
	for item := known; item != nil; item = item.next {
		if item.of == any(m) {
			return item.children.([]S)
		}
	}
	children := make([]S, len(b.children))
	for i, child := range b.children {
		m.fold(&children[i], child.value.node, 0, child.value.size)
	}
	// If another goroutine stores one at the same moment, the loser is only computed again.
	b.summaries.Store(&summaries{m, children, unsafe.Sizeof(*known) + uintptr(len(children))*unsafe.Sizeof(children[0]), known})
	return children
}
