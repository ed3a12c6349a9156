package freshet

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/gotype"
	"github.com/freshet/freshet/internal/codec/patch"
	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
)

// Result is a query's rows at one version. It is immutable, safe for concurrent
// use, and cheap to keep, since successive results share their unchanged rows.
// The zero Result has no columns and no rows.
type Result struct {
	version uint64
	resultHandle
}

// resultHandle holds a Result's rows, where engine.OutcomeOf can reach them.
type resultHandle = engine.Handle[engine.Outcome]

func (r *Result) outcome() *engine.Outcome { return engine.Contents(&r.resultHandle) }

// Version returns a number that grows with each commit, for as long as the DB is open.
func (r Result) Version() uint64 { return r.version }

// Columns returns the columns' names. A repeated name becomes id, id:1, id:2.
func (r Result) Columns() []string {
	names := make([]string, len(r.outcome().Result.Columns))
	for i, c := range r.outcome().Result.Columns {
		names[i] = c.Name
	}
	return names
}

// Len returns the number of rows.
func (r Result) Len() int { return r.outcome().Result.Rows.Len() }

// Row returns a copy of row i, in O(log n). It panics if there is no such row.
//
// A value is nil, an int64, a float64, a string or a []byte. Text made by
// json_object, json_group_array and their kin is a json.RawMessage.
func (r Result) Row(i int) []any {
	item := r.outcome().Result.Rows.At(i)
	return r.cells(item.Row())
}

// All yields each row with its position, as Row would return it.
func (r Result) All() iter.Seq2[int, []any] {
	return func(yield func(int, []any) bool) {
		i := 0
		for item := range r.outcome().Result.Rows.Values() {
			if !yield(i, r.cells(item.Row())) {
				return
			}
			i++
		}
	}
}

func (r Result) cells(row value.Row) []any {
	cells := make([]any, len(r.outcome().Result.Columns))
	for i, c := range r.outcome().Result.Columns {
		cells[i] = gotype.ToAny(row[i])
		if text, ok := cells[i].(string); ok && c.JSON && (row[i].Doc() != nil || json.Valid([]byte(text))) {
			cells[i] = json.RawMessage(text)
		}
	}
	return cells
}

// MarshalJSON returns the rows as an array of objects, keyed by column name.
// Nested JSON stays nested, and a BLOB is {"$blob": "<base64>"}.
func (r Result) MarshalJSON() ([]byte, error) {
	return wire.Rows(r.outcome().Result.Columns, r.outcome().Result.Rows), nil
}

// Patch returns the edits that turn the JSON of since into that of r. It is empty
// if they have the same rows, and replaces the root if their columns differ, as
// those of the zero Result do.
//
// For two results of one subscription that is not rerun, its cost follows their difference and not their size.
func (r Result) Patch(since Result) Patch {
	ops := r.outcome().PatchFrom(since.outcome()).Ops
	p := make(Patch, len(ops))
	for i, op := range ops {
		p[i] = PatchOp(op)
		p[i].Value = slices.Clone(op.Value)
	}
	return p
}

// AppendPatch appends the JSON of r.Patch(since) to dst. It is the cheap way to serve
// many subscribers: a patch between two results of a view is encoded once for all of them.
func (r Result) AppendPatch(dst []byte, since Result) []byte {
	return append(dst, r.outcome().PatchFrom(since.outcome()).JSON...)
}

// Cursor returns a short name for r, which a client can keep and bring back to [Result.Resume].
// The view then retains r, among the last Options.RetainVersions results that were asked for their cursors.
func (r Result) Cursor() string { return r.outcome().Cursor() }

// Resume returns the patch to r from the result that had cursor, and true. If that result is no longer retained, or is
// from another query, other arguments or another run of the program, it returns a patch that replaces the root, and
// false.
func (r Result) Resume(cursor string) (Patch, bool) {
	since, retained := r.outcome().Resume(cursor)
	return r.Patch(Result{resultHandle: engine.NewHandle(since)}), retained
}

// Patch is an RFC 6902 JSON Patch.
type Patch []PatchOp

// PatchOp is one operation of a Patch.
type PatchOp struct {
	// Op is add, remove, replace or move.
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// sameRows reports whether a reader could not tell r from other. That asks more
// than equal JSON, which hides invalid UTF-8 and the order of an object's members.
func (r Result) sameRows(other Result) bool {
	a, b := other.outcome().Result, r.outcome().Result
	if !slices.Equal(a.Columns, b.Columns) || !patch.Equal(a, b) {
		return false
	}
	identical := func(x, y value.Item) bool { return slices.EqualFunc(x.Row(), y.Row(), value.Identical) }
	for edit := range btree.Diff(a.Rows, b.Rows, identical) {
		// The rows are equal as JSON, so those at one position correspond.
		for _, rank := range [...]int{edit.OldRank, edit.NewRank} {
			if rank < a.Rows.Len() {
				x := a.Rows.At(rank)
				if y := b.Rows.At(rank); !identical(x, y) {
					return false
				}
			}
		}
	}
	return true
}
