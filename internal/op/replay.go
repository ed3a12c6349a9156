package op

import "github.com/freshet/freshet/internal/value"

// replay holds the rows of the last input that a Demand read whole in a hydration, in which they cannot change.
// The operator above is likely to read that input next, and each link of a chain would otherwise read all that is below it.
type replay struct {
	input Operator
	rows  []value.Row
}

// fetch is input.Fetch, unless the rows are at hand.
func (s *Scope) fetch(input Operator, req Request, yield func(value.Row) bool) {
	last := s.run.world.replay
	if last.input != input || req.Path != nil {
		input.Fetch(req, yield)
		return
	}
	for _, row := range last.rows {
		if !yield(row) {
			return
		}
	}
}

// readWhole visits the rows of input and counts them. It stops once there are more than limit.
func (s *Scope) readWhole(input Operator, limit int, visit func(value.Row)) (count int) {
	const mostBytes = 16 << 20
	var rows []value.Row
	w, bytes := s.run.world, 0
	keep := w.hydrating && w.replay.input != input
	s.fetch(input, Request{}, func(row value.Row) bool {
		if visit(row); keep {
			rows, bytes = append(rows, row), bytes+row.Size()
			keep = bytes <= mostBytes
		}
		count++
		return count <= limit
	})
	if keep && count <= limit {
		w.replay = replay{input, rows}
	}
	return count
}
