package op

import (
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// A feed sorts the rows that have one of a few keys, such as the issues of a user's projects. It can be read in two ways.
// A walk follows the order and tests each row, which is cheap if many pass. A merge reads the rows of each key, which is
// cheap if there are few keys and an index has each one's rows in order, or else if few rows pass. See race.go.

// merger collects the first rows of some runs, which are each the rows of one key.
type merger struct {
	*best
	// budget is how many more keys it may look up, or rows that it may read in vain.
	budget int
}

// spend reports whether to go on.
func (m *merger) spend() bool {
	if m.mayGiveUp {
		m.budget--
	}
	return m.budget >= 0
}

// run returns the yield function for the candidates of one run. sorted says whether they arrive in order.
func (m *merger) run(sorted bool, passes func(value.Row) bool) func(value.Row) bool {
	found := 0
	return func(row value.Row) bool {
		switch {
		case sorted && m.beyond(row):
			return false
		case !m.wants(row) || !passes(row):
			return m.spend()
		}
		m.add(row)
		found++
		return sorted && found < m.size || !sorted && m.spend()
	}
}

// fetchMerged answers a path whose driver has few rows, and whose order is that of their partners.
func (j *join) fetchMerged(req Request, yield func(value.Row) bool) {
	path := req.Path
	merge := func(req Request, budget int) bool {
		return j.scope.yieldBest(path.Order, req, yield, func(b *best) bool { return j.merge(path, &merger{b, budget}) })
	}
	if path.Walk == nil {
		merge(req, noBudget)
		return
	}
	j.scope.raceInOrder(req, true, merge, func(req Request, budget int) source.Start {
		req.Path = path.Walk
		return j.nestedLoop(req, budget, yield)
	})
}

func (j *join) merge(path *Path, m *merger) (complete bool) {
	side := path.Driver
	passes := func(joined value.Row) bool { return j.scope.passes(j.Residual, joined) }
	partners, _ := path.split(Request{Start: m.start})
	j.scope.fetch(j.inputs[side], Request{}, func(row value.Row) bool {
		collect := m.run(!path.SortPartners, passes)
		visit := func(partner value.Row) bool { return j.scope.spend() && collect(j.combine(side, row, partner)) }
		if path.SortPartners {
			j.probe(side, row, visit)
		} else {
			req := Request{Path: path.Via[1], Start: partners.Start, Expect: m.size}
			j.Sides[side].Probe.fetchIn(j.inputs[1-side], req, row, source.Span{}, visit)
		}
		return m.spend() && j.scope.Err == nil
	})
	return m.budget >= 0
}

// merge finds the first parents that pass. paths has one for each branch, which fetches by its key in the order.
func (e *exists) merge(paths []*Path, m *merger, passes func(value.Row) bool) (complete bool) {
	for i, b := range e.Branches {
		var keys []value.Row
		if m.mayGiveUp {
			keys, m.budget = e.keysOf(b, m.budget)
		} else {
			keys, _ = e.keysOf(b, noBudget)
		}
		for k := 0; k < len(keys) && m.budget >= 0 && e.scope.Err == nil; k++ {
			e.input.Fetch(Request{Path: paths[i], Key: keys[k], Start: m.start, Expect: m.size}, m.run(true, passes))
		}
	}
	return m.budget >= 0
}
