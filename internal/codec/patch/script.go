package patch

import (
	"iter"
	"math"
	"slices"

	"github.com/freshet/freshet/internal/base/align"
)

// script is an edit script between two versions of an array. It lists, by rank, the elements that differ. The elements
// that it leaves out are common to both versions, in the same order.
//
// An old entry and a new one that stand for the same element are partners. An entry with no partner is removed or
// added. A pair of partners is edited, and is also moved unless it is marked as staying. The pairs that stay keep their
// order, both among themselves and relative to the common elements.
type script struct {
	before, after []entry
}

type entry struct {
	element
	rank    int
	label   string // its identity, or its JSON if it has none
	partner *entry
	stays   bool

	fixed, slot int // its place while the script is played
}

// commonBefore returns how many common elements precede entry i of one side.
func commonBefore(side []entry, i int) int {
	if i == len(side) {
		return math.MaxInt
	}
	return side[i].rank - i
}

// pairByLabel pairs the free entries that have equal labels, in order of appearance.
func (s *script) pairByLabel(label func(*entry) (string, bool)) {
	before, after := appendFree(nil, s.before), appendFree(nil, s.after)
	if len(before) == 0 || len(after) == 0 {
		return
	}
	// Each label has a queue of positions in before, counted from one and linked through next.
	heads, next := make(map[string]int, len(before)), make([]int, len(before))
	for i, e := range slices.Backward(before) {
		if name, ok := label(e); ok {
			next[i], heads[name] = heads[name], i+1
		}
	}
	for _, e := range after {
		if name, ok := label(e); ok && heads[name] > 0 {
			i := heads[name] - 1
			e.partner, before[i].partner = before[i], e
			heads[name] = next[i]
		}
	}
}

// pairInPlace offers accept the free entries that face each other in a stretch,
// and tells it whether they are the only two there. Those that it takes stay.
func (s *script) pairInPlace(accept func(before, after element, alone bool) bool) {
	var before, after []*entry
	for st := range s.stretches() {
		before, after = appendFree(before[:0], st.before), appendFree(after[:0], st.after)
		for i := range min(len(before), len(after)) {
			if x, y := before[i], after[i]; accept(x.element, y.element, len(before)+len(after) == 2) {
				x.partner, y.partner = y, x
				x.stays, y.stays = true, true
			}
		}
	}
}

func appendFree(dst []*entry, entries []entry) []*entry {
	for i := range entries {
		if entries[i].partner == nil {
			dst = append(dst, &entries[i])
		}
	}
	return dst
}

// settle lets as many pairs stay as can.
func (s *script) settle() {
	for _, side := range [][]entry{s.before, s.after} {
		for i := range side {
			side[i].fixed, side[i].stays = commonBefore(side, i), false
		}
	}
	var candidates []align.Match
	for i, e := range s.before {
		if e.partner != nil && e.partner.fixed == e.fixed {
			candidates = append(candidates, align.Match{X: i, Y: e.partner.rank})
		}
	}
	for _, m := range align.LongestRising(candidates) {
		e := &s.before[m.X]
		e.stays, e.partner.stays = true, true
	}
}

// stretch holds the entries between two neighboring fixed elements. An element is fixed if it does not move, because it
// is common to both versions or is marked as staying.
type stretch struct {
	before, after []entry
	fixed         int // how many of them precede it
}

func (s *script) stretches() iter.Seq[stretch] {
	end := func(side []entry, i, common int) int {
		for commonBefore(side, i) == common && !side[i].stays {
			i++
		}
		return i
	}
	return func(yield func(stretch) bool) {
		for i, j, staying := 0, 0, 0; i < len(s.before) || j < len(s.after); {
			common := min(commonBefore(s.before, i), commonBefore(s.after, j))
			endI, endJ := end(s.before, i, common), end(s.after, j, common)
			if !yield(stretch{s.before[i:endI], s.after[j:endJ], common + staying}) {
				return
			}
			i, j = endI, endJ
			if commonBefore(s.before, i) == common {
				i, j, staying = i+1, j+1, staying+1
			}
		}
	}
}

// play emits the removals, then the additions and moves, then the edits.
//
// Every entry that is not fixed gets a slot, in one order that agrees with both
// versions. At any moment an entry's index is the number of fixed elements and
// occupied slots before it.
func (b *builder) play(s *script) {
	occupied, slots := make(counts, len(s.before)+len(s.after)), 0
	for st := range s.stretches() {
		for _, side := range [][]entry{st.before, st.after} {
			for i := range side {
				side[i].fixed, side[i].slot = st.fixed, slots
				slots++
			}
		}
	}
	index := func(e *entry) int { return e.fixed + occupied.before(e.slot) }

	for _, e := range slices.Backward(s.before) {
		if e.partner == nil {
			b.yield(Op{Op: "remove", Path: b.pathTo(e.rank)})
		} else if !e.stays {
			occupied.add(e.slot, 1)
		}
	}
	for i := range s.after {
		switch e := &s.after[i]; {
		case e.stays:
			continue
		case e.partner == nil:
			b.yield(Op{Op: "add", Path: b.pathTo(index(e)), Value: e.appendJSON(nil)})
		default:
			occupied.add(e.partner.slot, -1)
			if from, to := index(e.partner), index(e); from != to {
				b.yield(Op{Op: "move", Path: b.pathTo(to), From: b.pathTo(from)})
			}
		}
		occupied.add(s.after[i].slot, 1)
	}
	for _, e := range s.after {
		if e.partner != nil {
			b.diffElements(e.rank, e.partner.element, e.element)
		}
	}
}

// counts is a Fenwick tree: both operations cost O(log n).
type counts []int32

func (c counts) add(i int, delta int32) {
	for ; i < len(c); i |= i + 1 {
		c[i] += delta
	}
}

func (c counts) before(i int) int {
	sum := 0
	for ; i > 0; i &= i - 1 {
		sum += int(c[i-1])
	}
	return sum
}
