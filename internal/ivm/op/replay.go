package op

import "github.com/freshet/freshet/internal/data/value"

// replay holds the rows of the last operator that was read whole in a hydration, in which they cannot change.
// The operator above is likely to read them next, and each link of a chain would otherwise read all that is below it.
type replay struct {
	input Operator
	rows  []value.Row
}

// recording is a replay being made. It has no world if it has been given up.
type recording struct {
	replay
	world *World
	bytes int
}

func (w *World) record(input Operator) recording {
	if !w.hydrating || w.replay.input == input {
		return recording{}
	}
	return recording{replay: replay{input: input}, world: w}
}

func (r *recording) add(row value.Row) {
	const mostBytes = 16 << 20
	if r.world == nil {
		return
	} else if r.rows, r.bytes = append(r.rows, row), r.bytes+row.Size(); r.bytes > mostBytes {
		*r = recording{}
	}
}

// end is for a recording that has every row.
func (r *recording) end() {
	if r.world != nil {
		r.world.replay = r.replay
	}
}

// replayed answers a request to input, or reports that the rows are not at hand.
func (s *Scope) replayed(input Operator, req Request, yield func(value.Row) bool) bool {
	last := s.run.world.replay
	if last.input != input || req.Path != nil {
		return false
	}
	yieldAll(last.rows, yield)
	return true
}

// openToHold opens the input of an operator that will read all of it.
func (s *Scope) openToHold(input Node, to Receiver) Operator {
	before := s.run.world.holders
	opened := input.Open(s, Edge{To: to})
	s.run.world.countHolder(before)
	return opened
}

// countHolder counts an operator that reads a whole input, given the count before that was opened.
// If many below have done so, each probing those before it, merges are to recall.
func (w *World) countHolder(before int) {
	if w.holders++; w.holders-before > FewBatches {
		w.recalling = true
	}
}

// fetch is input.Fetch, unless the rows are at hand.
func (s *Scope) fetch(input Operator, req Request, yield func(value.Row) bool) {
	if !s.replayed(input, req, yield) {
		input.Fetch(req, yield)
	}
}

// readWhole visits the rows of input and counts them. It stops once there are more than limit.
func (s *Scope) readWhole(input Operator, limit int, visit func(value.Row)) (count int) {
	read := s.run.world.record(input)
	s.fetch(input, Request{}, func(row value.Row) bool {
		visit(row)
		read.add(row)
		count++
		return count <= limit
	})
	if count <= limit {
		read.end()
	}
	return count
}
