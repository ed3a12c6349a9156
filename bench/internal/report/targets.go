package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet/freshet/bench/internal/engine"
	"github.com/freshet/freshet/bench/internal/measure"
)

// relation is how a ratio must compare with its bound.
type relation string

const (
	atLeast relation = "at least"
	above   relation = "above"
	atMost  relation = "at most"
)

// target is a bound that a ratio must keep in each of some cells.
type target struct {
	name     string
	cells    []cell
	ratio    func(cell) float64
	relation relation
	bound    float64
}

func (r *Results) targets() []target {
	first, writes := r.cells(measure.FirstResult), r.cells(measure.Streams...)
	labelled := slices.DeleteFunc(slices.Concat(first, writes), func(c cell) bool { return c.view != "labelled" })
	ofZero := func(cells []cell) []cell {
		return slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return r.excuse(zero, c.view) == measure.Unsupported })
	}
	overall := func(cell) float64 { return geomean(r.headlineLeads()) }
	heapShare := func(c cell) float64 { return r.figure(engine.Fed, c) / r.figure(zero, c) }
	scales := fmt.Sprintf("Time per write, scale %d against %d, ", 10*r.Scale, r.Scale)
	return []target{
		{"Speed against Zero, geomean", []cell{{}}, overall, atLeast, 12},
		{"Speed against Zero, `hit` and `mixed`", ofZero(r.cells(measure.Hit, measure.Mixed)), r.leadOverZero, atLeast, 6},
		{"Speed against Zero, first result", ofZero(first), r.leadOverZero, atLeast, 3},
		{"Speed against the best peer, every write cell", writes, r.leadOverPeers, atLeast, 2},
		{"Speed against the best peer, first result", first, r.leadOverPeers, above, 1},
		{"Time on a file against SQLite's query, first result", first, r.fileCost, atMost, 2},
		{"Speed against the best peer, `labelled`, first result and writes", labelled, r.leadOverPeers, above, 1},
		{"Speed against Zero, 1,000 subscribers", []cell{{"fanout_1000", measure.Mixed}}, r.leadOverZero, atLeast, 200},
		{"Heap per subscriber against Zero's", ofZero(r.cells(measure.Heap)), heapShare, atMost, 0.5},
		{scales + "fed", writes, r.growth(engine.Fed), atMost, 2},
		{scales + "on a file", writes, r.growth(engine.File), atMost, 2},
		{"Time on a file against the bare write, mixed", r.cells(measure.Mixed), r.fileCost, atMost, 1.5},
		{"Time on a file against the bare write, hit", r.cells(measure.Hit), r.fileCost, atMost, 1.3},
	}
}

func (t target) holds(ratio float64) bool {
	switch t.relation {
	case atLeast:
		return ratio >= t.bound
	case above:
		return ratio > t.bound
	}
	return ratio <= t.bound
}

// outcome is how a target fared.
type outcome struct {
	worst                 float64
	where                 cell
	held, missed, unknown int
}

func (t target) judge() outcome {
	o := outcome{worst: math.NaN()}
	for _, c := range t.cells {
		ratio := t.ratio(c)
		switch {
		case math.IsNaN(ratio):
			o.unknown++
			continue
		case t.holds(ratio):
			o.held++
		default:
			o.missed++
		}
		if math.IsNaN(o.worst) || (ratio > o.worst) == (t.relation == atMost) {
			o.worst, o.where = ratio, c
		}
	}
	return o
}

// verdict is "held" only if every cell was measured.
func (o outcome) verdict() string {
	switch {
	case o.missed > 0:
		return "not held"
	case o.unknown > 0 || o.held == 0:
		return "undecided"
	}
	return "held"
}

func (r *Results) writeTargets(b *strings.Builder) {
	b.WriteString("\n## Targets\n\n| ratio | target | worst measured | where | cells held | verdict |\n|---|---|--:|---|--:|---|\n")
	for _, t := range r.targets() {
		o, where := t.judge(), ""
		if o.where != (cell{}) {
			where = o.where.String()
		}
		held := fmt.Sprintf("%d of %d", o.held, len(t.cells))
		if o.unknown > 0 {
			held += fmt.Sprintf(", %d not measured", o.unknown)
		}
		writeRow(b, t.name, fmt.Sprintf("%s %gx", t.relation, t.bound), times(o.worst), where, held, o.verdict())
	}
}
