package pgjson

import (
	"slices"
	"strings"
)

// AppendCanonical appends n as Postgres prints a jsonb.
func (n Node) AppendCanonical(dst []byte) ([]byte, error) {
	if skipCanonical(string(n), 0, 0) == len(n) { // as is all that was copied from Postgres
		return append(dst, n...), nil
	}
	t, err := n.Tree()
	if err != nil {
		return nil, err
	}
	return t.Append(slices.Grow(dst, len(n)))
}

// skipCanonical returns the end of the value at s[i], or -1 unless Postgres would surely print it just so.
func skipCanonical(s string, i, depth int) int {
	switch at(s, i) {
	case '[':
		return skipCanonicalChildren(s, i+1, depth, ']')
	case '{':
		return skipCanonicalChildren(s, i+1, depth, '}')
	}
	end := skipValue(s, i)
	switch n := Node(s[i:end]); {
	case n == "null", n.IsPlainScalar():
		return end
	case n.Kind() == String && !strings.Contains(string(n), `\u`) && !strings.Contains(string(n), `\/`):
		return end
	}
	return -1
}

func skipCanonicalChildren(s string, i, depth int, closer byte) int {
	if depth >= maxDepth {
		return -1
	} else if at(s, i) == closer {
		return i + 1
	}
	for previous := ""; ; i += len(", ") {
		if closer == '}' {
			end := skipString(s, i)
			name := s[i:end] // whose quotes do not change its order, since length comes first
			if at(name, 0) != '"' || strings.Contains(name, `\`) || compareNames(previous, name) >= 0 || !strings.HasPrefix(s[end:], ": ") {
				return -1
			}
			previous, i = name, end+len(": ")
		}
		if i = skipCanonical(s, i, depth+1); i < 0 {
			return -1
		} else if at(s, i) == closer {
			return i + 1
		} else if !strings.HasPrefix(s[i:], ", ") {
			return -1
		}
	}
}
