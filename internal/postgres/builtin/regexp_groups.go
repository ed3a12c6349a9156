package builtin

import (
	"regexp/syntax"
	"slices"
)

// Go and Postgres agree on whether a pattern matches, and on the longest match. But where a match can be divided among the groups
// in more than one way, Go takes the first that backtracking finds, and Postgres makes each part in turn as long as it can.
// This file finds patterns for which those are the same.

// groupsAgree reports that for a pattern with no lazy quantifier.
func groupsAgree(re *syntax.Regexp) bool {
	if isChain(re) {
		return true
	}
	// The edges of the groups cut the pattern into segments, and backtracking must try the longest match of each one first.
	segments := [][]*syntax.Regexp{nil}
	for _, piece := range piecesOf(re) {
		switch {
		case piece.MaxCap() == 0:
			segments[len(segments)-1] = append(segments[len(segments)-1], piece)
		case piece.Op == syntax.OpCapture && piece.Sub[0].MaxCap() == 0:
			segments = append(segments, piecesOf(piece.Sub[0]), nil)
		default:
			return false
		}
	}
	for i, segment := range segments {
		following := slices.Concat(segments[i+1:]...)
		if !slices.ContainsFunc(following, hasVaryingWidth) { // the end of the whole match fixes that of this segment
			return true
		}
		for len(segment) > 0 && hasOneEnd(segment[0], slices.Concat(segment[1:], following)) {
			segment = segment[1:]
		}
		varying := slices.DeleteFunc(slices.Clone(segment), func(piece *syntax.Regexp) bool { return !hasVaryingWidth(piece) })
		repeatsOneWidth := len(varying) == 1 && isRepeat(varying[0]) && fixedWidth(varying[0].Sub[0]) > 0
		if !repeatsOneWidth && !isChain(&syntax.Regexp{Op: syntax.OpConcat, Sub: segment}) {
			return false
		}
	}
	return true
}

// isChain reports whether re is a sequence of parts that have a fixed width or that repeat one character, such as (\w+)@(.*).
// Of two ways to match it, the later of each two boundaries make a third, and so do the earlier. So one way has every boundary as
// late as it can be, which greedy quantifiers find in both engines, and one has them as early, which lazy ones find.
func isChain(re *syntax.Regexp) bool {
	switch {
	case re.Op == syntax.OpConcat || re.Op == syntax.OpCapture:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isChain(sub) })
	case re.MaxCap() > 0:
		return false
	}
	return !hasVaryingWidth(re) || isRepeat(re) && charactersOf(re.Sub[0]) != nil
}

// hasOneEnd reports whether, from one start, re can end at only one place at which the following pieces can start.
func hasOneEnd(re *syntax.Regexp, following []*syntax.Regexp) bool {
	switch {
	case !hasVaryingWidth(re):
		return true
	case isRepeat(re):
		return len(following) > 0 && areDisjoint(charactersOf(re.Sub[0]), firstCharacters(following[0]))
	case re.Op != syntax.OpAlternate:
		return false
	}
	for i, branch := range re.Sub {
		overlaps := func(other *syntax.Regexp) bool { return !areDisjoint(firstCharacters(branch), firstCharacters(other)) }
		if hasVaryingWidth(branch) || slices.ContainsFunc(re.Sub[:i], overlaps) {
			return false
		}
	}
	return true
}

func piecesOf(re *syntax.Regexp) []*syntax.Regexp {
	if re.Op == syntax.OpConcat {
		return re.Sub
	}
	return []*syntax.Regexp{re}
}

func isRepeat(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat
}

func hasVaryingWidth(re *syntax.Regexp) bool { return fixedWidth(re) < 0 }

// fixedWidth returns the number of characters in every match of re, or a negative one if they differ.
func fixedWidth(re *syntax.Regexp) (width int) {
	switch {
	case re.Op == syntax.OpLiteral:
		return len(re.Rune)
	case re.Op == syntax.OpCharClass || re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL:
		return 1
	case re.Op == syntax.OpRepeat && re.Min == re.Max:
		return re.Min * fixedWidth(re.Sub[0])
	case isRepeat(re):
		return -1
	}
	for i, sub := range re.Sub {
		switch own := fixedWidth(sub); {
		case own < 0 || re.Op == syntax.OpAlternate && i > 0 && own != width:
			return -1
		case re.Op == syntax.OpAlternate:
			width = own
		default:
			width += own
		}
	}
	return width
}

// charactersOf returns the ranges, as pairs, of a pattern that is one character, and otherwise nil. They may have too much.
func charactersOf(re *syntax.Regexp) []rune {
	if re.Sub != nil || fixedWidth(re) != 1 {
		return nil
	}
	return firstCharacters(re)
}

// firstCharacters returns ranges that have the first character of every match of re, or nil if it finds none.
func firstCharacters(re *syntax.Regexp) []rune {
	switch {
	case re.Op == syntax.OpCharClass:
		return re.Rune
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
		return []rune{re.Rune[0], re.Rune[0]}
	case re.Op == syntax.OpLiteral || re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL:
		return []rune{0, 0x10ffff}
	case re.Op == syntax.OpConcat || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Min > 0:
		return firstCharacters(re.Sub[0])
	}
	return nil
}

// areDisjoint takes ranges in order, and reports false if either is nil.
func areDisjoint(a, b []rune) bool {
	known := a != nil && b != nil
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[1] < b[0]:
			a = a[2:]
		case b[1] < a[0]:
			b = b[2:]
		default:
			return false
		}
	}
	return known
}
