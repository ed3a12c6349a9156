package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// smallObject is the most names that are checked for repeats without a map.
const smallObject = 32

// PlainNames reports whether a client certainly reads names as they are, and as distinct.
func PlainNames(names []string) bool {
	if len(names) > smallObject {
		return false
	}
	for i, name := range names {
		if !utf8.ValidString(name) || slices.Contains(names[:i], name) {
			return false
		}
	}
	return true
}

// dropRepeats leaves each object with only the last member of each name. SQLite lets a name
// repeat, but a JSON Pointer to one is an error. text is valid JSON with no white space.
// It works in place, and returns the new length.
func dropRepeats(text []byte) int {
	starts := make([]int, 0, smallObject) // of the members of the open objects
	open := make([]int, 0, 8)             // where each of those begins in starts
	n := 0
	for i := 0; i < len(text); {
		size := 1
		switch text[i] {
		case '"':
			size = stringLength(text[i:])
			if i+size < len(text) && text[i+size] == ':' {
				starts = append(starts, n)
			}
		case '{':
			open = append(open, len(starts))
		case '}':
			first := open[len(open)-1]
			if members := starts[first:]; mayRepeat(text, members) {
				n = keepLast(text[:n], members)
			}
			starts, open = starts[:first], open[:len(open)-1]
		}
		if n < i {
			copy(text[n:], text[i:i+size])
		}
		n, i = n+size, i+size
	}
	return n
}

// mayRepeat clears most objects without allocating.
func mayRepeat(text []byte, starts []int) bool {
	if len(starts) > smallObject {
		return true
	}
	for i, start := range starts {
		quoted := text[start : start+stringLength(text[start:])]
		same := func(earlier int) bool { return bytes.HasPrefix(text[earlier:], quoted) }
		if bytes.IndexByte(quoted, '\\') >= 0 || slices.ContainsFunc(starts[:i], same) {
			return true
		}
	}
	return false
}

// keepLast is dropRepeats for one object, whose last member ends text.
func keepLast(text []byte, starts []int) int {
	names, last := make([]string, len(starts)), make(map[string]int, len(starts))
	for i, start := range starts {
		quoted := text[start : start+stringLength(text[start:])]
		if bytes.IndexByte(quoted, '\\') < 0 {
			names[i] = string(quoted[1 : len(quoted)-1])
		} else {
			_ = json.Unmarshal(quoted, &names[i]) // it is valid
		}
		last[names[i]] = i
	}
	n := starts[0]
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		if last[names[i]] == i {
			n += copy(text[n:], text[start:end])
		}
	}
	return n
}

// stringLength returns the length of the JSON string that starts text, with its quotes.
func stringLength(text []byte) int {
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return end + 1
}
