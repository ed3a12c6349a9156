// Package patch turns two versions of a result into an RFC 6902 JSON Patch.
//
// Results are compared as a client reads them: the order of an object's members
// does not count, the last of a repeated name wins, and 1.0 equals 1e0 but not 1 or 1.00. No number is rounded.
package patch

import (
	"encoding/json"
	"slices"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
)

// Result is one version of a query's rows.
type Result struct {
	Columns []wire.Column
	Rows    value.List

	// Keys names the scheme behind the keys of Rows and of the lists nested in
	// them, and must be comparable. Two results are keyed alike if their Keys
	// are equal and not nil. Keys that are only positions have no scheme.
	Keys any
}

// Op is one operation of a patch.
type Op struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from,omitempty"`  // of a move
	Value json.RawMessage `json:"value,omitempty"` // of an add or a replace
}

// Diff returns the patch from before to after. It is empty if and only if the two
// are Equal, and replaces the root only if their column names differ.
//
// Results that are keyed alike and δ rows apart cost O(δ log n), with two
// exceptions: a run of equal rows that shifts is read to its end, and so are the
// names of an ObjectList that changed. Other results cost O(n log n).
func Diff(before, after Result) (ops []Op) {
	Each(before, after, func(op Op) { ops = append(ops, op) })
	return ops
}

// Each is Diff for a caller that does not keep the operations.
func Each(before, after Result, yield func(Op)) {
	if !SameNames(before.Columns, after.Columns) {
		yield(Replace(after)[0])
		return
	}
	b := builder{keyed: before.Keys != nil && before.Keys == after.Keys && slices.Equal(before.Columns, after.Columns), yield: yield}
	b.diffArrays(before.array(), after.array())
}

// Replace returns the patch that replaces the root with the rows of r.
func Replace(r Result) []Op {
	return []Op{{Op: "replace", Value: wire.Rows(r.Columns, r.Rows)}}
}

// Equal reports whether a client would see the same column names and rows in a
// and b. It stops at the first difference, and never costs more than Diff.
func Equal(a, b Result) bool {
	return SameNames(a.Columns, b.Columns) && equalArrays(a.array(), b.array())
}

// AppendJSON appends ops as a JSON array.
func AppendJSON(dst []byte, ops []Op) []byte {
	dst = append(dst, '[')
	for i, op := range ops {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = op.AppendJSON(dst)
	}
	return append(dst, ']')
}

// AppendJSON appends the operation as an object.
func (op Op) AppendJSON(dst []byte) []byte {
	dst = wire.AppendString(append(dst, `{"op":`...), op.Op)
	dst = wire.AppendString(append(dst, `,"path":`...), op.Path)
	if op.From != "" {
		dst = wire.AppendString(append(dst, `,"from":`...), op.From)
	}
	if len(op.Value) > 0 {
		dst = append(append(dst, `,"value":`...), op.Value...)
	}
	return append(dst, '}')
}

func (r Result) array() array { return array{columns: r.Columns, list: r.Rows} }

// SameNames reports whether two results have the same names for their columns.
func SameNames(a, b []wire.Column) bool {
	return slices.EqualFunc(a, b, func(a, b wire.Column) bool { return a.Name == b.Name })
}
