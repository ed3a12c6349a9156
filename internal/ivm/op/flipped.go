package op

import (
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// An Exists can be fetched in two ways. Parent first reads parents in order and
// probes for each, which is cheap when many pass. Flipped reads the children and
// looks up their parents, which is cheap when few do. Neither always wins, so the
// two take turns under a budget that doubles, and the cost is within a constant
// factor of the better one.

// Branch is one way for a parent to pass an Exists: by a match in Child, or, if
// that is negative, by having Key in the columns of Path.
type Branch struct {
	Child int
	Path  *Path
	Key   []expr.Func
}

const (
	firstBudget = 32
	// maxBudget bounds the rows that either strategy may hold. Past it, parent first streams.
	maxBudget = 1 << 18
	// keysPerFetch is the size of a multi-constraint.
	keysPerFetch = 256
)

// raceInOrder visits candidates in a total order. Parent first resumes where it stopped, and so wastes nothing.
func (e *exists) raceInOrder(req Request, order value.Order, visit, visitFlipped func(value.Row) bool) {
	races := &e.scope.run.world.races
	races.running++
	defer races.end()
	for budget := firstBudget + 2*min(req.Expect, maxBudget/4); e.scope.Err == nil; budget *= 2 {
		var last value.Row
		left := budget
		e.input.Fetch(req, func(row value.Row) bool {
			if !visit(row) {
				return false
			}
			if left--; left == 0 && budget <= maxBudget {
				last = row
			}
			return last == nil
		})
		if last == nil {
			return
		}
		req.Start = source.Start{Values: order.Values(last), After: true}
		if rows, complete := e.flipped(budget); complete {
			yieldSorted(rows, order, req.Start, visitFlipped)
			return
		}
	}
}

// race visits all candidates, from the strategy that first finds them within the budget.
func (e *exists) race(visit, visitFlipped func(value.Row) bool) {
	won := e.outcome()
	if won.flipped && won.again {
		won.rows, won.flipped = e.flipped(maxBudget)
	}
	switch {
	case won.flipped:
		yieldAll(won.rows, visitFlipped)
	case won.again:
		e.input.Fetch(Request{}, visit)
	default:
		yieldAll(won.rows, visit)
	}
}

// races remembers how races ended, while one above them is running. That fetches
// again at each turn, so each level would otherwise multiply the cost by its turns.
type races struct {
	running  int
	outcomes []outcome
}

type outcome struct {
	of      *exists
	rows    []value.Row
	bytes   int64 // of the rows, if they are remembered
	flipped bool
	// again means that the winner is to be fetched again, since it has too many rows to keep.
	again bool
}

func (r *races) end() {
	if r.running--; r.running == 0 {
		r.outcomes = nil
	}
}

func (e *exists) outcome() outcome {
	w := e.scope.run.world
	if i := slices.IndexFunc(w.races.outcomes, func(o outcome) bool { return o.of == e }); i >= 0 {
		return w.races.outcomes[i]
	}
	w.races.running++
	defer w.races.end()
	if w.races.running == 1 {
		return e.takeTurns()
	}
	w.recalling = true // each level probes all that is below it
	earlier := len(w.races.outcomes)
	won := e.takeTurns()
	won.of = e
	w.races.remember(won, earlier, w.spare())
	return won
}

// remember keeps an outcome. Unless the earlier ones' rows are past a limit, it keeps its rows too, in place of the races that ran
// within it. So one outcome may pass the limit, by what its race has held already.
func (r *races) remember(won outcome, earlier int, limit int64) {
	for _, o := range r.outcomes[:earlier] {
		limit -= o.bytes
	}
	if won.again || limit < 0 {
		r.outcomes = append(r.outcomes, outcome{of: won.of, flipped: won.flipped, again: true})
		return
	}
	for _, row := range won.rows {
		won.bytes += int64(row.Size() + EntryBytes)
	}
	r.outcomes = append(slices.Delete(r.outcomes, earlier, len(r.outcomes)), won)
}

func (e *exists) takeTurns() outcome {
	for budget := firstBudget; budget <= maxBudget && e.scope.Err == nil; budget *= 4 {
		rows, complete := e.flipped(budget)
		if complete {
			return outcome{rows: rows, flipped: true}
		}
		rows = rows[:0]
		e.input.Fetch(Request{}, func(row value.Row) bool {
			rows = append(rows, row)
			return len(rows) <= budget
		})
		if len(rows) <= budget {
			return outcome{rows: rows}
		}
	}
	return outcome{again: true}
}

// knownOfFlipped returns what need not be tested again of a parent that was found by its child's key.
func (e *exists) knownOfFlipped() assumption {
	if child := e.Branches[0].Child; len(e.Branches) == 1 && child >= 0 && e.Children[child].Residual == nil {
		return assumption{child: child, matched: true}
	}
	return noAssumption
}

// flipped fans out over the branches, and fans their parents in so that each occurs once.
// It gives up when it has read budget rows.
func (e *exists) flipped(budget int) (rows []value.Row, complete bool) {
	gather := func(row value.Row) bool {
		rows, budget = append(rows, row), budget-1
		return budget >= 0
	}
	for _, b := range e.Branches {
		var keys []value.Row
		if b.Child < 0 {
			keys = []value.Row{e.scope.evaluate(b.Key, nil)}
		} else {
			keys, budget = e.childKeys(b.Child, budget)
		}
		for batch := range slices.Chunk(keys, keysPerFetch) {
			if budget >= 0 && b.Path.Multi {
				e.input.Fetch(Request{Path: b.Path, Keys: batch}, gather)
				continue
			}
			for i := 0; i < len(batch) && budget >= 0; i++ {
				e.input.Fetch(Request{Path: b.Path, Key: batch[i]}, gather)
			}
		}
		if budget < 0 {
			return nil, false
		}
	}
	if e.waiting != nil { // they may be shown for a match that has gone
		for c := range e.waiting.parents.Values() {
			rows = append(rows, c.parent)
		}
	}
	slices.SortFunc(rows, e.Identity.Compare)
	return slices.CompactFunc(rows, func(a, b value.Row) bool { return e.Identity.Compare(a, b) == 0 }), true
}

// childKeys returns a child's distinct keys, and what is left of the budget.
func (e *exists) childKeys(i, budget int) (keys []value.Row, left int) {
	order, seen := e.Children[i].Parents.Key, map[string]bool{}
	e.scope.fetch(e.children[i], Request{}, func(row value.Row) bool {
		if key := order.Key(row); !seen[key] {
			seen[key], keys = true, append(keys, order.Values(row))
		}
		budget--
		return budget >= 0
	})
	return keys, budget
}
