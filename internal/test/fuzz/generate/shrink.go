package generate

import (
	"slices"

	"github.com/freshet/freshet/internal/test/fuzz/casefile"
)

// Shrink simplifies the scenario for as long as it still fails.
func (s *Scenario) Shrink(fails func(casefile.Case) bool) {
	size := len(s.Case().String())
	improves := func() bool {
		c := s.Case()
		smaller := len(c.String())
		if smaller >= size || !fails(c) {
			return false
		}
		size = smaller
		return true
	}
	var watches, steps []*node
	var subscribers []*node // and their absences
	for _, w := range s.watches {
		watches = append(watches, w.query)
		for _, u := range w.subscribers {
			subscribers = append(subscribers, u.presence)
			for _, a := range u.absences {
				subscribers = append(subscribers, a.node)
			}
		}
	}
	for _, st := range s.steps {
		steps = append(steps, st.script, st.clock)
	}
	for before := size + 1; size < before; {
		before = size
		for _, root := range []*node{list("", watches...), list("", steps...), s.setup} {
			dropParts(root, improves)
		}
		for _, root := range slices.Concat(subscribers, watches, steps, []*node{s.setup}) {
			simplify(root, improves)
		}
		for _, st := range s.steps {
			if st.unread {
				st.unread = false
				st.unread = !improves()
			}
		}
	}
}

// simplify tries each choice in n's tree, from the top.
func simplify(n *node, improves func() bool) {
	if n.gone() {
		return
	}
	kept := n.chosen
	for _, simpler := range n.simpler {
		if simpler == kept {
			break
		}
		n.chosen = simpler
		if improves() {
			break
		}
		n.chosen = kept
	}
	if n.chosen != nil {
		simplify(n.chosen, improves)
		return
	}
	dropParts(n, improves)
	for _, part := range n.parts {
		simplify(part, improves)
	}
}

// dropParts leaves out runs of optional parts, long runs first, so that a long list costs few attempts.
func dropParts(n *node, improves func() bool) {
	for run := len(n.parts) / 2; run > 1; run /= 2 {
		left := slices.DeleteFunc(slices.Clone(n.parts), func(part *node) bool {
			return part.chosen != nil || !slices.Contains(part.simpler, nothing)
		})
		for parts := range slices.Chunk(left, run) {
			choose(parts, nothing)
			if !improves() {
				choose(parts, nil)
			}
		}
	}
}

func choose(nodes []*node, choice *node) {
	for _, n := range nodes {
		n.chosen = choice
	}
}
