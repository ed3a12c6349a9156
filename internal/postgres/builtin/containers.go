package builtin

import (
	"errors"
	"slices"
)

func containerOverloads() []*Overload {
	return slices.Concat(plainJSON.overloads(), binaryJSON.overloads(), jsonbOverloads(), jsonbCasts(), arrayOverloads(), arraySearches())
}

var errContainerSize = errors.New("a result made from an array or a jsonb would be longer than 64 MB")
