package op

import "github.com/freshet/freshet/internal/data/value"

// replay is the rows of the last operator that was read whole in a hydration, during which they cannot change.
// The operator above is likely to read them next, and would otherwise read all that is below it again.
type replay struct {
	of   Operator
	rows []value.Row
}

// maxReplayBytes bounds a replay. It is not charged to the dataflow, since it ends with the hydration.
const maxReplayBytes = 16 << 20

// recording is a replay being made. The zero recording is one that has been given up.
type recording struct {
	replay
	resources *Resources
	bytes     int
}

// record starts a recording of all the rows of an operator.
func (s *Scope) record(of Operator) recording {
	r := s.dataflow.resources
	if !r.hydrating || r.replay.of == of {
		return recording{}
	}
	return recording{replay: replay{of: of}, resources: r}
}

func (r *recording) add(row value.Row) {
	if r.resources == nil {
		return
	}
	r.rows = append(r.rows, row)
	r.bytes += row.Size()
	if r.bytes > maxReplayBytes {
		*r = recording{}
	}
}

// finish is for a recording that has every row.
func (r *recording) finish() {
	if r.resources != nil {
		r.resources.replay = r.replay
	}
}

// recorded reports whether the rows of an operator can be replayed. They are then few, and SQLite need not find them again.
func (s *Scope) recorded(of Operator) bool { return s.dataflow.resources.replay.of == of }

// replayed answers a request to an operator, or reports that its rows were not recorded.
func (s *Scope) replayed(of Operator, req Request, yield func(value.Row) bool) bool {
	last := s.dataflow.resources.replay
	if last.of != of || req.Path != nil {
		return false
	}
	yieldAll(last.rows, yield)
	return true
}

// fetch is input.Fetch, unless the rows can be replayed.
func (s *Scope) fetch(input Operator, req Request, yield func(value.Row) bool) {
	if !s.replayed(input, req, yield) {
		input.Fetch(req, yield)
	}
}

// readAll visits the rows of input and records them, until visit returns false. It reports whether that never happened.
func (s *Scope) readAll(input Operator, visit func(value.Row) bool) (whole bool) {
	recording := s.record(input)
	whole = true
	s.fetch(input, Request{}, func(row value.Row) bool {
		recording.add(row)
		whole = visit(row)
		return whole
	})
	if whole && s.Err == nil {
		recording.finish()
	}
	return whole
}
