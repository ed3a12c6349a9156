package op

import (
	"errors"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/value"
)

// A dataflow is charged for what it allocates and never credited for what it frees. That is nearly free, and cannot
// drift low. In a hydration the total is about what it has, so passing the limit fails it. Later, whoever drains it
// measures it each time that its room is used up, and either discards it or gives it new room.

var (
	// ErrStateTooLarge ends a dataflow whose operators keep more than Resources.MaxBytes.
	ErrStateTooLarge = errors.New("the operators need more memory than a view may have")
	// ErrResultTooLarge is that for a dataflow in which the result is the larger part.
	ErrResultTooLarge = errors.New("the result needs more memory than a view may have")
)

const (
	// EntryBytes is about what a tree spends on an entry, beside its key and its row.
	EntryBytes = 64
	// operatorBytes is about what a scan takes with the operators above it, or a group with its accumulators.
	operatorBytes = 256
	valueBytes    = 16
	// ReserveBytes is how much is kept between two calls of Resources.Reserve.
	ReserveBytes = 256 << 10
)

// keep charges for a row that is kept under a key of some length.
func (s *Scope) keep(row value.Row, keyBytes int) {
	s.charge(s.dataflow.unsharedBytes(row) + keyBytes + EntryBytes)
}

// unsharedBytes returns the size of a row, less its long texts that a hydration has counted already. Several operators
// often keep the same text. That matters only in a large view, so a small one does not pay to track it.
func (d *Dataflow) unsharedBytes(row value.Row) int {
	const longText, largeView = 128, 1 << 20
	r, bytes := d.resources, row.Size()
	if bytes < longText || !r.hydrating || r.MaxBytes-d.room <= min(largeView, r.MaxBytes/8) {
		return bytes
	}
	for _, v := range row {
		if v.Kind() < value.Text || v.Doc() != nil || len(v.Bytes()) < longText {
			continue
		}
		before := r.texts.Bytes
		r.texts.String(v.Bytes())
		if r.texts.Bytes == before {
			bytes -= len(v.Bytes())
		}
	}
	return bytes
}

// keepResult is keep for a row of the result in a hydration. The result is also counted with nothing shared, as it is sent.
func (s *Scope) keepResult(row value.Row, keyBytes int) {
	r := s.dataflow.resources
	r.resultBytes += int64(row.Size() + keyBytes + EntryBytes)
	if r.resultBytes > r.MaxBytes {
		s.Fail(ErrResultTooLarge)
	}
	s.keep(row, keyBytes)
}

// charge takes some bytes from the dataflow's room.
func (s *Scope) charge(bytes int) {
	d := s.dataflow
	d.room -= int64(bytes)
	switch r := d.resources; {
	case d.room >= r.checkRoom:
	case d.room >= r.leastRoom:
		s.failOn(r.Reserve(r.reservedRoom - d.room))
		r.reservedAt(d.room)
	case r.resultBytes > r.MaxBytes/2:
		s.Fail(ErrResultTooLarge)
	default:
		s.Fail(ErrStateTooLarge)
	}
}

func (r *Resources) reservedAt(room int64) {
	if r.reservedRoom, r.checkRoom = room, r.leastRoom; r.Reserve != nil {
		r.checkRoom = max(r.leastRoom, room-ReserveBytes)
	}
}

// collect returns a yield function that appends to rows, for rows that are kept only for a moment.
func (s *Scope) collect(rows *[]value.Row) func(value.Row) bool {
	bytesLeft := s.MaxBytes
	return func(row value.Row) bool {
		*rows = append(*rows, row)
		bytesLeft -= int64(row.Size())
		if bytesLeft < 0 {
			s.Fail(ErrStateTooLarge)
		}
		return bytesLeft >= 0
	}
}

// Room returns how many more bytes the dataflow may be charged before it has to be measured.
func (d *Dataflow) Room() int64 { return d.room }

// Measure counts the dataflow's operators and all that they keep, but not their plan.
func (d *Dataflow) Measure(m *footprint.Meter) {
	footprint.Of(m, d)
	footprint.Slice(m, d.queue.tasks)
	d.context.Params.Measure(m)
	d.root.measure(m)
}

// Measured gives the dataflow new room, now that it is known to have some bytes. That is at least an eighth of the limit,
// so that measuring costs a constant for each byte charged.
func (d *Dataflow) Measured(bytes, limit int64) { d.room = max(limit-bytes, limit/8) }

// measureUnary counts the struct of an operator that embeds u, and its input.
func measureUnary[T any](m *footprint.Meter, operator *T, u *unary) {
	footprint.Of(m, operator)
	u.input.measure(m)
}

func measureAll(m *footprint.Meter, inputs []Operator) {
	footprint.Slice(m, inputs)
	for _, input := range inputs {
		input.measure(m)
	}
}
