package op

import (
	"errors"

	"github.com/freshet/freshet/internal/data/value"
)

// A run counts what it takes and never what it gives back, which is nearly free and cannot drift low.
// In a hydration that is what it holds. Later, whoever drains it weighs it each time that its room is used up.

var (
	// ErrStateTooLarge ends a run whose operators hold more than World.MaxBytes.
	ErrStateTooLarge = errors.New("the operators need more memory than a view may have")
	// ErrResultTooLarge is that for a run in which the result is the larger part.
	ErrResultTooLarge = errors.New("the result needs more memory than a view may have")
)

const (
	// EntryBytes is about what a tree spends on an entry, beside its key and its row.
	EntryBytes = 64
	// operatorBytes is about what a scan takes with the operators above it, or a group or a family with its accumulators.
	operatorBytes = 256
	valueBytes    = 16
)

// hold accounts for a row that is kept under a key.
func (r *Run) hold(row value.Row, key int) {
	const sharedFrom, trackedFrom = 128, 1 << 20
	bytes := row.Size()
	// Several operators often hold the same long text. That matters only in a large view, so a small one pays nothing for it.
	if w := r.world; bytes >= sharedFrom && w.hydrating && w.MaxBytes-r.room > min(trackedFrom, w.MaxBytes/8) {
		for i := range row {
			if v := row[i]; v.Kind() >= value.Text && v.Doc() == nil && len(v.Bytes()) >= sharedFrom {
				before := w.texts.Bytes
				if w.texts.String(v.Bytes()); w.texts.Bytes == before {
					bytes -= len(v.Bytes())
				}
			}
		}
	}
	r.take(bytes + key + EntryBytes)
}

// holdResult is hold for a row of the result in a hydration, which is also counted whole, as it is sent.
func (r *Run) holdResult(row value.Row, key int) {
	if r.world.result += int64(row.Size() + key + EntryBytes); r.world.result > r.world.MaxBytes {
		r.Fail(ErrResultTooLarge)
	}
	r.hold(row, key)
}

func (r *Run) take(bytes int) {
	switch r.room -= int64(bytes); {
	case r.room >= r.world.leastRoom:
	case r.world.result > r.world.MaxBytes/2:
		r.Fail(ErrResultTooLarge)
	default:
		r.Fail(ErrStateTooLarge)
	}
}

// spare is what a step may use beside the run's state: this much for rows that wait, and again for those that it recalls.
func (w *World) spare() int64 { return w.MaxBytes / 8 }

// reserve accounts for rows that are to wait, or reports that there is no room and they must go on.
func (w *World) reserve(bytes int64) bool {
	if w.reserved+bytes > w.spare() {
		return false
	}
	w.reserved += bytes
	return true
}

// collect returns what appends rows that are kept only for a moment.
func (r *Run) collect(rows *[]value.Row) func(value.Row) bool {
	left := r.world.MaxBytes
	return func(row value.Row) bool {
		if *rows, left = append(*rows, row), left-int64(row.Size()); left < 0 {
			r.Fail(ErrStateTooLarge)
		}
		return left >= 0
	}
}

// Room returns how many more bytes the run may take before it has to be weighed.
func (r *Run) Room() int64 { return r.room }

// Weighed gives the run new room, of at least an eighth of the limit, so that weighing costs a constant for each byte taken.
func (r *Run) Weighed(bytes, limit int64) { r.room = max(limit-bytes, limit/8) }

// keyBytes returns about how long a row's key is in an order.
func keyBytes(order value.Order, row value.Row) (bytes int) {
	for _, term := range order {
		bytes += row[term.Column:][:1].Size()
	}
	return bytes
}
