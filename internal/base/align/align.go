// Package align finds what two sequences have in common.
package align

import (
	"slices"
	"sort"
)

// Myers's search is quadratic in the number of edits, so it is cut short. It may
// spend stepsPerElement on looking for the best alignment. After that it commits
// to the path that got furthest, every minEdits edits, which keeps it linear.
const (
	stepsPerElement = 16
	minEdits        = 64
)

// Match pairs a position in one sequence with a position in another.
type Match struct{ X, Y int }

// Common returns a long common subsequence of x and y, whose elements
// are in [0, symbols), in O(n log n).
//
// It takes the better of two. Anchoring on the symbols that occur once on each
// side copes with any reordering of distinct rows, but one such row that moves
// through many duplicates misleads it. Myers's search is the opposite.
func Common(x, y []int32, symbols int) []Match {
	type tally struct{ inX, inY, lastY int32 }
	tallies := make([]tally, symbols)
	for _, symbol := range x {
		tallies[symbol].inX++
	}
	for j, symbol := range y {
		tallies[symbol].inY++
		tallies[symbol].lastY = int32(j)
	}
	var unique []Match
	repeats := false
	for i, symbol := range x {
		if t := tallies[symbol]; t.inX == 1 && t.inY == 1 {
			unique = append(unique, Match{i, int(t.lastY)})
		} else if t.inY > 0 {
			repeats = true
		}
	}
	anchors := LongestRising(unique)
	if !repeats {
		return anchors
	}

	var s search
	whole := s.align(nil, x, y, Match{})
	if len(anchors) == 0 {
		return whole
	}
	var anchored []Match
	from := Match{}
	for _, anchor := range anchors {
		anchored = append(s.align(anchored, x[:anchor.X], y[:anchor.Y], from), anchor)
		from = Match{anchor.X + 1, anchor.Y + 1}
	}
	anchored = s.align(anchored, x, y, from)
	if len(anchored) >= len(whole) {
		return anchored
	}
	return whole
}

// LongestRising returns a longest subsequence of matches in which y rises, by patience sorting.
func LongestRising(matches []Match) []Match {
	var tails []int // tails[n] ends the run of n+1 matches whose last y is least
	previous := make([]int, len(matches))
	for i, m := range matches {
		n := len(tails)
		if n > 0 && m.Y < matches[tails[n-1]].Y {
			n = sort.Search(n, func(n int) bool { return m.Y < matches[tails[n]].Y })
			tails[n] = i
		} else {
			tails = append(tails, i)
		}
		if n > 0 {
			previous[i] = tails[n-1]
		}
	}
	run := make([]Match, len(tails))
	for n := len(tails) - 1; n >= 0; n-- {
		run[n] = matches[tails[n]]
		if n > 0 {
			tails[n-1] = previous[tails[n]]
		}
	}
	return run
}

// search is the greedy algorithm of Myers, "An O(ND) Difference Algorithm and Its Variations".
type search struct {
	// reach is a triangle. Entry r of row d is how far into x a path gets with d
	// edits, r of them removals, or -1 if no such path fits.
	reach []int32
	steps int
}

// align appends a common subsequence of what follows from in x and y.
func (s *search) align(dst []Match, x, y []int32, from Match) []Match {
	limit := s.steps + stepsPerElement*(len(x)-from.X+len(y)-from.Y)
	for from.X < len(x) && from.Y < len(y) {
		restX, restY := x[from.X:], y[from.Y:]
		d, r := s.explore(restX, restY, limit)
		origin, first := from, len(dst)
		end := int(s.row(d)[r])
		from = Match{origin.X + end, origin.Y + end + d - 2*r}
		for ; d >= 0; d-- {
			start, earlier := s.lastEdit(d, r, len(restX), len(restY))
			for i := int(s.row(d)[r]) - 1; i >= start; i-- {
				dst = append(dst, Match{origin.X + i, origin.Y + i + d - 2*r})
			}
			r = earlier
		}
		slices.Reverse(dst[first:])
	}
	return dst
}

// explore fills reach until a path ends or the steps run out, and returns the furthest entry of the last row.
func (s *search) explore(x, y []int32, limit int) (d, best int) {
	s.reach = s.reach[:0]
	for ; ; d++ {
		furthest := -1
		for r := range d + 1 {
			i, _ := s.lastEdit(d, r, len(x), len(y))
			if i >= 0 {
				j := i + d - 2*r
				for ; i < len(x) && j < len(y) && x[i] == y[j]; i, j = i+1, j+1 {
					s.steps++
				}
				if i+j > furthest {
					furthest, best = i+j, r
				}
			}
			s.reach = append(s.reach, int32(i))
		}
		s.steps += d + 1
		if furthest == len(x)+len(y) || d >= minEdits && s.steps > limit {
			return d, best
		}
	}
}

// lastEdit returns where in x the best path to entry r of row d is right after
// its last edit, or -1, and the entry of the row above that it came from.
func (s *search) lastEdit(d, r, lenX, lenY int) (start, earlier int) {
	if d == 0 {
		return 0, 0
	}
	above := s.row(d - 1)
	start = -1
	if r < d && above[r] >= 0 && int(above[r])+d-2*r <= lenY {
		start, earlier = int(above[r]), r
	}
	if r > 0 && above[r-1] >= 0 && int(above[r-1]) < lenX && int(above[r-1]) >= start {
		start, earlier = int(above[r-1])+1, r-1
	}
	return start, earlier
}

func (s *search) row(d int) []int32 { return s.reach[d*(d+1)/2:][:d+1] }
