package op

import (
	"math"
	"slices"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// An Exists can be fetched in two ways. "Parent first" reads the parents and probes for each, which is cheap when many
// pass. "Flipped" reads the children and looks up their parents, which is cheap when few do. The planner has no
// statistics, so the two race: they take turns under a budget of rows that grows, until one finishes. That costs
// at most a constant factor more than the better of them.

// Branch is one way for a parent to pass an Exists: by a match in Child, or, if
// that is negative, by having Key in the columns of Path.
type Branch struct {
	Child int
	Path  *Path
	Key   []expr.Func
	// Held means that the child's rows are in memory, so that it costs little to try them first.
	Held bool
}

const (
	firstBudget = 32
	// maxBudget bounds the rows that either way may collect. Past it, parent first streams them.
	maxBudget = 1 << 18
	// worthASort is the one budget of flipped, if each turn of parent first would sort all the parents.
	worthASort = 1 << 14
	// rowsPerProbe is how many rows flipped reads, in batches, for the cost of one parent and its probe.
	rowsPerProbe = 4
	noBudget     = math.MaxInt
	// keysPerFetch is how many keys one request for parents has.
	keysPerFetch = 256
)

// raceInOrder answers a request for a total order. walk follows that order for some rows, and returns where to resume if
// it did not finish, so it wastes nothing. flipped yields nothing unless it fits its budget.
func (s *Scope) raceInOrder(req Request, flippedFirst bool, flipped func(Request, int) bool, walk func(Request, int) source.Start) {
	races := &s.dataflow.resources.races
	races.running++
	defer races.end()
	budget := firstBudget + 4*min(req.Expect, maxBudget/8) // the first walk is enough if one row in four passes
	for ; s.Err == nil && (!flippedFirst || !flipped(req, budget)); budget *= 2 {
		if flippedFirst = true; budget > maxBudget {
			budget = noBudget
		}
		if req.Start = walk(req, budget); req.Start.Values == nil {
			return
		}
	}
}

// parentsInOrder is parent first, as the walk of raceInOrder.
func (e *exists) parentsInOrder(req Request, order value.Order, budget int, visit func(value.Row) bool) (resume source.Start) {
	e.input.Fetch(req, func(row value.Row) bool {
		if !visit(row) {
			return false
		}
		if budget--; budget == 0 {
			resume = source.Start{Values: order.Values(row), After: true}
		}
		return budget > 0
	})
	return resume
}

// flippedInOrder reports whether it has answered a request.
func (e *exists) flippedInOrder(path *Path, req Request, budget int, last []lastAnswer, yield func(value.Row) bool) bool {
	given := e.knownOfFlipped()
	passes := func(parent value.Row) bool { return e.decide(parent, given, last) != nil }
	if len(path.Via) > 1 {
		return e.scope.yieldBest(path.Order, req, yield, func(b *best) bool { return e.merge(path.Via[1:], &merger{b, budget}, passes) })
	}
	rows, complete := e.flipped(min(budget, maxBudget) * rowsPerProbe)
	if complete {
		yieldSorted(rows, path.Order, req.Start, func(parent value.Row) bool { return !passes(parent) || yield(parent) })
	}
	return complete
}

// race visits all the candidate parents, as found by the way that first fits the budget.
func (e *exists) race(visit, visitFlipped func(value.Row) bool) {
	won := e.outcome()
	if won.flipped && won.refetch {
		won.rows, won.flipped = e.flipped(maxBudget)
	}
	switch {
	case won.flipped:
		yieldAll(won.rows, visitFlipped)
	case won.refetch:
		e.input.Fetch(Request{}, visit)
	default:
		yieldAll(won.rows, visit)
	}
}

// races remembers how races ended, for as long as one above them is running. That one fetches from
// them again at each turn, so each level of nested EXISTS would otherwise multiply the cost by its turns.
type races struct {
	running  int
	outcomes []outcome
}

type outcome struct {
	of      *exists
	rows    []value.Row
	bytes   int64 // of the rows, if they are remembered
	flipped bool
	// refetch means that the winner has to be fetched again, since it has too many rows to keep.
	refetch bool
}

func (r *races) end() {
	r.running--
	if r.running == 0 {
		r.outcomes = nil
	}
}

// outcome runs the race, unless it is remembered. The remembered rows may take an eighth of the view's memory limit.
func (e *exists) outcome() outcome {
	races := &e.scope.dataflow.resources.races
	if i := slices.IndexFunc(races.outcomes, func(o outcome) bool { return o.of == e }); i >= 0 {
		return races.outcomes[i]
	}
	races.running++
	defer races.end()
	earlier := len(races.outcomes)
	won := e.takeTurns()
	if races.running > 1 {
		won.of = e
		races.remember(won, earlier, e.scope.MaxBytes/8)
	}
	return won
}

// remember keeps an outcome. earlier is how many there were when its race began.
//
// It keeps the rows too, unless those of the earlier outcomes are past the limit. It then forgets the races that ran
// within this one, since they will not be asked again. So the limit can be passed by the rows of one race.
func (r *races) remember(won outcome, earlier int, limit int64) {
	for _, o := range r.outcomes[:earlier] {
		limit -= o.bytes
	}
	if won.refetch || limit < 0 {
		r.outcomes = append(r.outcomes, outcome{of: won.of, flipped: won.flipped, refetch: true})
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
	return outcome{refetch: true}
}

// knownOfFlipped returns what need not be tested again of a parent that was found by its child's key.
func (e *exists) knownOfFlipped() assumption {
	if child := e.Branches[0].Child; len(e.Branches) == 1 && child >= 0 && e.Children[child].Residual == nil {
		return assumption{child: child, matched: true}
	}
	return noAssumption
}

// flipped returns the parents that any branch finds, each once. It gives up when it has read budget rows.
func (e *exists) flipped(budget int) (rows []value.Row, complete bool) {
	collect := func(row value.Row) bool {
		rows = append(rows, row)
		budget--
		return budget >= 0
	}
	for _, b := range e.Branches {
		var keys []value.Row
		keys, budget = e.keysOf(b, budget)
		for batch := range slices.Chunk(keys, keysPerFetch) {
			if budget >= 0 && b.Path.Multi {
				e.input.Fetch(Request{Path: b.Path, Keys: batch}, collect)
				continue
			}
			for i := 0; i < len(batch) && budget >= 0; i++ {
				e.input.Fetch(Request{Path: b.Path, Key: batch[i]}, collect)
			}
		}
		if budget < 0 {
			return nil, false
		}
	}
	slices.SortFunc(rows, e.Identity.Compare)
	return slices.CompactFunc(rows, func(a, b value.Row) bool { return e.Identity.Compare(a, b) == 0 }), true
}

// keysOf returns the distinct keys of a branch, and what is left of the budget.
func (e *exists) keysOf(b Branch, budget int) (keys []value.Row, left int) {
	i := b.Child
	if i < 0 {
		return []value.Row{e.scope.evaluate(b.Key, nil)}, budget
	}
	columns, seen := e.Children[i].Parents.Key, map[string]bool{}
	e.scope.fetch(e.children[i], Request{}, func(row value.Row) bool {
		if key := columns.Key(row); !seen[key] {
			seen[key] = true
			keys = append(keys, columns.Values(row))
		}
		budget--
		return budget >= 0
	})
	return keys, budget
}
