// Package wire encodes SQLite's values as JSON. Whatever it writes is valid JSON, in valid UTF-8, on one line.
package wire

import (
	"slices"
	"strconv"
	"sync"

	"github.com/freshet/freshet/internal/data/value"
)

// Column is one column of a result.
type Column struct {
	Name string // unique within the result: see UniqueNames
	JSON bool   // its TEXT is sent as nested JSON, or as a string if it is not valid JSON
}

// UniqueNames returns names with the repeats renamed: id, id:1, id:2.
func UniqueNames(names []string) []string {
	unique := make([]string, len(names))
	taken := make(map[string]bool, len(names))
	for i, name := range names {
		name = ValidText(name)
		unique[i] = name
		for n := 1; taken[unique[i]]; n++ {
			unique[i] = name + ":" + strconv.Itoa(n)
		}
		taken[unique[i]] = true
	}
	return unique
}

// AppendRow appends row as an object. Values beyond the last column are left out.
func AppendRow(dst []byte, columns []Column, row value.Row) []byte {
	dst = append(dst, '{')
	for i, column := range columns {
		dst = append(AppendValue(appendName(dst, column.Name), row[i], column.JSON), ',')
	}
	return appendEnd(dst, '}')
}

// scratch holds buffers that have grown to the size of the results that were encoded in them.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Rows returns rows as an array of objects.
func Rows(columns []Column, rows value.List) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	dst, longest := append((*buffer)[:0], '['), 0
	for item := range rows.Values() {
		// By itself, append grows a large buffer by a quarter, and so allocates five times its final size.
		if start := len(dst); cap(dst)-start < longest {
			dst = slices.Grow(dst, start)
		}
		start := len(dst)
		dst = append(AppendRow(dst, columns, item.Row()), ',')
		longest = max(longest, len(dst)-start)
	}
	*buffer = appendEnd(dst, ']')
	return slices.Clone(*buffer)
}

func appendName(dst []byte, name string) []byte { return append(AppendString(dst, name), ':') }

// appendEnd closes an array or an object whose members each end in a comma.
func appendEnd(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}
