package builtin

import (
	"errors"
	"slices"
)

func containerOverloads() []*Overload {
	return slices.Concat(plainJSON.overloads(), binaryJSON.overloads(), jsonbOverloads(), jsonbCasts(), arrayOverloads(), arraySearches())
}

// maxContainerBytes bounds a result that can be larger than its arguments, since a recursive query could double it at each step.
const maxContainerBytes = 64 << 20

var errContainerSize = errors.New("a result made from an array or a jsonb would be longer than 64 MB")
