package pgjson

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxSteps bounds a lookup, each step of which scans again what the last one found.
const maxSteps = 100

var errSteps = errors.New("a path into JSON may have at most 100 steps")

// stepIndex returns the position in an array that a step of a path stands for.
func stepIndex(step string) (int, bool) {
	step = strings.TrimLeft(step, " \t\n\v\f\r")
	index, err := strconv.ParseInt(step, 10, 32)
	return int(index), err == nil
}

// Lookup returns the part of a jsonb at a path.
func (n Node) Lookup(path []string) (Node, error) {
	for i, step := range path {
		if n.Kind() < Array {
			return "", nil
		} else if i == maxSteps {
			return "", errSteps
		}
		if n.Kind() == Object {
			n = n.Field(step)
		} else if index, ok := stepIndex(step); ok {
			n = n.Item(index)
		} else {
			return "", nil
		}
	}
	return n, nil
}

// Search returns the part of a json at a path. Postgres finds that in one pass, so it differs from Lookup in two ways.
// All the members with one name are searched, and the last match counts. And a negative index is counted from the end of
// the first array at its depth that is long enough, even if that array is not on the path.
func (n Node) Search(path []string) (Node, error) {
	if len(path) > maxSteps {
		return "", errSteps
	}
	s := search{path: path, indexes: make([]int, len(path))}
	for i, step := range path {
		index, ok := stepIndex(step)
		if !ok || index == math.MinInt32 {
			index = math.MaxInt
		}
		s.indexes[i] = index
	}
	s.visit(n, 0, true)
	return s.found, nil
}

type search struct {
	path    []string
	indexes []int
	found   Node
}

func (s *search) visit(n Node, depth int, onPath bool) {
	if depth == len(s.path) {
		if onPath {
			s.found = n
		}
		return
	}
	if n.Kind() == Array && s.indexes[depth] < 0 {
		if index := s.indexes[depth] + n.Len(); index >= 0 {
			s.indexes[depth] = index
		}
	}
	everywhere := slices.ContainsFunc(s.indexes[depth+1:], func(index int) bool { return index < 0 })
	position := 0
	for name, child := range n.Children() {
		matches := onPath && (name == "" && position == s.indexes[depth] || name != "" && name.Unquote() == s.path[depth])
		if matches || everywhere {
			s.visit(child, depth+1, matches)
		}
		position++
	}
}
