package freshet

import (
	"context"
	"iter"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/codec/decode"
)

// Watch yields a query's rows as values of T, by the rules of [Decode]: first the
// current ones, and then each later version that differs. It subscribes when the
// loop starts and unsubscribes when it ends. An update decodes only the rows that
// changed, unless the query is one that SQLite reruns.
//
// Versions and errors are those of [Subscription.Updates]. A failure to subscribe,
// or a T that cannot hold the columns or one of their values, is the last thing yielded.
func Watch[T any](ctx context.Context, db *DB, sql string, args ...any) iter.Seq2[Rows[T], error] {
	return func(yield func(Rows[T], error) bool) {
		sub, err := db.Subscribe(ctx, sql, args...)
		if err != nil {
			yield(Rows[T]{}, err)
			return
		}
		defer sub.Close()
		var typed decode.Follower[T, T]
		for result, err := range sub.Updates(ctx) {
			if err != nil {
				if !yield(Rows[T]{}, err) {
					return
				}
				continue
			}
			rows := result.outcome().Result
			if err := typed.Advance(rows.Columns, rows.Rows, func(_ string, row T) T { return row }); err != nil {
				yield(Rows[T]{}, err)
				return
			} else if !yield(Rows[T]{result, typed.Tree.Snapshot()}, nil) {
				return
			}
		}
	}
}

// Rows is a [Result] as values of T. It is immutable, safe for concurrent use,
// and cheap to keep. The zero Rows is empty.
//
// Versions share their unchanged rows, so do not modify anything that a row
// refers to: its slices, its maps and what its pointers point at.
type Rows[T any] struct {
	result Result
	rows   btree.Snapshot[T]
}

// Len returns the number of rows.
func (r Rows[T]) Len() int { return r.rows.Len() }

// At returns row i, in O(log n). It panics if there is no such row.
func (r Rows[T]) At(i int) T {
	row := r.rows.At(i)
	return row
}

// All yields each row with its position.
func (r Rows[T]) All() iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		i := 0
		for row := range r.rows.Values() {
			if !yield(i, row) {
				return
			}
			i++
		}
	}
}

// Slice returns a shallow copy of the rows. It is never nil.
func (r Rows[T]) Slice() []T {
	rows := make([]T, 0, r.Len())
	for row := range r.rows.Values() {
		rows = append(rows, row)
	}
	return rows
}

// Result returns the result that the rows were decoded from, for its version, its JSON and its patches.
func (r Rows[T]) Result() Result { return r.result }

// Decode returns the rows of r as new values of T, which is a struct, a pointer to
// one, map[string]any or []any. If there is one column, T may also be the type of its value.
//
// A column finds its field by the db tag, then by the json tag, then by name, ignoring
// case and underscores. Embedded structs are flattened, and `db:"-"` hides a field.
// A column that matches no field, or several, is an error even if there are no rows.
// A field with no column stays zero.
//
// Values convert as in database/sql, and a number that does not fit is an error. Also:
//
//   - NULL needs a pointer, a slice, a map, any, a [database/sql.Null] or a [database/sql.Scanner].
//   - A [time.Time] takes ISO 8601 text, Unix seconds, or milliseconds past 10¹². With no offset it is in UTC.
//   - A struct, a slice or a map takes JSON, whether from json_object and its kin or stored
//     as text. These same rules apply at every depth, except that unknown keys are ignored.
//   - any takes nil, an int64, a float64, a string or a []byte, and from a JSON function
//     also a bool, a []any or a map[string]any.
//   - [encoding/json.Unmarshaler] and [encoding.TextUnmarshaler] are honored,
//     and an [encoding/json.RawMessage] takes any value as JSON.
func Decode[T any](r Result) ([]T, error) {
	rows := make([]T, 0, r.Len())
	if len(r.outcome().Result.Columns) == 0 { // the zero Result
		return rows, nil
	}
	decoder, err := decode.New[T](r.outcome().Result.Columns)
	if err != nil {
		return nil, err
	}
	for item := range r.outcome().Result.Rows.Values() {
		row, err := decoder.Row(len(rows), item.Row())
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
