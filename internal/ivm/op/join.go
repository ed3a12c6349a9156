package op

import (
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Join pairs the rows of two inputs whose keys are equal and that pass Residual. It keeps no rows: a change on one side
// probes the other, and costs as much as its matches. In an outer join, a row's padded form comes and goes as its
// number of matches crosses zero.
type Join struct {
	Sides [2]JoinSide
	// Residual tests an output row, and may be nil.
	Residual expr.Func
	// All answers the zero Request.
	All *Path
	// Whole may be nil. See Select.
	Whole *Select
	// Filters name each side by its position.
	Filters []*DynamicFilter
}

// JoinSide is one input of a Join.
type JoinSide struct {
	Input    Node
	Identity value.Order
	// Probe finds a row's partners on the other side.
	Probe Probe
	// Keep lists the columns that go into the output.
	Keep []int
	// Reads is those, and the probe's. An edit to any other column is dropped.
	Reads change.Columns
	// Preserved means that a row with no match is padded with NULLs.
	Preserved bool
	Threshold *Threshold
}

// Threshold is a column that serves only as one side of an inequality, as the average does in score > (SELECT avg(score) …).
// When nothing else in its row changes, only the partners between its old value and its new one can be affected.
type Threshold struct {
	Column int
	Others change.Columns // the rest of what the join reads of that side
	// Probe has the other side of the inequality as its range.
	Probe Probe
}

// JoinPath is the part of a Path that only a Join uses. A fetch is a nested loop: it reads one side, the driver,
// by Via[0], and probes the other for each row. If the path has an order, Via[1] is for that probe.
type JoinPath struct {
	Driver int
	// Pick lists the positions in the request's key of the values that the driver is asked for.
	Pick []int
	// Lead is how many terms of the order the driver decides. Rest is the others, in the other side's columns.
	Lead int
	Rest value.Order
	// SortPartners means that there is no Via[1]. The join finds a row's partners in any order, and sorts them.
	SortPartners bool
	// Merge means that the partners decide those Lead terms instead, and that the order is total. Walk, which may
	// be nil, is then the path that they drive. See merge.go.
	Merge bool
	Walk  *Path
	// Within, if set, is the range of the driver that the other side, a single row, can match. It starts the order of Via[0].
	Within *Probe
}

type join struct {
	*Join
	scope   *Scope
	inputs  [2]Operator
	out     Edge
	filters dynamicFilters
}

// Open implements Node.
func (n *Join) Open(s *Scope, out Edge) Operator {
	j := &join{Join: n, scope: s, out: out}
	for side := range j.inputs {
		j.inputs[side] = n.Sides[side].Input.Open(s, Edge{j, side})
	}
	j.filters = s.startFilters(n.Filters, func(side int) Operator { return j.inputs[side] })
	return j
}

func (j *join) Close() {
	j.inputs[0].Close()
	j.inputs[1].Close()
}

func (j *join) measure(m *footprint.Meter) {
	footprint.Of(m, j)
	j.inputs[0].measure(m)
	j.inputs[1].measure(m)
	j.filters.measure(m)
}

// pair returns the output for a row of one side and its partner, or nil if row is nil or they do not match.
func (j *join) pair(side int, row, partner value.Row) value.Row {
	if row == nil || !j.scope.spend() {
		return nil
	}
	return j.scope.admit(j.Residual, j.combine(side, row, partner))
}

// pad returns the output for a row with no partner, or nil if row is nil.
func (j *join) pad(side int, row value.Row) value.Row {
	if row == nil {
		return nil
	}
	return j.combine(side, row, nil)
}

func (j *join) combine(side int, row, partner value.Row) value.Row {
	var rows [2]value.Row
	rows[side], rows[1-side] = row, partner
	left, right := j.Sides[0].Keep, j.Sides[1].Keep
	joined := make(value.Row, len(left)+len(right))
	place(joined, rows[0], left)
	place(joined[len(left):], rows[1], right)
	return joined
}

// probe yields the candidate partners of a row. They have yet to pass the residual.
func (j *join) probe(side int, row value.Row, yield func(value.Row) bool) {
	j.Sides[side].Probe.fetch(j.inputs[1-side], row, yield)
}

// probeInOrder is probe for a row of the driver of an ordered path.
func (j *join) probeInOrder(path *Path, row value.Row, req Request, yield func(value.Row) bool) {
	side := path.Driver
	if path.SortPartners {
		var rows []value.Row
		j.probe(side, row, j.scope.collect(&rows))
		yieldSorted(rows, path.Rest, req.Start, yield)
		return
	}
	probe := &j.Sides[side].Probe
	var span source.Span
	if len(path.Rest) > 0 && probe.Range.Index(path.Rest[0]) == 0 {
		span = probe.span(row)
		span.Term = path.Rest[0]
		if span.Term.Desc {
			span.From, span.To = span.To, span.From
		}
	}
	req.Path = path.Via[1]
	probe.fetchIn(j.inputs[1-side], req, row, span, yield)
}

// count returns the number of a row's matches, up to limit.
func (j *join) count(side int, row value.Row, limit int) (n int) {
	j.probe(side, row, func(partner value.Row) bool {
		if j.Residual == nil || j.pair(side, row, partner) != nil {
			n++
		}
		return n < limit
	})
	return n
}

// lastProbe remembers a row's candidate partners, since neighbouring rows often share their key.
type lastProbe struct {
	of       value.Row
	partners []value.Row
	ahead    *prefetched // may be nil
}

func (p *lastProbe) find(j *join, side int, row value.Row) []value.Row {
	if p.ahead != nil && p.ahead.valid {
		return p.ahead.of(j, side, row)
	}
	if p.of == nil || !j.Sides[side].Probe.same(p.of, row) {
		p.of, p.partners = row, p.partners[:0]
		j.probe(side, row, j.scope.collect(&p.partners))
	}
	return p.partners
}

// each visits what find would return, until visit returns false. It reads no further than that, and so remembers only a few.
func (p *lastProbe) each(j *join, side int, row value.Row, visit func(value.Row) bool) {
	if probe := &j.Sides[side].Probe; probe.Single || p.ahead != nil && p.ahead.valid || p.of != nil && probe.same(p.of, row) {
		yieldAll(p.find(j, side, row), visit)
		return
	}
	p.of, p.partners = row, p.partners[:0]
	j.probe(side, row, func(partner value.Row) bool {
		more := visit(partner)
		if !more || len(p.partners) == mostPrefetched {
			p.of = nil
		} else {
			p.partners = append(p.partners, partner)
		}
		return more
	})
}

// split divides a request between the driver and the partners. A start within the driver's
// terms concerns it alone. A longer one also falls among the partners of the row that it names.
func (p *Path) split(req Request) (driver, partners Request) {
	driver = Request{Path: p.Via[0], Key: pick(req.Key, p.Pick), Start: req.Start, Expect: req.Expect}
	if values := req.Start.Values; len(values) > p.Lead {
		driver.Start = source.Start{Values: values[:p.Lead]}
		partners.Start = source.Start{Values: values[p.Lead:], After: req.Start.After}
	}
	if p.Lead == 0 { // the driver is a single row
		driver.Expect, partners.Expect = 0, req.Expect
	}
	return driver, partners
}

func (j *join) Fetch(req Request, yield func(value.Row) bool) {
	switch {
	case j.whole().fetchAll(j.scope, req, yield):
	case req.Path != nil && req.Path.Merge:
		j.fetchMerged(req, yield)
	default:
		j.nestedLoop(req, noBudget, yield)
	}
}

// nestedLoop answers a request, but reads at most budget rows of the driver. If that stops it, it returns where to resume.
func (j *join) nestedLoop(req Request, budget int, yield func(value.Row) bool) (resume source.Start) {
	path := req.Path
	if path == nil {
		path = j.All
	}
	side, more := path.Driver, true
	constraint := source.Constraint{Columns: path.Match, Values: req.Key}
	emit := func(joined value.Row) bool {
		more = !constraint.Holds(joined) || yield(joined)
		return more
	}

	driver, partners := path.split(req)
	var last lastProbe
	joinRow := func(row value.Row) bool {
		matched := false
		visit := func(partner value.Row) bool {
			joined := j.pair(side, row, partner)
			matched = matched || joined != nil
			return joined == nil || emit(joined)
		}
		// The fetch resumes in the middle of this row's partners.
		resumes := partners.Start.Values != nil && (path.Lead == 0 || path.Order.CompareTo(j.pad(side, row), driver.Start.Values) == 0)
		switch {
		case len(path.Order) == 0:
			last.each(j, side, row, visit)
		case resumes:
			j.probeInOrder(path, row, partners, visit)
		default:
			j.probeInOrder(path, row, Request{Expect: partners.Expect}, visit)
		}
		if more && !matched && j.Sides[side].Preserved {
			padded := j.pad(side, row)
			if !resumes || req.Start.Admits(path.Order, padded) && j.count(side, row, 1) == 0 {
				emit(padded)
			}
		}
		if budget--; more && budget == 0 {
			resume, more = source.Start{Values: path.Order[:path.Lead].Values(j.pad(side, row)), After: true}, false
		}
		return more && j.scope.Err == nil
	}
	switch {
	case path.Within != nil:
		path.Within.fetchWithin(j.inputs[1-side], j.inputs[side], driver, joinRow)
	case req.Path == nil && j.prefetches(side):
		last.ahead = new(prefetched)
		j.fetchAhead(side, last.ahead, driver, joinRow)
	default:
		j.scope.fetch(j.inputs[side], driver, joinRow)
	}
	if other := 1 - side; more && j.Sides[other].Preserved && len(path.Match) == 0 {
		j.inputs[other].Fetch(Request{}, func(row value.Row) bool { return j.count(other, row, 1) > 0 || emit(j.pad(other, row)) })
	}
	return resume
}

func (j *join) Push(side int, changes []change.Change) {
	j.filters.follow(side, changes)
	own, other := &j.Sides[side], &j.Sides[1-side]
	var (
		out     []change.Change
		last    lastProbe
		matches matchChanges // of the other side's rows, if that is preserved
	)
	if len(changes) > 1 {
		out = make([]change.Change, 0, len(changes))
	}
	// pairAll pairs the old and the new form of a row with some partners. Either form may be nil.
	pairAll := func(before, after value.Row, partners []value.Row) {
		unmatchedBefore, unmatchedAfter := before, after
		for _, partner := range partners {
			was, is := j.pair(side, before, partner), j.pair(side, after, partner)
			out = appendChange(out, was, is)
			if was != nil {
				unmatchedBefore = nil
			}
			if is != nil {
				unmatchedAfter = nil
			}
			if other.Preserved {
				matches.add(other.Identity, partner, was != nil, is != nil)
			}
		}
		if own.Preserved {
			out = appendChange(out, j.pad(side, unmatchedBefore), j.pad(side, unmatchedAfter))
		}
	}
	const fewChanges = 16
	if len(changes) > fewChanges && own.Threshold == nil && j.prefetches(side) {
		last.ahead = new(prefetched)
	}
	for i, c := range changes {
		if last.ahead != nil && i%probesAtOnce == 0 {
			last.ahead.fill(j, side, own.probing(changes[i:min(i+probesAtOnce, len(changes))]))
		}
		switch {
		case j.scope.Err != nil || !c.Affects(own.Reads):
		case c.Old == nil || c.New == nil:
			pairAll(c.Old, c.New, last.find(j, side, c.Row()))
		case own.Threshold != nil && !c.Affects(own.Threshold.Others):
			pairAll(c.Old, c.New, j.between(side, c))
		case !own.Probe.same(c.Old, c.New):
			pairAll(c.Old, nil, last.find(j, side, c.Old))
			pairAll(nil, c.New, last.find(j, side, c.New))
		default:
			pairAll(c.Old, c.New, last.find(j, side, c.New))
		}
	}
	count := func(row value.Row, limit int) int { return j.count(1-side, row, limit) }
	matches.crossings(other.Probe.Single, count, func(row value.Row, matched bool) {
		if padded := j.pad(1-side, row); matched {
			out = append(out, change.Change{Old: padded})
		} else {
			out = append(out, change.Change{New: padded})
		}
	})
	j.scope.push(j.out, out)
}

// between returns the partners that lie between the two values of an edit's threshold.
func (j *join) between(side int, c change.Change) (rows []value.Row) {
	t := j.Sides[side].Threshold
	span := source.Span{Term: t.Probe.Range[0], From: c.Old[t.Column:][:1], To: c.New[t.Column:][:1]}
	if span.Empty() { // to or from NULL, any row may be affected
		span = source.Span{}
	} else if span.Term.Compare(span.From[0], span.To[0]) > 0 {
		span.From, span.To = span.To, span.From
	}
	t.Probe.fetchIn(j.inputs[1-side], Request{Path: t.Probe.Path}, c.New, span, j.scope.collect(&rows))
	return rows
}
